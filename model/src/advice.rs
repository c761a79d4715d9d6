//! What a verdict does not say: which rule never applies, and which bounds would show a flaw that does no harm.

use std::num::NonZeroUsize;

use serde_json::{Map, Value, json};

use crate::flaws::Flaw;
use crate::narration::list;
use crate::{Engine, Finding, Limits, Progress, Report, Scenario, Verdict};

/// A try that is cut short only makes the advice name a key too many.
const STATES_OF_A_TRY: NonZeroUsize = NonZeroUsize::new(20_000).unwrap();

pub(crate) fn add(scenario: &Scenario, limits: &Limits, report: &mut Report) {
    for (number, rule) in (1..).zip(scenario.rules()).filter(|_| report.exhausted) {
        if !rule.has_applied() || report.vacuous {
            report.warnings.push(format!("rule {number} never acts within these bounds: {rule}"));
        }
    }
    let holds = |name: &str| report.properties.iter().any(|it| it.claim.name == name && it.result == Finding::Holds);
    if report.verdict == Verdict::Violated {
        let asked = scenario.focus().filter(|name| holds(name));
        let asked = asked.map(|name| format!("`{name}` holds, so the counterexample is to another property"));
        let harmless = scenario.flaws().iter().filter(|flaw| scenario.flaws().len() > 1 && holds(flaw.breaks));
        let harmless =
            harmless.map(|it| format!("the flaw `{}` does not break `{}` within these bounds", it.name, it.breaks));
        report.warnings.extend(asked.into_iter().chain(harmless));
    }
    for flaw in scenario.flaws().iter().filter(|_| report.verdict == Verdict::Holds) {
        let needs = needs(scenario, flaw, &Limits { max_states: STATES_OF_A_TRY, max_time: None, ..limits.clone() });
        let how = match report.vacuous {
            true => format!("the verdict is vacuous, because the flaw `{}` never acts", flaw.name),
            false => format!("the flaw `{}` does no harm", flaw.name),
        };
        let keys = list(needs.iter().map(|key| format!("`{key}`")));
        let when = if needs.is_empty() { "by itself".into() } else { format!("with {keys}") };
        report.warnings.push(format!("{how} within these bounds; it breaks `{}` {when}", flaw.breaks));
        if report.needs.is_empty() {
            report.needs = needs;
        }
    }
}

/// Starts from the flaw's built-in scenario, and takes over each of the user's keys with which it still breaks.
fn needs(scenario: &Scenario, flaw: &Flaw, limits: &Limits) -> Vec<String> {
    let has_flaw =
        |it: &Scenario| it.protocol() == scenario.protocol() && it.flaws().iter().any(|it| it.name == flaw.name);
    let mut showing = Scenario::builtins().into_iter().find(has_flaw).expect("each flaw has a scenario");
    let own = json!(scenario.bounds());
    let differences = |showing: &Scenario| -> Vec<(String, Value)> {
        let bounds: Map<_, _> = serde_json::from_value(json!(showing.bounds())).expect("bounds are an object");
        bounds.into_iter().filter(|(key, value)| own[key] != *value).collect()
    };
    for (key, _) in differences(&showing) {
        let mut keys = showing.written().clone();
        match scenario.written().get(&key) {
            Some(value) => keys.insert(key, value.clone()),
            None => keys.remove(&key),
        };
        // What JSON writes of a number, a switch, a word or a list of them is TOML too.
        let file: String = keys.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
        let breaks = |it: &Scenario| it.search(Engine::Lockstep, limits, &Progress::default()).ok;
        showing = Scenario::parse(flaw.name, &file).ok().filter(breaks).unwrap_or(showing);
    }
    let setting =
        |(key, value): (_, Value)| if value.is_null() { format!("no {key}") } else { format!("{key} = {value}") };
    differences(&showing).into_iter().map(setting).collect()
}
