//! Orders.

mod request;

use std::time::Duration;

use axum::http::{Method, StatusCode};
use inlockstep_protocol::OrderId;
use inlockstep_protocol::reservation::Phase;
use schemars::JsonSchema;
use serde::Deserialize;

use self::request::{Extension, NewOrder, Resolution};
use crate::http::answer::Reply;
use crate::http::paging::{Cursor, Limit, List, Paging, Seconds};
use crate::http::problem::{Code, Problem};
use crate::http::table::{Call, Nothing, Route, Table};
use crate::{Order, OrderStep, Until};

const DEFAULT_WAIT: Duration = Duration::from_secs(10);

pub(super) fn add(table: &mut Table) {
    use Code::{AlreadyDecided, BadOrder, NotFound, NotHeld, OrderMismatch, QuoteMissing, QuoteStale, ReplicaBehind};
    use Code::{Doubtful, Gone, NotCommitted, NotReturnable, Unanswered, Undisputed, Unfinished};
    let waiting = |method, path, id, summary| {
        Route::new(method, path, id, summary).or(StatusCode::ACCEPTED, "The wait is over, and the order goes on.")
    };
    let route = waiting(Method::PUT, "/v1/orders/{id}", "placeOrder", "Place an order; a repeat is the same order");
    table.add(route.refuses(&[OrderMismatch, QuoteStale, BadOrder, QuoteMissing, ReplicaBehind]), place);
    let route = waiting(Method::POST, "/v1/orders/{id}/confirm", "confirmOrder", "Commit an order that is held");
    table.add(route.refuses(&[NotFound, AlreadyDecided, NotHeld, Doubtful]), confirm);
    let route = waiting(Method::POST, "/v1/orders/{id}/cancel", "cancelOrder", "Abort an undecided or unknown order");
    table.add(route.refuses(&[AlreadyDecided, Doubtful]), cancel);
    let route =
        Route::new(Method::POST, "/v1/orders/{id}/extend", "extendOrder", "Move an undecided order's deadline later");
    table.add(route.refuses(&[NotFound, AlreadyDecided, Doubtful]), extend);
    let route =
        waiting(Method::POST, "/v1/orders/{id}/return", "returnOrder", "Return a committed order at all participants");
    table.add(route.refuses(&[NotFound, AlreadyDecided, NotCommitted, NotReturnable, Doubtful, Gone]), give_back);
    let summary = "Remove a finished order's metadata, data and quoted values";
    let route = Route::new(Method::POST, "/v1/orders/{id}/erase", "eraseOrder", summary);
    table.add(route.refuses(&[NotFound, Unfinished]), erase);
    let route =
        waiting(Method::POST, "/v1/orders/{id}/resolve", "resolveOrder", "End a doubtful or contradicted order");
    table.add(route.refuses(&[NotFound, AlreadyDecided, Undisputed, Unanswered]), resolve);
    table.add(Route::get("/v1/orders/{id}", "getOrder", "Read an order").refuses(&[NotFound]), get);
    table.add(
        Route::get("/v1/orders/{id}/history", "getOrderHistory", "List an order's steps").refuses(&[NotFound, Gone]),
        history,
    );
    table.add(Route::get("/v1/orders", "listOrders", "List orders, oldest first"), list);
}

#[derive(Deserialize, JsonSchema)]
struct OrderPath {
    id: OrderId,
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

fn so_far(order: Order, until: Until) -> Reply<Order> {
    let is_met = until.is_met_by(order.phase, order.return_state) && !order.doubtful;
    Reply::ok(order).with_status(if is_met { StatusCode::OK } else { StatusCode::ACCEPTED })
}

async fn place(
    Call { node, path, query, body, .. }: Call<OrderPath, Haste, NewOrder>,
) -> Result<Reply<Order>, Problem> {
    let wait = Seconds::or(query.wait, DEFAULT_WAIT);
    Ok(so_far(node.place_until(&path.id, body.terms()?, wait, query.until()).await?, query.until()))
}

async fn confirm(Call { node, path, query, .. }: Call<OrderPath, Haste>) -> Result<Reply<Order>, Problem> {
    Ok(so_far(node.confirm_until(&path.id, Seconds::or(query.wait, DEFAULT_WAIT), query.until()).await?, query.until()))
}

async fn cancel(Call { node, path, query, .. }: Call<OrderPath, Patience>) -> Result<Reply<Order>, Problem> {
    Ok(so_far(node.cancel(&path.id, Seconds::or(query.wait, DEFAULT_WAIT)).await?, Until::Rest))
}

async fn extend(Call { node, path, body, .. }: Call<OrderPath, Nothing, Extension>) -> Result<Reply<Order>, Problem> {
    Ok(Reply::ok(node.extend(&path.id, body.ttl()).await?))
}

async fn give_back(Call { node, path, query, .. }: Call<OrderPath, Patience>) -> Result<Reply<Order>, Problem> {
    Ok(so_far(node.return_order(&path.id, Seconds::or(query.wait, DEFAULT_WAIT)).await?, Until::Returned))
}

async fn erase(Call { node, path, .. }: Call<OrderPath>) -> Result<Reply<Order>, Problem> {
    Ok(Reply::ok(node.erase_order(&path.id).await?))
}

async fn resolve(
    Call { node, path, query, body, .. }: Call<OrderPath, Patience, Resolution>,
) -> Result<Reply<Order>, Problem> {
    Ok(so_far(node.resolve(&path.id, body.decision(), Seconds::or(query.wait, DEFAULT_WAIT)).await?, Until::Rest))
}

async fn get(Call { node, path, .. }: Call<OrderPath>) -> Result<Reply<Order>, Problem> {
    Ok(Reply::ok(node.order(&path.id).await?))
}

async fn history(Call { node, path, query, .. }: Call<OrderPath, Paging>) -> Result<Reply<List<OrderStep>>, Problem> {
    Ok(Reply::ok(node.order_history(&path.id, Cursor::place(query.after)?, query.limit.0).await?.into()))
}

async fn list(Call { node, query, .. }: Call<Nothing, Filter>) -> Result<Reply<List<Order>>, Problem> {
    Ok(Reply::ok(node.orders(query.state, Cursor::place(query.after)?, query.limit.0).await?.into()))
}
