//! Reads Lockstep's TOML and JSON input, with errors that name the place and the cause.
//!
//! Text is UTF-8, or UTF-16 with a byte order mark, as Notepad and PowerShell save it.
//!
//! ```
//! #[derive(Debug, serde::Deserialize)]
//! #[serde(deny_unknown_fields)]
//! struct Scenario {
//!     orders: u8,
//! }
//!
//! let file = inlockstep_input::Toml::new("shop.toml", "# A shop\nodrers = 2");
//! assert_eq!(
//!     file.parse::<Scenario>().unwrap_err().to_string(),
//!     "shop.toml, line 2, column 1: unknown key `odrers`; did you mean `orders`?",
//! );
//! ```

mod error;
mod json;
mod object;
mod query;
mod spelling;
mod syntax;
mod text;
mod toml_file;

pub use error::Error;
pub use json::{json, json_member, json_text};
pub use object::JsonObject;
pub use query::query;
pub use spelling::{nearest, unknown};
pub use text::{MAX_FILE_BYTES, decode, read};
pub use toml_file::Toml;
