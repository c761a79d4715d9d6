//! Reservation: two-phase commit gives an order all of its units, or none.
//!
//! The [`coordinator`] stores an [`Order`], asks each [`participant`] in turn to hold units from its [`stock`], and
//! decides. It resends until it has its answers, so the messages need nothing more than request and reply.
//! [`recovery`] plans the turns that mend a restored store, and [`admission`] keeps other databases' messages out.
//!
//! An order for one packet, with a queue in place of the network and variables in place of the stores:
//!
//! ```
//! use std::collections::VecDeque;
//! use std::time::Duration;
//!
//! use inlockstep_protocol::Time;
//! use inlockstep_protocol::reservation::coordinator::{self, Coordinator};
//! use inlockstep_protocol::reservation::participant::{self, Participant};
//! use inlockstep_protocol::reservation::{Line, Phase, Placement, Terms};
//! use inlockstep_protocol::turn::Machine;
//!
//! let (now, ttl) = (Time(0), Duration::from_secs(30));
//! let orders = Coordinator { database: "first".parse()? };
//! let store = Participant { name: "store".parse()?, hold_timer: Duration::from_secs(10) };
//! let (mut order, mut shelves) = (coordinator::State::default(), participant::State::default());
//!
//! let signal = participant::Signal::Add("burger".parse()?, vec!["p1".parse()?]);
//! store.step(&mut shelves, &participant::Input { now, signal });
//!
//! let terms = Terms { lines: vec![Line::new(store.name.clone(), "burger".parse()?, 1)], ..Terms::default() };
//! let placement = Placement::new(terms, &[store.name.clone()], ttl)?;
//! let mut inbox = VecDeque::from([coordinator::Signal::Place(placement.into())]);
//! while let Some(signal) = inbox.pop_front() {
//!     for message in orders.step(&mut order, &coordinator::Input { order: "17".parse()?, now, signal }).messages {
//!         let coordinator::Message::Request(name, request) = message else { continue };
//!         let signal = participant::Signal::Request(request);
//!         for message in store.step(&mut shelves, &participant::Input { now, signal }).messages {
//!             let participant::Message::Reply(reply) = message else { continue };
//!             inbox.push_back(coordinator::Signal::Reply(name.clone(), reply.answer));
//!         }
//!     }
//! }
//! assert_eq!(order.map(|order| order.phase()), Some(Phase::Committed));
//! assert_eq!(shelves.stock.pools["burger"].counts().assigned, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod admission;
mod change;
pub mod coordinator;
mod evidence;
mod hold;
mod holdings;
mod lines;
mod message;
mod order;
pub mod participant;
mod pool;
pub mod properties;
pub mod recovery;
mod stage;
pub mod stock;
pub mod table;
mod terms;
mod terms_hash;
mod tombstone;
mod want;
mod wire;

pub use change::{Amendment, BadChange, Change, Changes, Fate, Proposal, Removal};
pub use hold::{Hold, HoldStage, HoldState, Returner};
pub use holdings::{Holdings, Portion, Reduction};
pub use lines::Entry;
pub use message::{Answer, Command, Decision, Inquiry, Item, Refusal, Reply, Request, Ruling, Verdict, Vote};
pub use order::{Order, Part, Stored};
pub use stage::{AbortCode, AbortReason, Delay, Dispute, Growth, Phase, ReturnState, Round, Silence, Stage, Standing};
pub use stock::Grant;
pub use terms::{BadOrder, Confirm, Erasure, Line, Placement, Quote, Quoted, Stamp, Terms};
pub use tombstone::{Ending, Tombstone};
pub use want::{MAX_AMOUNT, Want};
