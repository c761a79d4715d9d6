//! What reaches the coordinator, what it makes of that, and what it sends.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use crate::reservation::change::Proposal;
use crate::reservation::evidence::Evidence;
use crate::reservation::holdings::Holdings;
use crate::reservation::message::{Answer, Decision, Inquiry, Request, Ruling};
use crate::reservation::stage::Silence;
use crate::reservation::terms::{Erasure, Placement, Terms, erase_stamps};
use crate::turn::Deferrable;
use crate::{DatabaseId, Name, OrderId, Time, UnitId};

/// What reaches the coordinator.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Input {
    /// Which order.
    pub order: OrderId,
    /// When.
    pub now: Time,
    /// What happened.
    pub signal: Signal,
}

/// The units that each participant has said yes with.
pub type Votes = BTreeMap<Name, Vec<Vec<UnitId>>>;

/// What can happen to an order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Signal {
    /// A client places it.
    Place(Arc<Placement>),
    /// A client confirms it.
    Confirm,
    /// A client cancels it.
    Cancel,
    /// A client changes it.
    Change(Proposal),
    /// Someone has learnt that a pending answer is ready.
    Wake,
    /// A participant answers a request.
    Reply(Name, Answer),
    /// A participant asks about its hold, which names this database.
    Inquiry(Name, DatabaseId),
    /// A participant has made a return by itself, after which the order of this database keeps so much there.
    Notice(Name, DatabaseId, Holdings),
    /// Its timer fires.
    Timer,
    /// A client sends terms that could not be placed today. They may be those of an order that was placed earlier.
    Repeat(Arc<Terms>),
    /// A request has brought no vote, and its transport can say why.
    Silence(Silence),
    /// A client wants the deadline to be at least this far away.
    Extend(Duration),
    /// A client returns it. These participants understand a return.
    Return(BTreeSet<Name>),
    /// An operator ends it, if it is doubtful or contradicted. An abort has wiped its votes, so they come from its history.
    /// The participants that follow understand a return.
    Resolve(Decision, Votes, #[serde(default)] BTreeSet<Name>),
    /// Recovery has read its holds.
    Recover(Evidence),
    /// Recovery has found a hold that the coordinator has returned.
    RecoverReturn,
    /// It has been finished for as long as the service retains orders.
    Prune,
    /// A client erases its values.
    Erase,
    /// These records, which it may quote, have been erased.
    EraseQuotes(Vec<Erasure>),
    /// A message was not [admitted](crate::reservation::admission).
    Unadmitted(Box<Signal>),
}

named! {
    /// What has happened to an order.
    #[schemars(rename = "OrderInput", inline)]
    pub enum Kind {
        /// A client places it.
        Place = "place",
        /// A client confirms it.
        Confirm = "confirm",
        /// A client cancels it.
        Cancel = "cancel",
        /// A client changes it.
        Change = "change",
        /// It is woken.
        Wake = "wake",
        /// A client asks for more time.
        Extend = "extend",
        /// A client returns it.
        Return = "return",
        /// A participant answers.
        Reply = "reply",
        /// A request has brought no vote.
        Silence = "silence",
        /// A participant asks about it.
        Inquiry = "inquiry",
        /// A participant tells of a return that it has made.
        Notice = "notice",
        /// Its timer fires.
        Timer = "timer",
        /// An operator resolves it.
        Resolve = "resolve",
        /// Recovery has read its holds.
        Recover = "recover",
        /// Retention prunes it.
        Prune = "prune",
        /// It is erased, or a record that it quotes.
        Erase = "erase",
    }
}

impl From<Inquiry> for Signal {
    fn from(Inquiry { participant, coordinator, keeps, .. }: Inquiry) -> Self {
        match keeps {
            None => Self::Inquiry(participant, coordinator),
            Some(keeps) => Self::Notice(participant, coordinator, keeps),
        }
    }
}

