//! What has happened to one order or key, read from the HTTP API of every service that has a part in it.

mod key;
mod merge;
mod order;
mod turns;
mod unapplied;

use std::path::PathBuf;

use inlockstep_explorer::incident::Incident;
use inlockstep_protocol::{Key, OrderId};
use serde::Serialize;
use serde_json::json;

pub(super) use self::key::key;
pub(super) use self::order::order;
use super::client::Client;
use super::deployment::Deployment;
use super::table::printable;
use crate::export;
use crate::output::outln;

#[derive(clap::Args)]
pub(super) struct Files {
    /// Write its diagram as one file, which opens without a server
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write its diagram as Mermaid source; as Markdown if FILE ends in .md
    #[arg(long, value_name = "FILE")]
    mermaid: Option<PathBuf>,
}

/// `lockstep orders trace`.
pub(super) fn run(client: &Client, id: &OrderId, Files { html, mermaid }: &Files) -> anyhow::Result<()> {
    let deployment = Deployment::new(client);
    let incident = client.block_on(async {
        deployment.survey().await?;
        order(&deployment, id.as_str()).await
    })?;
    export::probe(html.as_deref(), mermaid.as_deref(), client.config.as_deref())?;
    if let Some(file) = html {
        export::write(file, &incident.html())?;
    }
    if let Some(file) = mermaid {
        export::write(file, &if export::is_markdown(file) { incident.markdown() } else { incident.mermaid() })?;
    }
    let Incident { state, headline, gaps, notes, advice, caveat, steps, .. } = &incident;
    let gaps = [&gaps[..], notes].concat();
    if client.json {
        let steps: Vec<_> = steps.iter().map(|step| json!({"at": step.at, "sentence": step.sentence})).collect();
        return Ok(outln!(
            "{}",
            json!({"id": id, "state": state, "headline": headline, "gaps": gaps, "steps": steps})
        )?);
    }
    (1..).zip(steps).try_for_each(|(number, step)| outln!("{}", printable(&step.numbered(number))))?;
    outln!("\n{}", printable(headline))?;
    advice.iter().try_for_each(|advice| outln!("{}", printable(advice)))?;
    gaps.iter().try_for_each(|gap| outln!("  - {}", printable(gap)))?;
    Ok(outln!("\n{caveat}")?)
}

/// Something that has the name which was searched for.
#[derive(Serialize)]
pub(super) struct Match {
    /// None for an order.
    collection: Option<String>,
}

/// The order and the records of this name, and where they could not be looked for.
pub(super) async fn search(deployment: &Deployment, name: &str) -> (Vec<Match>, Vec<String>) {
    if let Err(error) = name.parse::<Key>() {
        return (Vec::new(), vec![error.to_string()]);
    }
    let mut answers = Vec::new();
    if let Some(coordinator) = order::coordinator(deployment) {
        answers.push((None, order::read(deployment, &coordinator, name).await.map(|order| order.is_some())));
    }
    for holder in key::holders(deployment) {
        answers.push((Some(holder.collection.clone()), holder.has(deployment, name).await));
    }
    let mut matches: Vec<Match> = Vec::new();
    let mut gaps = deployment.blind_spots();
    for (collection, answer) in answers {
        match answer {
            Ok(true) if matches.iter().all(|seen| seen.collection != collection) => matches.push(Match { collection }),
            Err(failure) if !gaps.contains(&failure.to_string()) => gaps.push(failure.to_string()),
            Ok(_) | Err(_) => {}
        }
    }
    (matches, gaps)
}

/// `a`, `a and b`, `a, b and c`.
fn list(items: &[impl AsRef<str>]) -> String {
    let items: Vec<_> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Text that a sentence has room for.
fn short(text: &str, most: usize) -> String {
    if text.chars().count() <= most { text.into() } else { text.chars().take(most - 1).chain(['…']).collect() }
}
