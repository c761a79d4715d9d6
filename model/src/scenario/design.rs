//! The parts of a scenario file that make it a design of the user's own: flaws, rules and invariants.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex};

use inlockstep_input::{Error, Toml, nearest, unknown};
use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, Deserializer, SeqAccess, Visitor};

use crate::flaws::{self, Flaw};
use crate::invariants::Expression;
use crate::rules::{self, Rule};
use crate::system::MAX_CLAIMS;
use crate::variant::{Invariant, Variant};
use crate::{Bounds, Claim};

const MAX_RULES: usize = 100;
const MAX_NAME: usize = 60;

/// One word, or a list of them.
#[derive(Default)]
pub(super) struct OneOrMore {
    words: Vec<String>,
    is_list: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RuleKeys {
    role: String,
    #[serde(default)]
    state: OneOrMore,
    #[serde(default)]
    input: OneOrMore,
    #[serde(default)]
    outcome: OneOrMore,
    #[serde(rename = "as")]
    acts_as: Option<OneOrMore>,
    sends: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct InvariantKeys {
    name: String,
    holds: String,
    about: Option<String>,
}

impl<'de> Deserialize<'de> for OneOrMore {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for OneOrMore {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a word, or a list of words")
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Self, E> {
        Ok(Self { words: vec![word.into()], is_list: false })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self, A::Error> {
        Ok(Self { words: Vec::deserialize(SeqAccessDeserializer::new(list))?, is_list: true })
    }
}

impl OneOrMore {
    fn read<T>(&self, toml: &Toml, path: &[&str], find: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, Error> {
        let read = |(index, word): (usize, &String)| {
            let index = self.is_list.then(|| index.to_string());
            find(word).map_err(|cause| toml.error_at(&[path, index.as_deref().as_slice()].concat(), cause))
        };
        self.words.iter().enumerate().map(read).collect()
    }

    /// In the order of the built-in list, so that the order in a file means nothing.
    pub(super) fn flaws(&self, toml: &Toml, protocol: &str) -> Result<Vec<&'static Flaw>, Error> {
        let names = self.read(toml, &["flaw"], |name| {
            let owner = ["replication", "reservation"].into_iter().find(|owner| flaws::find(owner, name).is_some());
            match (flaws::find(protocol, name), owner) {
                (Some(flaw), _) => Ok(flaw.name),
                (None, Some(owner)) => {
                    Err(format!("`{name}` is a flaw of {owner}, and this scenario is of {protocol}"))
                }
                (None, None) => Err(unknown("flaw", name, flaws::of(protocol).iter().map(|flaw| flaw.name))),
            }
        })?;
        Ok(flaws::of(protocol).iter().filter(|flaw| names.contains(&flaw.name)).collect())
    }
}

/// Nobody knows a table's words by heart, so the error lists them even where one is near.
fn one_of(kind: &str, word: &str, valid: &[&'static str]) -> Result<&'static str, String> {
    valid.iter().copied().find(|known| *known == word).ok_or_else(|| {
        let all = nearest(word, valid.iter().copied()).map(|_| format!(" The words are `{}`", valid.join("`, `")));
        unknown(kind, word, valid.iter().copied()) + &all.unwrap_or_default()
    })
}

pub(super) fn rules(toml: &Toml, protocol: &str, all: &[RuleKeys]) -> Result<Vec<Rule>, Error> {
    if all.len() > MAX_RULES {
        return Err(toml.error_at(&["rules"], format_args!("a scenario has up to {MAX_RULES} rules")));
    }
    all.iter().enumerate().map(|(index, keys)| keys.rule(toml, protocol, &index.to_string())).collect()
}

impl RuleKeys {
    fn rule(&self, toml: &Toml, protocol: &str, index: &str) -> Result<Rule, Error> {
        let (roles, at) = (rules::words(protocol), |key| ["rules", index, key]);
        let Some(words) = roles.iter().find(|words| words.role == self.role) else {
            return Err(toml.error_at(&at("role"), unknown("role", &self.role, roles.iter().map(|words| words.role))));
        };
        let states = [&words.states[..], &["any"]].concat();
        let states = self.state.read(toml, &at("state"), |word| one_of("state", word, &states))?;
        let inputs = self.input.read(toml, &at("input"), |word| one_of("input", word, &words.inputs))?;
        if inputs.is_empty() {
            let cause = format!("a rule needs an input, which is one of `{}`", words.inputs.join("`, `"));
            return Err(toml.error_at(&at("input"), cause));
        }
        let outcomes = self.outcome.read(toml, &at("outcome"), |word| one_of("outcome", word, &words.outcomes))?;
        let rule = Rule::new(words.role, if states.contains(&"any") { &[] } else { &states }, &inputs)
            .with_outcomes(&outcomes);
        let rule = if self.sends == Some(false) { rule.silent() } else { rule };

        let Some(others) = &self.acts_as else {
            let idle = || toml.error_at(&at("as"), "the rule changes nothing; give it `as`, or `sends = false`");
            return if rule.sends { Err(idle()) } else { Ok(rule) };
        };
        if others.words.len() > words.most_in_a_turn {
            let cause = format!("the {} acts on at most {} in one turn", words.role, words.most_in_a_turn);
            return Err(toml.error_at(&at("as"), cause));
        }
        let is_made_of = |word: &&str, input: &&str| word == input || (words.substitutes)(input).contains(word);
        let possible: Vec<_> =
            words.inputs.iter().copied().filter(|word| inputs.iter().all(|it| is_made_of(word, it))).collect();
        let others =
            others.read(toml, &at("as"), |word| match words.inputs.contains(&word) && !possible.contains(&word) {
                true => Err(format!(
                    "`{word}` needs what this input does not carry; it can act as `{}`",
                    possible.join("`, `")
                )),
                false => one_of("input", word, &possible),
            })?;
        Ok(rule.acting_as(&others))
    }
}

/// The flaws and the rules as one variant, unless there are none.
pub(super) fn variant(flaws: &[&Flaw], rules: &[Rule]) -> Option<Variant> {
    let names: Vec<_> = flaws.iter().map(|flaw| flaw.name).chain(rules.first().map(|_| "own rules")).collect();
    let texts: Vec<_> = flaws.iter().map(|flaw| flaw.rule.into()).chain(rules.iter().map(Rule::to_string)).collect();
    let plain = (!names.is_empty()).then(|| Variant::new(for_good(names.join(" + ")), for_good(texts.join("; "))))?;
    Some(rules::apply(flaws.iter().fold(plain, |variant, flaw| (flaw.change)(variant)), rules))
}

/// `claims` are the properties that the scenario has without them.
pub(super) fn invariants(
    toml: &Toml,
    bounds: &Bounds,
    claims: &[Claim],
    all: &[InvariantKeys],
) -> Result<Vec<Invariant>, Error> {
    let room = MAX_CLAIMS - claims.len();
    if all.len() > room {
        return Err(toml.error_at(&["invariants"], format_args!("this scenario has room for {room} invariants")));
    }
    let invariant = |(index, InvariantKeys { name, holds, about }): (usize, &InvariantKeys)| {
        let refuse = |key, cause: &str| toml.error_at(&["invariants", &index.to_string(), key], cause);
        if !(1..=MAX_NAME).contains(&name.len()) || !name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) {
            return Err(refuse("name", &format!("a name has 1 to {MAX_NAME} letters, digits, `-` or `_`")));
        }
        if claims.iter().any(|claim| claim.name == name) || all[..index].iter().any(|earlier| earlier.name == *name) {
            return Err(refuse("name", &format!("the scenario has a property `{name}` already")));
        }
        let expression = Expression::new(holds, bounds).map_err(|cause| refuse("holds", &cause))?;
        let meaning = about.clone().unwrap_or_else(|| format!("`{}` is always true", holds.trim()));
        let meaning = meaning.replace(char::is_control, " ").split_whitespace().collect::<Vec<_>>().join(" ");
        let claim = Claim::safety(for_good(name.clone()), for_good(meaning));
        Ok(Invariant { claim, check: Arc::new(move |stores, told| expression.check(stores, told)) })
    };
    all.iter().enumerate().map(invariant).collect()
}

/// stateright wants names that live for ever. Each text is kept once, however often its file is read.
fn for_good(text: String) -> &'static str {
    static KEPT: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut kept = KEPT.lock().expect("nothing panics under this lock");
    let text = kept.get(text.as_str()).copied().unwrap_or_else(|| text.leak());
    kept.insert(text);
    text
}
