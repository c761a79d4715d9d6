//! Shows what Lockstep's checker found: served as the [`Explorer`], or written as one [`html`] file or as a
//! [`mermaid`] diagram.
//!
//! The page is plain JavaScript in `page/`, embedded as it stands, so building needs no Node.js.

mod catalogue;
mod mermaid;
mod page;
mod server;
mod stateright;

pub use mermaid::{markdown, mermaid};
pub use page::html;
pub use server::{Explorer, ListenError};
