//! Errors, as RFC 9457 problem documents.

use std::fmt;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use inlockstep_protocol::reservation::{AbortReason, HoldState};
use schemars::JsonSchema;
use serde::Serialize;

use crate::store::StoreError;
use crate::{Error, Node};

pub(super) const MEDIA_TYPE: &str = "application/problem+json";

macro_rules! codes {
    ($($code:ident = $name:literal, $status:ident, $meaning:literal;)+) => {
        /// The stable name of a kind of error.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) enum Code {
            $($code,)+
        }

        impl Code {
            pub(super) const ALL: &[Self] = &[$(Self::$code),+];

            pub(super) const fn name(self) -> &'static str {
                match self { $(Self::$code => $name,)+ }
            }

            pub(super) const fn status(self) -> StatusCode {
                match self { $(Self::$code => StatusCode::$status,)+ }
            }

            pub(super) const fn meaning(self) -> &'static str {
                match self { $(Self::$code => $meaning,)+ }
            }
        }
    };
}

codes! {
    BadPath = "bad-path", BAD_REQUEST, "A name or id in the path is malformed, or badly percent-encoded.";
    BadQuery = "bad-query", BAD_REQUEST, "A query parameter is unknown, malformed or past its limit.";
    BadHeader = "bad-header", BAD_REQUEST, "A precondition header is malformed, or a PUT has a `Content-Range`.";
    BadBody = "bad-body", BAD_REQUEST, "The body is not JSON, has the wrong shape, or is past a limit.";
    Unauthorized = "unauthorized", UNAUTHORIZED, "The bearer token is missing or wrong.";
    Forbidden = "forbidden", FORBIDDEN, "The token lacks a scope that the request needs.";
    ReadOnly = "read-only", FORBIDDEN, "The read token allows GET alone.";
    CrossOrigin = "cross-origin", FORBIDDEN, "A web page from elsewhere sent the request, and no token is set.";
    UnknownHost = "unknown-host", FORBIDDEN, "`Host` is not a local name or in `allowed_hosts`, and no token is set.";
    NoRoute = "no-route", NOT_FOUND, "No route has this path.";
    NotHere = "not-here", NOT_FOUND, "This process does not run that service, collection or role.";
    NotFound = "not-found", NOT_FOUND, "There is no such record, order, pool, unit, hold or dead letter.";
    MethodNotAllowed = "method-not-allowed", METHOD_NOT_ALLOWED, "The route does not take this method.";
    SlowClient = "slow-client", REQUEST_TIMEOUT, "The body did not arrive in time.";
    Captured = "captured", CONFLICT, "The collection is captured from a table, and changes only with it.";
    OrderMismatch = "order-mismatch", CONFLICT, "The id belongs to a different order.";
    ChangeMismatch = "change-mismatch", CONFLICT, "The id belongs to a different change of the order.";
    ChangeRefused = "change-refused", CONFLICT, "The change was not made, and `reason` says why.";
    ChangeLost = "change-lost", CONFLICT, "A restore has lost what came of the change. The order's lines show what it has.";
    NotChangeable = "not-changeable", CONFLICT, "The change alters a hold whose participant takes no changes.";
    Busy = "busy", CONFLICT, "A change or a commit of the order was still under way after the wait. Nothing was done.";
    QuoteStale = "quote-stale", CONFLICT, "The quoted record has a newer version.";
    AlreadyDecided = "already-decided", CONFLICT, "The order is already decided, and not as the request needs.";
    NotHeld = "not-held", CONFLICT, "The order is not held.";
    NotAssigned = "not-assigned", CONFLICT, "The order's units are only held, or were released.";
    Doubtful = "doubtful", CONFLICT, "A restore may have lost the order's decision, so only `resolve` ends it.";
    Undisputed = "undisputed", CONFLICT, "The order is neither doubtful nor contradicted.";
    Unanswered = "unanswered", CONFLICT, "The order cannot be resolved so, because a participant has not answered.";
    NotCommitted = "not-committed", CONFLICT, "The order is not committed yet.";
    NotReturnable = "not-returnable", CONFLICT, "One of the order's participants takes no returns.";
    AdjustmentMismatch = "adjustment-mismatch", CONFLICT, "The id belongs to an adjustment by another amount.";
    NotEnough = "not-enough", CONFLICT, "The adjustment would take more than is free.";
    WrongKind = "wrong-kind", CONFLICT, "A counted pool takes no units, and a pool of units no adjustments.";
    StillPoison = "still-poison", CONFLICT, "The dead letter still cannot be applied, and is kept.";
    Unfinished = "unfinished", CONFLICT, "The order, or its return, has not ended yet.";
    Gone = "gone", GONE, "Retention has removed what the request needs.";
    PreconditionFailed = "precondition-failed", PRECONDITION_FAILED, "The record is not as the request requires.";
    TooLarge = "too-large", PAYLOAD_TOO_LARGE, "The body or its value has too many bytes.";
    UnsupportedEncoding = "unsupported-encoding", UNSUPPORTED_MEDIA_TYPE, "The body is compressed or multipart.";
    BadOrder = "bad-order", UNPROCESSABLE_ENTITY, "The order is past a limit, or a participant is unknown or takes no amounts.";
    BadChange = "bad-change", UNPROCESSABLE_ENTITY, "The change is past a limit, or does not fit the order's lines.";
    AmbiguousUnit = "ambiguous-unit", UNPROCESSABLE_ENTITY, "The order has units of this id in several pools.";
    PoolTooLarge = "pool-too-large", UNPROCESSABLE_ENTITY, "The counted pool would have more than 2^53 - 1.";
    QuoteMissing = "quote-missing", UNPROCESSABLE_ENTITY, "The coordinator has no replica of the quoted record.";
    Overloaded = "overloaded", SERVICE_UNAVAILABLE, "There is too much work. Nothing was done.";
    StoreUnavailable = "store-unavailable", SERVICE_UNAVAILABLE, "The database failed. A write may have happened; repeat it.";
    GoneBack = "gone-back", SERVICE_UNAVAILABLE, "The database has lost commits, and must be recovered. Nothing was done.";
    NatsUnavailable = "nats-unavailable", SERVICE_UNAVAILABLE, "NATS is not connected.";
    Stalled = "stalled", SERVICE_UNAVAILABLE, "Some task cannot go on.";
    Stopping = "stopping", SERVICE_UNAVAILABLE, "The process is shutting down.";
    ReplicaBehind = "replica-behind", GATEWAY_TIMEOUT, "The replica did not get that version in time.";
}

