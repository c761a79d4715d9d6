//! How far a collection's changes have been read. The row guards each commit, so only one instance can go on from it.

use inlockstep_protocol::{Json, Name};

use crate::config::Follow;
use crate::driver::Removal;
use crate::replication::replica::tail::read_place;
use crate::store::{Changes, Connection, Result, Table, cells, int, params, revision, text};
use crate::transport::nats::Place;

pub(crate) static PROGRESS: Table = Table {
    name: "followed_changes",
    columns: &[
        text("collection").key(),
        revision(),
        text("source"),
        int("entry"),
        int("published"),
        text("source_table"),
        text("vacated"),
    ],
};

#[derive(Clone)]
pub(super) struct Progress {
    collection: Name,
    pub(super) revision: i64,
    /// The stream and the subjects. Others are read from their start.
    source: String,
    /// The last entry that was taken. It has no number after the stream has lost its tail, and then counts by its time.
    pub(super) place: Place,
    /// The table of the first change, where the subjects could carry several.
    pub(super) table: Option<String>,
    /// The row that the last change deleted. If its key has changed, the next one creates it again.
    pub(super) vacated: Option<Json>,
}

impl Progress {
    pub(super) fn read(
        connection: &mut Connection,
        Follow { collection, stream, subjects, .. }: &Follow,
    ) -> Result<Self> {
        let (collection, source) = (collection.clone(), format!("{stream} {}", subjects.join(" ")));
        let mut progress =
            Self { collection, revision: 0, source, place: Place::default(), table: None, vacated: None };
        connection.select(&PROGRESS, [params![&progress.collection.clone()]], |row| {
            progress.revision = row.get("revision")?;
            if row.get::<String>("source")? == progress.source {
                (progress.place, progress.table) = (read_place(row)?, row.get("source_table")?);
                progress.vacated = row.get("vacated")?;
            }
            Ok(())
        })?;
        Ok(progress)
    }

    pub(super) fn has_taken(&self, entry: Place) -> bool {
        match self.place.sequence {
            0 => entry.published <= self.place.published,
            taken => entry.sequence <= taken,
        }
    }
}

impl Removal for Progress {
    fn write<'a>(&'a self, changes: &mut Changes<'a>) {
        let Self { collection, revision, source, place: Place { sequence, published }, table, vacated } = self;
        let row = cells! {
            collection,
            source: source.as_str(),
            entry: *sequence,
            published: *published,
            source_table: table.as_deref(),
            vacated: vacated.as_ref(),
        };
        changes.save(&PROGRESS, *revision, row);
    }
}
