//! Reads requests and replies. Serde cannot derive this, because it reads no [`Json`](crate::Json) within a tagged type.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Error, Result};

use super::message::{Answer, Command, Refusal, Reply, Request, Vote, clipped};
use crate::identity::Envelope;
use crate::marks::Marks;
use crate::time::rfc3339;
use crate::wire::{V1, is_batch};
use crate::{DatabaseId, OrderId, Time};

/// A member whose meaning depends on the message's `type` stays unread until that is known.
type Unread<'a> = Option<&'a RawValue>;

#[derive(Deserialize)]
#[serde(expecting = "a message", bound = "'de: 'a")]
struct Members<'a> {
    v: Option<V1>,
    order: Option<OrderId>,
    #[serde(borrow)]
    r#type: Cow<'a, str>,
    database: Option<DatabaseId>,
    expects: Option<DatabaseId>,
    marks: Unread<'a>,
    coordinator: Unread<'a>,
    participants: Unread<'a>,
    revision: Unread<'a>,
    lines: Unread<'a>,
    reduction: Unread<'a>,
    units: Unread<'a>,
    amounts: Unread<'a>,
    data: Unread<'a>,
    valid_until: Unread<'a>,
    pool: Unread<'a>,
    reason: Unread<'a>,
    detail: Unread<'a>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct BatchMembers<'a> {
    batch: Vec<Members<'a>>,
    database: Option<DatabaseId>,
    expects: Option<DatabaseId>,
    marks: Option<Marks>,
}

/// The one message that this is, or all of its batch.
fn read_all<'a, M>(json: &'a [u8], read: fn(&Members<'a>) -> Result<M>) -> Result<Envelope<Vec<M>>> {
    if !is_batch(json) {
        let members = serde_json::from_slice(json)?;
        return read(&members).map(|message| members.around(Vec::from([message])));
    }
    let BatchMembers { batch, database, expects, marks } = serde_json::from_slice(json)?;
    Ok(Envelope { message: batch.iter().map(read).collect::<Result<_>>()?, database, expects, marks })
}

impl Members<'_> {
    fn header(&self) -> Result<(V1, OrderId)> {
        Ok((present("v", self.v)?, present("order", self.order.clone())?))
    }

    fn request(&self) -> Result<Request> {
        let (v, order) = self.header()?;
        let command = match &*self.r#type {
            "reserve" => Command::Reserve { lines: present("lines", optional(self.lines)?)? },
            "change" => Command::Change {
                revision: present("revision", optional(self.revision)?)?,
                lines: present("lines", optional(self.lines)?)?,
                reduction: optional(self.reduction)?,
            },
            "commit" => Command::Commit,
            "abort" => Command::Abort,
            "return" => Command::Return,
            other => return Err(unknown(other)),
        };
        let coordinator = present("coordinator", optional(self.coordinator)?)?;
        Ok(Request { v, order, coordinator, participants: optional(self.participants)?.unwrap_or_default(), command })
    }

    fn reply(&self) -> Result<Reply> {
        let (v, order) = self.header()?;
        Ok(Reply { v, order, answer: self.answer()? })
    }

    fn around<M>(self, message: M) -> Envelope<M> {
        Envelope { message, database: self.database, expects: self.expects, marks: if_fitting(self.marks) }
    }

    fn answer(&self) -> Result<Answer> {
        Ok(match &*self.r#type {
            "yes" => {
                let amounts = if_fitting::<Vec<Option<u64>>>(self.amounts).into_iter().flatten();
                let vote = Vote::new(present("units", optional(self.units)?)?, amounts.map(Option::unwrap_or_default));
                let (revision, valid_until) = (if_fitting(self.revision).unwrap_or(0), time(self.valid_until)?);
                Answer::Yes(Vote { revision, data: optional(self.data)?, valid_until, ..vote })
            }
            "no" => Answer::No(Refusal {
                revision: if_fitting(self.revision),
                pool: optional(self.pool)?,
                reason: text(self.reason),
                detail: text(self.detail),
            }),
            "pending" => Answer::Pending { data: optional(self.data)? },
            "committed" => Answer::Committed,
            "aborted" => Answer::Aborted,
            "returned" => Answer::Returned,
            "conflict" => Answer::Conflict,
            other => return Err(unknown(other)),
        })
    }
}

fn optional<T: DeserializeOwned>(member: Unread<'_>) -> Result<Option<T>> {
    member.map(|raw| serde_json::from_str(raw.get())).transpose()
}

fn present<T>(name: &'static str, member: Option<T>) -> Result<T> {
    member.ok_or_else(|| Error::missing_field(name))
}

/// A participant may use the name of an optional member for something of its own, so one of another type is ignored.
fn if_fitting<T: DeserializeOwned>(member: Unread<'_>) -> Option<T> {
    optional(member).ok().flatten()
}

fn text(member: Unread<'_>) -> Option<String> {
    if_fitting::<String>(member).filter(|text| !text.is_empty()).map(|text| clipped(&text))
}

/// To ignore a malformed time would let an order outlive the yes.
fn time(member: Unread<'_>) -> Result<Option<Time>> {
    let time = member.map_or(Ok(None), rfc3339::deserialize);
    time.map_err(|_| Error::custom("`valid_until` is no RFC 3339 time"))
}

fn unknown(kind: &str) -> Error {
    Error::custom(format!("unknown type {:?}", clipped(kind)))
}

impl Request {
    /// Reads a request from its JSON.
    pub fn read(json: &[u8]) -> Result<Envelope<Self>> {
        let members: Members<'_> = serde_json::from_slice(json)?;
        members.request().map(|request| members.around(request))
    }

    /// Reads a request, or a [batch](crate::wire::Batch) of them.
    pub fn read_all(json: &[u8]) -> Result<Envelope<Vec<Self>>> {
        read_all(json, Members::request)
    }

    /// Whether `answer` is of a type that can answer this request.
    pub fn takes(&self, answer: &Answer) -> bool {
        use Command::{Abort, Change, Commit, Reserve, Return};
        match answer {
            Answer::Yes(_) | Answer::Pending { .. } => matches!(self.command, Reserve { .. } | Change { .. }),
            Answer::No(_) => self.command != Abort,
            Answer::Committed => self.command == Commit,
            Answer::Aborted => self.command == Abort,
            Answer::Returned => self.command == Return,
            Answer::Conflict => true,
        }
    }
}

impl Reply {
    /// Reads a reply from its JSON.
    pub fn read(json: &[u8]) -> Result<Envelope<Self>> {
        let members: Members<'_> = serde_json::from_slice(json)?;
        members.reply().map(|reply| members.around(reply))
    }

    /// Reads a reply, or a [batch](crate::wire::Batch) of them.
    pub fn read_all(json: &[u8]) -> Result<Envelope<Vec<Self>>> {
        read_all(json, Members::reply)
    }
}

impl<'de> Deserialize<'de> for Request {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> core::result::Result<Self, D::Error> {
        Members::deserialize(deserializer)?.request().map_err(D::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Answer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> core::result::Result<Self, D::Error> {
        Members::deserialize(deserializer)?.answer().map_err(D::Error::custom)
    }
}
