//! Repair: a replica asks the owner for the versions that the broker lost.
//!
//! Parked events show a gap, and a lost tail shows as a [`Bucket`] whose digests differ. A round walks the keys of
//! those buckets in order, a page at a time. The replica says what it has ([`survey`]), the owner compares
//! ([`answer`]), and the events that it sends back go through the replica's ordinary rules. The replica is read before
//! the owner, so a write in between can only make it look behind.

mod answer;
mod digest;
mod message;
mod round;
mod size;

pub use answer::{Ledger, Standing, answer, judge, owed};
pub use digest::{Bucket, differing, digest_term};
pub use message::{Answer, Ask, Divergence, Question, Survey};
pub use round::{Cursor, ask, survey};
pub use size::Size;
