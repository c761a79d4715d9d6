//! What has happened in a run: as a hash, as counts and in words.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde::Serialize;
use tokio::time::Instant;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// How often each thing has happened.
pub type Counts = BTreeMap<&'static str, u64>;

/// A promise that was broken.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Violation {
    /// One of the protocols' properties, of the audit's findings, or of the judge's own.
    pub property: &'static str,
    /// The evidence.
    pub detail: String,
}

/// One sentence of a run's story.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Line {
    /// The simulated time since the run began, in milliseconds.
    pub at_ms: u64,
    /// What happened.
    pub text: String,
}

impl Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>4}.{:03} s  {}", self.at_ms / 1000, self.at_ms % 1000, self.text)
    }
}

#[derive(Default)]
pub(crate) struct Annals {
    pub(crate) digest: u64,
    pub(crate) story: Vec<Line>,
    pub(crate) operations: u64,
    pub(crate) faults: Counts,
    pub(crate) outcomes: BTreeMap<&'static str, Counts>,
    pub(crate) violation: Option<Violation>,
    pub(crate) lasted: Duration,
    /// The properties that are not promised for now.
    suspended: &'static [&'static str],
}

#[derive(Clone)]
pub(crate) struct Chronicle {
    start: Instant,
    /// Whether the story has every message and turn too.
    is_detailed: bool,
    annals: Arc<Mutex<Annals>>,
}

impl Chronicle {
    pub(crate) fn new(is_detailed: bool) -> Self {
        Self { start: Instant::now(), is_detailed, annals: Arc::default() }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    /// Adds a sentence to the story.
    pub(crate) fn tell(&self, text: impl Display) {
        let text = text.to_string();
        self.hash(&[text.as_bytes()]);
        self.write(text);
    }

    /// Notes what is too common to be told, unless the story is detailed.
    pub(crate) fn note(&self, parts: &[&[u8]]) {
        self.hash(parts);
        if self.is_detailed {
            self.write(format!("    {}", String::from_utf8_lossy(&parts.join(&b' '))));
        }
    }

    pub(crate) fn operation(&self) {
        self.annals().operations += 1;
    }

    /// Counts a fault that has struck.
    pub(crate) fn fault(&self, kind: &'static str) {
        *self.annals().faults.entry(kind).or_default() += 1;
    }

    pub(crate) fn turn(&self, process: &str, role: &'static str, outcome: &'static str) {
        *self.annals().outcomes.entry(role).or_default().entry(outcome).or_default() += 1;
        self.note(&[process.as_bytes(), role.as_bytes(), outcome.as_bytes()]);
    }

    /// The first violation ends the run.
    pub(crate) fn violate(&self, property: &'static str, detail: impl Display) {
        let mut annals = self.annals();
        if !annals.suspended.contains(&property) {
            annals.violation.get_or_insert_with(|| Violation { property, detail: detail.to_string() });
        }
    }

    /// Lets these properties break until the next call. Says whether any could before.
    pub(crate) fn suspend(&self, properties: &'static [&'static str]) -> bool {
        !std::mem::replace(&mut self.annals().suspended, properties).is_empty()
    }

    pub(crate) fn is_violated(&self) -> bool {
        self.annals().violation.is_some()
    }

    pub(crate) fn close(&self) -> Annals {
        Annals { lasted: self.elapsed(), ..std::mem::take(&mut *self.annals()) }
    }

    fn hash(&self, parts: &[&[u8]]) {
        let mut annals = self.annals();
        let seed = annals.digest.wrapping_add(self.elapsed().as_millis() as u64);
        annals.digest = parts.iter().fold(seed, |digest, part| xxh3_64_with_seed(part, digest));
    }

    fn write(&self, text: String) {
        self.annals().story.push(Line { at_ms: self.elapsed().as_millis() as u64, text });
    }

    fn annals(&self) -> MutexGuard<'_, Annals> {
        self.annals.lock().expect("nothing panics under this lock")
    }
}
