use core::time::Duration;

/// Where a new subscription starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Start {
    /// At the stream's first entry.
    All,
    /// At its end.
    New,
}

/// How a replicating service subscribes to a collection. The model's broker and the real one both read this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subscription {
    /// Where it starts the first time.
    pub start: Start,
    /// Whether it outlives its last instance.
    pub durable: bool,
    /// Whether the service's instances share it, so that an event goes to one of them.
    pub shared: bool,
    /// After how many deliveries the broker gives an event up.
    pub max_deliver: Option<u32>,
    /// How many events may be delivered and unacknowledged before the broker holds new ones back.
    pub max_pending: Option<u32>,
    /// How long the broker waits for an acknowledgement before it delivers again.
    pub ack_wait: Duration,
}

impl Subscription {
    /// The default for `ack_wait`.
    pub const ACK_WAIT: Duration = Duration::from_secs(30);

    /// The protocol's subscription, with the two settings that a deployment chooses.
    pub const fn new(max_pending: Option<u32>, ack_wait: Duration) -> Self {
        Self { start: Start::All, durable: true, shared: true, max_deliver: None, max_pending, ack_wait }
    }
}
