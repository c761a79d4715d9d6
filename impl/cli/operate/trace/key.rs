//! A key's latest versions, at its owner and at each replica.

use std::collections::{BTreeMap, BTreeSet};

use inlockstep_explorer::incident::{Incident, Step, Tone};
use inlockstep_model::view::{Arrow, ArrowKind, Event, Lane, LaneKind, Mark, MarkKind};

use super::unapplied::{self, Finding};
use super::{list, short};
use crate::operate::client::{Failure, Page, Request};
use crate::operate::deployment::Deployment;
use crate::operate::table::{Item, delimited};

const CAVEAT: &str = "Versions have no times, so each is drawn at its replicas before the next is written. \
                      It may have got there later, and by the stream or by repair.";
const SHOWN: u64 = 20;
/// Enough to double a step up to any version, and to halve it again.
const MAX_PROBES: usize = 128;

/// A service that owns or replicates a collection.
#[derive(Clone, PartialEq)]
pub(super) struct Holder {
    pub(super) collection: String,
    pub(super) service: String,
    pub(super) is_owner: bool,
}

/// The value of each version. A delete has none.
type Versions = BTreeMap<u64, Option<String>>;

/// Owners come first.
pub(super) fn holders(deployment: &Deployment) -> Vec<Holder> {
    let mut holders = Vec::new();
    for (member, is_owner) in [("owns", true), ("replicas", false)] {
        for service in deployment.services() {
            for kept in service.items(member) {
                let holder = Holder { collection: kept.text("collection"), service: service.text("name"), is_owner };
                holders.extend((!holders.contains(&holder)).then_some(holder));
            }
        }
    }
    holders
}

fn versions(items: &[Item]) -> Versions {
    let value = |item: &Item| item.get("value").map_or("null".into(), |value| value.to_string());
    let read =
        |item: &Item| Some((item.text("version").parse().ok()?, (item.text("deleted") != "true").then(|| value(item))));
    items.iter().filter_map(read).collect()
}

impl Holder {
    /// A history's cursor is a version.
    fn history(&self, key: &str, after: Option<u64>) -> Request {
        let list: &[&str] = if self.is_owner { &["records"] } else { &["replicas", &self.service] };
        Request::get(&[list, &[&self.collection, key, "history"]].concat()).with("after", after)
    }

    async fn first_after(
        &self,
        deployment: &Deployment,
        key: &str,
        after: Option<u64>,
    ) -> Result<Option<u64>, Failure> {
        let page: Option<Page> =
            deployment.ask(&self.service, &self.history(key, after).with("limit", Some(1))).await?;
        Ok(page.and_then(|page| versions(&page.items).into_keys().next()))
    }

    pub(super) async fn has(&self, deployment: &Deployment, key: &str) -> Result<bool, Failure> {
        Ok(self.first_after(deployment, key, None).await?.is_some()
            || !unapplied::at(deployment, self, key).await?.findings.is_empty())
    }

    /// The end of its history, and the version from which that is whole.
    async fn latest(&self, deployment: &Deployment, key: &str) -> Result<(u64, Versions), Failure> {
        let request = self.history(key, None).with("limit", Some(SHOWN));
        let Some(Page { items, next }) = deployment.ask(&self.service, &request).await? else {
            return Ok(<_>::default());
        };
        let first = versions(&items);
        let Some(mut known) = first.keys().last().copied().filter(|_| next.is_some()) else { return Ok((0, first)) };
        // A history can only be read forwards, and may have millions of versions, so gallop to its end.
        let mut step = SHOWN;
        for _ in 0..MAX_PROBES {
            match self.first_after(deployment, key, Some(known.saturating_add(step).min(i64::MAX as u64))).await? {
                Some(later) => (known, step) = (later, step.saturating_mul(2)),
                None if step > SHOWN => step /= 2,
                None => break,
            }
        }
        let after = known.checked_sub(SHOWN);
        let items = deployment.list(&self.service, self.history(key, after)).await?;
        Ok((after.map_or(0, |after| after + 1), versions(&items)))
    }
}

