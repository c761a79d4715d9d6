//! Names for what a participant can get wrong. The oracle decides whether it did; these only say it in words.

use inlockstep_protocol::Property;
use inlockstep_protocol::reservation::participant::Outcome;
use inlockstep_protocol::reservation::{Command, Reply, Request};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(super) struct Rule {
    pub name: &'static str,
    pub text: &'static str,
    /// What fails without it.
    pub property: Property,
}

macro_rules! rules {
    ($($constant:ident = $name:literal, $property:ident, $text:literal;)+) => {
        $(pub(super) const $constant: Rule = Rule { name: $name, text: $text, property: Property::$property };)+

        #[cfg(test)]
        const ALL: &[Rule] = &[$($constant),+];
    };
}

rules! {
    ANSWER = "answer", Settles,
        "Every request gets a reply of version 1 for its order, whatever the order's id and any unknown members.";
    HOLD = "hold-free-units", Exclusive,
        "A reserve that stock can serve holds exactly the units that it asks for, and only free ones.";
    MATCH = "bad-answer", Atomic,
        "A `yes` has the units of each line of its reserve: as many as it asks for, those that it names, and none twice. It has their amounts too.";
    ALL_OR_NONE = "all-or-none", Exclusive,
        "A reserve that stock cannot serve in full holds nothing, and its `no` names the pool that lacks units.";
    ASSIGN = "commit-assigns", Atomic,
        "A commit gives the order its held units.";
    RELEASE = "abort-releases", Settles,
        "An abort frees the order's held units and no others, and is answered also for an unknown order.";
    REPEAT = "repeat-changes-nothing", Exclusive,
        "A repeated request gets the same answer, and changes nothing.";
    REMEMBER = "remember-released", Settles,
        "An order that was aborted or refused stays released, so a late reserve takes nothing.";
    DATABASE = "match-the-database", Atomic,
        "A request that names another database than the hold's gets `no`, `conflict` or `aborted`, and changes nothing.";
    CONFLICT = "report-conflict", Atomic,
        "A commit of an order that has no units, or an abort of an assigned one, gets `conflict` and changes nothing.";
    SAME_HOLD = "match-the-hold", Atomic,
        "A reserve that asks for other lines than the order's hold has gets `no`, and changes nothing.";
    RETURN = "return-once", Conserved,
        "A return takes back what its order was assigned, once, and gets `returned`. For any other order it gets `conflict`.";
    CHANGE = "change-or-keep", Atomic,
        "A change leaves the order with just its lines, or gets `no` and leaves it with what it had. What is assigned can only shrink.";
    REVISION = "rising-revisions", Atomic,
        "A change whose revision is not above the hold's, and a reserve after a change, get the hold's own answer and change nothing.";
    ASK = "ask-about-holds", Settles,
        "While units are held, the participant asks the coordinator about them again and again.";
    KEEP = "never-release-alone", Atomic,
        "Only the coordinator's abort frees a hold: no timer, no silence, and no `undecided` or `unknown`.";
    FOLLOW = "follow-rulings", Settles,
        "A ruling of `commit` or `abort` ends the hold as that request would.";
}

impl Rule {
    /// The rule behind what the built-in participant did with a request.
    pub fn behind(request: &Request, outcome: Outcome, reply: &Reply) -> Self {
        match (outcome, reply.answer.name()) {
            (Outcome::Foreign, _) => DATABASE,
            _ if request.command == Command::Return => RETURN,
            (Outcome::Duplicate, _) if reply.answer.revision() > Some(0) => REVISION,
            (Outcome::Changed | Outcome::Refused, _) if request.command.revision().is_some() => CHANGE,
            (Outcome::Held, _) => HOLD,
            (Outcome::Refused, _) => ALL_OR_NONE,
            (Outcome::Assigned, _) => ASSIGN,
            (Outcome::Released, _) => RELEASE,
            (Outcome::Duplicate, "no") => REMEMBER,
            (Outcome::Duplicate, _) => REPEAT,
            (Outcome::Contradicted, "no") => SAME_HOLD,
            (Outcome::Contradicted, _) => CONFLICT,
            (other, _) => unreachable!("no request is {other}"),
        }
    }
}

/// A broken rule, with the messages that show it.
#[derive(Debug, Serialize)]
pub(super) struct Breach {
    pub rule: Rule,
    pub steps: Vec<String>,
    pub problem: String,
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_states_every_rule() {
        let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/participants.md")).unwrap();
        for rule in super::ALL {
            let row = format!("| `{}` | {} |", rule.name, rule.text);
            assert!(manual.contains(&row), "docs/participants.md lacks\n{row}");
        }
    }
}
