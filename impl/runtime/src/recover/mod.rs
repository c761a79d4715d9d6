//! `lockstep recover`: mends the databases that have gone back from the others, or makes those take a new one.

mod opening;
mod summary;

use std::time::Duration;

use async_nats::RequestErrorKind;
use bytes::Bytes;
use inlockstep_protocol::marks::Epochs;
use inlockstep_protocol::{DatabaseId, Name, Time, identity, wire};
use itertools::Itertools;

use self::opening::open;
pub use self::summary::Report;
use crate::node::wiring::{Roles, time_in_use};
use crate::peers::{self, PeerId};
pub use crate::recovery::Left;
use crate::recovery::survey::Survey;
use crate::recovery::{Recovery, unsettled};
use crate::replication::recover::{self as replication, Streamed};
use crate::reservation::recover::{coordinator, participant};
use crate::store::marks::EPOCHS;
use crate::store::{Isolation, Result};
use crate::transport::nats::{Bus, Connections};
use crate::{Config, Fatal, clock, roll_call};

const ANSWER_WAIT: Duration = Duration::from_secs(2);

/// What has happened to a deployment's databases.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Task {
    /// These are older backups, or empty, and so is each whose marks show that it has gone back. They take back what the
    /// other stores know.
    Restored(Vec<String>),
    /// This one is another database, which the other services are to take as it is.
    Replace(String),
}

/// Recovers a deployment. This blocks, and must not be called from async code. It fails while any service runs.
pub fn recover(config: &Config, task: &Task, dry_run: bool) -> Result<Report, Fatal> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = runtime.map_err(Fatal::new)?;
    let bus = runtime.block_on(ensure_stopped(config))?;
    let mut run = Run::plan(config, task, dry_run)?;
    runtime.block_on(run.read_streams(&bus))?;
    run.mend()?;
    runtime.block_on(run.purge_streams(&bus))?;
    run.finish()
}

/// One recovery. Its steps that use NATS are async, and those that use the stores block.
pub(crate) struct Run<'a> {
    config: &'a Config,
    services: Vec<Name>,
    is_replacement: bool,
    dry_run: bool,
    survey: Survey,
    /// The stores to mend.
    stores: Vec<Recovery<'a>>,
    /// A coordinator that has not gone back, and has had to be told what a participant cannot follow.
    told: Option<Recovery<'a>>,
    /// The owners whose streams are to be read, with what their stores have.
    owners: Vec<(Name, DatabaseId, Epochs)>,
    streamed: Vec<Streamed>,
    /// The marks that only a stream had, by owner.
    streamed_marks: Vec<(Name, Epochs)>,
}

impl<'a> Run<'a> {
    /// Finds the stores that have gone back. Their marks are forgiven only at the end, so a run that is cut short is not missed.
    pub(crate) fn plan(config: &'a Config, task: &Task, dry_run: bool) -> Result<Self, Fatal> {
        let services = config.select(&[""; 0])?;
        let named = match task {
            Task::Restored(names) if names.is_empty() => Vec::new(),
            Task::Restored(names) => config.select(names)?,
            Task::Replace(name) => config.select(&[name])?,
        };
        let mut run = Self {
            config,
            survey: Survey::of(config, &services)?,
            services: services.clone(),
            is_replacement: matches!(task, Task::Replace(_)),
            dry_run,
            stores: Vec::new(),
            told: None,
            owners: Vec::new(),
            streamed: Vec::new(),
            streamed_marks: Vec::new(),
        };
        for service in named.iter().chain(&services).unique() {
            run.consider(service, named.contains(service), named.is_empty()).map_err(|it| it.at(service))?;
        }
        Ok(run)
    }

    fn consider(&mut self, service: &Name, is_named: bool, is_search: bool) -> Result<()> {
        let is_chosen = is_named || (!self.is_replacement && self.survey.gone_back(service)?.is_some());
        if is_chosen {
            self.choose(service)?;
        }
        let store = match (self.stores.last_mut().filter(|_| is_chosen), self.survey.stores.get_mut(service)) {
            (Some(Recovery { store, report, .. }), _) => Some((store, &report.database)),
            (None, Some(surveyed)) if is_search => Some((&mut surveyed.connection, &surveyed.database)),
            (None, _) => None,
        };
        if let Some((store, database)) = store.filter(|_| !self.is_replacement) {
            self.owners.push((service.clone(), database.clone(), store.epochs()?));
        }
        Ok(())
    }