pub(in crate::operate) async fn key(deployment: &Deployment, collection: &str, key: &str) -> Result<Incident, Failure> {
    let holders: Vec<_> = holders(deployment).into_iter().filter(|holder| holder.collection == collection).collect();
    let mut copies = Vec::new();
    let mut gaps = deployment.blind_spots();
    let (mut whole_from, mut findings) = (0, Vec::new());
    // The owner is read last, or a write meanwhile would make a replica seem to lead it.
    for holder in holders.into_iter().rev() {
        match tokio::try_join!(holder.latest(deployment, key), unapplied::at(deployment, &holder, key)) {
            Ok(((from, versions), unapplied)) => {
                findings.extend(unapplied.findings);
                gaps.extend(unapplied.gaps);
                whole_from = whole_from.max(from);
                copies.insert(0, (holder, versions));
            }
            Err(failure) => gaps.push(format!("The versions at {} are not known: {failure}", holder.service)),
        }
    }
    let all: BTreeSet<u64> =
        copies.iter().flat_map(|(_, versions)| versions.range(whole_from..)).map(|it| *it.0).collect();
    let shown: Vec<u64> = all.iter().copied().skip(all.len().saturating_sub(SHOWN as usize)).collect();
    let name = delimited(key);
    findings.sort_by_key(|finding| !matches!(finding.tone, Tone::Bad));
    let compared = shown.last().map(|&newest| standing(&copies, &name, newest, gaps.is_empty()));
    // What the histories show comes first only if it is the gravest.
    match compared {
        Some(diverged @ Finding { tone: Tone::Bad, .. }) => findings.insert(0, diverged),
        Some(compared) if findings.is_empty() => findings.push(compared),
        Some(_) | None => {}
    }
    let mut findings = findings.into_iter();
    let Some(Finding { state, tone, sentence: headline, advice }) = findings.next() else {
        let gaps: String = gaps.iter().map(|gap| format!("; {gap}")).collect();
        return Err(Failure::violation(format_args!("no service that answers has {key:?} in {collection}{gaps}")));
    };
    let fact = |(holder, versions): &(Holder, Versions)| {
        let latest =
            versions.last_key_value().map(|(version, value)| format!("version {version}: {}", told(value, 500)));
        (holder.service.clone(), latest.unwrap_or("no version".into()))
    };
    let first = shown.first().filter(|_| whole_from > 0 || all.len() > shown.len());
    let cut = first.map(|first| ("shown".into(), format!("from version {first}")));
    let has_owner = copies[0].0.is_owner;
    let source = Lane::new(if has_owner { "client" } else { "stream" }.into(), LaneKind::Client);
    let lanes = copies.iter().flat_map(|(Holder { service, .. }, _)| {
        [Lane::new(service.clone(), LaneKind::Instance), Lane::new(format!("{service} db"), LaneKind::Store)]
    });
    Ok(Incident {
        subject: format!("{collection} {name}"),
        state: state.into(),
        tone,
        headline,
        facts: copies.iter().map(fact).chain(cut).collect(),
        gaps,
        notes: findings.filter(|other| other.state != state).map(|other| other.sentence).collect(),
        advice,
        caveat: CAVEAT,
        lanes: [source].into_iter().chain(lanes).collect(),
        steps: shown
            .iter()
            .enumerate()
            .flat_map(|(nth, &version)| steps(&copies, &short(&name, 24), nth, version))
            .collect(),
    })
}

fn told(value: &Option<String>, width: usize) -> String {
    value.as_deref().map_or("deleted".into(), |value| short(value, width))
}

