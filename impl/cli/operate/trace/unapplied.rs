//! What a key's history does not show: an erasure under way, parked events, dead letters, and repair's verdict.

use inlockstep_explorer::incident::Tone;

use super::key::Holder;
use super::list;
use crate::operate::client::{Failure, Page, Request};
use crate::operate::deployment::Deployment;
use crate::operate::diagnosis;
use crate::operate::table::{Item, delimited};

/// Dead letters cannot be listed by key, so only this many are looked through.
const LETTERS_READ: usize = 1000;

/// One thing that is true of a key.
pub(super) struct Finding {
    pub(super) state: &'static str,
    pub(super) tone: Tone,
    pub(super) sentence: String,
    pub(super) advice: Option<String>,
}

#[derive(Default)]
pub(super) struct Unapplied {
    pub(super) findings: Vec<Finding>,
    /// What could not be looked through.
    pub(super) gaps: Vec<String>,
}

pub(super) fn diverged(sentence: String) -> Finding {
    let advice = "A database was restored or replaced. Stop the services, and run `lockstep recover`.";
    Finding { state: "diverged", tone: Tone::Bad, sentence, advice: Some(advice.into()) }
}

pub(super) async fn at(deployment: &Deployment, holder: &Holder, key: &str) -> Result<Unapplied, Failure> {
    let Holder { collection, service, is_owner } = holder;
    let (name, mut found) = (delimited(key), Unapplied::default());
    let services = diagnosis::services(&deployment.snapshots());
    let reported = |member| {
        let items = services.iter().filter(|it| it.name == *service).flat_map(|it| it.reported(member));
        items.filter(|item| item.text("collection") == *collection).collect::<Vec<_>>()
    };
    let kept = reported(if *is_owner { "captures" } else { "replicas" });

    if kept.iter().any(|item| item.count("dead_letters") > 0) {
        let request = Request::get(&["dead-letters", service]).with("limit", Some(LETTERS_READ));
        match deployment.ask(service, &request).await {
            Ok(Some(Page { items, next })) => {
                let is_its = |letter: &&Item| letter.text("collection") == *collection && letter.text("key") == key;
                found.findings.extend(items.iter().filter(is_its).map(|letter| dead_letter(service, &name, letter)));
                found
                    .gaps
                    .extend(next.map(|_| format!("{service} has more dead letters than are looked through here.")));
            }
            Ok(None) => {}
            // A token that only reads lacks their scope.
            Err(failure) => found.gaps.push(format!("The dead letters at {service} cannot be read: {failure}.")),
        }
    }
    for (count, keys) in [("diverged", "diverged_keys"), ("parked", "parked_keys")] {
        let entry = kept.iter().flat_map(|item| item.items(keys)).find(|entry| entry.text("key") == key);
        let total = |item: &Item| item.items(keys).iter().map(|entry| entry.count("events").max(1)).sum::<u64>();
        match entry {
            Some(_) if count == "diverged" => {
                found.findings.push(diverged(format!("{name} has another history at {service} than at its owner.")));
            }
            Some(_) => found.findings.push(Finding {
                state: "parked",
                tone: Tone::Waiting,
                sentence: format!("{service} has parked a later version of {name}, and waits for the one before it."),
                advice: None,
            }),
            None if kept.iter().any(|item| item.count(count) > total(item)) => {
                found.gaps.push(format!("{service} has more {count} keys than it names, and this may be one."));
            }
            None => {}
        }
    }
    if *is_owner {
        let erasure: Option<Item> =
            deployment.ask(service, &Request::get(&["records", collection, key, "erasure"])).await?;
        found.findings.extend(erasure.filter(|it| it.text("complete") == "false").map(|it| erasing(&name, &it)));
    }
    Ok(found)
}

fn dead_letter(service: &str, key: &str, letter: &Item) -> Finding {
    let what = letter.get("version").map_or("an event".into(), |version| format!("version {version}"));
    Finding {
        state: "dead letter",
        tone: Tone::Bad,
        sentence: format!("{service} cannot apply {what} of {key}: {}.", letter.text("reason")),
        advice: Some(format!("Read it with `lockstep dead-letters list {service}`, and then retry or drop it.")),
    }
}

fn erasing(key: &str, erasure: &Item) -> Finding {
    let stream = (erasure.text("stream_scrubbed") == "false").then(|| "the stream".to_owned());
    let places: Vec<_> = stream.into_iter().chain(erasure.items("waits_for").iter().map(Item::plain)).collect();
    Finding {
        state: "erasing",
        tone: Tone::Waiting,
        sentence: format!("{key} is being erased, and its earlier values may still be at {}.", list(&places)),
        advice: None,
    }
}
