//! Scenarios: what to check, and within which bounds.

mod builtin;
mod design;
mod file;

use std::path::Path;
use std::sync::Arc;

use inlockstep_input::{Toml, nearest, unknown};
use serde_json::{Map, Value};

use crate::flaws::Flaw;
use crate::rules::{self, Rule, Words};
use crate::system::{MAX_CLAIMS, Setup};
use crate::variant::Invariant;
use crate::{Bounds, Claim, Reductions, Stores, Variant, Witness, capture, flaws, replication, reservation};

/// A protocol, its bounds, and what is expected of it.
#[derive(Clone, Debug)]
pub struct Scenario {
    name: String,
    about: String,
    bounds: Bounds,
    /// The keys of its file.
    written: Map<String, Value>,
    flaws: Vec<&'static Flaw>,
    rules: Vec<Rule>,
    variant: Option<Variant>,
    expect: Option<&'static str>,
    focus: Option<&'static str>,
    is_deep: bool,
    is_builtin: bool,
    invariants: Vec<Invariant>,
    reductions: Reductions,
}

/// What is wrong with a scenario, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    of_file: Option<Box<inlockstep_input::Error>>,
}

impl Error {
    fn new(message: String) -> Self {
        Self { message, of_file: None }
    }

    /// The path of the key at fault, such as `rules[0].state`, and what is wrong with it.
    pub fn at_key(&self) -> Option<(&str, &str)> {
        self.of_file.as_ref().and_then(|error| Some((error.key()?, error.cause())))
    }
}

impl From<inlockstep_input::Error> for Error {
    fn from(error: inlockstep_input::Error) -> Self {
        Self { message: error.to_string(), of_file: Some(error.into()) }
    }
}

impl Scenario {
    /// The built-in scenarios: the sound ones, the known limits, and one for each flaw.
    pub fn builtins() -> Vec<Self> {
        builtin::ALL.iter().map(builtin::Builtin::scenario).collect()
    }

    /// The built-in scenario of this name.
    pub fn builtin(name: &str) -> Option<Self> {
        builtin::ALL.iter().find(|builtin| builtin.name == name).map(builtin::Builtin::scenario)
    }

    /// Reads a scenario from the text of a file.
    pub fn parse(name: &str, toml: &str) -> Result<Self, Error> {
        Ok(file::read(name, &Toml::new(name, toml))?)
    }

    /// Reads the file that `word` names, if it has a `/` or `.toml` in it, and else finds a built-in scenario. A
    /// file's scenario has the name of the file, without its folder and extension.
    pub fn load(word: &str) -> Result<Self, Error> {
        if word.contains(std::path::is_separator) || word.contains(".toml") {
            let path = Path::new(word);
            return Ok(file::read(&path.file_stem().unwrap_or_default().to_string_lossy(), &Toml::read(path)?)?);
        }
        Self::builtin(word).ok_or_else(|| {
            let hint = match nearest(word, builtin::ALL.iter().map(|builtin| builtin.name)) {
                Some(name) => format!("did you mean `{name}`?"),
                None => "`lockstep scenarios` lists them, and a file's name needs a `/` or `.toml`".into(),
            };
            Error::new(format!("unknown scenario `{}`; {hint}", word.escape_debug()))
        })
    }

    /// Checks this variant in place of the sound protocol, or of the scenario's flaw.
    ///
    /// The search then does without symmetry, because your rule may tell one order from another.
    ///
    /// # Panics
    /// If the variant changes a part of the other protocol, which this scenario would never run.
    #[must_use]
    pub fn with_variant(mut self, variant: Variant) -> Self {
        let (name, protocol) = (variant.name(), self.protocol());
        assert!(!variant.is_foreign_to(&self.bounds), "`{name}` changes a part that {protocol} does not have");
        self.variant = Some(variant);
        (self.flaws, self.rules) = (Vec::new(), Vec::new());
        self.is_builtin = false;
        self.reductions.symmetry = false;
        self
    }

    /// Adds a safety property. `check` sees what is stored in each state, and its error gives the facts that break it.
    ///
    /// ```
    /// use inlockstep_model::{Limits, Progress, Scenario};
    ///
    /// let scenario = Scenario::parse("mine", "protocol = 'replication'\nversions = 3")?.with_property(
    ///     "parks-little",
    ///     "a replica parks one event at most",
    ///     |stores| match stores.replicas.iter().find(|(_, replica)| replica.parked.len() > 1) {
    ///         Some((key, replica)) => Err(format!("{key} has {} parked events", replica.parked.len())),
    ///         None => Ok(()),
    ///     },
    /// );
    /// let report = scenario.check(&Limits::default(), &Progress::default());
    /// assert_eq!(report.counterexample.unwrap().facts, ["CZQ has 2 parked events"]);
    /// # Ok::<(), inlockstep_model::Error>(())
    /// ```
    ///
    /// The search then does without symmetry, because your property may tell one order from another.
    ///
    /// # Panics
    /// If the scenario has a property of this name already, or would have more than 16.
    #[must_use]
    pub fn with_property(
        mut self,
        name: &'static str,
        meaning: &'static str,
        check: impl Fn(&Stores) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        let claims = self.claims();
        assert!(claims.iter().all(|claim| claim.name != name), "the scenario has a property `{name}` already");
        assert!(claims.len() < MAX_CLAIMS, "a scenario has up to {MAX_CLAIMS} properties");
        self.invariants
            .push(Invariant { claim: Claim::safety(name, meaning), check: Arc::new(move |stores, _| check(stores)) });
        self.is_builtin = false;
        self.reductions.symmetry = false;
        self
    }

