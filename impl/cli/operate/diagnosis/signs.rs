//! What each member of `/v1/status` means to an operator: a figure to watch, or a sign of trouble.
//!
//! A new member gets a row in one of these tables, and so appears in both `lockstep status` and the console. The test
//! `troubles.test.js` fails until it has one.

use indicatif::HumanCount;
use serde::Serialize;

use super::Service;
use crate::operate::deployment::Snapshot;
use crate::operate::table::{Item, delimited};

/// A queue of this length is no longer just work in progress.
const FAR_BEHIND: u64 = 1000;

/// The figures of each item in one list of a service's status.
pub(in crate::operate) struct Figures {
    pub(in crate::operate) list: &'static str,
    pub(in crate::operate) role: &'static str,
    /// What the service does with the item.
    verb: &'static str,
    pub(in crate::operate) names: &'static [&'static str],
    /// The console always shows the first, and the others unless they are zero or false.
    pub(in crate::operate) figures: &'static [&'static str],
}

pub(in crate::operate) const FIGURES: &[Figures] = &[
    Figures { list: "owns", role: "owner", verb: "owns", names: &["collection"], figures: &["unsent"] },
    Figures {
        list: "captures",
        role: "capture",
        verb: "captures",
        names: &["collection", "table"],
        figures: &["backlog", "seconds", "snapshot_running", "dead_letters", "mended"],
    },
    Figures {
        list: "replicas",
        role: "replica",
        verb: "replicates",
        names: &["collection"],
        figures: &["lag", "parked", "dead_letters", "diverged"],
    },
    Figures {
        list: "mirrors",
        role: "mirror",
        verb: "mirrors",
        names: &["collection", "table"],
        figures: &["behind", "filling", "refused", "mended"],
    },
    Figures { list: "pools", role: "participant", verb: "sells from", names: &["table"], figures: &["disturbed"] },
];

/// One kind of trouble.
///
/// In its texts, `{member}` is that member of the item or of one that encloses it, `{}` is the item itself, and
/// `{member noun}` counts the noun. Words between `[` and `]` are left out if a member in them is absent or empty.
struct Sign {
    /// The members that lead from a service's status to the items. Each item of a list is judged on its own.
    path: &'static [&'static str],
    /// The member that must reach this number, if not every item is trouble. `true` counts as 1.
    from: Option<(&'static str, u64)>,
    /// What follows the service's name in a sentence.
    what: &'static str,
    /// The cause, and what to do.
    why: &'static str,
}

/// What one instance knows, and the others may not.
const OF_AN_INSTANCE: &[Sign] = &[
    Sign {
        path: &["gone_back"],
        from: None,
        what: "is fenced",
        why: "Its database has gone back, and lacks a commit that {known_by} knows of. Stop every service, and run \
              `lockstep recover`.",
    },
    Sign { path: &["store_error"], from: None, what: "cannot use its store", why: "{}" },
    Sign { path: &["mismatches"], from: None, what: "has met a wrong database", why: "{}" },
    Sign { path: &["stalls"], from: None, what: "cannot {task}[ ({collection})]", why: "{cause}" },
    Sign { path: &["warnings"], from: None, what: "has a warning", why: "{message}" },
    Sign {
        path: &["replicas"],
        from: Some(("diverged", 1)),
        what: "has {diverged key} of {collection} with another history than their owner's",
        why: "A database was restored or replaced. Stop the services, and run `lockstep recover`.",
    },
    Sign {
        path: &["replicas", "diverged_keys"],
        from: None,
        what: "has diverged in {collection}",
        why: "Repair's verdict on this key is \"{how}\".",
    },
];

