//! Model-checks Lockstep's state machines under reordering, duplication, loss, timeouts and crashes.
//!
//! The model calls the functions of [`inlockstep_protocol`], and holds no copy of a rule. A [`Scenario`] sets the
//! bounds, [`Scenario::check`] explores every state within them, and the [`Report`] has the verdict.
//!
//! # Checking a rule of your own
//!
//! A [`Variant`] replaces one rule. This coordinator never resends, so one lost message leaves an order unfinished:
//!
//! ```
//! use inlockstep_model::{Limits, Progress, Scenario, Variant, Verdict};
//! use inlockstep_protocol::reservation::coordinator::Outcome;
//! use inlockstep_protocol::turn::Machine;
//!
//! let never_resends = Variant::new("never-resends", "the timer sends nothing").coordinator(|sound, state, input| {
//!     let mut step = sound.step(state, input);
//!     if step.outcome == Outcome::Resent {
//!         step.messages.clear();
//!     }
//!     step
//! });
//! let scenario = Scenario::parse("mine", "protocol = 'reservation'\nhold_timer = false")?.with_variant(never_resends);
//!
//! let report = scenario.check(&Limits::default(), &Progress::default());
//! assert_eq!(report.verdict, Verdict::Violated);
//! let counterexample = report.counterexample.unwrap();
//! assert_eq!(counterexample.property, "settles");
//! println!("{counterexample}");
//! # Ok::<(), inlockstep_model::Error>(())
//! ```
//!
//! [`Scenario::with_property`] adds a property in the same way.

mod advice;
mod bounds;
mod capture;
mod check;
mod contracts;
mod flaws;
mod invariants;
mod limits;
mod memory;
#[doc(hidden)]
pub mod moves;
mod narration;
mod reductions;
mod replication;
mod report;
mod reservation;
mod rules;
mod scenario;
mod search;
mod stores;
mod system;
mod variant;
#[doc(hidden)]
pub mod view;
mod viewer;

pub use bounds::{Bounds, ReplicationBounds, ReservationBounds, Restored};
pub use limits::{Limits, Progress};
#[doc(hidden)]
pub use reductions::Reductions;
pub use report::{Claim, Counterexample, Cut, Engine, Finding, Kind, PropertyReport, Report, Verdict, Witness};
#[doc(hidden)]
pub use rules::Words;
pub use scenario::{Error, Scenario};
pub use stores::Stores;
pub use variant::{Outcome, Sound, Stage, StepOf, Variant};
#[doc(hidden)]
pub use viewer::Viewer;
