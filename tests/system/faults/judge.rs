//! Compares what clients were told with what the healed deployment holds.

use std::time::{Duration, Instant};

use inlockstep_protocol::{Property, Violation};

use super::history::History;
use super::traffic::Endpoints;
use super::{orders, records};

/// A healed deployment that gets no nearer to a goal for this long is taken never to reach it.
const STALL: Duration = Duration::from_secs(40);
const SHOWN: usize = 12;

#[derive(Default)]
pub struct Findings(Vec<Violation>);

impl Findings {
    pub fn check(&mut self, result: Result<(), Violation>) {
        self.0.extend(result.err());
    }

    pub fn add(&mut self, property: Property, subject: &str, detail: String) {
        self.0.push(Violation { property, subject: subject.to_owned(), detail });
    }

    /// Waits for a liveness goal. `survey` finds what still stands in its way.
    pub async fn wait_for(&mut self, mut survey: impl AsyncFnMut(&mut Self)) {
        let (mut fewest, mut progressed) = (usize::MAX, Instant::now());
        loop {
            let mut open = Self::default();
            survey(&mut open).await;
            if open.0.len() < fewest {
                (fewest, progressed) = (open.0.len(), Instant::now());
            }
            if open.0.is_empty() || progressed.elapsed() > STALL {
                return self.0.extend(open.0);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    #[track_caller]
    pub fn expect_none(mut self) {
        self.0.sort();
        let kinds = self.0.chunk_by(|a, b| a.property == b.property);
        let shown: Vec<String> = kinds.flat_map(|kind| kind.iter().take(SHOWN)).map(Violation::to_string).collect();
        assert!(self.0.is_empty(), "{} violations:\n{}", self.0.len(), shown.join("\n"));
    }
}

/// Fails unless the history keeps every property. No fault may be active, and no client at work.
pub async fn judge(history: &mut History, endpoints: &Endpoints) {
    let mut findings = Findings::default();
    records::judge(history, endpoints, &mut findings).await;
    orders::judge(history, endpoints, &mut findings).await;
    findings.expect_none();
    let surprises = &history.surprises;
    assert!(surprises.is_empty(), "{} wrong answers, such as {}", surprises.len(), surprises[0]);
}
