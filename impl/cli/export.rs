//! The files that `--html` and `--mermaid` name.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use inlockstep_model::Scenario;

/// Fails before any work if a file cannot be made, or if writing it would destroy something that is no earlier export.
/// A file that exists keeps its contents until [`write`].
pub(crate) fn probe<'a>(
    html: Option<&Path>,
    mermaid: Option<&Path>,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> anyhow::Result<()> {
    let inputs: Vec<_> = inputs.into_iter().collect();
    let outputs = [("--html", html), ("--mermaid", mermaid)].map(|(option, file)| Some((option, file?)));
    for (option, file) in outputs.into_iter().flatten() {
        let shown = file.display();
        ensure!(
            !has_extension(file, "toml") && !is_scenario(file),
            "{option} names the file to write, and {shown} is a scenario or a configuration; nothing was written"
        );
        ensure!(
            !inputs.iter().any(|input| is_same(input, file)),
            "{option} would overwrite {shown}, which this command reads; nothing was written"
        );
    }
    for (_, file) in outputs.into_iter().flatten() {
        fs::File::options().append(true).create(true).open(file).with_context(|| cannot_write(file))?;
    }
    if let (Some(html), Some(mermaid)) = (html, mermaid) {
        ensure!(!is_same(html, mermaid), "--html and --mermaid both name {}", html.display());
    }
    Ok(())
}

pub(crate) fn write(file: &Path, text: &str) -> anyhow::Result<()> {
    fs::write(file, text).with_context(|| cannot_write(file))
}

pub(crate) fn is_markdown(file: &Path) -> bool {
    has_extension(file, "md")
}

fn has_extension(file: &Path, wanted: &str) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Only a regular file is read, since reading `/dev/stdout` or a pipe would wait.
fn is_scenario(file: &Path) -> bool {
    file.is_file() && inlockstep_input::read(file).is_ok_and(|text| Scenario::parse("", &text).is_ok())
}

fn is_same(one: &Path, other: &Path) -> bool {
    one.is_file() && fs::canonicalize(one).is_ok_and(|one| fs::canonicalize(other).is_ok_and(|other| one == other))
}

fn cannot_write(file: &Path) -> String {
    format!("cannot write {}", file.display())
}
