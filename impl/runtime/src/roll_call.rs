//! In each new epoch a service asks its peers for the marks that they have of it. Until a coordinator and a participant have
//! both done so, neither acts on the other's messages.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_nats::Message;
use futures_util::future::{OptionFuture, join_all};
use inlockstep_protocol::identity::{Envelope, Input};
use inlockstep_protocol::marks::{Mark, Reception, Roll, RollMessage};
use inlockstep_protocol::{DatabaseId, Name, Time, wire};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until, timeout};

use crate::failure_log::FailureLog;
use crate::health::Health;
use crate::peers::{self, PeerId, Peers};
use crate::store::{Changes, Result, Row, Storage, Store, StoreError, Table, cells, int, text};
use crate::transport::nats::{Bus, decode};
use crate::{Config, config};

pub(crate) static RECOVERIES: Table = Table { name: "recoveries", columns: &[text("collection").key(), int("at")] };

/// It is short, since a service's start waits for it.
const ANSWER_WAIT: Duration = Duration::from_secs(1);
/// An owner has no subject on which to reach its replicas, so they call it this often.
const CALL_EVERY: Duration = Duration::from_millis(500);
/// A peer that starts makes a call itself, so calling it again is only for calls that were lost.
const LONGEST_PAUSE: Duration = Duration::from_secs(16);
const REPLICAS_WAIT: Duration = Duration::from_millis(750);

/// One instance's end of the calls. Clones are handles on the same.
#[derive(Clone)]
pub(crate) struct RollCalls(Arc<Shared>);

struct Shared {
    service: Name,
    config: Config,
    store: Store,
    peers: Peers,
    bus: Bus,
    health: Health,
    /// The peers that have spoken, and have not been called in this epoch.
    wanted: Mutex<BTreeSet<PeerId>>,
    is_wanted: Notify,
    /// The epoch in which each peer has last answered a call.
    answered: Mutex<BTreeMap<PeerId, Option<i64>>>,
    /// The services whose calls it has had.
    callers: watch::Sender<BTreeSet<Name>>,
    recoveries: Mutex<BTreeMap<Name, Time>>,
}

impl RollCalls {
    pub(crate) fn new(
        config: &Config,
        service: &Name,
        store: &Store,
        peers: &Peers,
        bus: &Bus,
        health: &Health,
    ) -> Self {
        Self(Arc::new(Shared {
            service: service.clone(),
            config: config.clone(),
            store: store.clone(),
            peers: peers.clone(),
            bus: bus.clone(),
            health: health.clone(),
            wanted: Mutex::default(),
            is_wanted: Notify::new(),
            answered: Mutex::default(),
            callers: watch::Sender::default(),
            recoveries: Mutex::default(),
        }))
    }

    /// Begins the store's first epoch.
    pub(crate) async fn begin(&self) -> Result<()> {
        let read = |row: &Row<'_>| Ok((row.get("collection")?, row.get("at")?));
        let stored = self.0.store.read(move |it| it.all("SELECT collection, at FROM recoveries", &[], read)).await?;
        lock(&self.0.recoveries).extend(stored);
        self.0.store.begin_epoch();
        Ok(())
    }

    fn settings(&self) -> &config::Service {
        &self.0.config.services[&self.0.service]
    }

    /// When the owner of a collection was last recovered.
    pub(crate) fn recovered(&self, collection: &Name) -> Option<Time> {
        lock(&self.0.recoveries).get(collection).copied()
    }

    /// Whether a peer's message may go on to the rules. Its sender repeats one that may not.
    pub(crate) async fn admit<M>(&self, peer: &PeerId, envelope: &Envelope<M>, message: &Message) -> Result<bool> {
        let Shared { store, bus, .. } = &*self.0;
        let (Some(sender), Some(marks)) = (&envelope.database, &envelope.marks) else { return Ok(true) };
        let reception = store.receive(sender, self.name_of(peer), marks).await?;
        if reception == Reception::Unchecked {
            self.want(peer, sender);
            // An empty roll makes the sender call, if it is the one that has yet to.
            bus.reply(message, &RollMessage::from(self.roll(None).await?));
        }
        Ok(reception == Reception::Admitted)
    }

    /// Takes a call from the coordinator or a participant, which is called back. One that the message's subject does not
    /// name is the participant that the roll names.
    pub(crate) async fn answer_peer(&self, peer: Option<PeerId>, message: &Message) -> Result<()> {
        let Some(call) = read(message) else { return Ok(()) };
        self.answer(&call, message, None).await?;
        self.0.store.forget_heard(&call.database);
        self.want(&peer.unwrap_or(PeerId::Participant(call.service)), &call.database);
        Ok(())
    }

