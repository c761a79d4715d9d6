//! The page as one document. The server sends the same one that a file holds, without the saved results.

use std::collections::BTreeMap;

use inlockstep_model::view::BadPath;
use inlockstep_model::{Report, Scenario};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Value, json};

use crate::catalogue::Catalogue;
use crate::entry::{Entry, Run};

macro_rules! modules {
    ($($name:literal),*) => { [$((concat!("#", $name), include_str!(concat!("../page/", $name, ".js")))),*] };
}

const MODULES: &[(&str, &str)] = &modules![
    "choices", "console", "design", "diagram", "dom", "drawing", "explorer", "glyphs", "incident", "list", "overview",
    "place", "scenario", "source", "state", "story", "terms", "verdict", "what-if"
];
const STYLE: &str = concat!(
    include_str!("../page/base.css"),
    include_str!("../page/list.css"),
    include_str!("../page/scenario.css"),
    include_str!("../page/what-if.css"),
    include_str!("../page/diagram.css"),
    include_str!("../page/console.css")
);
const SPECIAL_IN_DATA_URLS: &AsciiSet = &CONTROLS.add(b'%').add(b'#');

/// The Explorer's view of these checks as one HTML file, which needs no server and fetches nothing.
///
/// It holds each counterexample and each witness. It fails if a report is not of the scenario beside it.
pub fn html(checked: &[(Scenario, Report)]) -> Result<String, BadPath> {
    let Catalogue { entries, .. } = Catalogue::new(checked.iter().map(|(scenario, _)| scenario.clone()).collect());
    let mut runs = BTreeMap::new();
    for (entry, (_, report)) in entries.iter().zip(checked) {
        entry.set_report(report.clone());
        runs.insert(&entry.id, found_runs(entry, report)?);
    }
    let scenarios: Value = entries.iter().map(|entry| entry.summary()).collect();
    Ok(document("explorer", &json!({"scenarios": scenarios, "runs": runs})))
}

fn found_runs(entry: &Entry, report: &Report) -> Result<BTreeMap<String, Run>, BadPath> {
    let properties = report.properties.iter().filter_map(|property| property.path.as_deref());
    let witnesses = report.witnesses.iter().filter_map(|witness| witness.path.as_deref());
    let main = report.counterexample.as_ref().map_or(&[][..], |counterexample| &counterexample.path);
    properties.chain(witnesses).chain([main]).map(|path| Ok((dotted(path), entry.run(path)?))).collect()
}

/// A path as links spell it.
fn dotted(path: &[usize]) -> String {
    path.iter().map(usize::to_string).collect::<Vec<_>>().join(".")
}

/// The page that starts with this module. With `null` for `saved`, it asks the server.
pub(crate) fn document(module: &str, saved: &Value) -> String {
    // A file on disk may import no other file, so each module is a data URL.
    let url =
        |source| format!("data:text/javascript;charset=utf-8,{}", utf8_percent_encode(source, SPECIAL_IN_DATA_URLS));
    let imports: Value = MODULES.iter().map(|&(name, source)| (name, url(source))).collect();
    let contents = format!(
        "<style>\n{STYLE}</style>\n\
         <script type=\"importmap\">{}</script>\n\
         <script type=\"application/json\" id=\"saved\">{}</script>\n\
         <script type=\"module\">import \"#{module}\";</script>",
        in_script(&json!({"imports": imports})),
        in_script(saved),
    );
    include_str!("../page/index.html").replacen("<!-- contents -->", &contents, 1)
}

/// Only `<` can end a script element, and JSON has it only in strings, where it may be escaped.
fn in_script(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}
