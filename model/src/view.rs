//! A path through a scenario, described in the domain's terms and laid out for drawing.
//!
//! A path lists one index for each step, into the actions that are enabled there. It starts from the one initial
//! state, so stateright's link for the path `[2, 1]` is `/#/steps/0/2/1`.

use serde::Serialize;

use crate::report::Kind;

/// What happens along a path.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Trace {
    /// The columns of a sequence diagram, from left to right. Everything else names a lane by its index here.
    pub lanes: Vec<Lane>,
    /// The initial state, and then one frame for each step.
    pub frames: Vec<Frame>,
}

/// Someone or something that takes part.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Lane {
    /// What the sentences call it.
    pub name: String,
    /// What it is.
    pub kind: LaneKind,
}

impl Lane {
    /// A lane of this name.
    pub fn new(name: String, kind: LaneKind) -> Self {
        Self { name, kind }
    }
}

/// What a lane stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LaneKind {
    /// Clients and operators.
    Client,
    /// One running instance of a service.
    Instance,
    /// A service's database.
    Store,
    /// The message broker.
    Broker,
}

/// One step, and the state after it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Frame {
    /// The step as a sentence, without a full stop.
    pub sentence: String,
    /// Whether the step is a fault.
    pub fault: bool,
    /// Whether the step differs from the sound protocol's.
    pub flawed: bool,
    /// What to draw, in the order in which it happens.
    pub events: Vec<Event>,
    /// What is stored. Every frame of a trace has the same tables, in the same order.
    pub tables: Vec<Table>,
    /// The messages that can still arrive and change something.
    pub in_flight: Vec<Flight>,
    /// How each property stands here.
    pub properties: Vec<Standing>,
}

/// Something to draw.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Event {
    /// Something passes between two lanes.
    Arrow(Arrow),
    /// Something happens on one lane.
    Mark(Mark),
}

/// Something that passes between two lanes.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Arrow {
    /// What it is.
    pub kind: ArrowKind,
    /// The lane that it leaves.
    pub from: usize,
    /// The lane that it is for.
    pub to: usize,
    /// A few words.
    pub label: String,
    /// The same number at a message's sending, deliveries and loss, and at a resend before it has arrived.
    pub message: Option<usize>,
    /// Whether a message that was sent after this one has overtaken it.
    pub late: bool,
    /// Whether this message has been delivered before.
    pub repeated: bool,
    /// What to say after the label, such as `late` or `both lost`.
    pub remark: Option<String>,
}

impl Arrow {
    /// An arrow from one lane to another, with nothing to remark on.
    pub fn new(kind: ArrowKind, (from, to): (usize, usize), label: String, message: Option<usize>) -> Self {
        Self { kind, from, to, label, message, late: false, repeated: false, remark: None }
    }
}

/// What an arrow stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ArrowKind {
    /// A message enters the network.
    Send,
    /// A message arrives. Without a `message` number it left in the same step, as a client's request does.
    Deliver,
    /// The network loses a message.
    Lose,
    /// An instance loads from its store.
    Read,
    /// An instance commits to its store.
    Write,
    /// A message is followed no further, because its arrival would change nothing.
    Prune,
}

/// Something that happens on one lane.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Mark {
    /// What it is.
    pub kind: MarkKind,
    /// Where.
    pub lane: usize,
    /// A few words.
    pub label: String,
}

impl Mark {
    /// A mark on a lane.
    pub fn new(kind: MarkKind, lane: usize, label: String) -> Self {
        Self { kind, lane, label }
    }
}

/// What a mark stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum MarkKind {
    /// A timer fires.
    Timer,
    /// An instance crashes, or the broker loses data.
    Crash,
    /// An instance starts.
    Restart,
    /// Anything else.
    Note,
}

/// Part of what a lane stores.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Table {
    /// Whose it is.
    pub lane: usize,
    /// What it holds, with its owner's name.
    pub title: String,
    /// The headings.
    pub columns: Vec<&'static str>,
    /// The rows. A row's first cell identifies it from frame to frame.
    pub rows: Vec<Vec<String>>,
}

/// A message in the network.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Flight {
    /// Its number in this trace's arrows.
    pub message: usize,
    /// The lane that it left.
    pub from: usize,
    /// The lane that it is for.
    pub to: usize,
    /// A few words.
    pub label: String,
    /// How often it was sent before it arrived.
    pub copies: usize,
    /// Whether it has arrived before, so that what is left is a duplicate.
    pub delivered: bool,
}

/// How a property stands in one state.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Standing {
    /// The property.
    pub name: &'static str,
    /// Safety or liveness.
    pub kind: Kind,
    /// For safety, that nothing has broken it on the way here. For liveness, that its goal is met here.
    pub holds: bool,
    /// Why not, as sentences.
    pub facts: Vec<String>,
}

/// An action that is enabled at the end of a path.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Choice {
    /// What to add to the path to take it.
    pub index: usize,
    /// The service that acts, or `client`, `broker` or `network`.
    pub actor: String,
    /// The index of the first action that differs from it only in the instance, or in how far the turn gets.
    pub family: usize,
    /// A few words that tell it from the rest of its family.
    pub variation: String,
    /// The step as a sentence.
    pub sentence: String,
    /// Whether it is a fault.
    pub fault: bool,
    /// Whether it differs from the sound protocol's.
    pub flawed: bool,
    /// Whether it leads to another state.
    pub changes: bool,
    /// The safety properties that hold before it and not after.
    pub breaks: Vec<&'static str>,
}

/// A path that names an action which is not there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("step {step} of the path takes action {index}, but only {enabled} are enabled there")]
#[non_exhaustive]
pub struct BadPath {
    /// Which step, counted from 1.
    pub step: usize,
    /// The index that it names.
    pub index: usize,
    /// How many actions there are.
    pub enabled: usize,
}
