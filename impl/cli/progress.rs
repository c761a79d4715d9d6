//! A progress bar on standard error, if that is a terminal.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

const REDRAW_EVERY: Duration = Duration::from_millis(100);

/// Does `work` on this thread, while another keeps the bar up to date.
pub(crate) fn watch<T>(template: &str, update: impl Fn(&ProgressBar) + Send, work: impl FnOnce() -> T) -> T {
    let bar = ProgressBar::new(0).with_style(ProgressStyle::with_template(template).expect("the template is valid"));
    let (working, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            update(&bar);
            while ended.recv_timeout(REDRAW_EVERY) == Err(RecvTimeoutError::Timeout) {
                update(&bar);
            }
            bar.finish_and_clear();
        });
        let _working = working;
        work()
    })
}
