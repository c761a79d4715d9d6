//! Has a database gone back? A restore, a rolled-back machine and a failover to a lagging standby all look like a restart.
//! Its peers know better, since each message has told them of a commit.
//!
//! An instance begins an *epoch*, with a random id, whenever it connects. It counts its synced commits, and the store keeps
//! each epoch's count for good. A [`Mark`] names one of those commits, so a store that lacks it has gone back.
//!
//! ```
//! use inlockstep_protocol::marks::{Epochs, Mark};
//!
//! let told = Mark { epoch: 7, position: 3 };
//! // The backup is from before that commit. The service has counted up again since, but in another epoch.
//! let restored = Epochs::from_iter([Mark { epoch: 7, position: 2 }, Mark { epoch: 8, position: 5 }]);
//! assert_eq!(restored.lacking(&[told]), Some(told));
//! ```

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use crate::wire::V1;
use crate::{DatabaseId, Name, Time};

/// A synced commit. A position alone would not do, since a restored store counts up again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "[i64; 2]", into = "[i64; 2]")]
pub struct Mark {
    /// The epoch of the instance that made it.
    pub epoch: i64,
    /// Its number within that epoch, from 1.
    pub position: i64,
}

impl Mark {
    /// What recovery stores for a lost mark. It covers the whole epoch, since a late message may carry any mark of that.
    #[must_use]
    pub const fn forgiven(self) -> Self {
        Self { position: i64::MAX, ..self }
    }
}

impl From<[i64; 2]> for Mark {
    fn from([epoch, position]: [i64; 2]) -> Self {
        Self { epoch, position }
    }
}

impl From<Mark> for [i64; 2] {
    fn from(Mark { epoch, position }: Mark) -> Self {
        [epoch, position]
    }
}

/// The last position of each of some epochs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Epochs(BTreeMap<i64, i64>);

impl Epochs {
    /// Whether it has this commit.
    pub fn has(&self, mark: Mark) -> bool {
        self.0.get(&mark.epoch).is_some_and(|last| *last >= mark.position)
    }

    /// The first of these marks that it lacks. A store with just these epochs has then gone back.
    pub fn lacking(&self, marks: &[Mark]) -> Option<Mark> {
        marks.iter().copied().find(|mark| !self.has(*mark))
    }

    /// Adds a mark, and says whether it is news. It never takes the place of another epoch's, which may be the evidence.
    pub fn note(&mut self, mark: Mark) -> bool {
        !self.has(mark) && self.0.insert(mark.epoch, mark.position) != Some(mark.position)
    }

    /// The last mark of each epoch.
    pub fn marks(&self) -> impl Iterator<Item = Mark> {
        self.0.iter().map(|(&epoch, &position)| Mark { epoch, position })
    }
}

impl FromIterator<Mark> for Epochs {
    fn from_iter<T: IntoIterator<Item = Mark>>(marks: T) -> Self {
        let mut epochs = Self::default();
        marks.into_iter().for_each(|mark| _ = epochs.note(mark));
        epochs
    }
}

/// What a message between a coordinator and a participant says of their two stores.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Marks {
    /// The sender's last commit, which comes after all that the message rests on.
    pub own: Option<Mark>,
    /// The last that the sender has heard of the receiver's.
    pub knows: Vec<Mark>,
    /// Whether the sender has called the receiver's [`Roll`] in this epoch, and has found all of its marks.
    pub checked: bool,
}

named! {
    /// What a service makes of a message's marks.
    pub enum Reception {
        /// The message goes on to the rules.
        Admitted = "admitted",
        /// One side has yet to check its store against the other's. The message is dropped, and comes again.
        Unchecked = "unchecked",
        /// The receiver lacks a commit that the sender knows of.
        GoneBack = "gone-back",
    }
}

impl Reception {
    /// Judges a message's marks at a store that has these `epochs`, by an instance that `has_checked` with the sender or not.
    /// A peer that sends no marks is taken at its word.
    pub fn of(marks: Option<&Marks>, epochs: &Epochs, has_checked: bool) -> Self {
        match marks {
            Some(marks) if epochs.lacking(&marks.knows).is_some() => Self::GoneBack,
            Some(marks) if !(marks.checked && has_checked) => Self::Unchecked,
            Some(_) | None => Self::Admitted,
        }
    }
}

/// A call, or its answer: all the marks that one store has of another. Each side then looks for those of its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roll {
    /// The sender.
    pub service: Name,
    /// Its database.
    pub database: DatabaseId,
    /// Its last commit. A store that has gone back names none.
    pub own: Option<Mark>,
    /// The database that `knows` is about.
    pub of: Option<DatabaseId>,
    /// That database's marks.
    pub knows: Vec<Mark>,
    /// Marks of its own that the sender was shown, and has found. Its last commit comes after them, so the receiver keeps
    /// that in their place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub confirms: Vec<Mark>,
    /// From an owner: when the collection was last recovered, and so may have begun to use version numbers again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recovered: Option<Time>,
}

impl Roll {
    /// The marks that the database `own` must have.
    pub fn marks_of(&self, own: &DatabaseId) -> &[Mark] {
        if self.of.as_ref() == Some(own) { &self.knows } else { &[] }
    }

    /// Whether it has so many marks that they are worth a commit to confirm.
    pub fn is_long(&self) -> bool {
        self.knows.len() > 16
    }
}

/// A [`Roll`], as it travels on the subjects of the protocols' own messages. A peer that knows of none answers without one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RollMessage {
    /// The message version.
    pub v: V1,
    /// The roll.
    pub roll: Option<Roll>,
}

impl RollMessage {
    /// Whether this is the JSON of one. No other message begins so.
    pub fn is(json: &[u8]) -> bool {
        json.starts_with(br#"{"v":1,"roll":"#)
    }
}

impl From<Roll> for RollMessage {
    fn from(roll: Roll) -> Self {
        Self { v: V1, roll: Some(roll) }
    }
}
