//! Coincidences that chance alone would hardly ever bring.

use std::time::Duration;

use fastrand::Rng;
use inlockstep_protocol::Name;
use inlockstep_protocol::replication::erasure::Keep;
use inlockstep_protocol::reservation::{Change, Terms};
use inlockstep_runtime::Config;
use inlockstep_runtime::host::Point;

use super::fault::{Fault, Manner, Restore};
use super::operation::{Operation, OrderAction, RecordAction, parse};

type Timed<T> = Vec<(u64, T)>;

/// Holds some operations up halfway, lets a rival overtake each, and perhaps crashes its process once it has gone on.
pub(super) fn add_races(config: &Config, operations: &mut Timed<Operation>, faults: &mut Timed<Fault>, rng: &mut Rng) {
    let races = operations.iter().filter_map(|(at, operation)| Some((*at, rival(config, operation, rng)?)));
    let mut races: Vec<_> = races.collect();
    rng.shuffle(&mut races);
    // Each kind gets its share, however rare its operations are.
    for kind in [Kind::Write, Kind::Quote, Kind::Order] {
        let count = [0, 0, 1, 3][rng.usize(..4)];
        for (at, (_, service, rival)) in races.iter().filter(|(_, race)| race.0 == kind).take(count) {
            let point = [Point::Stepped, Point::Committed][rng.usize(..2)];
            let longest = [30, 500][rng.usize(..2)];
            let crashes_after = rng.bool().then(|| Duration::from_millis(rng.u64(..longest)));
            let lasts = Duration::from_millis(rng.u64(300..2500));
            faults
                .push((at.saturating_sub(1), Fault::HoldUp { service: service.clone(), point, lasts, crashes_after }));
            operations.push((at + rng.u64(5..100), rival.clone()));
        }
    }
}

/// Has an external participant leave some changes pending, and sends another change meanwhile.
pub(super) fn add_withdrawals(
    config: &Config,
    operations: &mut Timed<Operation>,
    faults: &mut Timed<Fault>,
    rng: &mut Rng,
) {
    for (at, operation) in operations.clone() {
        if let Operation::Order(order, OrderAction::Change(id, change)) = operation
            && let Some(line) = change.add.iter().find(|line| config.services[&line.participant].external)
            && rng.u8(..3) == 0
        {
            let (participant, lasts) = (line.participant.clone(), Duration::from_millis(rng.u64(30..300)));
            faults.push((at, Fault::External { participant, manner: Manner::Pending, lasts }));
            let next = OrderAction::Change(parse(format!("{id}-next")), change);
            operations.push((at + rng.u64(20..200), Operation::Order(order, next)));
        }
    }
}

/// Cancels some orders as soon as they are placed, and repeats them, so that one instance may be asked about an order
/// which another has just decided.
pub(super) fn add_second_thoughts(operations: &mut Timed<Operation>, rng: &mut Rng) {
    let places = operations.iter().filter_map(|(at, operation)| match operation {
        Operation::Order(id, place @ OrderAction::Place(..)) => Some((*at, id, place)),
        _ => None,
    });
    let hasty = rng.choose_multiple(places, 3).into_iter().map(|(at, id, place)| {
        let actions = vec![place.clone(), OrderAction::Cancel, place.clone(), place.clone()];
        (at, Operation::Hasty(id.clone(), actions))
    });
    operations.extend(Vec::from_iter(hasty));
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Write,
    Quote,
    Order,
}

/// The service that takes an operation, and another operation on the same subject.
fn rival(config: &Config, operation: &Operation, rng: &mut Rng) -> Option<(Kind, Name, Operation)> {
    let erase = RecordAction::Erase(if rng.bool() { Keep::Nothing } else { Keep::Current });
    match operation {
        Operation::Record(collection, key, RecordAction::Write(_)) => Some((
            Kind::Write,
            config.owner_of(collection)?.clone(),
            Operation::Record(collection.clone(), key.clone(), erase),
        )),
        Operation::Order(id, action) => {
            let quote = match action {
                OrderAction::Place(Terms { lines, .. }, _) | OrderAction::Change(_, Change { add: lines, .. }) => {
                    lines.iter().find_map(|line| line.quote.clone())
                }
                OrderAction::Read | OrderAction::ReturnUnit(_) => return None,
                _ => None,
            };
            let other = [OrderAction::Cancel, OrderAction::Confirm, OrderAction::Return, action.clone()]
                [rng.usize(..4)]
            .clone();
            let (kind, rival) = match quote {
                Some(quote) => (Kind::Quote, Operation::Record(quote.collection, quote.key, erase)),
                None => (Kind::Order, Operation::Order(id.clone(), other)),
            };
            Some((kind, config.coordinator()?.0.clone(), rival))
        }
        _ => None,
    }
}

/// After a restore, clients send again much of what they have sent since the backup.
pub(super) fn add_repeats(operations: &mut Timed<Operation>, faults: &Timed<Fault>, rng: &mut Rng) {
    for (backup, fault) in faults {
        let Fault::Restore(Restore { backups, after, .. }) = fault else { continue };
        let forgotten =
            if backups.iter().any(|(_, at)| at.is_none()) { 0 } else { *backup }..backup + after.as_millis() as u64;
        let is_forgotten =
            |(at, operation): &&(_, _)| forgotten.contains(at) && matches!(operation, Operation::Order(..));
        for (_, operation) in operations.iter().filter(is_forgotten).cloned().collect::<Vec<_>>() {
            if rng.bool() {
                operations.push((forgotten.end + rng.u64(100..2000), operation));
            }
        }
    }
}
