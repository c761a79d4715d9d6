//! The scenarios that a page shows, and their ids.

use std::sync::Arc;

use inlockstep_model::Scenario;

use crate::entry::{self, Entry, Origin};

/// Each keeps its model in memory, so the oldest make room.
const MAX_WHAT_IFS: usize = 50;

#[derive(Default)]
pub(crate) struct Catalogue {
    pub(crate) entries: Vec<Arc<Entry>>,
    made: usize,
}

impl Catalogue {
    /// The entries are in the order of the scenarios.
    pub(crate) fn new(scenarios: Vec<Scenario>) -> Self {
        let mut catalogue = Self::default();
        catalogue.replace(scenarios);
        catalogue
    }

    /// Takes the scenarios as they are now. Only one that is unchanged keeps its check.
    pub(crate) fn replace(&mut self, scenarios: Vec<Scenario>) {
        let mut old = std::mem::take(&mut self.entries);
        let builtins: Vec<_> = scenarios.iter().filter(|it| it.is_builtin()).map(|it| it.name().to_owned()).collect();
        for scenario in scenarios {
            let origin = if scenario.is_builtin() { Origin::BuiltIn } else { Origin::Yours };
            // A link to a built-in scenario means the same to everyone.
            let is_namesake = origin == Origin::Yours && builtins.iter().any(|name| name == scenario.name());
            let id = self.unused(format!("{}{}", scenario.name(), if is_namesake { " (yours)" } else { "" }));
            let revision = (origin == Origin::Yours).then(|| entry::revision(&scenario));
            let is_unchanged =
                |entry: &Arc<Entry>| entry.id == id && revision.as_ref().is_none_or(|it| *it == entry.revision);
            match old.iter().position(is_unchanged) {
                Some(unchanged) => self.entries.push(old.remove(unchanged)),
                None => _ = self.add(id, origin, scenario),
            }
        }
        for entry in old {
            if entry.origin == Origin::WhatIf { self.entries.push(entry) } else { entry.stop() }
        }
    }

    /// Adds a scenario that was made in the page, unless it has been made before.
    pub(crate) fn what_if(&mut self, scenario: Scenario) -> Arc<Entry> {
        let revision = entry::revision(&scenario);
        let earlier: Vec<_> = self.entries.iter().filter(|entry| entry.origin == Origin::WhatIf).cloned().collect();
        if let Some(same) = earlier.iter().find(|entry| entry.revision == revision) {
            return Arc::clone(same);
        }
        if earlier.len() == MAX_WHAT_IFS {
            earlier[0].stop();
            self.entries.retain(|entry| entry.number != earlier[0].number);
        }
        // A number would stand for another scenario after a restart.
        self.add(self.unused(format!("what-if-{revision}")), Origin::WhatIf, scenario)
    }

    pub(crate) fn find(&self, is_wanted: impl Fn(&Entry) -> bool) -> Option<Arc<Entry>> {
        self.entries.iter().find(|entry| is_wanted(entry)).cloned()
    }

    fn add(&mut self, id: String, origin: Origin, scenario: Scenario) -> Arc<Entry> {
        let entry = Arc::new(Entry::new(self.made, id, origin, scenario));
        self.made += 1;
        self.entries.push(Arc::clone(&entry));
        entry
    }

    fn unused(&self, name: String) -> String {
        let mut ids = std::iter::once(name.clone()).chain((2..).map(|copy| format!("{name} ({copy})")));
        ids.find(|id| self.entries.iter().all(|entry| entry.id != *id)).expect("there is no end to the copies")
    }
}
