//! Requests and replies with all that they can carry. Without extras, each is the very [`Request`] or [`Reply`] of
//! release 0.1 on the wire.
//!
//! They are read by hand, because serde cannot read a [`Json`] within a tagged or flattened type.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Error, Result};

use super::extras::clipped;
use super::{Amounts, Answer, Command, Extra, Extras, Note, Reply, Request, Want};
use crate::identity::Envelope;
use crate::wire::V1;
use crate::{DatabaseId, Json, OrderId, PoolName, UnitId};

/// The coordinator's request to a participant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FullRequest {
    /// A step of two-phase commit, with the extras of a reserve's lines.
    Basic(Request, Extras),
    /// Take back all that this order of this coordinator's database was assigned.
    Return(OrderId, DatabaseId),
}

/// A participant's reply to a request.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FullReply {
    /// An answer of two-phase commit, with the note of a vote.
    Basic(Reply, Note),
    /// This order has nothing left here.
    Returned(OrderId),
}

/// The members of either message. Those that depend on its `type` stay unread until that is known.
#[derive(Deserialize)]
#[serde(expecting = "a message")]
struct Members<'a> {
    #[serde(rename = "v")]
    _version: V1,
    order: OrderId,
    #[serde(borrow)]
    r#type: Cow<'a, str>,
    database: Option<DatabaseId>,
    expects: Option<DatabaseId>,
    #[serde(borrow)]
    coordinator: Option<&'a RawValue>,
    #[serde(borrow)]
    lines: Option<&'a RawValue>,
    #[serde(borrow)]
    units: Option<&'a RawValue>,
    #[serde(borrow)]
    amounts: Option<&'a RawValue>,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    #[serde(borrow)]
    pool: Option<&'a RawValue>,
    #[serde(borrow)]
    reason: Option<&'a RawValue>,
    #[serde(borrow)]
    detail: Option<&'a RawValue>,
}

fn optional<T: DeserializeOwned>(member: Option<&RawValue>) -> Result<Option<T>> {
    member.map(|raw| serde_json::from_str(raw.get())).transpose()
}

fn required<T: DeserializeOwned>(name: &'static str, member: Option<&RawValue>) -> Result<T> {
    optional(member)?.ok_or_else(|| Error::missing_field(name))
}

/// Release 0.1 let a participant use any other name for a member of its own, so one of another type is ignored.
fn if_fitting<T: DeserializeOwned>(member: Option<&RawValue>) -> Option<T> {
    optional(member).ok().flatten()
}

fn text(member: Option<&RawValue>) -> Option<String> {
    if_fitting::<String>(member).filter(|text| !text.is_empty()).map(|text| clipped(&text))
}

fn unknown(kind: &str) -> Error {
    Error::custom(format!("unknown type {:?}", clipped(kind)))
}

impl FullRequest {
    /// Reads a request from its JSON.
    pub fn read(json: &[u8]) -> Result<Envelope<Self>> {
        let members: Members<'_> = serde_json::from_slice(json)?;
        let (order, coordinator) = (members.order, required("coordinator", members.coordinator)?);
        let basic =
            |order, coordinator, command, extras| Self::Basic(Request { v: V1, order, coordinator, command }, extras);
        let message = match &*members.r#type {
            "reserve" => {
                let lines: Vec<WireWant> = required("lines", members.lines)?;
                let (lines, extras): (_, Vec<_>) = lines.into_iter().map(WireWant::split).unzip();
                basic(order, coordinator, Command::Reserve { lines }, extras.into_iter().collect())
            }
            "commit" => basic(order, coordinator, Command::Commit, Extras::default()),
            "abort" => basic(order, coordinator, Command::Abort, Extras::default()),
            "return" => Self::Return(order, coordinator),
            other => return Err(unknown(other)),
        };
        Ok(Envelope { message, database: members.database, expects: members.expects })
    }

    /// Which order.
    pub fn order(&self) -> &OrderId {
        match self {
            Self::Basic(Request { order, .. }, _) | Self::Return(order, _) => order,
        }
    }

    /// Its `type` on the wire.
    pub const fn name(&self) -> &'static str {
        match self {
            Self::Basic(Request { command: Command::Reserve { .. }, .. }, _) => "reserve",
            Self::Basic(Request { command: Command::Commit, .. }, _) => "commit",
            Self::Basic(Request { command: Command::Abort, .. }, _) => "abort",
            Self::Return(..) => "return",
        }
    }

    /// Whether it asks for a vote.
    pub const fn is_reserve(&self) -> bool {
        matches!(self, Self::Basic(Request { command: Command::Reserve { .. }, .. }, _))
    }

    /// Whether `reply` is about the same order, and of a type that can answer this request.
    pub fn is_answered_by(&self, reply: &FullReply) -> bool {
        let fits = matches!(
            (self.name(), reply.name()),
            ("reserve", "yes" | "no")
                | ("commit", "committed")
                | ("abort", "aborted")
                | ("return", "returned")
                | (_, "conflict")
        );
        fits && self.order() == reply.order()
    }
}

