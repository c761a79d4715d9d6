//! How a recovery ends: the stores are compared, and all that is unsettled in any of them is listed.

use std::collections::BTreeMap;

use inlockstep_protocol::{DatabaseId, Name};
use itertools::Itertools;
use serde::Serialize;

use crate::Config;
use crate::audit::{self, Finding};
use crate::recovery::survey::{Survey, Surveyed};
use crate::recovery::{Left, Recovery, address, unsettled};
use crate::reservation::recover::coordinator;
use crate::store::{Access, Connection, Isolation, Result, StoreError};

const MAX_LISTED: usize = 10_000;
const DISAGREEMENT: &str = "disagreement";

/// What a recovery has done, or in a dry run would do.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// The services whose databases it is about.
    pub services: Vec<Name>,
    /// The first of them.
    pub service: Option<Name>,
    /// That one's database id from now on.
    pub database: Option<DatabaseId>,
    /// Whether nothing was written.
    pub dry_run: bool,
    /// How many changes of each kind. It is empty if there was nothing to do.
    pub changes: BTreeMap<&'static str, u64>,
    /// What only an operator can settle, also from earlier recoveries.
    pub left: Vec<Left>,
    /// How many more of those there are than are listed.
    pub omitted: u64,
    /// What may have been lost without a trace in any store.
    pub notes: Vec<String>,
}

impl Report {
    /// `recovered` are the stores that it has worked on, of which it is about those that `services` names.
    pub(super) fn of(
        config: &Config,
        all: &[Name],
        services: Vec<Name>,
        recovered: Vec<Recovery<'_>>,
        dry_run: bool,
    ) -> Result<Self> {
        let mut report = Self { service: services.first().cloned(), services, dry_run, ..Self::default() };
        let mut survey = Survey::of(config, all)?;
        for service in all.iter().filter(|service| !report.services.contains(service)) {
            let gone_back = survey.gone_back(service)?;
            report.left.extend(gone_back.map(|evidence| Left::new(service, "gone-back", service, evidence)));
        }
        let mut stores = survey.stores;
        for Recovery { service, store, report: own, .. } in recovered {
            own.changes.into_iter().for_each(|(change, count)| *report.changes.entry(change).or_default() += count);
            report.notes.extend(own.notes);
            report.database =
                report.database.or(Some(own.database.clone()).filter(|_| report.service.as_ref() == Some(service)));
            stores.insert(service.clone(), Surveyed { connection: store, database: own.database });
        }
        report.notes = report.notes.into_iter().unique().collect();

        report.list_orders(config, &mut stores)?;
        if !dry_run {
            report.compare(config, &Vec::from_iter(stores.keys().cloned()))?;
        }
        for (service, Surveyed { connection, .. }) in &mut stores {
            report.list(unsettled::first(connection, service, MAX_LISTED)?, unsettled::count(connection)?);
        }
        Ok(report)
    }

    /// Lists the `first` of so many things.
    fn list(&mut self, mut first: Vec<Left>, count: u64) {
        first.truncate(MAX_LISTED.saturating_sub(self.left.len()));
        self.omitted += count - first.len() as u64;
        self.left.extend(first);
    }

    /// Orders and holds show for themselves that they wait for an operator, until their own commands have ended them.
    fn list_orders(&mut self, config: &Config, stores: &mut BTreeMap<Name, Surveyed>) -> Result<()> {
        let coordinates = |(service, _): &(&Name, _)| !config.services[*service].coordinates.is_empty();
        let Some((service, Surveyed { connection, database })) = stores.iter_mut().find(coordinates) else {
            return Ok(());
        };
        let ((disputed, count), database) = (coordinator::disputed(connection, service, MAX_LISTED)?, database.clone());
        self.list(disputed, count);
        for (service, Surveyed { connection, .. }) in stores {
            let orphaned = coordinator::orphaned(connection, service, &database)?;
            let count = orphaned.len() as u64;
            self.list(orphaned, count);
        }
        Ok(())
    }

    /// Runs the audit's comparisons, and stores what they find that is not listed as something else.
    fn compare(&mut self, config: &Config, services: &[Name]) -> Result<()> {
        let found = audit::compare(config, services).map_err(|error| StoreError::Refused(error.to_string()))?;
        let mut stores = Vec::new();
        let mut listed: Vec<_> = self.left.iter().map(|left| left.subject.clone()).collect();
        for service in services {
            let mut store = Connection::open(&address(config, service)?, Access::Write)?.of(service);
            let stored = unsettled::first(&mut store, service, MAX_LISTED)?.into_iter();
            listed.extend(stored.filter(|left| left.kind != DISAGREEMENT).map(|left| left.subject));
            stores.push((service, store));
        }
        listed.sort();
        for (service, mut store) in stores {
            let is_news = |it: &&Finding| it.service == *service && listed.binary_search(&it.subject).is_err();
            let left = |it: &Finding| {
                Left::new(service, DISAGREEMENT, &it.subject, format_args!("{}: {}", it.property, it.detail))
            };
            let left: Vec<_> = found.violations.iter().filter(is_news).map(left).collect();
            store.transaction(Isolation::Serial(&unsettled::UNSETTLED), |store| {
                unsettled::forget(store, DISAGREEMENT).and_then(|()| unsettled::keep(store, &left))
            })?;
        }
        Ok(())
    }
}
