//! Reservation's steps and states in words. They tell what a step changed, not what its rule meant to.

use std::collections::BTreeSet;

use inlockstep_protocol::reservation::stock::{Balance, Pool, Status, Unit};
use inlockstep_protocol::reservation::{
    AbortCode, Answer, Command, Fate, Grant, Request, Stored, Verdict, coordinator, participant,
};

use super::event::Event;
use super::{COORDINATOR, Inventory, Message, OrderRow, Reservation, Route, Row, Site, Timed, To, application};
use crate::bounds::Restored;
use crate::narration::{Description, End, Narration, PartyTable, list, possessive};
use crate::system::machines::Party;
use crate::system::{Action, Machines, State, System, Transition, TurnPlan, World};
use crate::variant::{Outcome, Stage};
use crate::view::{ArrowKind, MarkKind};

fn reason(row: &OrderRow) -> Option<String> {
    let reason = row.live()?.stage.reason()?;
    let participant = list(&reason.participant);
    Some(match reason.code {
        AbortCode::SoldOut => format!("sold out at {participant}"),
        AbortCode::Refused => format!("refused by {participant}"),
        AbortCode::BadAnswer => format!("a bad answer from {participant}"),
        AbortCode::Expired => "past its deadline".into(),
        AbortCode::Cancelled | AbortCode::Resolved | AbortCode::Recovered => reason.code.to_string(),
    })
}

/// An order's phase, with its return or whether it waits for an operator.
fn standing(row: &OrderRow) -> Option<String> {
    let order = row.stored.as_ref()?;
    Some(match order.standing() {
        _ if order.live().is_none() => format!("{} (pruned)", order.phase()),
        aside if aside.name() != order.phase().name() => format!("{} ({aside})", order.phase()),
        standing => standing.to_string(),
    })
}

/// The message in a word.
fn word(to: &To) -> &'static str {
    match to {
        To::Coordinator(coordinator::Signal::Reply(_, answer)) => answer.name(),
        To::Coordinator(signal) => signal.kind().name(),
        To::Site(_, participant::Signal::Request(request)) => request.command.name(),
        To::Site(_, participant::Signal::Ruling(ruling)) => ruling.verdict.name(),
        To::Site(_, signal) => signal.kind().name(),
    }
}

fn order_change(old: &OrderRow, new: &OrderRow) -> String {
    let (before, after) = match (&old.stored, &new.stored) {
        (_, None) => return "forgets the order".into(),
        (None, Some(after)) => return format!("stores it as {}", after.standing()),
        (Some(before), Some(after)) if before.is_erased() != after.is_erased() => return "erases its values".into(),
        (Some(Stored::Live(before)), Some(Stored::Live(after))) => (before, after),
        (Some(_), Some(_)) => return "shrinks it to a tombstone".into(),
    };
    let why = reason(new).map_or(String::new(), |why| format!(" ({why})"));
    match (after.stage.standing(), new.decision()) {
        (_, Some(decision)) if old.decision() != Some(decision) => format!("stores the decision to {decision}{why}"),
        (_, _) if before.changes.list != after.changes.list => match after.changes.list.last().map(|it| &it.fate) {
            Some(Fate::Open) => "stores the change as open".into(),
            Some(Fate::Made) => "stores the change as made".into(),
            Some(Fate::Lost) => "stores the change as lost".into(),
            Some(Fate::Refused(_)) | None => "stores the change as refused".into(),
        },
        (_, _) if before.changes.removed != after.changes.removed => "stores what it has given up".into(),
        (standing, _) if standing != before.stage.standing() => format!("stores the order as {standing}"),
        _ if !before.waits_for().eq(after.waits_for()) || before.parts != after.parts => "stores the answer".into(),
        _ if before.expires_at != after.expires_at => {
            format!("moves its deadline to {} s", after.expires_at.since(after.created_at).as_secs())
        }
        (standing, _) if before.stage == after.stage => format!("keeps it as {standing}"),
        _ if after.stage.delay().is_some() => "notes why it has no vote".into(),
        _ if before.stage.is_pending() => "no longer counts it as pending".into(),
        _ => "stores the contradiction".into(),
    }
}

fn unit_change(name: &str, before: Option<&Unit>, after: Option<&Unit>) -> String {
    let whose = before.and_then(|unit| unit.status.order()).map_or(String::new(), |order| format!(" of order {order}"));
    match (before, after) {
        (None, _) => format!("adds {name}"),
        (_, None) => format!("retires {name}{whose}"),
        (Some(before), Some(after)) if before.status == after.status => {
            if after.retiring {
                format!("marks {name} to leave")
            } else {
                format!("keeps {name}")
            }
        }
        (_, Some(after)) => match &after.status {
            Status::Free => format!("frees {name}{whose}"),
            Status::Held(order) => format!("holds {name} for order {order}"),
            Status::Assigned(order) => format!("assigns {name} to order {order}"),
        },
    }
}

