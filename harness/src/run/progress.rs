//! Shows a run's progress on stderr: a bar on a terminal, and plain lines elsewhere.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::base::{escape, secret};
use crate::record::{Record, Status};

/// Prints a line to stderr. A closed stderr must not end the run.
pub fn log_message(message: &str) {
    let _ = writeln!(io::stderr(), "{message}");
}

pub struct Progress {
    bar: Option<ProgressBar>,
    done: usize,
    total: usize,
    message: String,
}

impl Progress {
    pub fn new(total: usize) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}");
        let wanted = io::stderr().is_terminal() && std::env::var_os("CI").is_none();
        let bar = style.ok().filter(|_| wanted).map(|style| {
            let bar = ProgressBar::new(total as u64)
                .with_style(style)
                .with_finish(ProgressFinish::AndClear);
            bar.enable_steady_tick(Duration::from_secs(1));
            bar
        });
        Self { bar, done: 0, total, message: String::new() }
    }

    pub fn ended(&mut self, experiment: &str, record: &Record) {
        let reason = record
            .outcome
            .failure
            .as_ref()
            .map(|why| format!(": {}", secret::format_for_terminal(why)))
            .unwrap_or_default();
        let (variant, n, status) = (&record.variant, record.n, record.status.name());
        let cell = escape::one_line(&format!("{experiment}: {variant}, n={n}: {status}{reason}"));
        if let Some(bar) = self.bar.as_ref().filter(|_| record.status != Status::Ok) {
            bar.println(&cell);
        }
        self.reached(self.done + 1, &cell);
    }

    /// Shows what a cell is doing.
    pub fn tell(&mut self, doing: &str) {
        self.reached(self.done, &escape::one_line(doing));
    }

    /// Shows that `done` cells have ended, unless nothing is new.
    pub fn reached(&mut self, done: usize, message: &str) {
        if (done, message) == (self.done, &self.message) {
            return;
        }
        (self.done, self.message) = (done, message.into());
        match &self.bar {
            None => log_message(&format!("[{done}/{}] {message}", self.total)),
            Some(bar) => {
                bar.set_message(self.message.clone());
                bar.set_position(done as u64);
            }
        }
    }
}