impl FullReply {
    /// Reads a reply from its JSON.
    pub fn read(json: &[u8]) -> Result<Envelope<Self>> {
        let members: Members<'_> = serde_json::from_slice(json)?;
        let basic = |answer, note| Self::Basic(Reply { v: V1, order: members.order.clone(), answer }, note);
        let message = match &*members.r#type {
            "yes" => {
                let amounts = if_fitting::<Vec<Option<u64>>>(members.amounts).into_iter().flatten();
                let note = Note::holding(amounts.map(Option::unwrap_or_default).collect());
                let units = required("units", members.units)?;
                basic(Answer::Yes { units }, Note { data: optional(members.data)?, ..note })
            }
            "no" => {
                let note = Note { reason: text(members.reason), detail: text(members.detail), ..Note::default() };
                basic(Answer::No { pool: optional(members.pool)? }, note)
            }
            "committed" => basic(Answer::Committed, Note::default()),
            "aborted" => basic(Answer::Aborted, Note::default()),
            "conflict" => basic(Answer::Conflict, Note::default()),
            "returned" => Self::Returned(members.order.clone()),
            other => return Err(unknown(other)),
        };
        Ok(Envelope { message, database: members.database, expects: members.expects })
    }

    /// Which order.
    pub fn order(&self) -> &OrderId {
        match self {
            Self::Basic(Reply { order, .. }, _) | Self::Returned(order) => order,
        }
    }

    /// Its `type` on the wire.
    pub const fn name(&self) -> &'static str {
        match self {
            Self::Basic(Reply { answer: Answer::Yes { .. }, .. }, _) => "yes",
            Self::Basic(Reply { answer: Answer::No { .. }, .. }, _) => "no",
            Self::Basic(Reply { answer: Answer::Committed, .. }, _) => "committed",
            Self::Basic(Reply { answer: Answer::Aborted, .. }, _) => "aborted",
            Self::Basic(Reply { answer: Answer::Conflict, .. }, _) => "conflict",
            Self::Returned(_) => "returned",
        }
    }
}

/// The coordinator's request to a participant. It is sent again until it is answered.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Request")]
struct WireRequest<'a> {
    /// The message version.
    v: V1,
    /// Which order.
    order: &'a OrderId,
    /// The coordinator's database. The same order id from another database is another order.
    coordinator: &'a DatabaseId,
    #[serde(flatten)]
    command: WireCommand,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum WireCommand {
    /// Hold all of these, or none.
    Reserve {
        /// The order's lines at this participant.
        lines: Vec<WireWant>,
    },
    /// Assign the held units to the order.
    Commit,
    /// Free the held units, and never hold any for this order again.
    Abort,
    /// Take back all that the order was assigned. Only a participant with `returns = true` gets this.
    Return,
}

/// One line of a reserve.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Want")]
struct WireWant {
    /// From which pool.
    pool: PoolName,
    /// How many units. It is 0 on a line with an `amount`.
    quantity: u32,
    /// Exactly which units. Without them, any will do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    units: Vec<UnitId>,
    /// How much of a counted pool. Only a participant with `amounts = true` gets this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    amount: Option<u64>,
    /// What the client has to tell the participant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    data: Option<Json>,
}