impl Code {
    pub(super) fn because(self, detail: impl fmt::Display) -> Problem {
        Problem { code: self, detail: detail.to_string(), reason: None }
    }
}

#[derive(Debug)]
pub(super) struct Problem {
    code: Code,
    detail: String,
    reason: Option<Box<AbortReason>>,
}

impl Problem {
    /// Tells a client that asked the wrong process, or misspelt a name, what does run here.
    pub(super) fn with_services_of(mut self, node: &Node) -> Self {
        if self.code == Code::NotHere {
            let services: Vec<&str> = node.services().map(|service| service.name.as_str()).collect();
            self.detail += &format!("; its services are `{}`", services.join("`, `"));
        }
        self
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let code = match &error {
            Error::NotServed(_) => Code::NotHere,
            Error::NotFound(_) => Code::NotFound,
            Error::PreconditionFailed(_) => Code::PreconditionFailed,
            Error::Captured(..) => Code::Captured,
            Error::BadOrder(_) => Code::BadOrder,
            Error::OrderMismatch(_) => Code::OrderMismatch,
            Error::BadChange(_) => Code::BadChange,
            Error::ChangeMismatch(_) => Code::ChangeMismatch,
            Error::ChangeRefused(_, reason) => {
                return Self { reason: Some(reason.clone().into()), ..Code::ChangeRefused.because(&error) };
            }
            Error::ChangeLost(_) => Code::ChangeLost,
            Error::Unchangeable(..) => Code::NotChangeable,
            Error::Busy(..) => Code::Busy,
            Error::AlreadyDecided(..) => Code::AlreadyDecided,
            Error::NotHeld(_) | Error::WrongHoldState(_, HoldState::Assigned | HoldState::Returned) => Code::NotHeld,
            Error::WrongHoldState(_, HoldState::Held | HoldState::Released) => Code::NotAssigned,
            Error::Doubtful(_) => Code::Doubtful,
            Error::Undisputed(..) => Code::Undisputed,
            Error::Unanswered(..) => Code::Unanswered,
            Error::NotCommitted(..) => Code::NotCommitted,
            Error::Unreturnable(..) => Code::NotReturnable,
            Error::Unfinished(_) => Code::Unfinished,
            Error::Pruned(_) | Error::ChangesGone => Code::Gone,
            Error::BadCursor(_) => Code::BadQuery,
            Error::AdjustmentMismatch(_) => Code::AdjustmentMismatch,
            Error::PoolShort(..) => Code::NotEnough,
            Error::PoolTooLarge(_) => Code::PoolTooLarge,
            Error::CountedPool(_) | Error::UnitPool(_) | Error::PoolInTable(_) => Code::WrongKind,
            Error::AmbiguousUnit(..) => Code::AmbiguousUnit,
            Error::QuoteStale(..) => Code::QuoteStale,
            Error::QuoteMissing(_) => Code::QuoteMissing,
            Error::QuoteBehind(_) => Code::ReplicaBehind,
            Error::TooManyUnits(_) => Code::BadBody,
            Error::TooLargeForNats { .. } => Code::TooLarge,
            Error::StillDead(_) => Code::StillPoison,
            Error::Unavailable(_) => Code::StoreUnavailable,
            Error::GoneBack(_) => Code::GoneBack,
            Error::Overloaded => Code::Overloaded,
            Error::Stopping => Code::Stopping,
        };
        code.because(error)
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Error::from(error).into()
    }
}

/// An RFC 9457 problem document.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Problem")]
pub(super) struct Document<'a> {
    /// Always `about:blank`: `code` tells problems apart.
    r#type: &'a str,
    /// The name of the status.
    title: &'a str,
    /// The HTTP status.
    status: u16,
    /// The stable name of this kind of error.
    #[schemars(extend("examples" = Code::ALL.iter().map(|code| code.name()).collect::<Vec<_>>()))]
    code: &'a str,
    /// The cause, for people.
    detail: &'a str,
    /// For `change-refused`, why, and else absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a AbortReason>,
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = self.code.status();
        let document = Document {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            code: self.code.name(),
            detail: &self.detail,
            reason: self.reason.as_deref(),
        };
        let mut response = super::answer::json(status, MEDIA_TYPE, &document);
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