/// What the store knows, which all instances share.
const OF_THE_STORE: &[Sign] = &[
    Sign {
        path: &[],
        from: Some(("unsettled", 1)),
        what: "has {unsettled thing} left to settle",
        why: "Only an operator can mend them. Deal with each, and then use `lockstep settle`.",
    },
    Sign {
        path: &["left"],
        from: None,
        what: "has {subject} left to settle",
        why: "{detail} Then run `lockstep settle {service} {kind}`.",
    },
    Sign {
        path: &["orders"],
        from: Some(("doubtful", 1)),
        what: "has {doubtful order} in doubt",
        why: "A restore may have lost the decision. End each with `lockstep orders resolve`, as its client was told.",
    },
    Sign {
        path: &["orders"],
        from: Some(("contradicted", 1)),
        what: "has {contradicted order} that a participant contradicts",
        why: "If that participant was restored, run `lockstep recover`. Otherwise use `lockstep orders resolve`.",
    },
    Sign {
        path: &["owns"],
        from: Some(("unsent", FAR_BEHIND)),
        what: "has {unsent event} of {collection} unsent",
        why: "NATS has not acknowledged them yet.",
    },
    Sign {
        path: &["owns"],
        from: Some(("erasing", 1)),
        what: "has {erasing erasure} incomplete in {collection}",
        why: "Earlier values may still be in the stream or at a replica.",
    },
    Sign {
        path: &["owns", "erasures"],
        from: None,
        what: "is erasing a key of {collection}",
        why: "It began at {at}.[ It waits for {waits_for}.]",
    },
    Sign {
        path: &["captures"],
        from: Some(("seconds", 10)),
        what: "is {backlog change} behind the writers of {collection}",
        why: "The oldest has waited for {seconds second}.",
    },
    Sign {
        path: &["captures"],
        from: Some(("dead_letters", 1)),
        what: "could not capture {dead_letters change} of {collection}",
        why: "`lockstep dead-letters list {name}` says why.",
    },
    Sign {
        path: &["replicas"],
        from: Some(("lag", FAR_BEHIND)),
        what: "is {lag event} behind in {collection}",
        why: "Its reads are stale until it has caught up.",
    },
    Sign {
        path: &["replicas"],
        from: Some(("dead_letters", 1)),
        what: "has {dead_letters dead letter} of {collection}",
        why: "Some events cannot be applied. `lockstep dead-letters list {name}` says why.",
    },
    Sign {
        path: &["replicas"],
        from: Some(("parked", 1)),
        what: "has {parked event} of {collection} parked",
        why: "An earlier version has not arrived.",
    },
    Sign {
        path: &["replicas", "parked_keys"],
        from: None,
        what: "waits for a missing version in {collection}",
        why: "This key has {events event} parked.",
    },
    Sign {
        path: &["replicas"],
        from: Some(("provisional", 1)),
        what: "has not heard from the owner of {collection}",
        why: "It has only read the stream, and starts again if the owner turns out to have another database.",
    },
    Sign {
        path: &["mirrors"],
        from: Some(("behind", FAR_BEHIND)),
        what: "is {behind event} behind in the table {table}",
        why: "The table is stale until it has caught up.",
    },
    Sign {
        path: &["mirrors"],
        from: Some(("refused", 1)),
        what: "has {refused key} that the table {table} refuses",
        why: "Their rows are missing or stale.",
    },
    Sign { path: &["mirrors", "refused_keys"], from: None, what: "cannot write a row of {table}", why: "{reason}" },
    Sign {
        path: &["pools"],
        from: Some(("disturbed", 1)),
        what: "has {disturbed row} of orders in {table} that the application has changed",
        why: "No other order gets such a row until its own order has returned it.",
    },
    Sign {
        path: &["pools", "disturbed_rows"],
        from: None,
        what: "has a disturbed row in {table}",
        why: "Order {order} has unit {unit} of pool {pool}, and its row is {found}.",
    },
];

/// The console's type `Trouble`.
#[derive(Serialize)]
pub(in crate::operate) struct Trouble {
    pub(in crate::operate) who: String,
    pub(in crate::operate) what: String,
    pub(in crate::operate) why: String,
    /// For how long it has been so, if that is known.
    pub(in crate::operate) seconds: Option<u64>,
    pub(in crate::operate) record: Option<Record>,
}

/// The key that a trouble is about.
#[derive(Serialize)]
pub(in crate::operate) struct Record {
    collection: String,
    key: String,
    pub(in crate::operate) label: String,
}

pub(super) fn of_process(process: &Snapshot) -> Option<Trouble> {
    let names: Vec<_> = process.services().iter().map(|service| service.text("name")).collect();
    let who = if names.is_empty() { process.url.clone() } else { names.join(", ") };
    let (what, why, seconds) = match &process.problem {
        Some(problem) => (problem.what, problem.why.clone(), process.age),
        None if process.has_lost_nats() => ("has lost NATS", format!("{} is not connected.", process.url), None),
        None => return None,
    };
    Some(Trouble { who, what: what.into(), why, seconds, record: None })
}