    fn choose(&mut self, service: &Name) -> Result<()> {
        let (service, _) = self.config.services.get_key_value(service).expect("it is selected from the configuration");
        self.stores.push(open(self.config, service, !self.is_replacement, self.dry_run)?);
        Ok(())
    }

    pub(crate) async fn read_streams(&mut self, bus: &Bus) -> Result<(), Fatal> {
        for (owner, database, epochs) in &self.owners {
            for collection in &self.config.services[owner].owns {
                let streamed = Streamed::read(bus, collection, database, epochs).await;
                let unread = |error| Fatal::of(owner, format_args!("cannot read the stream of {collection}: {error}"));
                let mut streamed = streamed.map_err(unread)?;
                self.streamed_marks.push((owner.clone(), std::mem::take(&mut streamed.lost)));
                self.streamed.push(streamed);
            }
        }
        Ok(())
    }

    pub(crate) fn mend(&mut self) -> Result<(), Fatal> {
        let behind = self.streamed_marks.iter().filter(|(_, lost)| lost.marks().next().is_some());
        for owner in behind.map(|(owner, _)| owner.clone()).collect_vec() {
            if self.stores.iter().all(|recovery| *recovery.service != owner) {
                self.choose(&owner).map_err(|error| error.at(&owner))?;
            }
        }
        if self.is_replacement {
            return each(&mut self.stores, |recovery, _| replace(recovery));
        }
        self.told = take_back(&mut self.stores, &mut self.streamed)?;
        Ok(())
    }

    /// Only now, since a run that is cut short must find again what a stream has.
    pub(crate) async fn purge_streams(&mut self, bus: &Bus) -> Result<(), Fatal> {
        for Recovery { service, report, .. } in &mut self.stores {
            replication::purge_streams(self.config, bus, report).await.map_err(|error| Fatal::of(service, error))?;
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Report, Fatal> {
        let Self { survey, streamed_marks, stores, .. } = &mut self;
        each(stores, |recovery, _| {
            let (known, epochs) = (survey.known(&recovery.report.database)?, recovery.store.epochs()?);
            let known = known.into_iter().map(|(_, mark)| mark).filter(|mark| !epochs.has(*mark));
            let streamed = streamed_marks.iter().filter(|(owner, _)| owner == recovery.service);
            let lost = known.chain(streamed.flat_map(|(_, lost)| lost.marks()));
            appoint(recovery, &lost.collect())
        })?;
        let services = self.stores.iter().map(|recovery| recovery.service.clone()).collect();
        self.stores.extend(self.told);
        Ok(Report::of(self.config, &self.services, services, self.stores, self.dry_run)?)
    }
}

/// Takes one step at each store, which can read the others.
fn each<'a>(
    stores: &mut [Recovery<'a>],
    mut step: impl FnMut(&mut Recovery<'a>, &mut [Recovery<'a>]) -> Result<()>,
) -> Result<(), Fatal> {
    for _ in 0..stores.len() {
        let (recovery, others) = stores.split_first_mut().expect("there are stores");
        step(recovery, others).and_then(|()| recovery.keep_left()).map_err(|it| it.at(recovery.service))?;
        stores.rotate_left(1);
    }
    Ok(())
}

/// Participants go first. Each then has all that the coordinator knows of it, so the coordinator can take their holds for
/// the whole truth. Gives a coordinator that is not among the `stores`, if it has had to be told something.
pub(crate) fn take_back<'a>(
    stores: &mut [Recovery<'a>],
    streamed: &mut Vec<Streamed>,
) -> Result<Option<Recovery<'a>>, Fatal> {
    let Some(Recovery { config, report, .. }) = stores.first() else { return Ok(None) };
    let (config, dry_run, mut contradicted) = (*config, report.dry_run, Vec::new());
    let roles = |it: &Recovery<'_>| Roles::new(config, it.service, &it.report.database);
    each(stores, |recovery, others| {
        ["deficit", "diverged", "other-database"]
            .into_iter()
            .try_for_each(|it| unsettled::forget(&mut recovery.store, it))?;
        if config.services[recovery.service].participant {
            contradicted.extend(participant::restored(recovery, &roles(recovery).participant, others)?);
        }
        Ok(())
    })?;
    each(stores, |recovery, others| {
        let settings = &config.services[recovery.service];
        if !settings.coordinates.is_empty() {
            let role = roles(recovery).coordinator;
            coordinator::restored(recovery, &role, others)?;
            coordinator::compare(recovery, &role, others, &std::mem::take(&mut contradicted))?;
        }
        replication::restored_owner(recovery, streamed)
    })?;
    let coordinator = config.services.iter().find(|(_, settings)| !settings.coordinates.is_empty());
    // The coordinator may have learnt of a return from another participant, and a hold that is only held would refuse that.
    let has_learnt = stores.iter().any(|it| coordinator.is_some_and(|(service, _)| service == it.service));
    each(stores, |recovery, others| {
        if has_learnt && config.services[recovery.service].participant {
            unsettled::forget(&mut recovery.store, "deficit")?;
            participant::restored(recovery, &roles(recovery).participant, others)?;
        }
        replication::restored_replica(recovery)
    })?;

