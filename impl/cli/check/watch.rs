//! Runs a search while showing its progress, and lets Ctrl-C cut it short.

use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, thread};

use indicatif::{ProgressBar, ProgressStyle};
use inlockstep_model::{Limits, Progress, Report, Scenario};
use tokio::signal::unix::{SignalKind, signal};

const REDRAW: Duration = Duration::from_millis(200);

pub(super) struct Watch(Arc<Progress>);

impl Watch {
    pub(super) fn start() -> io::Result<Self> {
        let progress = Arc::new(Progress::default());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        // The handler is in place before this returns, so no early Ctrl-C ends the process without its verdicts.
        let mut interrupts = runtime.block_on(async { signal(SignalKind::interrupt()) })?;
        let watch = Self(progress.clone());
        thread::spawn(move || {
            runtime.block_on(interrupts.recv());
            progress.interrupt();
        });
        Ok(watch)
    }

    /// The line is drawn only on a terminal, and only for a search that takes a noticeable time.
    pub(super) fn check(&self, scenario: &Scenario, limits: &Limits) -> Report {
        let style = ProgressStyle::with_template("{spinner} {msg}: {human_pos} states in {elapsed}; Ctrl-C stops");
        let line = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
        let (searching, ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(REDRAW) == Err(mpsc::RecvTimeoutError::Timeout) {
                    line.set_position(self.0.states() as u64);
                    line.set_message(scenario.name().escape_debug().to_string());
                }
                line.finish_and_clear();
            });
            let _searching = searching;
            scenario.check(limits, &self.0)
        })
    }
}
