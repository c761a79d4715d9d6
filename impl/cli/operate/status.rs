//! `lockstep status`.

use std::io;

use super::client::{Request, Target};
use super::holds::HOLD;
use super::orders::ORDER;
use super::records::ERASURE;
use super::table::{self, Column, Item};
use crate::exit::Exit;
use crate::output::outln;

/// Show stalls, replica lag, parked events, dead letters, and unfinished orders with what each waits for
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    target: Target,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    args.target.run(|client| {
        let (mut processes, mut failure) = (Vec::new(), None);
        for url in &client.urls {
            match client.send_to::<Item>(url, &Request::get(&["status"])) {
                Ok(status) => processes.push((url.as_str().trim_end_matches('/'), status)),
                Err(another) => failure = Some(another.after(failure)),
            }
        }
        if client.json {
            processes.iter().try_for_each(|(_, status)| outln!("{status}"))?;
        } else if !processes.is_empty() {
            print(&processes)?;
        }
        failure.map_or(Ok(()), |failure| Err(failure.into()))
    })
}

fn print(processes: &[(&str, Item)]) -> io::Result<()> {
    let (mut services, mut rows) = (Vec::<Item>::new(), Vec::new());
    let mut mismatches = Vec::new();
    for (url, status) in processes {
        let nats = if status.text("nats_connected") == "true" { "connected" } else { "DOWN" };
        for service in status.items("services") {
            let store = service
                .get("store_error")
                .map_or("ok".to_owned(), |_| format!("DOWN: {}", service.text("store_error")));
            rows.push(vec![service.text("name"), (*url).to_owned(), nats.to_owned(), store]);
            for mismatch in service.items("mismatches") {
                let text: String = serde_json::from_str(&mismatch.to_string())?;
                mismatches.push(format!(
                    "WRONG DATABASE at {} ({url}): {}",
                    service.text("name"),
                    table::printable(&text)
                ));
            }
            // Instances of one service share their database, and so report the same facts.
            if service.get("store_error").is_none()
                && services.iter().all(|seen| seen.text("name") != service.text("name"))
            {
                services.push(service);
            }
        }
    }
    table::print_rows(&["service", "process", "nats", "store"], rows)?;
    print_health(processes)?;
    mismatches.iter().try_for_each(|mismatch| outln!("\n{mismatch}"))?;
    collections(&services, "owns", "owner", &["collection", "unsent"])?;
    for owned in services.iter().flat_map(|service| service.items("owns")).filter(|it| !it.items("erasures").is_empty())
    {
        outln!("\nIncomplete erasures in {}: {}", owned.text("collection"), owned.text("erasing"))?;
        table::print(ERASURE, &owned.items("erasures"))?;
    }
    let capture = ["collection", "table", "backlog", "seconds", "snapshot_running", "dead_letters"];
    collections(&services, "captures", "capture", &capture)?;
    collections(&services, "replicas", "replica", &["collection", "lag", "parked", "dead_letters", "diverged"])?;
    collections(&services, "mirrors", "mirror", &["collection", "table", "filling", "behind", "refused"])?;
    print_refusals(&services)?;
    for service in &services {
        backlog(service, "orders", "unfinished", ORDER)?;
        backlog(service, "holds", "held", HOLD)?;
    }
    Ok(())
}

/// Stalls and warnings belong to an instance, so those of every process are shown.
fn print_health(processes: &[(&str, Item)]) -> io::Result<()> {
    let mut stalls = Vec::new();
    let mut warnings = Vec::new();
    for (url, status) in processes {
        for service in status.items("services") {
            let row = |facts: Vec<String>| [vec![service.text("name"), (*url).to_owned()], facts].concat();
            let facts = |stall: &Item| ["task", "collection", "seconds", "cause"].map(|fact| stall.text(fact)).to_vec();
            stalls.extend(service.items("stalls").iter().map(facts).map(row));
            warnings.extend(service.items("warnings").iter().map(|warning| row(vec![warning.text("message")])));
        }
    }
    let tables: [(&[&str], _); 2] = [
        (&["stalled", "process", "cannot", "collection", "seconds", "cause"], stalls),
        (&["service", "process", "warning"], warnings),
    ];
    for (heads, rows) in tables.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        outln!()?;
        table::print_rows(heads, rows)?;
    }
    Ok(())
}

fn print_refusals(services: &[Item]) -> io::Result<()> {
    let mut rows = Vec::new();
    for mirror in services.iter().flat_map(|service| service.items("mirrors")) {
        let row = |refusal: &Item| vec![mirror.text("table"), refusal.text("key"), refusal.text("reason")];
        rows.extend(mirror.items("refused_keys").iter().map(row));
    }
    if rows.is_empty() {
        Ok(())
    } else {
        outln!().and_then(|()| table::print_rows(&["mirror", "refuses", "reason"], rows))
    }
}

/// One row for each item of the list `member`, over all services.
fn collections(services: &[Item], member: &str, role: &str, facts: &[&str]) -> io::Result<()> {
    let mut rows = Vec::new();
    for service in services {
        for item in service.items(member) {
            rows.push([service.text("name")].into_iter().chain(facts.iter().map(|fact| item.text(fact))).collect());
        }
    }
    if rows.is_empty() {
        return Ok(());
    }
    outln!()?;
    table::print_rows(&[&[role], facts].concat(), rows)
}

fn backlog(service: &Item, member: &str, count: &str, columns: &[Column]) -> io::Result<()> {
    let Some(backlog) = service.get(member) else { return Ok(()) };
    let (total, oldest) = (backlog.text(count), backlog.items("oldest"));
    let what = if member == "orders" { "Unfinished orders" } else { "Holds" };
    let cut =
        if total == oldest.len().to_string() { String::new() } else { format!(", the oldest {} shown", oldest.len()) };
    let disputed = ["doubtful", "contradicted"].map(|cause| match backlog.text(cause).as_str() {
        "" | "0" => String::new(),
        count => format!(", {count} {cause}"),
    });
    let disputed = disputed.concat();
    outln!("\n{what} at {}: {total}{disputed}{cut}", service.text("name"))?;
    if oldest.is_empty() { Ok(()) } else { table::print(columns, &oldest) }
}