/// What a restored service learns from a peer's marks.
fn roll_call(system: &System<Reservation>, before: &State<Reservation>, event: Event, peer: u8) -> Description {
    let [(name, party), (peer_name, peer_party)] =
        [event.service(), peer].map(usize::from).map(|it| (&system.services[it].name, Party::Service(it)));
    let (what, label) = match event {
        Event::Fence { by: Some(message), .. } => {
            let message = system.message(message);
            (format!("receives {}", system.world.noun(message)), system.world.label(message))
        }
        _ => (format!("calls {} roll", possessive(peer_name)), "roll".into()),
    };
    let (finding, mark) = match event {
        Event::Fence { .. } => (format!("it lacks a commit that {peer_name} knows of, and is fenced"), "fenced"),
        _ if before.environment.watch.as_ref().is_some_and(|watch| watch.is_witness(peer)) => (
            format!("it has counted as many commits as {peer_name} knows of, though not the same, and goes on"),
            "checked",
        ),
        _ => (format!("it has every commit that {peer_name} knows of, and goes on"), "checked"),
    };
    let description = Description::new(format!("{name} {what}: {finding}"));
    description.arrow(ArrowKind::Deliver, [End::At(peer_party), End::At(party)], label).mark(
        party,
        MarkKind::Note,
        mark,
    )
}

impl Site {
    fn change(&self, before: &Inventory, after: &Inventory, order: Option<usize>) -> String {
        if let Some(writes) = after.table.changes_since(&before.table, self.noun) {
            return writes;
        }
        let changes = self.pools.iter().flat_map(|pool| {
            let stored = [before, after].into_iter().filter_map(|inventory| inventory.stock.pools.get(pool));
            let ids: BTreeSet<_> = stored.filter_map(Pool::units).flat_map(|units| units.keys()).collect();
            let units = ids.into_iter().map(|id| (id, before.stock.unit(pool, id), after.stock.unit(pool, id)));
            let place = if self.pools.len() > 1 { format!(" in {pool}") } else { String::new() };
            units
                .filter(|(_, before, after)| before != after)
                .map(move |(id, before, after)| unit_change(&format!("{} {id}{place}", self.noun), before, after))
        });
        let counted = after.stock.pools.iter().filter(|(name, pool)| before.stock.pools.get(*name) != Some(pool));
        let counted = counted.filter_map(|(name, pool)| {
            let Balance { free, held, assigned } = pool.balance()?;
            Some(format!("counts {name} as {free} free, {held} held, {assigned} assigned"))
        });
        let changes: Vec<_> = changes.chain(counted).collect();
        match order.and_then(|order| after.holds[order].stored.as_ref()) {
            _ if !changes.is_empty() => list(changes),
            Some(hold) if hold.is_pruned() => "shrinks it to a tombstone".into(),
            Some(hold) if hold.lacked().or(hold.unmet.as_ref()).is_some() => {
                format!("has no free {}, remembers the refusal", self.noun)
            }
            Some(hold) => format!("remembers the order as {}", hold.state()),
            None if order.is_some_and(|order| before.holds[order].stored.is_some()) => "forgets the order".into(),
            None => "rewrites its row".into(),
        }
    }
}

impl Reservation {
    fn subject(&self, message: &Message) -> String {
        match (&message.to, message.order) {
            (_, Some(order)) => format!("order {}", self.orders[order]),
            (To::Site(site, participant::Signal::Retire(_, unit)), None) => {
                format!("{} {unit}", self.sites[*site].noun)
            }
            (To::Site(site, participant::Signal::Add(_, units)), None) => {
                list(units.iter().map(|unit| format!("{} {unit}", self.sites[*site].noun)))
            }
            (To::Site(_, participant::Signal::Adjust(pool, id, add)), None) => {
                format!("{pool} by {add:+} (\"{id}\")")
            }
            (_, None) => "the stock".into(),
        }
    }

