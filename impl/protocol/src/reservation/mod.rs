//! Reservation: two-phase commit gives an order all of its units, or none.
//!
//! The [`coordinator`] stores an [`Order`], asks each [`participant`] in turn to hold units from its [`stock`], and
//! decides. It resends until it has its answers, so the messages need nothing more than request and reply.
//!
//! A service runs these two within an [`order_book`] and a [`stock_book`], which add [`counted`] pools, more time,
//! returns, [`retention`], and what an operator and [`recovery`] can do. They also turn away the messages that
//! [`admission`] refuses.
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
//! assert_eq!(order.map(|order| order.phase), Some(Phase::Committed));
//! assert_eq!(shelves.stock.pools["burger"].counts().assigned, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod admission;
pub mod coordinator;
pub mod counted;
mod disputes;
pub mod durability;
mod edition;
mod extras;
mod full_messages;
mod hold;
mod messages;
mod order;
pub mod order_book;
pub mod participant;
mod placement;
pub mod properties;
pub mod recovery;
mod remarks;
pub mod retention;
mod returns;
pub mod stock;
pub mod stock_book;

pub use edition::Edition;
pub use extras::{Amounts, Extra, Extras, Note};
pub use full_messages::{FullReply, FullRequest};
pub use hold::{Grant, Hold, HoldState};
pub use messages::{Answer, Command, Inquiry, Reply, Request, Ruling, Verdict, Want};
pub use order::{Decision, Order, Part, Phase, Reason};
pub use placement::{BadOrder, Confirm, Line, Placement, Quote, Quoted, Terms};
pub use remarks::{Cause, Remarks, ReturnState, Silence};