impl Signal {
    /// Its name in an order's history.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Place(_) | Self::Repeat(_) => Kind::Place,
            Self::Confirm => Kind::Confirm,
            Self::Cancel => Kind::Cancel,
            Self::Change(_) => Kind::Change,
            Self::Wake => Kind::Wake,
            Self::Extend(_) => Kind::Extend,
            Self::Return(_) => Kind::Return,
            Self::Reply(..) => Kind::Reply,
            Self::Silence(_) => Kind::Silence,
            Self::Inquiry(..) => Kind::Inquiry,
            Self::Notice(..) => Kind::Notice,
            Self::Timer => Kind::Timer,
            Self::Resolve(..) => Kind::Resolve,
            Self::Recover(_) | Self::RecoverReturn => Kind::Recover,
            Self::Prune => Kind::Prune,
            Self::Erase | Self::EraseQuotes(_) => Kind::Erase,
            Self::Unadmitted(signal) => signal.kind(),
        }
    }

    /// The participant that it is from or about.
    pub fn participant(&self) -> Option<&Name> {
        match self {
            Self::Reply(participant, _) | Self::Inquiry(participant, _) | Self::Notice(participant, ..) => {
                Some(participant)
            }
            Self::Silence(silence) => Some(&silence.participant),
            _ => None,
        }
    }

    /// Takes from an entry of an order's history the quoted values that these erasures cover.
    pub fn erase_quotes(&mut self, erasures: &[Erasure]) {
        match self {
            Self::Place(placement) => Arc::make_mut(placement).erase(Some(erasures)),
            Self::Change(proposal) => erase_stamps(&proposal.change.add, &mut proposal.stamps, Some(erasures)),
            _ => {}
        }
    }

    /// Takes from an entry of an order's history what an erasure takes from the order. A participant's words give way to
    /// a text with the `entry`'s number. These differ as the words did, so the history still leads to the same outcomes.
    pub fn erase(&mut self, entry: i64) {
        let placeholder = || format!("erased {entry}");
        match self {
            Self::Place(placement) => Arc::make_mut(placement).erase(None),
            Self::Change(Proposal { change, stamps, .. }) => {
                erase_stamps(&change.add, stamps, None);
                *change = Arc::new(change.erased());
            }
            Self::Repeat(terms) => *terms = Arc::new(terms.erased()),
            Self::Reply(_, Answer::Yes(vote)) => vote.data = None,
            Self::Reply(_, Answer::Pending { data }) => *data = format!("{entry}").parse().ok(),
            Self::Reply(_, Answer::No(refusal)) => {
                refusal.reason.iter_mut().for_each(|reason| *reason = placeholder());
                refusal.detail = None;
            }
            Self::Silence(silence) => silence.failure.iter_mut().for_each(|failure| *failure = placeholder()),
            Self::Unadmitted(signal) => signal.erase(entry),
            Self::Reply(_, Answer::Committed | Answer::Aborted | Answer::Returned | Answer::Conflict) => {}
            Self::Confirm | Self::Cancel | Self::Inquiry(..) | Self::Timer | Self::Extend(_) | Self::Return(_) => {}
            Self::Wake | Self::Notice(..) | Self::Resolve(..) | Self::Recover(_) | Self::RecoverReturn => {}
            Self::Prune | Self::Erase | Self::EraseQuotes(_) => {}
        }
    }
}

/// What the coordinator sends.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Message {
    /// A request to this participant.
    Request(Name, Request),
    /// The reply to this participant's inquiry.
    Ruling(Name, Ruling),
}