    /// One clause for each kind of message, with all of its recipients.
    fn sending(&self, messages: &[&Message]) -> String {
        let is_alike = |a: &&Message, b: &&Message| match (&a.to, &b.to) {
            (To::Site(_, participant::Signal::Request(a)), To::Site(_, participant::Signal::Request(b))) => {
                a.command.name() == b.command.name()
            }
            (_, _) => false,
        };
        list(messages.chunk_by(is_alike).map(|group| {
            let to = list(group.iter().filter_map(|message| Some(self.sites[message.to.site()?].name())));
            match &group[0].to {
                To::Site(_, participant::Signal::Request(request)) => match request.command {
                    Command::Reserve { .. } => format!("asks {to} to reserve"),
                    Command::Change { revision, .. } => format!("sends {to} revision {revision} of its lines"),
                    Command::Commit | Command::Abort => format!("tells {to} to {}", request.command.name()),
                    Command::Return => format!("tells {to} to take it back"),
                },
                To::Site(_, participant::Signal::Ruling(ruling)) => match ruling.verdict {
                    _ if ruling.keeps.is_some() => "answers that it has heard".into(),
                    Verdict::Commit | Verdict::Abort => format!("answers that the decision is {}", ruling.verdict),
                    Verdict::Undecided | Verdict::Unknown => format!("answers that the order is {}", ruling.verdict),
                },
                To::Coordinator(coordinator::Signal::Inquiry(..)) => "asks orders for the decision".into(),
                To::Coordinator(coordinator::Signal::Notice(..)) => "tells orders what is left".into(),
                other => format!("answers \"{}\"", word(other)),
            }
        }))
    }
}

impl Narration for Reservation {
    const BROKER_AFTER: Option<usize> = None;

    fn label(&self, message: &Message) -> String {
        let ruling = if matches!(message.to, To::Site(_, participant::Signal::Ruling(_))) { "ruling: " } else { "" };
        let subject = message.order.map_or(String::new(), |order| format!(" #{}", self.orders[order]));
        format!("{ruling}{}{subject}", word(&message.to))
    }

    fn noun(&self, message: &Message) -> String {
        let (word, subject) = (word(&message.to), self.subject(message));
        match &message.to {
            To::Coordinator(coordinator::Signal::Place(placement)) if message.is_stray => {
                let (own, other) = (&self.placement.terms.lines, &placement.terms.lines);
                let how = match (own.len() == other.len(), own[0].pool == other[0].pool, own[0].want == other[0].want) {
                    (false, _, _) => "with another line",
                    (_, false, _) => "from another pool",
                    (_, _, false) => "with a larger line",
                    (true, true, true) => "with other data",
                };
                format!("a stray \"{word}\" for {subject} {how}")
            }
            _ if message.is_stray => format!("a stray \"{word}\" for {subject}"),
            _ if message.route == Route::FromSecond => format!("the second database's \"{word}\" for {subject}"),
            To::Coordinator(coordinator::Signal::Reply(from, Answer::Yes(vote)))
                if vote.revision == 0 && !vote.matches(&self.placement.terms.items(from)) =>
            {
                let wrong = match vote.amounts.first() {
                    Some(amount) => format!("the wrong amount {amount}"),
                    None if self.bounds.counted => "no amount".into(),
                    None => {
                        let line = |units: &Vec<_>| if units.is_empty() { "no unit".into() } else { list(units) };
                        let wanted = self.placement.terms.items(from);
                        let asked = list(wanted.iter().map(|item| item.want.quantity()));
                        let lines = vote.units.iter().map(line).collect::<Vec<_>>().join(", and in another line ");
                        format!("{lines} (it was asked for {asked})")
                    }
                };
                format!("{} \"yes\" for {subject} with {wrong}", possessive(from))
            }
            To::Coordinator(coordinator::Signal::Silence(silence)) => {
                let how = silence.failure.as_deref().unwrap_or("it is slow");
                format!("word of {} silence about {subject} ({how})", possessive(&silence.participant))
            }
            To::Coordinator(coordinator::Signal::Reply(from, answer)) => {
                let revision = answer.revision().filter(|it| *it > 0).map(|it| format!("revision {it} of "));
                format!("{} \"{word}\" for {}{subject}", possessive(from), revision.unwrap_or_default())
            }
            To::Coordinator(coordinator::Signal::Notice(from, ..)) => {
                format!("{} notice of a return by {subject}", possessive(from))
            }
            To::Coordinator(coordinator::Signal::Change(proposal)) => {
                format!("the change \"{}\" of {subject}", proposal.id)
            }
            To::Site(_, participant::Signal::Request(Request { command: Command::Change { revision, .. }, .. })) => {
                format!("revision {revision} of {subject}")
            }
            To::Coordinator(coordinator::Signal::Inquiry(from, _)) => {
                format!("{} inquiry about {subject}", possessive(from))
            }
            To::Site(_, participant::Signal::Ruling(_)) => format!("the ruling \"{word}\" on {subject}"),
            To::Coordinator(coordinator::Signal::Timer) | To::Site(_, participant::Signal::Timer(_)) => {
                format!("timer for {subject}")
            }
            to if to.prunes() => format!("retention timer for {subject}"),
            _ => format!("\"{word}\" for {subject}"),
        }
    }

