//! The files that `lockstep check` writes for sharing.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use inlockstep_model::{Report, Scenario};

#[derive(clap::Args)]
pub(super) struct Files {
    /// Write the Explorer's view of the results as one file, which opens without a server
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write a counterexample as a Mermaid diagram; a FILE ending in .md gets them all, as Markdown
    #[arg(long, value_name = "FILE")]
    mermaid: Option<PathBuf>,
}

impl Files {
    /// Fails before the first search if a file cannot be made. One that exists keeps its contents until then.
    pub(super) fn probe(&self) -> anyhow::Result<()> {
        for file in self.html.iter().chain(&self.mermaid) {
            fs::File::options().append(true).create(true).open(file).with_context(|| cannot_write(file))?;
        }
        Ok(())
    }

    pub(super) fn write(&self, checked: &[(Scenario, Report)]) -> anyhow::Result<()> {
        if let Some(file) = &self.html {
            fs::write(file, inlockstep_explorer::html(checked)?).with_context(|| cannot_write(file))?;
        }
        if let Some(file) = &self.mermaid {
            // One diagram has room for one run, and an unexpected one matters most.
            let foremost = checked.iter().min_by_key(|(_, report)| (report.counterexample.is_none(), report.ok));
            let text = match foremost {
                Some((scenario, report)) if file.extension().is_none_or(|extension| extension != "md") => {
                    inlockstep_explorer::mermaid(scenario, report)?
                }
                _ => inlockstep_explorer::markdown(checked)?,
            };
            fs::write(file, text).with_context(|| cannot_write(file))?;
        }
        Ok(())
    }
}

fn cannot_write(file: &Path) -> String {
    format!("cannot write {}", file.display())
}
