//! A run's result, as a table or as JSON.

use serde::Serialize;

use super::load::Tally;
use crate::operate::table;
use crate::output::outln;

#[derive(Serialize)]
pub(super) struct Report<'a> {
    workload: &'a str,
    /// Of the run's pools, or the start of its keys.
    name: &'a str,
    clients: usize,
    count: u64,
    seconds: f64,
    per_second: f64,
    latency_ms: Latency,
    repeats: u64,
    ok: bool,
    mismatches: &'a [String],
}

#[derive(Serialize)]
struct Latency {
    mean: f64,
    p50: f64,
    p99: f64,
    p999: f64,
    max: f64,
}

impl<'a> Report<'a> {
    pub(super) fn new(
        workload: &'a str,
        name: &'a str,
        clients: usize,
        tally: &Tally,
        mismatches: &'a [String],
    ) -> Self {
        let (count, seconds) = (tally.latencies.len(), tally.elapsed.as_secs_f64());
        let [p50, p99, p999, max] =
            [0.5, 0.99, 0.999, 1.0].map(|at| tally.latencies.value_at_quantile(at) as f64 / 1e3);
        Self {
            workload,
            name,
            clients,
            count,
            seconds,
            per_second: count as f64 / seconds,
            latency_ms: Latency { mean: tally.latencies.mean().round() / 1e3, p50, p99, p999, max },
            repeats: tally.repeats,
            ok: mismatches.is_empty(),
            mismatches,
        }
    }

    pub(super) fn print(&self, as_json: bool) -> anyhow::Result<()> {
        if as_json {
            return Ok(outln!("{}", serde_json::to_string(self)?)?);
        }
        let Latency { p50, p99, p999, max, .. } = self.latency_ms;
        let mut row = vec![self.workload.to_owned(), self.clients.to_string(), self.count.to_string()];
        row.extend([format!("{:.2}", self.seconds), format!("{:.0}", self.per_second)]);
        row.extend([p50, p99, p999, max].map(|milliseconds| format!("{milliseconds:.2} ms")));
        let headings = ["workload", "clients", "count", "seconds", "per second", "p50", "p99", "p99.9", "max"];
        table::print_rows(&headings, [row])?;
        if self.repeats > 0 {
            outln!("Requests sent again, because they were unfinished or met an overload: {}", self.repeats)?;
        }
        if self.ok {
            outln!("The counts add up.")?;
        }
        Ok(())
    }
}
