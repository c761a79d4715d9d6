//! Keeps a token to the orders of its participants, and to the quotes of its collections.

use inlockstep_protocol::reservation::Line;
use inlockstep_protocol::{Json, OrderId};

use crate::config::{Area, Right};
use crate::http::caller::Caller;
use crate::http::problem::Problem;
use crate::{Error, Node, Order, OrderLine};

pub(in crate::http) const READ: Right = Right::Read(Area::Orders);
pub(super) const WRITE: Right = Right::Write(Area::Orders);
const QUOTE: Right = Right::Read(Area::Replicas);

/// An order without lines could be anybody's.
pub(super) fn reaches(caller: &Caller, right: Right, order: &Order) -> bool {
    caller.limits(right).is_none_or(|participants| {
        !order.lines.is_empty() && order.lines.iter().all(|line| participants.contains(&line.participant))
    })
}

/// Refuses another's order and an unknown one alike.
pub(super) async fn admit(node: &Node, caller: &Caller, right: Right, id: &OrderId) -> Result<(), Problem> {
    if caller.limits(right).is_none() {
        return Ok(());
    }
    match node.order(id).await {
        Ok(order) if reaches(caller, right, &order) => Ok(()),
        Ok(_) | Err(Error::NotFound(_)) => Err(caller.lacks(right)),
        Err(error) => Err(error.into()),
    }
}

/// A quote reads its record, and even its refusal would tell the record's version.
pub(super) fn admit_lines(caller: &Caller, lines: &[Line]) -> Result<(), Problem> {
    lines.iter().try_for_each(|line| {
        caller.require(WRITE, &line.participant)?;
        line.quote.as_ref().map_or(Ok(()), |quote| caller.require(QUOTE, &quote.collection))
    })
}

/// Blanks the quoted values that the caller may not read.
pub(in crate::http) fn withhold_quotes(caller: &Caller, lines: &mut [OrderLine]) {
    for quote in lines.iter_mut().flat_map(|line| &mut line.quote).filter(|it| !caller.may(QUOTE, &it.collection)) {
        quote.value = "null".parse::<Json>().expect("null is JSON");
    }
}
