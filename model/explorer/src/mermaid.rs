//! Counterexamples as Mermaid sequence diagrams.

use std::collections::BTreeSet;

use inlockstep_model::view::{Arrow, ArrowKind, BadPath, Event, Frame, LaneKind};
use inlockstep_model::{Counterexample, Report, Scenario};

/// Mermaid widens a diagram to fit a note's longest line.
const NOTE_WIDTH: usize = 80;

/// The report's counterexample as Mermaid source, or a diagram that says why there is none.
///
/// It fails if the report is not of this scenario.
pub fn mermaid(scenario: &Scenario, report: &Report) -> Result<String, BadPath> {
    let path = report.counterexample.as_ref().map_or(&[][..], |counterexample| &counterexample.path);
    let trace = scenario.viewer().trace(path)?;
    let mut diagram = Diagram {
        source: "sequenceDiagram\n".to_owned(),
        depth: 1,
        last_lane: trace.lanes.len() - 1,
        delivered: BTreeSet::new(),
    };
    for (index, lane) in trace.lanes.iter().enumerate() {
        let shape = if lane.kind == LaneKind::Client { "actor" } else { "participant" };
        diagram.line(&format!("{shape} L{index} as {}", escape(&lane.name)));
    }
    diagram.note(&heading(scenario, report));
    if let Some(counterexample) = &report.counterexample {
        diagram.counterexample(counterexample, &trace.frames[1..]);
    }
    Ok(diagram.source)
}

/// A Markdown section for each check, with the [`mermaid`] diagram of each that has a counterexample.
pub fn markdown(checked: &[(Scenario, Report)]) -> Result<String, BadPath> {
    let section = |(scenario, report): &(Scenario, Report)| {
        // Markdown reads the same numeric entities, with an ampersand.
        let heading = format!("### {}\n", escape(&heading(scenario, report)).replace('#', "&#"));
        Ok(match report.counterexample {
            Some(_) => format!("{heading}\n```mermaid\n{}```\n", mermaid(scenario, report)?),
            None => heading,
        })
    };
    Ok(checked.iter().map(section).collect::<Result<Vec<_>, _>>()?.join("\n"))
}

fn heading(scenario: &Scenario, report: &Report) -> String {
    match &report.counterexample {
        Some(counterexample) => format!("{} violates {}", scenario.name(), counterexample.property),
        None => {
            format!("{} has no counterexample (verdict {}, {} states)", scenario.name(), report.verdict, report.states)
        }
    }
}

struct Diagram {
    source: String,
    depth: usize,
    last_lane: usize,
    delivered: BTreeSet<usize>,
}

impl Diagram {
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

    fn note(&mut self, text: &str) {
        let mut lines: Vec<String> = Vec::new();
        for word in text.replace('`', "").split(' ') {
            match lines.last_mut() {
                Some(line) if line.len() + word.len() < NOTE_WIDTH => line.extend([" ", word]),
                _ => lines.push(word.to_owned()),
            }
        }
        let lines: Vec<_> = lines.iter().map(|line| escape(line)).collect();
        self.line(&format!("Note over L0,L{}: {}", self.last_lane, lines.join("<br>")));
    }

    fn counterexample(&mut self, counterexample: &Counterexample, steps: &[Frame]) {
        let arrows = steps.iter().flat_map(|step| &step.events).filter_map(|event| match event {
            Event::Arrow(arrow) => Some(arrow),
            Event::Mark(_) => None,
        });
        let ended = arrows.filter(|arrow| arrow.kind != ArrowKind::Send).filter_map(|arrow| arrow.message).collect();
        for (index, step) in steps.iter().enumerate() {
            if counterexample.doomed_after == Some(index) {
                self.note("From here on, no run reaches the goal");
            }
            if counterexample.loop_start == Some(index) {
                self.open("loop without end");
            }
            self.step(index + 1, step, &ended);
        }
        if counterexample.loop_start.is_some() {
            self.close();
        } else if counterexample.doomed_after.is_some() {
            self.note("A dead end, where nothing more can happen");
        }
        self.open("rect rgba(220, 50, 50, 0.2)");
        self.note(&counterexample.conclusion);
        counterexample.facts.iter().for_each(|fact| self.note(fact));
        self.close();
    }

    fn step(&mut self, number: usize, step: &Frame, ended: &BTreeSet<usize>) {
        if step.flawed {
            self.open("rect rgba(150, 80, 230, 0.2)");
        }
        let fault = if step.fault { " (fault)" } else { "" };
        let flawed = if step.flawed { " (flawed rule)" } else { "" };
        self.note(&format!("{number}. {}{fault}{flawed}", step.sentence));
        for event in &step.events {
            match event {
                Event::Arrow(arrow) => self.arrow(arrow, ended),
                Event::Mark(mark) => self.line(&format!("Note over L{}: {}", mark.lane, escape(&mark.label))),
            }
        }
        if step.flawed {
            self.close();
        }
    }

    /// Mermaid's arrows take no time, so a message is drawn where it arrives or is lost, if it ever is.
    fn arrow(&mut self, arrow: &Arrow, ended: &BTreeSet<usize>) {
        if arrow.kind == ArrowKind::Deliver {
            self.delivered.extend(arrow.message);
        }
        let has_arrived = arrow.message.is_some_and(|message| self.delivered.contains(&message));
        let (shaft, remark) = match arrow.kind {
            ArrowKind::Send if arrow.message.is_some_and(|message| ended.contains(&message)) => return,
            ArrowKind::Send => ("--)", " (under way)"),
            ArrowKind::Deliver if arrow.repeated => ("-)", " (again)"),
            ArrowKind::Deliver if arrow.late => ("-)", " (late)"),
            ArrowKind::Deliver | ArrowKind::Write => ("->>", ""),
            ArrowKind::Lose if has_arrived => ("--x", " (duplicate lost)"),
            ArrowKind::Lose => ("--x", " (lost)"),
            ArrowKind::Read => ("-->>", ""),
        };
        self.line(&format!("L{}{shaft}L{}: {}{remark}", arrow.from, arrow.to, escape(&arrow.label)));
    }
}

/// Writes whatever Mermaid, Markdown or HTML could read as syntax as one of Mermaid's numeric entities.
fn escape(text: &str) -> String {
    let plain = |c: char| !c.is_control() && (!c.is_ascii_punctuation() || "\"'(),-./:=".contains(c));
    text.chars().map(|c| if plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) }).collect()
}