    /// Takes a call from a replica of `collection`, and gives it.
    pub(crate) async fn answer_replica(&self, collection: &Name, message: &Message) -> Result<Option<Roll>> {
        let Some(call) = read(message) else { return Ok(None) };
        self.answer(&call, message, self.recovered(collection)).await?;
        self.0.callers.send_if_modified(|callers| callers.insert(call.service.clone()));
        Ok(Some(call))
    }

    async fn answer(&self, call: &Roll, message: &Message, recovered: Option<Time>) -> Result<()> {
        let confirms = self.take(call).await?.unwrap_or_default();
        if message.reply.is_some() {
            let answer = Roll { confirms, recovered, ..self.roll(Some(&call.database)).await? };
            self.0.bus.reply(message, &RollMessage::from(answer));
        }
        Ok(())
    }

    /// Calls each peer, and waits a moment for them.
    pub(crate) async fn call_at_start(&self) {
        let Shared { config, store, bus, callers, .. } = &*self.0;
        store.blocking(Store::watch_marks).await.ok();
        self.call_all(self.reservation_peers().chain(self.owners())).await;
        let replicas = self.settings().owns.iter().flat_map(|collection| config.replicas_of(collection));
        let replicas: BTreeSet<_> = replicas.filter(|name| !config.services[name].external).collect();
        if !store.is_new() && bus.is_connected() {
            timeout(REPLICAS_WAIT, callers.subscribe().wait_for(|callers| callers.is_superset(&replicas))).await.ok();
        }
        self.mend_replica().await.ok();
    }

    /// Calls the coordinator or the participants in each epoch until they answer, and at once whichever speaks unchecked.
    pub(crate) async fn follow_epochs(self) {
        let Shared { store, bus, wanted, is_wanted, .. } = &*self.0;
        let (mut epoch, mut connects) = (store.epoch(), bus.plain.connects());
        let (mut due, mut pause) = (Instant::now() + CALL_EVERY, CALL_EVERY);
        loop {
            tokio::select! {
                biased;
                () = is_wanted.notified() => {}
                () = store.news() => {}
                () = sleep_until(Instant::now() + CALL_EVERY) => {}
            }
            // A machine that was rolled back with its memory notices nothing but that its connections have broken.
            if std::mem::replace(&mut connects, bus.plain.connects()) != connects {
                store.begin_epoch();
            }
            let mut peers = std::mem::take(&mut *lock(wanted));
            if std::mem::replace(&mut epoch, store.epoch()) != epoch {
                (due, pause) = (Instant::now(), CALL_EVERY);
            }
            if Instant::now() >= due {
                peers.extend(self.silent_peers());
                pause = LONGEST_PAUSE.min(pause * 2);
                due = Instant::now() + pause;
            }
            self.call_all(peers).await;
        }
    }

    /// The coordinator or the participants that have yet to answer a call in this epoch.
    pub(crate) fn silent_peers(&self) -> Vec<PeerId> {
        let (epoch, answered) = (self.0.store.epoch(), lock(&self.0.answered));
        self.reservation_peers().filter(|peer| answered.get(peer) != Some(&epoch)).collect()
    }

    /// Calls the owners of its replicas, and looks at its own store.
    pub(crate) async fn keep_watch(self) {
        let Shared { store, health, .. } = &*self.0;
        let mut failures = FailureLog::new(health, None);
        loop {
            let next = Instant::now() + CALL_EVERY;
            self.call_all(self.owners()).await;
            // Any other failure of the store has its own report.
            store.blocking(Store::watch_marks).await.ok();
            failures.note("mend the replica", self.mend_replica().await);
            sleep_until(next).await;
        }
    }

    /// A service that only keeps copies decides nothing, and repair brings back what it has lost. But its feed's numbers
    /// are used again, so its cursors are void.
    async fn mend_replica(&self) -> Result<()> {
        let (Shared { store, health, .. }, settings) = (&*self.0, self.settings());
        let Some(evidence) = store.gone_back().filter(|_| !settings.decides()) else { return Ok(()) };
        let appointment = Input::Replace(store.database().clone());
        store.blocking(move |store| store.forgive(|it| peers::hear(it, &PeerId::Own, &appointment))).await?;
        health.warn(format!(
            "the database lacked a commit that `{}` knows of. Repair fetches what it has lost, and its feed starts anew",
            evidence.known_by
        ));
        Ok(())
    }

    fn reservation_peers(&self) -> impl Iterator<Item = PeerId> {
        let (services, settings) = (&self.0.config.services, self.settings());
        let participants = settings.coordinates.iter().filter(|name| services[*name].participant);
        participants.cloned().map(PeerId::Participant).chain(settings.participant.then_some(PeerId::Coordinator))
    }

    fn owners(&self) -> impl Iterator<Item = PeerId> {
        self.settings().replicates.iter().cloned().map(PeerId::Owner)
    }