fn standing(copies: &[(Holder, Versions)], key: &str, newest: u64, is_whole: bool) -> Finding {
    let names = |is_meant: &dyn Fn(&Versions) -> bool| {
        let meant = copies.iter().filter(|(_, versions)| is_meant(versions));
        list(&meant.map(|(holder, _)| &holder.service).collect::<Vec<_>>())
    };
    let (first, truth) = &copies[0];
    let contradicts = |(version, value): (&u64, &Option<String>)| match truth.get(version) {
        Some(written) => written != value,
        None => truth.keys().last() < Some(version),
    };
    let diverged = names(&|versions| first.is_owner && versions.iter().any(contradicts));
    let behind = names(&|versions| !versions.contains_key(&newest));
    if !diverged.is_empty() {
        unapplied::diverged(format!(
            "{key} has a version at {diverged} that its owner, {}, does not have.",
            first.service
        ))
    } else if !behind.is_empty() {
        let sentence = format!("Version {newest} of {key} has yet to be applied at {behind}.");
        Finding { state: "behind", tone: Tone::Waiting, sentence, advice: None }
    } else {
        let (state, tone) = if is_whole { ("in step", Tone::Good) } else { ("partly known", Tone::Waiting) };
        Finding {
            state,
            tone,
            sentence: format!("{key} is at version {newest} at {}.", names(&|_| true)),
            advice: None,
        }
    }
}

/// The steps of the `nth` version that is shown.
fn steps(copies: &[(Holder, Versions)], key: &str, nth: usize, version: u64) -> Vec<Step> {
    let lane = |copy: usize| 1 + 2 * copy;
    let arrow = |kind, lanes, label: &str, number| Arrow::new(kind, lanes, label.into(), number);
    let label = format!("v{version}");
    let is_written = copies[0].0.is_owner && copies[0].1.contains_key(&version);
    let number = |copy| is_written.then_some(nth * copies.len() + copy);
    let step = |(copy, (Holder { service, is_owner, .. }, versions)): (usize, &(Holder, Versions))| {
        let value = versions.get(&version)?;
        let write = |verb| arrow(ArrowKind::Write, (lane(copy), lane(copy) + 1), &format!("{verb} {label}"), None);
        let written = copies[0].1.get(&version);
        let is_foreign = written.map_or(copies[0].1.keys().last() < Some(&version), |written| written != value);
        if copies[0].0.is_owner && is_foreign {
            let sentence = format!(
                "{service} has version {version} of {key} ({}) from another history, and not from its owner's",
                told(value, 60)
            );
            let mark = Mark::new(MarkKind::Note, lane(copy) + 1, format!("another {label}"));
            return Some(Step { sentence, at: None, when: None, events: vec![Event::Mark(mark)] });
        }
        let (sentence, arrows) = if *is_owner {
            let (request, word) = match value {
                Some(_) => (format!("sets {key} to {}", told(value, 60)), "write"),
                None => (format!("deletes {key}"), "delete"),
            };
            let mut arrows = vec![arrow(ArrowKind::Deliver, (0, lane(0)), word, None), write("store")];
            for (replica, (_, applied)) in copies.iter().enumerate().skip(1) {
                arrows.push(arrow(ArrowKind::Send, (lane(0), lane(replica)), &label, number(replica)));
                if !applied.contains_key(&version) && applied.keys().last() > Some(&version) {
                    let mut end = arrow(ArrowKind::Prune, (lane(0), lane(replica)), &label, number(replica));
                    end.remark = Some("passed over".into());
                    arrows.push(end);
                }
            }
            (format!("a client {request}: {service} stores version {version} with its event"), arrows)
        } else {
            let from = if copies[0].0.is_owner { lane(0) } else { 0 };
            let sentence = format!(
                "{service} receives version {version} of {key}: it applies version {version} ({})",
                told(value, 60)
            );
            (sentence, vec![arrow(ArrowKind::Deliver, (from, lane(copy)), &label, number(copy)), write("apply")])
        };
        Some(Step { sentence, at: None, when: None, events: arrows.into_iter().map(Event::Arrow).collect() })
    };
    copies.iter().enumerate().filter_map(step).collect()
}
