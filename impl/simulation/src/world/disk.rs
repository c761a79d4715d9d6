//! The disk under one service's SQLite files.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use inlockstep_protocol::Name;
use inlockstep_runtime::Config;
use inlockstep_runtime::harness::hosted;
use inlockstep_runtime::host::{Fate, Usage};
use tokio::time::Instant;

use crate::chronicle::Chronicle;
use crate::dice::Dice;
use crate::plan::Ailment;

/// The bytes of a database, and those of its log.
pub(crate) type Image = [Vec<u8>; 2];

pub(crate) struct Disk {
    pub(crate) file: PathBuf,
    pub(crate) ailment: Cell<Option<(Ailment, Instant)>>,
    /// How many power cuts are about to come. Only then is it worth keeping what they would leave.
    pub(crate) cuts_ahead: Cell<u32>,
    /// The files as they were at the last sync, if there has been a commit since.
    synced: RefCell<Option<Image>>,
}

impl Disk {
    pub(crate) fn new(file: PathBuf) -> Self {
        Self { file, ailment: Cell::default(), cuts_ahead: Cell::default(), synced: RefCell::default() }
    }

    /// Gives it a store that has been migrated and never used. Migrating takes as long as all the rest of a run.
    pub(crate) fn install(&self, config: &Config, service: &Name) {
        static STORES: Mutex<BTreeMap<Name, Image>> = Mutex::new(BTreeMap::new());
        let mut stores = STORES.lock().unwrap_or_else(PoisonError::into_inner);
        let image = stores.entry(service.clone()).or_insert_with(|| {
            hosted::create_store(config, service).expect("the run's folder takes a store");
            self.image()
        });
        self.replace(image.clone());
    }

    pub(crate) fn ailment(&self) -> Option<Ailment> {
        self.ailment.get().filter(|(_, until)| Instant::now() < *until).map(|(ailment, _)| ailment)
    }

    pub(crate) fn fate(&self, usage: Usage, dice: &Dice, chronicle: &Chronicle) -> Fate {
        let (kind, fate) = match (self.ailment(), usage) {
            (Some(Ailment::FailsReads), Usage::Read) if dice.percent(5) => {
                ("read-fails", Fate::Fails("disk I/O error"))
            }
            (_, Usage::Read) => return Fate::Done,
            (Some(Ailment::Full), _) => ("disk-full", Fate::Fails("database or disk is full")),
            (Some(Ailment::FailsCommits), _) if dice.percent(40) => ("commit-fails", Fate::Fails("disk I/O error")),
            (Some(Ailment::HidesCommits), _) if dice.percent(40) => {
                ("commit-unknown", Fate::SeemsToFail("disk I/O error"))
            }
            (_, _) => ("", Fate::Done),
        };
        if fate != Fate::Done {
            chronicle.fault(kind);
            chronicle.note(&[kind.as_bytes()]);
        }
        match (fate, usage) {
            (Fate::Fails(_), _) | (_, Usage::Read) => {}
            (_, Usage::Sync) => drop(self.synced.take()),
            (_, Usage::UnsyncedCommit) if self.cuts_ahead.get() > 0 => {
                self.synced.borrow_mut().get_or_insert_with(|| self.image());
            }
            (_, Usage::UnsyncedCommit) => {}
        }
        fate
    }

    /// Says whether that has taken any commit. No process may have the files open.
    pub(crate) fn cut_power(&self) -> bool {
        self.synced.take().map(|image| self.replace(image)).is_some()
    }

    pub(crate) fn image(&self) -> Image {
        ["", "-wal"].map(|suffix| fs::read(self.beside(suffix)).unwrap_or_default())
    }

    pub(crate) fn replace(&self, [database, log]: Image) {
        self.synced.take();
        for (suffix, bytes) in [("", database), ("-wal", log), ("-shm", Vec::new())] {
            let _ = fs::remove_file(self.beside(suffix));
            if !bytes.is_empty() {
                fs::write(self.beside(suffix), bytes).expect("the run's folder takes files");
            }
        }
    }

    pub(crate) fn has(&self, file: &Path) -> bool {
        self.file.as_os_str() == file.as_os_str()
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        let mut name = self.file.clone().into_os_string();
        name.push(suffix);
        name.into()
    }
}
