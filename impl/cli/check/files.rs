//! The files that `lockstep check` writes for sharing.

use std::path::{Path, PathBuf};

use inlockstep_model::{Report, Scenario};

use crate::export;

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
    pub(super) fn probe<'a>(&self, inputs: impl IntoIterator<Item = &'a Path>) -> anyhow::Result<()> {
        export::probe(self.html.as_deref(), self.mermaid.as_deref(), inputs)
    }

    pub(super) fn write(&self, checked: &[(Scenario, Report)]) -> anyhow::Result<()> {
        if let Some(file) = &self.html {
            export::write(file, &inlockstep_explorer::html(checked)?)?;
        }
        if let Some(file) = &self.mermaid {
            // One diagram has room for one run, and an unexpected one matters most.
            let foremost = checked.iter().min_by_key(|(_, report)| (report.counterexample.is_none(), report.ok));
            let text = match foremost {
                Some((scenario, report)) if !export::is_markdown(file) => {
                    inlockstep_explorer::mermaid(scenario, report)?
                }
                _ => inlockstep_explorer::markdown(checked)?,
            };
            export::write(file, &text)?;
        }
        Ok(())
    }
}
