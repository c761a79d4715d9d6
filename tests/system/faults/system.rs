//! Two instances of each service, each behind links of its own, and what each fault does to them.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use tokio::time::sleep;

use super::application::{self, Application};
use super::clock::Clock;
use super::schedule::{Fault, Harm, Round, SERVICES, Trouble};
use super::stray::Stray;
use super::traffic::Endpoints;
use super::{disk, power};
use crate::harness::{Database, Deployment, EXAMPLE, FOLLOWER, Instance, Link, Reply, Standby, Store, until};

const SLOW_LINK: Duration = Duration::from_millis(40);

struct Member {
    instance: Instance,
    nats: Link,
    /// One to each PostgreSQL server, or none with SQLite.
    store: Vec<Link>,
    clock: Clock,
}

pub struct System {
    members: BTreeMap<&'static str, Vec<Member>>,
    standby: Option<Standby>,
    stray: Option<Stray>,
    pub deployment: Deployment,
    pub lossy_cuts: usize,
}

impl System {
    pub async fn start(store: Store, settings: &str) -> Self {
        let mut deployment = Deployment::new(store, EXAMPLE);
        deployment.configure(FOLLOWER);
        deployment.configure(settings);
        deployment.configure("timing = { ack_wait = '1s', hold_timer = '250ms', repair_every = '500ms' }");
        if store != Store::Sqlite {
            deployment.configure(application::TABLES);
            deployment.database("tickets").execute(application::CREATE).await;
        }
        let standby = (store != Store::Sqlite).then(|| Standby::of(&mut deployment, &SERVICES));
        let member = |service| {
            let (nats, to_nats) = deployment.nats_link();
            let (store, to_store) =
                standby.as_ref().map(|standby| standby.links(&deployment, service)).unwrap_or_default();
            let mut instance = deployment.instance(&[service], &(to_nats + &to_store));
            let clock = Clock::of(&mut instance);
            power::watch(&mut instance);
            instance.launch();
            Member { instance, nats, store, clock }
        };
        let members = SERVICES.map(|service| (service, vec![member(service), member(service)])).into();
        let mut system = Self { members, standby, stray: None, deployment, lossy_cuts: 0 };
        system.expect_all_running().await;
        system
    }

    pub fn endpoints(&self) -> Endpoints {
        let apis = |members: &[Member]| members.iter().map(|member| member.instance.api.clone()).collect();
        self.members.iter().map(|(service, members)| (*service, apis(members))).collect()
    }

    /// Only PostgreSQL has captures.
    pub fn start_application(&self, random: Rng) -> Option<Application> {
        let standby = self.standby.as_ref()?;
        let [table, mirror] = ["tickets", "orders"].map(|it| Database::Postgres(standby.url(&self.deployment, it)));
        Some(Application::start(table, mirror, random))
    }

    pub async fn suffer(&mut self, round: &Round) {
        for (fault, pause) in &round.0 {
            self.inject(*fault).await;
            sleep(*pause).await;
        }
        // A service does not start while it cannot commit, so its store comes back first.
        let mut faults: Vec<Fault> = round.0.iter().map(|(fault, _)| *fault).collect();
        faults.sort_by_key(|fault| fault.victim() != "postgres");
        for fault in faults {
            self.heal(fault).await;
        }
        self.expect_all_running().await;
    }

    /// No fault but a signal may end a process.
    async fn expect_all_running(&mut self) {
        for Member { instance, .. } in self.members.values_mut().flatten() {
            if let Err(status) = instance.listening().await {
                panic!("{:?} ended by itself ({status})", instance.command);
            }
        }
    }

    /// Waits until every instance has its store and NATS again.
    pub async fn recover(&self) {
        for Member { instance, .. } in self.members.values().flatten() {
            let probe = || instance.request(reqwest::Method::GET, "/readyz?require=nats");
            until("all are ready", async || Reply::to(probe()).await.is_ok_and(|reply| reply.status == 200)).await;
        }
        // Each stray's database is deleted, and erasures wait until an operator says so.
        let [tickets, orders] = ["tickets", "orders"].map(|service| &self.members[service][0].instance);
        let own = orders.get("/v1/status").await.expect(200)["services"][0]["database"].clone();
        let last =
            async || self.deployment.database("tickets").texts("SELECT database_id FROM replica_databases").await;
        until("the owner has heard its own replica", async || last().await.iter().any(|database| own == *database))
            .await;
        let settle = async || [200, 404].contains(&tickets.delete("/v1/unsettled/tickets/abandoned").await.status);
        until("the strays' databases are settled", settle).await;
    }

    pub fn expect_no_panic(&self) {
        for Member { instance, .. } in self.members.values().flatten() {
            let log = instance.log();
            assert!(!log.contains("panicked at"), "{}", &log[log.find("panicked at").unwrap()..]);
        }
    }

