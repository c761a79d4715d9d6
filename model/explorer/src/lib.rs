//! Shows what Lockstep's checker found: served as the [`Explorer`], or written as one [`html`] file or as a
//! [`mermaid`] diagram.
//!
//! The page is plain JavaScript in `page/`, embedded as it stands, so building needs no Node.js.

mod catalogue;
mod entry;
mod guard;
#[doc(hidden)]
pub mod incident;
mod mermaid;
mod page;
mod server;
mod stateright;
mod what_if;

pub use mermaid::{markdown, mermaid};
pub use page::html;
pub use server::{Explorer, ListenError};
