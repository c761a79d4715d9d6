//! Counterexamples as Mermaid sequence diagrams.

use std::collections::BTreeSet;

use inlockstep_model::view::{Arrow, ArrowKind, BadPath, Event, Frame, Lane, LaneKind};
use inlockstep_model::{Counterexample, Cut, Engine, Report, Scenario, Verdict};

/// Mermaid widens a diagram to fit a note's longest line.
const NOTE_WIDTH: usize = 80;

/// The report's counterexample as Mermaid source, or a diagram that says why there is none.
///
/// It fails if the report is not of this scenario.
pub fn mermaid(scenario: &Scenario, report: &Report) -> Result<String, BadPath> {
    let path = report.counterexample.as_ref().map_or(&[][..], |counterexample| &counterexample.path);
    let trace = scenario.viewer().trace(path)?;
    let mut diagram = Diagram::new(&trace.lanes, trace.frames.iter().flat_map(|frame| &frame.events));
    diagram.note(&heading(scenario, report));
    diagram.note(&format!("Bounds: {}", report.bounds));
    if let Some(counterexample) = &report.counterexample {
        diagram.counterexample(counterexample, &trace.frames[1..]);
    }
    Ok(diagram.source)
}

/// A Markdown section for each check, with the [`mermaid`] diagram of each that has a counterexample.
pub fn markdown(checked: &[(Scenario, Report)]) -> Result<String, BadPath> {
    let section = |(scenario, report): &(Scenario, Report)| {
        let flaw = scenario.variant().map(|flaw| format!("Flawed rule: {}", flaw.rule()));
        let about = Some(report.about.clone()).filter(|about| !about.is_empty());
        let facts = about.into_iter().chain([format!("Bounds: {}", report.bounds)]).chain(flaw).chain([extent(report)]);
        let facts: String = facts.map(|fact| format!("- {}\n", in_markdown(&fact))).collect();
        let text = format!("### {}\n\n{facts}", in_markdown(&heading(scenario, report)));
        Ok(match report.counterexample {
            Some(_) => format!("{text}\n```mermaid\n{}```\n", mermaid(scenario, report)?),
            None => text,
        })
    };
    Ok(checked.iter().map(section).collect::<Result<Vec<_>, _>>()?.join("\n"))
}

fn heading(scenario: &Scenario, report: &Report) -> String {
    let verdict = match (&report.counterexample, report.verdict) {
        (Some(counterexample), _) => &format!("violates {}", counterexample.property),
        (None, Verdict::Holds) if report.vacuous => "holds, but its flawed rule never acts",
        (None, Verdict::Holds) if !report.needs.is_empty() => {
            &format!("holds, but not with {}", report.needs.join(", "))
        }
        (None, Verdict::Holds) if report.engine != Engine::Lockstep => "is safe, and its liveness is unchecked",
        (None, Verdict::Holds) => "holds",
        (None, _) => "is unfinished, which proves nothing",
    };
    format!("{} {verdict}", scenario.name())
}

fn extent(report: &Report) -> String {
    let states = report.states;
    match report.cut {
        _ if report.exhausted => format!("The search covered all {states} states"),
        Some(Cut::Interrupted) => format!("The search was interrupted after {states} states"),
        Some(_) => format!("The search was cut short by a limit, after {states} states"),
        None => "The search stopped after the violation".into(),
    }
}

pub(crate) struct Diagram {
    pub(crate) source: String,
    depth: usize,
    last_lane: usize,
    /// The messages that arrive or end at some step.
    ended: BTreeSet<usize>,
}

