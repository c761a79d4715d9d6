//! `lockstep status`.

use std::io;

use inlockstep_explorer::incident::Tone;

use super::client::Target;
use super::deployment::{Deployment, Snapshot};
use super::diagnosis::{Diagnosis, FIGURES, Figures, OpenOrder, Service, Sightings, diagnose};
use super::holds::HOLD;
use super::orders::ORDER;
use super::table::{self, Column, Item, printable};
use crate::exit::Exit;
use crate::output::outln;

/// Show what is stuck and why, how far behind each replica is, and what each unfinished order waits for
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    target: Target,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    args.target.run(|client| {
        let deployment = Deployment::new(client);
        let failure = client.block_on(deployment.poll_all());
        let processes = deployment.snapshots();
        let mut statuses = processes.iter().filter_map(|process| process.status.as_ref());
        if client.json {
            statuses.try_for_each(|status| outln!("{status}"))?;
        } else if statuses.next().is_some() {
            print(&processes, &diagnose(&processes, &mut Sightings::default()))?;
        }
        failure.map_or(Ok(()), |failure| Err(failure.into()))
    })
}

fn print(processes: &[Snapshot], diagnosis: &Diagnosis) -> io::Result<()> {
    if !matches!(diagnosis.tone, Tone::Good) {
        outln!("{}: {}\n", diagnosis.state, printable(&diagnosis.headline))?;
    }
    let mut instances = Vec::new();
    for process in processes {
        let nats = if process.has_lost_nats() { "DOWN" } else { "connected" };
        for service in process.services() {
            let store = if service.get("store_error").is_some() { "DOWN" } else { "ok" };
            instances.push(vec![service.text("name"), process.url.clone(), nats.into(), store.into()]);
        }
    }
    table::print_rows(&["service", "process", "nats", "store"], instances)?;
    print_troubles(diagnosis)?;

    let services: Vec<_> = diagnosis.services.iter().filter(|service| service.is_current).collect();
    FIGURES.iter().try_for_each(|figures| print_figures(&services, figures))?;
    for Service { name, status, .. } in services {
        if let Some(orders) = status.get("orders") {
            print_orders(name, &orders, &diagnosis.orders.rows)?;
        }
        if let Some(holds) = status.get("holds") {
            let oldest = holds.items("oldest");
            outln!("\nHolds at {name}: {}{}", holds.count("held"), part(oldest.len(), holds.count("held")))?;
            if !oldest.is_empty() {
                table::print(HOLD, &oldest)?;
            }
        }
    }
    Ok(())
}

fn print_troubles(diagnosis: &Diagnosis) -> io::Result<()> {
    if !diagnosis.troubles.is_empty() {
        outln!("\nNeeds attention:")?;
    }
    for trouble in &diagnosis.troubles {
        let lasted = trouble.seconds.map_or(String::new(), |seconds| format!(", for {seconds} s"));
        let key = trouble.record.as_ref().map_or(String::new(), |record| format!("{}: ", record.label));
        outln!("  {}", printable(&format!("{} {}{lasted}. {key}{}", trouble.who, trouble.what, trouble.why)))?;
    }
    Ok(())
}

fn print_figures(services: &[&Service], Figures { list, role, names, figures, .. }: &Figures) -> io::Result<()> {
    let members = [*names, *figures].concat();
    let mut rows = Vec::new();
    for service in services {
        for item in service.status.items(list) {
            rows.push([service.name.clone()].into_iter().chain(members.iter().map(|it| item.text(it))).collect());
        }
    }
    if rows.is_empty() {
        return Ok(());
    }
    outln!()?;
    table::print_rows(&[&[*role], &members[..]].concat(), rows)
}

fn print_orders(coordinator: &str, orders: &Item, open: &[OpenOrder]) -> io::Result<()> {
    let disputed = ["doubtful", "contradicted"].map(|cause| match orders.count(cause) {
        0 => String::new(),
        count => format!(", {count} {cause}"),
    });
    let total = orders.count("unfinished");
    outln!("\nUnfinished orders at {coordinator}: {total}{}{}", disputed.concat(), part(open.len(), total))?;
    if open.is_empty() {
        return Ok(());
    }
    let row = |order: &OpenOrder| ORDER.iter().map(|it| it.cell(&order.summary)).chain([order.why.clone()]).collect();
    table::print_rows(&ORDER.iter().map(Column::heading).chain(["why"]).collect::<Vec<_>>(), open.iter().map(row))
}

fn part(shown: usize, total: u64) -> String {
    if (shown as u64) < total { format!(", {shown} shown") } else { String::new() }
}