named! {
    /// What the coordinator did with an input.
    pub enum Outcome {
        /// The order is new, and its first participant is asked.
        Placed = "placed",
        /// A cancel came before the order, which stays aborted.
        Overtaken = "overtaken",
        /// The id belongs to an order, or to a change, with another meaning.
        Mismatch = "mismatch",
        /// A participant said yes, and the next is asked.
        Voted = "voted",
        /// All said yes, and the order waits for its client.
        Held = "held",
        /// The decision is commit: all said yes, and the client confirmed or had no need to.
        Confirmed = "confirmed",
        /// The decision is abort: a participant lacks the stock.
        SoldOut = "sold-out",
        /// The decision is abort: a participant said no, and gave a reason.
        Refused = "refused",
        /// The decision is abort: a participant said yes with other units or amounts than it was asked for.
        BadAnswer = "bad-answer",
        /// The decision is abort: the deadline has passed.
        Expired = "expired",
        /// The decision is abort: the order was cancelled.
        Cancelled = "cancelled",
        /// The order notes why its participant has not voted.
        Unanswered = "unanswered",
        /// The participant has no vote yet, and is asked again slowly.
        Pending = "pending",
        /// Whatever is unanswered is sent again now.
        Woken = "woken",
        /// The deadline is later.
        Extended = "extended",
        /// A change is taken up, and the first participant is asked for its new lines.
        Changing = "changing",
        /// A participant holds the new lines, and the next is asked.
        Grown = "grown",
        /// The change is part of the order, and the holds give up what it has removed.
        Changed = "changed",
        /// A participant has not granted the new lines, and the others give up theirs.
        ChangeRefused = "change-refused",
        /// A new change has ended one that was pending. It can come again once the holds have shrunk.
        Withdrawn = "withdrawn",
        /// The input must wait for the change or the commit that is under way.
        Busy = "busy",
        /// The change does not fit the order's lines, or is past a limit.
        BadChange = "bad-change",
        /// Some participant could not be told of the change, so none is.
        Unchangeable = "unchangeable",
        /// The order gives up what a participant has taken back by itself.
        Reduced = "reduced",
        /// A participant followed the decision, and others have yet to.
        Acknowledged = "acknowledged",
        /// The last participant followed the commit, the abort or the change.
        Finished = "finished",
        /// The order is to be returned, and every participant is told.
        Returning = "returning",
        /// The last participant followed the return.
        Returned = "returned",
        /// An operator has ended a return or a refund that a participant has refused.
        ReturnRefused = "return-refused",
        /// Some participant of the order could not be told of a return, so none is.
        Unreturnable = "unreturnable",
        /// The timer fired, and whatever is unanswered is sent again.
        Resent = "resent",
        /// A participant's inquiry is answered.
        Ruled = "ruled",
        /// The input is a repeat, or has been overtaken.
        Duplicate = "duplicate",
        /// The order has yet to reach the stage that the input needs.
        TooEarly = "too-early",
        /// The order has gone another way.
        TooLate = "too-late",
        /// This database has no such order. From a participant, that means a restored or replaced database.
        Unknown = "unknown",
        /// A participant cannot follow the decision. The order stays unfinished, for an operator to see.
        Contradicted = "contradicted",
        /// A restore may have lost the order's decision, so it waits for an operator.
        Doubtful = "doubtful",
        /// Recovery has found the order's decision in its holds, or what it has given up.
        Recovered = "recovered",
        /// An operator has decided or ended the order.
        Resolved = "resolved",
        /// The order is neither doubtful nor contradicted, so there is nothing to resolve.
        Undisputed = "undisputed",
        /// The order has shrunk to a tombstone.
        Pruned = "pruned",
        /// The order's values are gone, or those that it quoted of erased records.
        Erased = "erased",
        /// A return needs the order's participants, and the order is pruned.
        Gone = "gone",
        /// The message is from another database, or for another.
        WrongDatabase = "wrong-database",
    }
}

impl Outcome {
    /// Whether a turn that changes its order must be on disk before anyone hears of it.
    ///
    /// A power cut takes a tail of the commits that were not synced. That is harmless for a turn that only notes an answer:
    /// the timer is still armed in the state before it, so the request is sent again, and gets the same answer.
    pub const fn must_sync(self) -> bool {
        !matches!(self, Self::Voted | Self::Acknowledged | Self::Finished | Self::Resent)
    }
}

/// A write that never comes is lost as an unsynced one is. A finish cannot wait, since its client may read the order next.
impl Deferrable for Outcome {
    fn may_defer(&self) -> bool {
        matches!(self, Self::Voted | Self::Acknowledged)
    }
}