    fn name_of<'a>(&'a self, peer: &'a PeerId) -> &'a str {
        let coordinator = || self.0.config.services.iter().find(|(_, service)| !service.coordinates.is_empty());
        match peer {
            PeerId::Participant(name) => name.as_str(),
            _ => coordinator().map_or("the coordinator", |(name, _)| name.as_str()),
        }
    }

    fn want(&self, peer: &PeerId, database: &DatabaseId) {
        self.0.peers.note_speaker(peer, database);
        if !self.0.store.has_checked(database) && lock(&self.0.wanted).insert(peer.clone()) {
            self.0.is_wanted.notify_one();
        }
    }

    async fn call_all(&self, peers: impl IntoIterator<Item = PeerId>) {
        let epoch = self.0.store.epoch();
        let call = async |peer| {
            if self.call(&peer).await.unwrap_or(false) {
                lock(&self.0.answered).insert(peer, epoch);
            }
        };
        join_all(peers.into_iter().map(call)).await;
    }

    /// Says whether the peer has answered.
    async fn call(&self, peer: &PeerId) -> Result<bool> {
        let Shared { store, peers, bus, .. } = &*self.0;
        let subject = match peer {
            PeerId::Owner(collection) => wire::repair_subject(&bus.namespace, collection),
            PeerId::Coordinator => wire::coordinator_subject(&bus.namespace),
            PeerId::Participant(name) => wire::participant_subject(&bus.namespace, name),
            PeerId::Own => return Ok(true),
        };
        let (epoch, known, mut confirms) = (store.epoch(), peers.read(store, peer).await?, Vec::new());
        loop {
            let call = RollMessage::from(Roll { confirms, ..self.roll(known.database()).await? });
            let Some(answer) = bus.ask::<RollMessage>(subject.clone(), &call, ANSWER_WAIT).await else {
                return Ok(false);
            };
            let Some(answer) = answer.roll else { return Ok(true) };
            let Some(to_confirm) = self.take(&answer).await? else { return Ok(true) };
            peers.note_speaker(peer, &answer.database);
            store.note_checked(epoch, &answer.database);
            if let (PeerId::Owner(collection), Some(at)) = (peer, answer.recovered) {
                self.note_recovery(collection.clone(), at).await?;
            }
            // A peer that has not taken one confirmation would not take the next.
            if to_confirm.is_empty() || call.roll.is_some_and(|call| call.confirms == to_confirm) {
                return Ok(true);
            }
            confirms = to_confirm;
        }
    }

    /// Looks for the marks that a roll has of this store. Gives those that are to be confirmed, unless it is fenced.
    async fn take(&self, roll: &Roll) -> Result<Option<Vec<Mark>>> {
        let store = &self.0.store;
        let shown = roll.marks_of(store.database());
        roll.own.inspect(|own| store.hear(&roll.database, *own));
        match store.look_for(shown, roll.service.as_str()).await {
            Err(StoreError::GoneBack(_)) => return Ok(None),
            found => found?,
        }
        if let Some(fresh) = roll.own.filter(|_| !roll.confirms.is_empty()) {
            let (peer, confirmed) = (roll.database.clone(), roll.confirms.clone());
            store.blocking(move |store| store.replace_marks(&peer, &confirmed, fresh)).await?;
        }
        if !roll.is_long() || shown.is_empty() {
            return Ok(Some(Vec::new()));
        }
        store.blocking(Store::vouch).await.map(|_| Some(shown.to_vec()))
    }

    /// This store's roll of another database.
    async fn roll(&self, of: Option<&DatabaseId>) -> Result<Roll> {
        let Shared { service, store, .. } = &*self.0;
        Ok(Roll {
            service: service.clone(),
            database: store.database().clone(),
            own: store.last_mark().filter(|_| store.gone_back().is_none()),
            of: of.cloned(),
            knows: OptionFuture::from(of.map(|of| store.roll_of(of))).await.transpose()?.unwrap_or_default(),
            confirms: Vec::new(),
            recovered: None,
        })
    }

    async fn note_recovery(&self, collection: Name, at: Time) -> Result<()> {
        if self.recovered(&collection) >= Some(at) {
            return Ok(());
        }
        lock(&self.0.recoveries).insert(collection.clone(), at);
        self.0.store.blocking(move |store| store.commit(&recovery(&collection, at))).await
    }
}

/// Notes that a collection's owner has been recovered.
pub(crate) fn recovery(collection: &Name, at: Time) -> Changes<'_> {
    let mut changes = Changes::new(&RECOVERIES);
    changes.raise(&RECOVERIES, cells! { collection, at });
    changes
}

fn read(message: &Message) -> Option<Roll> {
    decode::<RollMessage>(message)?.roll
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