    let Some((service, _)) = coordinator.filter(|_| !contradicted.is_empty()) else { return Ok(None) };
    let told = open(config, service, false, dry_run).and_then(|mut recovery| {
        let role = roles(&recovery).coordinator;
        coordinator::compare(&mut recovery, &role, stores, &contradicted)?;
        recovery.keep_left().map(|()| Some(recovery))
    });
    Ok(told.map_err(|error| error.at(service))?)
}

fn replace(recovery: &mut Recovery<'_>) -> Result<()> {
    let settings = &recovery.config.services[recovery.service];
    // The replicas that had another history or database start again.
    ["diverged", "other-database"].into_iter().try_for_each(|kind| unsettled::forget(&mut recovery.store, kind))?;
    if !settings.coordinates.is_empty() {
        coordinator::replaced(recovery)?;
    }
    if settings.participant {
        participant::replaced(recovery)?;
    }
    replication::replaced_owner(recovery)
}

/// Lifts the fence, and forgives the `lost` marks. It also records that this is the service's database, unless nothing has
/// happened to it since that was last done. It then outranks the instances on any other, and the cursors of its feed and
/// the entity tags of its records from before are void.
fn appoint(Recovery { config, service, store, report, .. }: &mut Recovery<'_>, lost: &Epochs) -> Result<()> {
    let (last_work, lost) = (time_in_use(store)?.map_or(Time::default(), |(_, last)| last), lost.marks().collect_vec());
    let is_appointed = peers::appointed(store)? >= Some(last_work) && report.changes.is_empty() && lost.is_empty();
    store.transaction(Isolation::Serial(&EPOCHS), |store| {
        if !is_appointed {
            peers::hear(store, &PeerId::Own, &identity::Input::Replace(report.database.clone()))?;
            config.services[*service]
                .owns
                .iter()
                .try_for_each(|it| store.write(&roll_call::recovery(it, clock::now())))?;
        }
        store.lift_fence(&lost)
    })
}

/// Every running instance listens on its service's identity subject, and NATS says at once where nobody does.
pub(crate) async fn ensure_stopped(config: &Config) -> Result<Bus, Fatal> {
    let bus = Bus::connect(config, Connections::One).await?;
    if !bus.is_connected() {
        return Err(Fatal::new("NATS is down, and recovery needs it to see that every service is stopped"));
    }
    for service in config.select(&[""; 0])? {
        let subject = wire::identity_subject(&config.namespace, &service);
        let cause = match bus.plain.request(subject, Bytes::new(), ANSWER_WAIT).await {
            Ok(_) => "it is running",
            Err(error) if error.kind() == RequestErrorKind::NoResponders => continue,
            Err(error) if error.kind() == RequestErrorKind::TimedOut => {
                "an instance may be frozen, or NATS may not let this user publish to its identity subject"
            }
            Err(error) => return Err(Fatal::of(&service, format_args!("cannot tell whether it runs: {error}"))),
        };
        return Err(Fatal::of(&service, format_args!("{cause}; stop every service before recovery")));
    }
    Ok(bus)
}