    fn request(&self, message: &Message) -> String {
        let subject = self.subject(message);
        match &message.to {
            _ if message.is_stray => format!("someone sends {}", self.noun(message)),
            To::Site(site, participant::Signal::Return { pool, retire, .. }) => {
                let (noun, pool) =
                    (self.sites[*site].noun, pool.as_ref().map_or(String::new(), |it| format!(" in {it}")));
                format!("{subject} returns its {noun}{pool}{}", if *retire { " for good" } else { "" })
            }
            To::Site(..) => format!("an operator {}s {subject}", word(&message.to)),
            To::Coordinator(coordinator::Signal::Resolve(decision, ..)) => {
                format!("an operator resolves {subject} as {decision}")
            }
            To::Coordinator(coordinator::Signal::Change(_)) => format!("a client sends {}", self.noun(message)),
            To::Coordinator(coordinator::Signal::EraseQuotes(_)) => {
                format!("the record that {subject} quotes is erased")
            }
            To::Coordinator(_) => format!("a client {}s {subject}", word(&message.to)),
        }
    }

    fn clause(system: &System<Self>, turn: &TurnPlan<Self>, stage: Stage) -> String {
        let (world, before, after) = (&system.world, system.row(turn.before), system.row(turn.after));
        match (stage, system.message(turn.message)) {
            (Stage::Commit, Message { to: To::Site(site, _), order, .. }) => {
                let late = if turn.note >= super::LATE {
                    "reads on its own clock that the deadline has passed and "
                } else {
                    ""
                };
                format!("{late}{}", world.sites[*site].change(before.inventory(), after.inventory(), *order))
            }
            (Stage::Commit, Message { to: To::Coordinator(coordinator::Signal::Extend(_)), .. }) => {
                format!(
                    "at {} s {}",
                    turn.note.since(super::EARLY).as_secs(),
                    order_change(before.order(), after.order())
                )
            }
            (Stage::Commit, _) => order_change(before.order(), after.order()),
            (Stage::Send | Stage::Acknowledge, _) => {
                let sends = turn.sends.iter().map(|&sent| system.message(sent));
                world.sending(&sends.filter(|sent| sent.route != Route::ToSecond).collect::<Vec<_>>())
            }
        }
    }

