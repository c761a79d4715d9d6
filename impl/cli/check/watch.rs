//! Runs a search while showing its progress, and lets Ctrl-C cut it short.

use std::sync::Arc;
use std::{io, thread};

use indicatif::ProgressBar;
use inlockstep_model::{Engine, Limits, Progress, Report, Scenario};
use tokio::signal::unix::{SignalKind, signal};

use crate::exit::Exit;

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
            // A second Ctrl-C does not wait for the verdicts.
            runtime.block_on(interrupts.recv());
            std::process::exit(Exit::Incomplete.status().into());
        });
        Ok(watch)
    }

    pub(super) fn check(&self, scenario: &Scenario, engine: Engine, limits: &Limits) -> Report {
        let update = |line: &ProgressBar| {
            line.set_position(self.0.states() as u64);
            line.set_message(scenario.name().escape_debug().to_string());
        };
        let template = "{spinner} {msg}: {human_pos} states in {elapsed}; Ctrl-C stops";
        crate::progress::watch(template, update, || scenario.check_with(engine, limits, &self.0))
    }
}
