//! Listens to everything that a harness's instances send, and reads it as its recipient would.

use async_nats::{Message, Subject};
use bytes::Bytes;
use futures_util::StreamExt;
use inlockstep_protocol::Name;
use inlockstep_protocol::identity::Envelope;
use inlockstep_protocol::replication::Event;
use inlockstep_protocol::reservation::{coordinator, participant};
use inlockstep_protocol::wire;
use itertools::Itertools;
use tokio::sync::mpsc;

use super::{Failure, Harness};
use crate::Config;
use crate::link::Messages;
use crate::replication::owner::relay::Unsent;
use crate::reservation::coordinator::tasks::{read_inquiry, read_reply};
use crate::reservation::participant::tasks::{read_request, read_ruling};
use crate::reservation::subscription::Incoming;
use crate::transport::nats::Bus;
use crate::transport::{Address, Post, Transport};

/// Something that an instance has sent.
#[derive(Debug)]
pub enum Heard {
    /// The owner has handed an event to its relay.
    Handed(Event),
    /// The relay has published an event.
    Published(Event),
    /// A replica has acknowledged the entry that it was given under this tag.
    Ack(usize),
    /// A message to the coordinator, and where its sender waits for the reply.
    Coordinator(Envelope<coordinator::Input>, Option<Subject>),
    /// A message to this participant, and where its sender waits for the reply.
    Participant(Name, Envelope<participant::Input>, Option<Subject>),
}

pub(super) struct Tap {
    messages: Messages,
    pub(super) relay: mpsc::Sender<Unsent>,
    handed: mpsc::Receiver<Unsent>,
}

/// The subjects that a harness adds to the protocol's.
pub(super) fn inbox(bus: &Bus, service: &Name) -> String {
    format!("{}.inbox.{service}", bus.namespace)
}

pub(super) fn ack_subject(bus: &Bus, tag: usize) -> Address {
    format!("{}.ack.{tag}", bus.namespace).into()
}

impl Tap {
    pub(super) async fn on(bus: &Bus) -> Result<Self, Failure> {
        let (relay, handed) = mpsc::channel(16);
        Ok(Self { messages: bus.listen(format!("{}.>", bus.namespace), None).await?, relay, handed })
    }
}

impl Harness {
    /// All that was sent since the last call. NATS keeps the order of one connection's messages, so nothing more is on
    /// its way once a marker that is sent after them has come back.
    pub fn heard(&mut self) -> Result<Vec<Heard>, Failure> {
        let Self { runtime, bus, tap, config, .. } = self;
        let marker = Subject::from(format!("{}.marker", bus.namespace));
        let mut heard =
            Vec::from_iter(std::iter::from_fn(|| tap.handed.try_recv().ok()).map(|(_, event)| Heard::Handed(event)));
        let messages = super::wait(runtime, async {
            bus.post(vec![Post::notice(marker.clone().into(), Bytes::new())]);
            let before_marker =
                tap.messages.by_ref().take_while(|message| std::future::ready(message.subject != marker));
            Ok(before_marker.collect::<Vec<_>>().await)
        })?;
        for message in messages {
            let unreadable =
                || format!("nobody can read {} on {}", String::from_utf8_lossy(&message.payload), message.subject);
            heard.extend(read(config, &message).ok_or_else(unreadable)?);
        }
        Ok(heard)
    }
}

/// The inner option is empty for what the model has no message for: a refusal to acknowledge, which only shortens a
/// wait, and a question that the harness itself has carried.
fn read(config: &Config, message: &Message) -> Option<Option<Heard>> {
    let (namespace, subject, reply) = (&config.namespace, message.subject.as_str(), message.reply.clone());
    let is_participant = |name: &&Name| subject == wire::participant_subject(namespace, name);
    if let Some(name) = config.services.keys().find(is_participant) {
        return Some(Some(Heard::Participant(name.clone(), only(read_request(message)?)?, reply)));
    }
    if subject == wire::coordinator_subject(namespace) {
        return Some(Some(Heard::Coordinator(only(read_inquiry(message)?)?, reply)));
    }
    Some(match subject.split('.').skip(1).collect::<Vec<_>>()[..] {
        ["inbox", _, _, _] => Some(Heard::Coordinator(only(read_reply(message)?)?, reply)),
        ["inbox", name, _] => Some(Heard::Participant(name.parse().ok()?, only(read_ruling(message)?)?, reply)),
        ["events", _] => Some(Heard::Published(serde_json::from_slice(&message.payload).ok()?)),
        ["ack", tag] if message.payload == "+ACK" => Some(Heard::Ack(tag.parse().ok()?)),
        ["ack", _] if message.payload.starts_with(b"-NAK") => None,
        ["repair", _] => None,
        _ => return None,
    })
}

/// A harness's instances send no marks, and so no batches.
fn only<J>((_, mut envelope): Incoming<J>) -> Option<Envelope<J>> {
    let job = std::mem::take(&mut envelope.message).into_iter().exactly_one().ok()?;
    Some(envelope.map(|_| job))
}
