//! Takes out of the ledger what `specs/going-back.md` says that a restore may lose.

use std::collections::BTreeMap;

use inlockstep_protocol::Name;
use inlockstep_runtime::Config;

use super::{Fate, KnownOrder, Ledger};

/// For each service that goes back: what clients knew when its backup began, and what they had asked for when it ended.
pub(crate) type Backups = BTreeMap<Name, [Ledger; 2]>;

impl Ledger {
    /// The stores go back. A coordinator that `goes_on` may decide anew what no participant has heard.
    pub(crate) fn forgive(&mut self, config: &Config, backups: &Backups, goes_on: bool) {
        self.restored.extend(backups.keys().cloned());
        for (service, feed) in &mut self.feeds {
            (feed.has_gap, feed.is_astray) = (true, goes_on && backups.contains_key(service));
        }
        self.forgive_records(config, backups);
        if let Some((coordinator, settings)) = config.coordinator().filter(|(name, _)| backups.contains_key(*name)) {
            let participants: Vec<_> = settings.coordinates.iter().filter_map(|name| backups.get(name)).collect();
            self.forgive_orders(
                &backups[coordinator][0],
                &Vec::from_iter(participants.iter().map(|it| &it[0])),
                goes_on,
            );
        }
    }

    /// A restored owner loses the versions that neither its backup nor any replica is known to have, and uses their
    /// numbers again. A restored replica only goes back.
    fn forgive_records(&mut self, config: &Config, backups: &Backups) {
        for (at, known) in &mut self.records {
            for (service, [then, _]) in backups {
                known.shown.remove(service);
                let backed_up = then.records.get(at).and_then(|known| known.shown.get(service));
                known.shown.extend(backed_up.map(|version| (service.clone(), *version)));
            }
            let Some(owner) = config.owner_of(&at.0).filter(|owner| backups.contains_key(*owner)) else { continue };
            let kept = known.shown.values().copied().max();
            known.versions.retain(|version, _| Some(*version) <= kept);
            known.shown.extend(kept.map(|kept| (owner.clone(), kept)));
            if config.services.iter().all(|(name, it)| !it.replicates.contains(&at.0) || backups.contains_key(name)) {
                self.erased.clear();
            }
        }
    }

    /// A restored coordinator may lose what no participant has stored: an order that has no hold, a refusal, an erasure.
    /// Of the `participants` that go back with it, only their backups count.
    fn forgive_orders(&mut self, coordinator: &Self, participants: &[&Self], goes_on: bool) {
        self.erased.retain(|_, whose| !whose.starts_with("order"));
        self.may_dispute |= !participants.is_empty();
        for (id, known) in &mut self.orders {
            let then = |ledger: &Self| ledger.orders.get(id).cloned().unwrap_or_default();
            let KnownOrder { exists, decision, .. } = then(coordinator);
            let is_heard = known.is_heard && participants.iter().all(|it| then(it).is_heard);
            let is_told = participants.iter().all(|it| then(it).decision.is_some()) && (known.is_final || !goes_on);
            known.exists = exists || is_heard;
            known.decision = decision.or(known.decision.filter(|_| is_heard && is_told));
            if !participants.is_empty() || !is_heard {
                (known.units, known.may_be_reshaped) = (None, !participants.is_empty());
            }
            let is_lost = |fate: Fate| fate == Fate::Refused || !participants.is_empty();
            known.changes.values_mut().filter(|(_, fate)| is_lost(*fate)).for_each(|it| it.1 = Fate::Unknown);
        }
    }

    /// Something that a service has done since its backup, and that a peer which has not gone back has stored.
    pub(crate) fn witnessed_loss(&self, config: &Config, backups: &Backups) -> Option<String> {
        let version = self.records.iter().find_map(|(at, known)| {
            let (owner, [_, then]) = backups.get_key_value(config.owner_of(&at.0)?)?;
            let (replica, version) = known.shown.iter().find(|(service, _)| !backups.contains_key(*service))?;
            let value = known.versions.get(version)?.value()?;
            let is_new = then.records.get(at).is_none_or(|then| !then.offered.contains(value));
            is_new.then(|| format!("{replica} has version {version} of {}, which {owner} has lost", at.1))
        });
        let order = self.orders.iter().filter(|(_, known)| known.units.is_some()).find_map(|(id, known)| {
            let coordinator = config.coordinator()?.0;
            let parties = || known.terms.iter().flat_map(|it| &it.lines).map(|it| &it.participant);
            let lacks_it = |name: &&Name| backups.get(*name).is_some_and(|[_, then]| !then.orders.contains_key(id));
            let is_whole = |name: &&Name| !backups.contains_key(*name) && !config.services[*name].external;
            let (loser, witness) = match backups.contains_key(coordinator) {
                true => (Some(coordinator).filter(lacks_it)?, parties().find(is_whole)?),
                false => (parties().find(lacks_it)?, coordinator),
            };
            Some(format!("{witness} has order {id}, which {loser} has lost"))
        });
        version.or(order)
    }

    /// Forgets what was told while a restored service ran and its witnesses may have been out of reach. The stores must
    /// still agree with each other, or report that they do not.
    pub(crate) fn start_anew(&mut self, config: &Config) {
        self.erased.clear();
        // Another program's versions are as they were.
        for (_, known) in self.records.iter_mut().filter(|((collection, _), _)| config.owner_of(collection).is_some()) {
            known.versions.clear();
            known.shown.clear();
        }
        for known in self.orders.values_mut() {
            *known = KnownOrder { may_be_reshaped: true, ..KnownOrder::default() };
        }
    }
}
