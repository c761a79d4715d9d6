//! Orders.

mod request;
pub(super) mod scope;

use std::time::Duration;

use axum::http::{Method, StatusCode};
use inlockstep_protocol::reservation::Phase;
use inlockstep_protocol::{ChangeId, OrderId};
use schemars::JsonSchema;
use serde::Deserialize;

use self::request::{Extension, NewChange, Resolution};
use self::scope::{READ, WRITE};
use crate::config::Right::{self, Operate};
use crate::http::answer::Reply;
use crate::http::paging::{Cursor, Limit, List, Paging, Seconds};
use crate::http::problem::{Code, Problem};
use crate::http::table::{Call, Nothing, Route, Table};
use crate::reservation::coordinator::new_order::NewOrder;
use crate::{Order, OrderStep, Until};

const DEFAULT_WAIT: Duration = Duration::from_secs(10);

pub(super) fn add(table: &mut Table) {
    use Code::{AlreadyDecided, BadOrder, NotFound, NotHeld, OrderMismatch, QuoteMissing, QuoteStale, ReplicaBehind};
    use Code::{BadChange, Busy, ChangeLost, ChangeMismatch, ChangeRefused, NotChangeable};
    use Code::{Doubtful, Gone, NotCommitted, NotReturnable, Unanswered, Undisputed, Unfinished};
    let waiting = |method, path, id, summary| {
        Route::new(method, path, id, summary)
            .or(StatusCode::ACCEPTED, "The wait is over or an answer is pending, and the order goes on.")
    };
    let route = waiting(Method::PUT, "/v1/orders/{id}", "placeOrder", "Place an order; a repeat is the same order");
    table.add(
        WRITE,
        route.refuses(&[OrderMismatch, QuoteStale, BadOrder, QuoteMissing, ReplicaBehind]).narrows_itself(),
        place,
    );
    let route = waiting(Method::POST, "/v1/orders/{id}/confirm", "confirmOrder", "Commit an order that is held");
    let refusals = &[NotFound, AlreadyDecided, NotHeld, Doubtful, Busy, ChangeRefused];
    table.add(WRITE, route.refuses(refusals).narrows_itself(), confirm);
    let summary = "Change a held order, or refund a part of a committed one; a repeat is the same change";
    let route = waiting(Method::PUT, "/v1/orders/{id}/changes/{change}", "changeOrder", summary).narrows_itself();
    let refusals = &[
        NotFound,
        AlreadyDecided,
        NotHeld,
        Doubtful,
        Busy,
        ChangeLost,
        ChangeMismatch,
        ChangeRefused,
        NotChangeable,
        QuoteStale,
        Gone,
        BadChange,
        QuoteMissing,
        ReplicaBehind,
    ];
    table.add(WRITE, route.refuses(refusals), change);
    let route = waiting(Method::POST, "/v1/orders/{id}/wake", "wakeOrder", "Ask a pending participant again now");
    table.add(WRITE, route.refuses(&[NotFound, Doubtful]).narrows_itself(), wake);
    let route = waiting(Method::POST, "/v1/orders/{id}/cancel", "cancelOrder", "Abort an undecided or unknown order");
    table.add(WRITE, route.refuses(&[AlreadyDecided, Doubtful]).narrows_itself(), cancel);
    let route =
        Route::new(Method::POST, "/v1/orders/{id}/extend", "extendOrder", "Move an undecided order's deadline later");
    table.add(WRITE, route.refuses(&[NotFound, AlreadyDecided, Doubtful]).narrows_itself(), extend);
    let route =
        waiting(Method::POST, "/v1/orders/{id}/return", "returnOrder", "Return a committed order at all participants");
    table.add(
        WRITE,
        route.refuses(&[NotFound, AlreadyDecided, NotCommitted, NotReturnable, Doubtful, Busy, Gone]).narrows_itself(),
        give_back,
    );
    let summary = "Remove a finished order's metadata, data and quoted values";
    let route = Route::new(Method::POST, "/v1/orders/{id}/erase", "eraseOrder", summary);
    table.add(Operate, route.refuses(&[NotFound, Unfinished]), erase);
    let route =
        waiting(Method::POST, "/v1/orders/{id}/resolve", "resolveOrder", "End a doubtful or contradicted order");
    table.add(Operate, route.refuses(&[NotFound, AlreadyDecided, Undisputed, Unanswered]), resolve);
    table.add(
        READ,
        Route::get("/v1/orders/{id}", "getOrder", "Read an order").refuses(&[NotFound]).narrows_itself(),
        get,
    );
    table.add(
        READ,
        Route::get("/v1/orders/{id}/history", "getOrderHistory", "List an order's steps")
            .refuses(&[NotFound, Gone])
            .narrows_itself(),
        history,
    );
    table.add(READ, Route::get("/v1/orders", "listOrders", "List orders, oldest first").narrows_itself(), list);
}

#[derive(Deserialize, JsonSchema)]
struct OrderPath {
    id: OrderId,
}