    async fn inject(&mut self, fault: Fault) {
        match fault {
            Fault::Service(service, instances, harm) => {
                instances.iter().for_each(|index| self.members.get_mut(service).unwrap()[*index].inject(harm));
            }
            Fault::Stray(service) => {
                self.recover().await;
                Stray::wait_until_all_have_met(&self.members["orders"][0].instance).await;
                self.members.get_mut(service).unwrap().iter_mut().for_each(|member| member.inject(Harm::Pause));
                self.stray = Some(Stray::start(&self.deployment, service).await);
            }
            Fault::PowerCut(service) => {
                self.members.get_mut(service).unwrap().iter_mut().for_each(|member| member.inject(Harm::Kill));
                self.lossy_cuts += usize::from(power::cut_sqlite(self.deployment.database(service)));
            }
            Fault::KillNats => self.deployment.nats().kill(),
            Fault::PauseNats => self.deployment.nats().process().unwrap().pause().unwrap(),
            Fault::WipeNats => self.deployment.nats().wipe().unwrap(),
            Fault::NatsDiskFull => disk::fill_for_nats(self.deployment.nats()),
            Fault::KillPostgres => self.deployment.own_postgres().kill(),
            Fault::PostgresDiskFull => disk::fill_for_postgres(self.deployment.own_postgres()),
            Fault::Failover => {
                let standby = self.standby.as_mut().unwrap();
                standby.caught_up(&self.deployment).await;
                standby.take_over(&mut self.deployment);
            }
        }
    }

    async fn heal(&mut self, fault: Fault) {
        match fault {
            Fault::Service(service, instances, harm) => {
                for index in instances {
                    self.members.get_mut(service).unwrap()[*index].heal(harm).await;
                }
            }
            Fault::Stray(service) => {
                for member in self.members.get_mut(service).unwrap() {
                    member.heal(Harm::Pause).await;
                }
                self.stray.take().unwrap().gives_way().await;
            }
            Fault::PowerCut(service) => {
                self.members.get_mut(service).unwrap().iter_mut().for_each(|it| it.instance.launch())
            }
            Fault::KillNats | Fault::WipeNats | Fault::NatsDiskFull => self.deployment.nats().restart().unwrap(),
            Fault::PauseNats => self.deployment.nats().process().unwrap().resume().unwrap(),
            Fault::KillPostgres | Fault::PostgresDiskFull => self.deployment.own_postgres().restart().unwrap(),
            Fault::Failover => self.standby.as_mut().unwrap().rejoin(&self.deployment),
        }
    }
}

impl Member {
    fn inject(&mut self, harm: Harm) {
        match harm {
            Harm::Kill => self.instance.kill(),
            Harm::Terminate => self.instance.process().terminate().unwrap(),
            Harm::Pause => self.instance.process().pause().unwrap(),
            Harm::NatsLink(trouble) => disturb(&self.nats, trouble),
            Harm::StoreLink(trouble) => self.store.iter().for_each(|link| disturb(link, trouble)),
            Harm::CutBeforeCommit => self.store.iter().for_each(|link| link.cut_at("COMMIT")),
            Harm::KillWhileCommitting if !self.store.is_empty() => self.inject(Harm::StoreLink(Trouble::Slow)),
            Harm::DiskFull | Harm::KillWhileCommitting => self.instance.set_disk_full(true),
            Harm::ClockJump(seconds) => self.clock.set_offset(seconds),
        }
    }

    async fn heal(&mut self, harm: Harm) {
        match harm {
            Harm::Kill => self.instance.launch(),
            Harm::Terminate => {
                assert!(self.instance.ended().await.success(), "SIGTERM gave no clean exit");
                self.instance.launch();
            }
            Harm::Pause => self.instance.process().resume().unwrap(),
            Harm::NatsLink(trouble) => mend(&self.nats, trouble),
            Harm::StoreLink(trouble) => self.store.iter().for_each(|link| mend(link, trouble)),
            Harm::DiskFull => self.instance.set_disk_full(false),
            Harm::CutBeforeCommit => self.store.iter().for_each(Link::heal),
            Harm::ClockJump(_) => self.clock.set_offset(0),
            Harm::KillWhileCommitting => {
                self.instance.kill();
                // The cut takes with it what the slow link had yet to deliver.
                self.store.iter().for_each(|link| mend(link, Trouble::Deaf));
                self.instance.launch();
            }
        }
    }
}

fn disturb(link: &Link, trouble: Trouble) {
    match trouble {
        Trouble::Cut => link.cut(),
        Trouble::Frozen => link.freeze(),
        Trouble::Deaf => link.deafen(),
        Trouble::Slow => link.delay(SLOW_LINK),
    }
}

fn mend(link: &Link, trouble: Trouble) {
    if trouble == Trouble::Deaf {
        link.cut();
    }
    link.heal();
}