impl Diagram {
    /// An empty diagram, for steps with these events.
    pub(crate) fn new<'a>(lanes: &[Lane], events: impl Iterator<Item = &'a Event>) -> Self {
        let ended = events.filter_map(|event| match event {
            Event::Arrow(arrow) if arrow.kind != ArrowKind::Send => arrow.message,
            Event::Arrow(_) | Event::Mark(_) => None,
        });
        let mut diagram =
            Self { source: "sequenceDiagram\n".into(), depth: 1, last_lane: lanes.len() - 1, ended: ended.collect() };
        for (index, lane) in lanes.iter().enumerate() {
            let shape = if lane.kind == LaneKind::Client { "actor" } else { "participant" };
            diagram.line(&format!("{shape} L{index} as {}", escape(&lane.name)));
        }
        diagram
    }

    fn line(&mut self, line: &str) {
        self.source.extend([&"    ".repeat(self.depth), line, "\n"]);
    }

    fn open(&mut self, block: &str) {
        self.line(block);
        self.depth += 1;
    }

    fn close(&mut self) {
        self.depth -= 1;
        self.line("end");
    }

    pub(crate) fn note(&mut self, text: &str) {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split(' ') {
            match lines.last_mut() {
                Some(line) if line.len() + word.len() < NOTE_WIDTH => line.extend([" ", word]),
                _ => lines.push(word.to_owned()),
            }
        }
        let lines: Vec<_> = lines.iter().map(|line| escape(line)).collect();
        self.line(&format!("Note over L0,L{}: {}", self.last_lane, lines.join("<br>")));
    }

    fn counterexample(&mut self, counterexample: &Counterexample, steps: &[Frame]) {
        for (index, step) in steps.iter().enumerate() {
            if counterexample.doomed_after == Some(index) {
                self.note("From here on, no run reaches the goal");
            }
            if counterexample.loop_start == Some(index) {
                self.open("loop without end");
            }
            self.step(index + 1, step);
        }
        if counterexample.loop_start.is_some() {
            self.close();
        } else if counterexample.doomed_after.is_some() {
            self.note("A dead end, where nothing more can happen");
        }
        self.open("rect rgba(220, 50, 50, 0.2)");
        // Mermaid cannot set a name as code.
        [&counterexample.conclusion]
            .into_iter()
            .chain(&counterexample.facts)
            .for_each(|text| self.note(&text.replace('`', "")));
        self.close();
    }

    fn step(&mut self, number: usize, step: &Frame) {
        if step.flawed {
            self.open("rect rgba(150, 80, 230, 0.2)");
        }
        let fault = if step.fault { " (fault)" } else { "" };
        let flawed = if step.flawed { " (flawed rule)" } else { "" };
        self.note(&format!("{number}. {}{fault}{flawed}", step.sentence));
        self.events(&step.events);
        if step.flawed {
            self.close();
        }
    }

    pub(crate) fn events(&mut self, events: &[Event]) {
        for event in events {
            match event {
                Event::Arrow(arrow) => self.arrow(arrow),
                Event::Mark(mark) => self.line(&format!("Note over L{}: {}", mark.lane, escape(&mark.label))),
            }
        }
    }

    /// Mermaid's arrows take no time, so a message is drawn where it arrives or ends, if it ever does.
    fn arrow(&mut self, arrow: &Arrow) {
        let (shaft, remark) = match (arrow.kind, arrow.remark.as_deref()) {
            (ArrowKind::Send, _) if arrow.message.is_some_and(|message| self.ended.contains(&message)) => return,
            (ArrowKind::Send, _) => ("--)", Some("under way")),
            (ArrowKind::Deliver, remark) if arrow.repeated || arrow.late => ("-)", remark),
            (ArrowKind::Deliver | ArrowKind::Write, remark) => ("->>", remark),
            (ArrowKind::Lose, remark) => ("--x", remark),
            (ArrowKind::Read, remark) => ("-->>", remark),
            (ArrowKind::Prune, remark) => ("-->", remark),
        };
        let remark = remark.map_or(String::new(), |remark| format!(" ({remark})"));
        self.line(&format!("L{}{shaft}L{}: {}", arrow.from, arrow.to, escape(&format!("{}{remark}", arrow.label))));
    }
}

/// Markdown reads the same numeric entities as Mermaid, with an ampersand.
pub(crate) fn in_markdown(text: &str) -> String {
    escape(text).replace('#', "&#")
}

/// Writes whatever Mermaid, Markdown or HTML could read as syntax as one of Mermaid's numeric entities.
fn escape(text: &str) -> String {
    let plain = |c: char| !c.is_control() && (!c.is_ascii_punctuation() || "\"'(),-./:=".contains(c));
    text.chars().map(|c| if plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) }).collect()
}
