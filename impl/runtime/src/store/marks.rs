//! The tables of [marks](inlockstep_protocol::marks): a store's own epochs, its peers' marks, and its fence.

use inlockstep_protocol::DatabaseId;
use inlockstep_protocol::marks::{Epochs, Mark};

use super::connection::Connection;
use super::error::Result;
use super::table::{Table, int, revision, text};
use super::value::{Row, Stored, params};
use crate::GoneBack;

pub(crate) static EPOCHS: Table =
    Table { name: "epochs", columns: &[int("id").key(), revision().must_exist(), int("position")] };

pub(crate) static PEER_MARKS: Table =
    Table { name: "peer_marks", columns: &[text("database_id").key(), int("epoch").key(), int("position")] };

pub(crate) static FENCE: Table = Table { name: "fence", columns: &[int("id").key(), text("evidence")] };

fn read_mark(row: &Row<'_>) -> Result<Mark> {
    Ok(Mark { epoch: row.get("epoch")?, position: row.get("position")? })
}

impl Connection {
    /// All of the store's own epochs.
    pub(crate) fn epochs(&mut self) -> Result<Epochs> {
        Ok(self.all("SELECT id AS epoch, position FROM epochs", &[], read_mark)?.into_iter().collect())
    }

    /// Those of them that these marks name.
    pub(super) fn epochs_of(&mut self, marks: &[Mark]) -> Result<Epochs> {
        let mut epochs = Epochs::default();
        self.select(&EPOCHS, marks.iter().map(|mark| params![mark.epoch]), |row| {
            epochs.note(Mark { epoch: row.get("id")?, position: row.get("position")? });
            Ok(())
        })?;
        Ok(epochs)
    }

    /// Up to `limit` of the marks that the store has of another database.
    pub(crate) fn marks_of(&mut self, database: &DatabaseId, limit: i64) -> Result<Vec<Mark>> {
        let sql = "SELECT epoch, position FROM peer_marks WHERE database_id = ?1 ORDER BY epoch LIMIT ?2";
        self.all(sql, &params![database, limit], read_mark)
    }

    /// Why the store is fenced, if it is.
    pub(crate) fn fence(&mut self) -> Result<Option<GoneBack>> {
        self.one("SELECT evidence FROM fence", &[], |row| row.json("evidence"))
    }

    /// Fences the store, within a transaction. Each instance's next commit is then a conflict, and it finds the fence.
    pub(super) fn put_up_fence(&mut self, evidence: &GoneBack) -> Result<()> {
        let insert = "INSERT INTO fence (id, evidence) VALUES (0, ?1) ON CONFLICT DO NOTHING";
        self.execute(insert, &params![Stored(evidence)])?;
        self.execute("UPDATE epochs SET revision = revision + 1", &[])
    }

    /// Lifts the fence, within a transaction. The `lost` marks count as the store's own from now on.
    pub(crate) fn lift_fence(&mut self, lost: &[Mark]) -> Result<()> {
        let forgive = "INSERT INTO epochs (id, revision, position) VALUES (?1, 1, ?2)
                       ON CONFLICT (id) DO UPDATE SET revision = epochs.revision + 1, position = excluded.position";
        for Mark { epoch, position } in lost.iter().map(|mark| mark.forgiven()) {
            self.execute(forgive, &params![epoch, position])?;
        }
        self.execute("DELETE FROM fence WHERE id = 0", &[])
    }
}