    fn no_commit_clause(turn: &TurnPlan<Self>) -> Option<&'static str> {
        use coordinator::Outcome::{Resent, Ruled};
        match turn.outcome {
            Outcome::Coordinator(Resent | Ruled) | Outcome::Participant(participant::Outcome::Asked) => None,
            _ => Some("stores nothing"),
        }
    }

    fn commit_label(system: &System<Self>, turn: &TurnPlan<Self>) -> String {
        let message = system.message(turn.message);
        let state = match (system.row(turn.after), message.order) {
            _ if message.to.prunes() && !turn.flawed => Some("pruned"),
            (Row::Order(order), _) => order.stored.as_ref().map(|order| order.standing().name()),
            (Row::Site(inventory), Some(order)) => {
                inventory.holds[order].stored.as_ref().map(|hold| hold.state().name())
            }
            (Row::Site(_), None) => return "stock".into(),
        };
        format!("{} {}", system.world.subject(message), state.unwrap_or("forgotten"))
    }

    fn describe(system: &System<Self>, before: &State<Self>, event: Event) -> Description {
        let service = event.service();
        let (party, name) = (Party::Service(service.into()), possessive(&system.services[usize::from(service)].name));
        let has_both = system.world.bounds.restore == Some(Restored::Both);
        let what = match event {
            Event::Application(deed) => return application::describe(system, before, deed),
            Event::BackUp(_) => {
                return Description::new(format!("{name} database is backed up")).mark(party, MarkKind::Note, "backup");
            }
            Event::RollCall { peer, .. } | Event::Fence { peer, .. } => return roll_call(system, before, event, peer),
            Event::Recover(_) => "is recovered".into(),
            Event::Restore(_) if has_both => "and orders' are restored from their backups".into(),
            Event::Restore(_) => "is restored from its backup".into(),
            Event::Wipe(_) => "is replaced by an empty one".into(),
            Event::PowerCut { commits: 1, .. } => "loses its last commit in a power cut".into(),
            Event::PowerCut { commits, .. } => format!("loses its last {commits} commits in a power cut"),
        };
        let after = Transition::apply(system, before, Action::Event(event), None);
        let orders = system.world.orders.iter().enumerate().map(|(index, id)| {
            let standing = match usize::from(service) {
                COORDINATOR => standing(system.row(after.rows[index]).order()),
                site => Self::inventory(system, &after, site - 1).holds[index]
                    .stored
                    .as_ref()
                    .map(|it| it.state().to_string()),
            };
            let is_mended = usize::from(service) != COORDINATOR && (has_both || matches!(event, Event::Recover(_)));
            let order = self::standing(system.row(after.rows[index]).order()).filter(|_| is_mended);
            let order = order.map_or(String::new(), |order| format!(" (at orders: {order})"));
            format!("order {id} is {}{order}", standing.as_deref().unwrap_or("unknown"))
        });
        let mended = if system.world.bounds.recover { " and recovered" } else { "" };
        let sentence = format!("{name} database {what}{mended}, and there {}", list(orders));
        let label = match event {
            Event::PowerCut { .. } => "power cut",
            Event::Recover(_) => "recovery",
            _ => "restore",
        };
        // A client can read whatever is stored, and that is the promise which a restore must keep.
        let told: Vec<_> =
            Self::told(system, &after).into_iter().filter(|_| matches!(event, Event::Restore(_))).collect();
        let reads = list(told.iter().map(|(order, decision)| format!("the decision to {decision} order {order}")));
        let sentence = if told.is_empty() { sentence } else { format!("a client reads {reads}; then {sentence}") };
        let read = |description: Description, (order, decision): &(_, _)| {
            description.arrow(
                ArrowKind::Deliver,
                [End::StoreOf(party), End::At(Party::Client)],
                format!("{decision} #{order}"),
            )
        };
        told.iter().fold(Description::new(sentence), read).mark(party, MarkKind::Note, label)
    }

    fn tables(system: &System<Self>, state: &State<Self>) -> Vec<PartyTable> {
        let world = &system.world;
        let orders = world.orders.iter().enumerate().filter_map(|(index, id)| {
            let row = system.row(state.rows[index]).order();
            let waits_for = list(row.live().into_iter().flat_map(|order| order.waits_for()));
            Some(vec![id.to_string(), standing(row)?, waits_for, reason(row).unwrap_or_default()])
        });
        let columns = vec!["order", "phase", "waits for", "reason"];
        let mut sheets = vec![PartyTable::new(Party::Service(COORDINATOR), "orders", columns, orders.collect())];
        let second = world.sites.first().filter(|_| world.bounds.second_database);
        for (index, site) in world.sites.iter().chain(second).enumerate() {
            let (party, Inventory { holds, stock, table, .. }) =
                (Party::Service(index + 1), Self::inventory(system, state, index));
            let holds = world.orders.iter().zip(holds).filter_map(|(id, Timed { stored, .. })| {
                let hold = stored.as_ref()?;
                let amounts = hold.grants().iter().map(Grant::kept_amount).filter(|amount| *amount > 0);
                let has = list(hold.units().map(|(_, unit)| unit.to_string()).chain(amounts.map(|it| it.to_string())));
                let pruned = if hold.is_pruned() { " (pruned)" } else { "" };
                Some(vec![id.to_string(), format!("{}{pruned}", hold.state()), has])
            });
            sheets.push(PartyTable::new(party, "holds", vec!["order", "state", "units"], holds.collect()));
            if world.is_shared(index + 1) {
                let (columns, rows) = table.sheet(stock);
                sheets.push(PartyTable::new(party, "the application's table", columns, rows));
                continue;
            }
            for name in site.pools.iter().filter(|_| world.bounds.counted) {
                let balance = stock.pools.get(name).and_then(Pool::balance);
                let counts = balance.map(|it| vec![it.free.to_string(), it.held.to_string(), it.assigned.to_string()]);
                sheets.push(PartyTable::new(
                    party,
                    name.as_str(),
                    vec!["free", "held", "assigned"],
                    Vec::from_iter(counts),
                ));
            }
            for pool in site.pools.iter().filter(|_| !world.bounds.counted) {
                let units = stock.pools.get(pool).and_then(Pool::units).into_iter().flatten().map(|(id, unit)| {
                    let status = format!("{}{}", unit.status.name(), if unit.retiring { ", retiring" } else { "" });
                    vec![id.to_string(), status, list(unit.status.order())]
                });
                sheets.push(PartyTable::new(party, pool.as_str(), vec![site.noun, "status", "order"], units.collect()));
            }
        }
        sheets
    }
}
