//! Reservation's messages on their way out. Those of one batch for one peer travel together, if that peer can take them so.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use inlockstep_protocol::Name;
use inlockstep_protocol::identity::Envelope;
use inlockstep_protocol::wire::Batch;
use serde::Serialize;

use crate::peers::{PeerId, Peers};
use crate::store::Store;
use crate::transport::nats::Bus;
use crate::transport::{Address, encode};

/// The most messages that travel together.
const BATCH: usize = 256;

#[derive(Clone)]
pub(crate) struct Courier {
    pub(super) bus: Bus,
    store: Store,
    peers: Peers,
    inbox: String,
    asked: Arc<AtomicU64>,
}

impl Courier {
    pub(crate) fn new(bus: Bus, store: Store, peers: Peers, inbox: &str) -> Self {
        Self { bus, store, peers, inbox: inbox.into(), asked: Arc::default() }
    }

    /// Where the answer to one message is to come: under the inbox, with a number, and with the name of the participant
    /// if one is asked. NATS's `allow_responses` lets only one answer through to each subject.
    pub(super) fn answer_address(&self, participant: Option<&Name>) -> Address {
        let (inbox, number) = (&self.inbox, self.asked.fetch_add(1, Ordering::Relaxed));
        match participant {
            Some(participant) => format!("{inbox}.{number}.{participant}").into(),
            None => format!("{inbox}.{number}").into(),
        }
    }

    pub(super) fn envelope<M>(&self, to: &PeerId, message: M) -> Envelope<M> {
        self.peers.envelope(&self.store, to, message)
    }

    /// The payloads that carry these messages to a peer.
    pub(super) fn pack(&self, peer: &PeerId, messages: &[impl Serialize]) -> Vec<Bytes> {
        let (envelope, max_payload) = (self.envelope(peer, ()), self.bus.plain.max_payload());
        let together = if self.peers.takes_batches(peer) { BATCH } else { 1 };
        let (mut parts, mut payloads) = (Vec::from_iter(messages.chunks(together).rev()), Vec::new());
        while let Some(part) = parts.pop() {
            let payload = match part {
                [only] => encode(&envelope.clone().map(|()| only)),
                _ => encode(&envelope.clone().map(|()| Batch::of(part))),
            };
            if payload.len() <= max_payload || part.len() == 1 {
                payloads.push(payload);
            } else {
                parts.extend(part.chunks(part.len().div_ceil(2)).rev());
            }
        }
        payloads
    }
}