impl WireWant {
    fn join(Want { pool, quantity, units }: Want, Extra { amount, data }: Extra) -> Self {
        Self { pool, quantity, units, amount, data }
    }

    fn split(self) -> (Want, Extra) {
        let Self { pool, quantity, units, amount, data } = self;
        (Want { pool, quantity, units }, Extra { amount, data })
    }
}

/// A participant's reply to a request. It is sent only once the state that it tells of is stored.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Reply")]
struct WireReply<'a> {
    /// The message version.
    v: V1,
    /// Which order.
    order: &'a OrderId,
    #[serde(flatten)]
    answer: WireAnswer<'a>,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum WireAnswer<'a> {
    /// To a reserve: the units are held until the coordinator decides.
    Yes {
        /// The units of each line, in the order of the reserve.
        units: &'a [Vec<UnitId>],
        /// The amount of each line, with 0 for a line of units. It is needed if any line has an `amount`.
        #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
        amounts: &'a [u64],
        /// What the participant has to tell the client.
        #[serde(skip_serializing_if = "Option::is_none")]
        data: Option<&'a Json>,
    },
    /// To a reserve: nothing is held, and nothing will be.
    No {
        /// The pool that lacked units, if that was the cause.
        pool: Option<&'a PoolName>,
        /// Why the participant refuses. With it the client reads `refused`, and without it `sold-out`.
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<&'a str>,
        /// What the client is told beside `sold-out`.
        #[serde(skip_serializing_if = "Option::is_none")]
        detail: Option<&'a str>,
    },
    /// To a commit: the units are assigned.
    Committed,
    /// To an abort: nothing is held, and nothing will be.
    Aborted,
    /// To a return: the order has nothing left here.
    Returned,
    /// To a decision that the hold contradicts. Only a restored backup or an operator can cause this.
    Conflict,
}

impl Serialize for FullRequest {
    fn serialize<S: Serializer>(&self, serializer: S) -> core::result::Result<S::Ok, S::Error> {
        let (coordinator, command) = match self {
            Self::Return(_, coordinator) => (coordinator, WireCommand::Return),
            Self::Basic(Request { coordinator, command, .. }, extras) => match command {
                Command::Reserve { lines } => {
                    let join = |(index, want): (usize, &Want)| WireWant::join(want.clone(), extras.of(index).clone());
                    (coordinator, WireCommand::Reserve { lines: lines.iter().enumerate().map(join).collect() })
                }
                Command::Commit => (coordinator, WireCommand::Commit),
                Command::Abort => (coordinator, WireCommand::Abort),
            },
        };
        WireRequest { v: V1, order: self.order(), coordinator, command }.serialize(serializer)
    }
}

impl Serialize for FullReply {
    fn serialize<S: Serializer>(&self, serializer: S) -> core::result::Result<S::Ok, S::Error> {
        let answer = match self {
            Self::Returned(_) => WireAnswer::Returned,
            Self::Basic(Reply { answer, .. }, Note { amounts, data, reason, detail }) => match answer {
                Answer::Yes { units } => {
                    WireAnswer::Yes { units, amounts: Amounts::as_slice(amounts), data: data.as_ref() }
                }
                Answer::No { pool } => {
                    WireAnswer::No { pool: pool.as_ref(), reason: reason.as_deref(), detail: detail.as_deref() }
                }
                Answer::Committed => WireAnswer::Committed,
                Answer::Aborted => WireAnswer::Aborted,
                Answer::Conflict => WireAnswer::Conflict,
            },
        };
        WireReply { v: V1, order: self.order(), answer }.serialize(serializer)
    }
}

impl JsonSchema for FullRequest {
    fn schema_name() -> Cow<'static, str> {
        WireRequest::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        WireRequest::json_schema(generator)
    }
}

impl JsonSchema for FullReply {
    fn schema_name() -> Cow<'static, str> {
        WireReply::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        WireReply::json_schema(generator)
    }
}