    /// Makes the report show this property's counterexample, if it has one.
    pub fn with_focus(self, property: &str) -> Result<Self, Error> {
        let names = self.claims().into_iter().map(|claim| claim.name);
        let known = names.clone().find(|known| *known == property);
        Ok(Self { focus: Some(known.ok_or_else(|| Error::new(unknown("property", property, names)))?), ..self })
    }

    /// Uses only these reductions.
    #[doc(hidden)]
    #[must_use]
    pub fn with_reductions(self, reductions: Reductions) -> Self {
        Self { reductions, ..self }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it is for, in one line, which may be empty.
    pub fn about(&self) -> &str {
        &self.about
    }

    /// `replication` or `reservation`.
    pub fn protocol(&self) -> &'static str {
        match self.bounds {
            Bounds::Replication(_) => "replication",
            Bounds::Reservation(_) => "reservation",
        }
    }

    /// Its bounds.
    pub fn bounds(&self) -> &Bounds {
        &self.bounds
    }

    /// Its flaws and rules together, or your variant.
    pub fn variant(&self) -> Option<&Variant> {
        self.variant.as_ref()
    }

    /// The property that it must violate.
    pub fn expect(&self) -> Option<&'static str> {
        self.expect
    }

    /// Whether it is one of the slow built-in scenarios.
    pub fn is_deep(&self) -> bool {
        self.is_deep
    }

    /// Whether it is a built-in scenario, unchanged.
    #[doc(hidden)]
    pub fn is_builtin(&self) -> bool {
        self.is_builtin
    }

    /// The flaws that a scenario of its protocol can have.
    #[doc(hidden)]
    pub fn possible_flaws(&self) -> Vec<Variant> {
        flaws::of(self.protocol()).iter().map(flaws::Flaw::variant).collect()
    }

    /// The words that its rules can have.
    #[doc(hidden)]
    pub fn possible_words(&self) -> [Words; 2] {
        rules::words(self.protocol())
    }

    /// The name and the text of each of its flaws, and then the text of each rule.
    #[doc(hidden)]
    pub fn changes(&self) -> impl Iterator<Item = (Option<&'static str>, String)> {
        let flaws = self.flaws.iter().map(|flaw| (Some(flaw.name), flaw.rule.into()));
        flaws.chain(self.rules.iter().map(|rule| (None, rule.to_string())))
    }

    /// Its safety properties, and last its liveness property.
    pub fn claims(&self) -> Vec<Claim> {
        let mut claims = match &self.bounds {
            Bounds::Replication(bounds) if bounds.capture => capture::claims(),
            Bounds::Replication(bounds) => replication::claims(bounds),
            Bounds::Reservation(bounds) => reservation::claims(bounds),
        };
        let liveness = claims.pop();
        claims.extend(self.invariants.iter().map(|invariant| invariant.claim).chain(liveness));
        claims
    }

    /// The witnesses that its bounds leave room for, none of them reached yet.
    pub fn witnesses(&self) -> Vec<Witness> {
        match &self.bounds {
            Bounds::Replication(bounds) if bounds.capture => {
                capture::witnesses(bounds).iter().map(Witness::from).collect()
            }
            Bounds::Replication(bounds) => replication::witnesses(bounds).iter().map(Witness::from).collect(),
            Bounds::Reservation(bounds) => reservation::witnesses(bounds).iter().map(Witness::from).collect(),
        }
    }

    /// The keys of its file, as they are written there.
    #[doc(hidden)]
    pub fn written(&self) -> &Map<String, Value> {
        &self.written
    }

    pub(crate) fn flaws(&self) -> &[&'static Flaw] {
        &self.flaws
    }

    pub(crate) fn rules(&self) -> &[Rule] {
        &self.rules
    }

    pub(crate) fn focus(&self) -> Option<&'static str> {
        self.focus
    }

    pub(crate) fn setup(&self) -> Setup {
        Setup {
            variant: self.variant.clone().unwrap_or_default(),
            reductions: self.reductions,
            claims: self.claims(),
            invariants: self.invariants.clone(),
            max_crashes: self.bounds.crashes(),
        }
    }
}