pub(super) fn of_service(service: &Service) -> Vec<Trouble> {
    let mut troubles = Vec::new();
    for (url, status) in &service.reports {
        let who = if service.urls.len() > 1 { format!("{} at {url}", service.name) } else { service.name.clone() };
        troubles.extend(OF_AN_INSTANCE.iter().flat_map(|sign| sign.read(&who, status)));
    }
    troubles.extend(OF_THE_STORE.iter().flat_map(|sign| sign.read(&service.name, &service.status)));
    troubles
}

/// What a service last said is no figure for now: a replica that has stopped has a lag that nobody reports.
pub(super) fn figures(status: &Item, is_current: bool) -> Vec<(String, String)> {
    let tell = |item: &Item, figures: &[&str]| {
        let shown = figures.iter().enumerate().filter(|(nth, name)| *nth == 0 || item.count(name) > 0);
        let words = shown.map(|(_, name)| match (name.replace('_', " "), item.text(name).as_str()) {
            (words, "") => format!("{words} unknown"),
            (words, "true") => words,
            (words, _) => format!("{words} {}", HumanCount(item.count(name))),
        });
        if is_current { words.collect::<Vec<_>>().join(", ") } else { "unknown".into() }
    };
    let mut all = Vec::new();
    for Figures { list, verb, names, figures, .. } in FIGURES {
        all.extend(status.items(list).iter().map(|it| (format!("{verb} {}", it.text(names[0])), tell(it, figures))));
    }
    all.extend(status.get("orders").map(|orders| ("coordinates".into(), tell(&orders, &["unfinished"]))));
    all.extend(status.get("holds").map(|holds| ("participates".into(), tell(&holds, &["held"]))));
    all
}

/// An item, after all that enclose it.
#[derive(Clone)]
struct Scope(Vec<Item>);

impl Sign {
    fn read(&self, who: &str, status: &Item) -> Vec<Trouble> {
        let mut scopes = vec![Scope(vec![status.clone()])];
        for member in self.path {
            scopes = scopes.iter().flat_map(|scope| scope.enter(member)).collect();
        }
        scopes.retain(|scope| self.from.is_none_or(|(member, least)| scope.item().count(member) >= least));
        let trouble = |scope: &Scope| Trouble {
            who: who.into(),
            what: scope.fill(self.what),
            why: scope.fill(self.why),
            seconds: scope.item().text("seconds").parse().ok(),
            record: scope.item().get("key").map(|key| Record {
                collection: scope.fill("{collection}"),
                label: delimited(&key.plain()),
                key: key.plain(),
            }),
        };
        scopes.iter().map(trouble).collect()
    }
}

impl Scope {
    fn item(&self) -> &Item {
        self.0.last().expect("a scope starts with a service")
    }

    fn enter(&self, member: &str) -> Vec<Self> {
        let items = self.item().get(member).map_or(Vec::new(), Item::each);
        items.into_iter().map(|item| Self([&self.0[..], &[item]].concat())).collect()
    }

    fn fill(&self, template: &str) -> String {
        let parts = template.split(['[', ']']).enumerate().map(|(nth, part)| (nth % 2 == 1, self.fill_part(part)));
        parts.filter(|(is_optional, (_, is_whole))| *is_whole || !is_optional).map(|(_, (text, _))| text).collect()
    }

    /// Also says whether each member was there.
    fn fill_part(&self, template: &str) -> (String, bool) {
        let (mut text, mut is_whole) = (String::new(), true);
        for (nth, part) in template.split(['{', '}']).enumerate() {
            let (member, noun) = part.split_once(' ').unwrap_or((part, ""));
            let value = match member {
                _ if nth % 2 == 0 => {
                    text += part;
                    continue;
                }
                "" => self.item().plain(),
                _ => self.0.iter().rev().find_map(|item| item.get(member)).map(|it| it.plain()).unwrap_or_default(),
            };
            is_whole &= !value.is_empty();
            text += &match value.parse() {
                Ok(count) if !noun.is_empty() => counted(count, noun),
                _ => value,
            };
        }
        (text, is_whole)
    }
}

pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}
