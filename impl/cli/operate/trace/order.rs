//! Reads an order's turns from its coordinator and its participants, and says how it stands.

use futures_util::future::join_all;
use inlockstep_explorer::incident::{Incident, Tone};

use super::turns::{Narrator, reason};
use super::{list, merge, short};
use crate::operate::client::{Failure, Request};
use crate::operate::deployment::Deployment;
use crate::operate::diagnosis::{self, Service};
use crate::operate::table::{Item, delimited};

const CAVEAT: &str =
    "A turn that stores nothing, such as a resend, leaves no record. Times are by each service's own clock.";
/// How often to read again while the order moves on between the requests.
const REREADS: usize = 3;

/// All that the services say of one order.
pub(super) struct Records {
    pub(super) coordinator: String,
    pub(super) order: Item,
    pub(super) history: Vec<Item>,
    /// In reserving order.
    pub(super) participants: Vec<Participant>,
}

pub(super) struct Participant {
    pub(super) name: String,
    pub(super) history: Result<Vec<Item>, Failure>,
}

pub(super) fn coordinator(deployment: &Deployment) -> Option<String> {
    deployment.services().iter().find(|service| service.get("orders").is_some()).map(|service| service.text("name"))
}

pub(super) async fn read(deployment: &Deployment, coordinator: &str, id: &str) -> Result<Option<Item>, Failure> {
    deployment.ask(coordinator, &Request::get(&["orders", id])).await
}

pub(in crate::operate) async fn order(deployment: &Deployment, id: &str) -> Result<Incident, Failure> {
    let coordinator = coordinator(deployment).ok_or_else(|| deployment.missing("the coordinator"))?;
    let read_history = || deployment.list(&coordinator, Request::get(&["orders", id, "history"]));
    let unknown = || Failure::violation(format_args!("{coordinator} has no order {id:?}"));
    let services = diagnosis::services(&deployment.snapshots());
    let order = read(deployment, &coordinator, id).await?.ok_or_else(unknown)?;
    if order.get("pruned").is_some() {
        return Ok(incident(&Records { coordinator, order, history: Vec::new(), participants: Vec::new() }, &services));
    }
    let mut history = read_history().await?;
    for rereads in (0..=REREADS).rev() {
        let order = read(deployment, &coordinator, id).await?.ok_or_else(unknown)?;
        let participants = join_all(route(&order, &history).into_iter().map(async |name| {
            let history = deployment.list(&name, Request::get(&["holds", &name, id, "history"])).await;
            Participant { name, history }
        }))
        .await;
        let latest = read_history().await?;
        if latest.len() == history.len() || rereads == 0 {
            return Ok(incident(&Records { coordinator, order, history, participants }, &services));
        }
        history = latest;
    }
    unreachable!("the last reading is taken as it is")
}

/// A recovered order has no `route`, and nor has a coordinator of the first release.
fn route(order: &Item, history: &[Item]) -> Vec<String> {
    let stated = history.iter().flat_map(|step| step.items("route")).map(|name| name.plain());
    let seen = history.iter().cloned().chain(order.items("lines")).map(|item| item.text("participant"));
    let mut route = Vec::new();
    for name in stated.chain(seen) {
        if !name.is_empty() && !route.contains(&name) {
            route.push(name);
        }
    }
    route
}

pub(super) fn incident(records: &Records, services: &[Service]) -> Incident {
    let Records { order, history, participants, .. } = records;
    let (lanes, steps) = merge::diagram(records, Narrator::new(records).turns());
    let (tone, headline) = standing(order);
    let (mut gaps, mut notes) = (Vec::new(), Vec::new());
    for name in order.items("waits_for").iter().map(Item::plain) {
        let is_read = participants.iter().any(|it| it.name == name && it.history.is_ok());
        let cause = diagnosis::cause(&name, services).filter(|_| is_read || is_external(&name, services));
        gaps.extend(cause.map(|cause| format!("{name} {cause}.")));
    }
    for Participant { name, history } in participants {
        let Err(failure) = history else { continue };
        if is_external(name, services) {
            notes.push(format!("{name} is another program, so its turns are known only by its answers."));
        } else {
            gaps.push(format!("The turns of {name} are known only by its answers: {failure}"));
        }
    }
    let is_rebuilt = history.first().is_some_and(|first| first.text("input") == "recover");
    if is_rebuilt {
        notes.push("Recovery rebuilt it from its holds, so when and on which terms it was placed is lost.".into());
    }
    if order.get("pruned").is_some() {
        notes.push("Retention has pruned it, and left only its id and its state.".into());
    }
    let state = state(order);
    Incident {
        subject: format!("order {}", delimited(&order.text("id"))),
        state,
        tone,
        headline,
        facts: facts(order, is_rebuilt),
        gaps,
        notes,
        advice: diagnosis::advice(order),
        caveat: CAVEAT,
        lanes,
        steps,
    }
}

/// An order's state, or that of its return.
fn state(order: &Item) -> String {
    let of_return = order.get("return").map(|state| state.plain()).filter(|state| state != "refused");
    of_return.unwrap_or_else(|| order.text("state"))
}

fn is_external(participant: &str, services: &[Service]) -> bool {
    let orders = services.iter().filter_map(|service| service.status.get("orders"));
    orders.flat_map(|orders| orders.items("external")).any(|name| name.plain() == participant)
}

fn standing(order: &Item) -> (Tone, String) {
    let names = |member| list(&order.items(member).iter().map(Item::plain).collect::<Vec<_>>());
    let why = reason(order).map_or(String::new(), |why| format!(" ({why})"));
    let state = state(order);
    let (tone, rest) = match state.as_str() {
        _ if order.get("doubtful").is_some() => {
            (Tone::Bad, ", but a restore may have lost its decision, so it waits for an operator".into())
        }
        _ if order.get("contradicted_by").is_some() => {
            (Tone::Bad, format!(", but {} cannot follow, so it waits for an operator", names("contradicted_by")))
        }
        _ if order.get("pending_at").is_some() => {
            (Tone::Waiting, format!(", and {} has answered that it is pending", order.text("pending_at")))
        }
        _ if order.get("not_returned").is_some() => {
            (Tone::Bad, format!(", but {} has kept what it should have taken back", names("not_returned")))
        }
        _ if !order.items("waits_for").is_empty() => (Tone::Waiting, format!(", and waits for {}", names("waits_for"))),
        "held" => (Tone::Waiting, format!(", and waits for its client until {}", order.text("expires_at"))),
        "committed" => (Tone::Good, String::new()),
        _ => (Tone::Neutral, String::new()),
    };
    (tone, format!("Order {} is {state}{why}{rest}.", delimited(&order.text("id"))))
}

/// An order that recovery has rebuilt has placeholders for its terms.
fn facts(order: &Item, is_rebuilt: bool) -> Vec<(String, String)> {
    let members =
        [("placed", "created_at"), ("deadline", "expires_at"), ("confirm", "confirm"), ("metadata", "metadata")];
    let own = members.into_iter().filter(|_| !is_rebuilt).filter_map(|(name, member)| {
        let value = order.get(member)?;
        Some((name.to_owned(), if member == "metadata" { value.to_string() } else { value.plain() }))
    });
    let lines = order.items("lines").into_iter().map(|line| {
        let size = line.get("amount").map_or_else(|| line.text("quantity"), |amount| amount.plain());
        let units = if line.items("units").is_empty() { String::new() } else { format!(": {}", line.text("units")) };
        (line.text("participant"), format!("{size} of {}{units}", line.text("pool")))
    });
    own.chain(lines).map(|(name, value)| (name, short(&value, 500))).collect()
}
