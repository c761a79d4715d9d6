//! What has really happened to an order or a key, for `lockstep orders trace` and `lockstep console` to draw as a
//! counterexample is drawn. Any of its text may be a user's.

use inlockstep_model::view::{Event, Lane};
use serde::Serialize;
use serde_json::{Value, json};

pub use crate::guard::guarded;
use crate::mermaid::{Diagram, in_markdown};
use crate::page;

/// The page's type `Incident`.
#[derive(Serialize)]
pub struct Incident {
    /// What it is about, such as `order 17`.
    pub subject: String,
    /// How that stands, in a word.
    pub state: String,
    /// How that should strike the reader.
    pub tone: Tone,
    /// How it stands, as a sentence.
    pub headline: String,
    /// Names and values, for a panel.
    pub facts: Vec<(String, String)>,
    /// What could not be read, as sentences.
    pub gaps: Vec<String>,
    /// What is not shown although nothing is wrong, as sentences.
    pub notes: Vec<String>,
    /// What its operator should do, if it needs one.
    pub advice: Option<String>,
    /// What no trace of this kind can show.
    pub caveat: &'static str,
    /// The diagram's columns.
    pub lanes: Vec<Lane>,
    /// Each comes after those that caused it.
    pub steps: Vec<Step>,
}

/// Whether an incident needs anyone.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tone {
    /// It has ended as it was meant to.
    Good,
    /// It has ended otherwise, and nothing is wrong.
    Neutral,
    /// It has not ended.
    Waiting,
    /// It needs an operator.
    Bad,
}

/// One turn of one service.
#[derive(Serialize)]
pub struct Step {
    /// Without a full stop.
    pub sentence: String,
    /// The time by that service's clock, if it was recorded.
    pub at: Option<String>,
    /// The same, as a distance from the first step.
    pub when: Option<String>,
    /// What to draw.
    pub events: Vec<Event>,
}

impl Step {
    /// The sentence with its number and time.
    pub fn numbered(&self, number: usize) -> String {
        let when = self.when.as_ref().map_or(String::new(), |when| format!("  [{when}]"));
        format!("{number:>3}. {}{when}", self.sentence)
    }
}

impl Incident {
    /// One file, which needs no server and fetches nothing.
    pub fn html(&self) -> String {
        page::document("console", &json!(self))
    }

    /// The source of a Mermaid sequence diagram.
    pub fn mermaid(&self) -> String {
        let mut diagram = Diagram::new(&self.lanes, self.steps.iter().flat_map(|step| &step.events));
        for (number, step) in (1..).zip(&self.steps) {
            diagram.note(step.numbered(number).trim_start());
            diagram.events(&step.events);
        }
        [&self.headline].into_iter().chain(&self.gaps).chain(&self.notes).for_each(|sentence| diagram.note(sentence));
        diagram.source
    }

    /// A Markdown section with that diagram.
    pub fn markdown(&self) -> String {
        let (headline, caveat) = (in_markdown(&self.headline), self.caveat);
        format!("### {headline}\n\n```mermaid\n{}```\n\n{caveat}\n", self.mermaid())
    }
}

/// The console's page, which asks its server for the rest.
pub fn console_page() -> String {
    page::document("console", &Value::Null)
}