#[derive(Deserialize, JsonSchema)]
struct ChangePath {
    id: OrderId,
    change: ChangeId,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Patience {
    /// How many seconds to wait for the order to come to rest; 10 by default.
    wait: Option<Seconds>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Haste {
    /// How many seconds to wait for the order to come to rest; 10 by default.
    wait: Option<Seconds>,
    /// With `decided`, the answer comes as soon as the decision is on disk, and before the participants have followed it.
    until: Option<Milestone>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum Milestone {
    Decided,
}

impl Haste {
    fn until(&self) -> Until {
        self.until.as_ref().map_or(Until::Rest, |Milestone::Decided| Until::Decided)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Filter {
    /// Only orders in this state.
    state: Option<Phase>,
    /// The `next` of the page before.
    after: Option<Cursor>,
    /// At most this many orders.
    #[serde(default)]
    limit: Limit,
}

type Answer = Result<Reply<Order>, Problem>;

impl<Q, B> Call<OrderPath, Q, B> {
    async fn admit(&self, right: Right) -> Result<(), Problem> {
        scope::admit(&self.node, &self.caller, right, &self.path.id).await
    }

    fn trace(&self) -> Result<(), Problem> {
        let traceparent = self.headers.get("traceparent").and_then(|value| value.to_str().ok());
        Ok(self.node.trace(&self.path.id, traceparent)?)
    }

    fn show(&self, mut order: Order) -> Answer {
        scope::withhold_quotes(&self.caller, &mut order.lines);
        Ok(Reply::ok(order))
    }

    fn show_so_far(&self, order: Order, until: Until) -> Answer {
        let is_met = until.is_met_by(&order) && order.pending_at.is_none() && !order.doubtful;
        Ok(self.show(order)?.with_status(if is_met { StatusCode::OK } else { StatusCode::ACCEPTED }))
    }
}

async fn place(call: Call<OrderPath, Haste, NewOrder>) -> Answer {
    let (call, body) = call.take_body();
    let (terms, wait, until) = (body.terms()?, Seconds::or(call.query.wait, DEFAULT_WAIT), call.query.until());
    scope::admit_lines(&call.caller, &terms.lines)?;
    call.trace()?;
    let order = call.node.place_until(&call.path.id, terms, wait, until).await?;
    // An order that recovery has rebuilt can have lines that these terms lack.
    order.lines.iter().try_for_each(|line| call.caller.require(WRITE, &line.participant))?;
    call.show_so_far(order, until)
}

async fn confirm(call: Call<OrderPath, Haste>) -> Answer {
    call.admit(WRITE).await?;
    call.trace()?;
    let (wait, until) = (Seconds::or(call.query.wait, DEFAULT_WAIT), call.query.until());
    call.show_so_far(call.node.confirm_until(&call.path.id, wait, until).await?, until)
}

async fn change(Call { node, caller, path, query, body, headers }: Call<ChangePath, Patience, NewChange>) -> Answer {
    let call = Call { node, caller, path: OrderPath { id: path.id }, query, body: (), headers };
    call.admit(WRITE).await?;
    let (change, wait) = (body.change()?, Seconds::or(call.query.wait, DEFAULT_WAIT));
    scope::admit_lines(&call.caller, &change.add)?;
    call.trace()?;
    call.show_so_far(call.node.change(&call.path.id, &path.change, change, wait).await?, Until::Rest)
}

async fn wake(call: Call<OrderPath, Patience>) -> Answer {
    call.admit(WRITE).await?;
    call.trace()?;
    call.show_so_far(call.node.wake(&call.path.id, Seconds::or(call.query.wait, DEFAULT_WAIT)).await?, Until::Rest)
}

async fn cancel(call: Call<OrderPath, Patience>) -> Answer {
    call.admit(WRITE).await?;
    call.trace()?;
    call.show_so_far(call.node.cancel(&call.path.id, Seconds::or(call.query.wait, DEFAULT_WAIT)).await?, Until::Rest)
}

async fn extend(call: Call<OrderPath, Nothing, Extension>) -> Answer {
    call.admit(WRITE).await?;
    call.trace()?;
    call.show(call.node.extend(&call.path.id, call.body.ttl()).await?)
}

async fn give_back(call: Call<OrderPath, Patience>) -> Answer {
    call.admit(WRITE).await?;
    call.trace()?;
    let wait = Seconds::or(call.query.wait, DEFAULT_WAIT);
    call.show_so_far(call.node.return_order(&call.path.id, wait).await?, Until::Returned)
}

async fn erase(call: Call<OrderPath>) -> Answer {
    call.show(call.node.erase_order(&call.path.id).await?)
}

async fn resolve(call: Call<OrderPath, Patience, Resolution>) -> Answer {
    call.trace()?;
    let wait = Seconds::or(call.query.wait, DEFAULT_WAIT);
    call.show_so_far(call.node.resolve(&call.path.id, call.body.decision(), wait).await?, Until::Rest)
}

async fn get(call: Call<OrderPath>) -> Answer {
    call.admit(READ).await?;
    call.show(call.node.order(&call.path.id).await?)
}

async fn history(call: Call<OrderPath, Paging>) -> Result<Reply<List<OrderStep>>, Problem> {
    call.admit(READ).await?;
    let Call { node, path, query, .. } = call;
    Ok(Reply::ok(node.order_history(&path.id, Cursor::place(query.after)?, query.limit.0).await?.into()))
}

async fn list(Call { node, caller, query, .. }: Call<Nothing, Filter>) -> Result<Reply<List<Order>>, Problem> {
    let mut page = node.orders(query.state, Cursor::place(query.after)?, query.limit.0).await?;
    page.items.retain(|order| scope::reaches(&caller, READ, order));
    page.items.iter_mut().for_each(|order| scope::withhold_quotes(&caller, &mut order.lines));
    Ok(Reply::ok(page.into()))
}
