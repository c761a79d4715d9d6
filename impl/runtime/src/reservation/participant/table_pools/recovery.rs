//! Brings the rows in line with recovered holds. The application's table may have gone back with the store, or not, so a
//! row is written where it is as before, and taken as it is where the write would change nothing.

use inlockstep_protocol::reservation::table::{Act, Row as Found};
use itertools::Itertools;

use super::TablePools;
use super::layout::Layout;
use super::statements::Given;
use crate::reservation::participant::claims::{CLAIMS, Claim, Mark};
use crate::reservation::participant::tables::JOURNAL;
use crate::store::{Changes, Connection, Manner, Result, StoreError};

/// What some turns have done to one row's claim.
pub(crate) struct Move {
    pub(crate) source: String,
    pub(crate) before: Option<Claim>,
    pub(crate) after: Option<Claim>,
}

fn given(claim: &Claim) -> Given<'_> {
    Given { order: Some(&claim.order), image: claim.mark.image.clone(), ..Given::new(&claim.pool, claim.unit.as_str()) }
}

impl TablePools {
    /// In the commit of those turns.
    pub(crate) fn recover_rows(&self, connection: &mut Connection, moves: &[Move]) -> Result<()> {
        let mut changes = Changes::new(&JOURNAL);
        let place = |it: &&Move| self.place_of(&it.before.as_ref().or(it.after.as_ref())?.pool, &it.source);
        for (place, moves) in moves.iter().into_group_map_by(place) {
            let lacking =
                || StoreError::Refused(format!("the configuration's `pools` lack the table {}", moves[0].source));
            let table = &self.tables[place.ok_or_else(lacking)?];
            for claim in table.using(connection, |layout, connection| layout.recover(connection, &moves))? {
                changes.update(&CLAIMS, claim.cells());
            }
        }
        connection.write(&changes)
    }
}

impl Layout {
    /// Gives the claims that remain, with their marks.
    fn recover(&self, connection: &mut Connection, moves: &[&Move]) -> Result<Vec<Claim>> {
        let (mut ended, mut new, mut kept) = (Vec::new(), Vec::new(), Vec::new());
        for Move { before, after, .. } in moves {
            match (before, after.clone()) {
                (Some(before), Some(after)) if before.order == after.order => kept.push(after),
                (before, after) => {
                    ended.extend(before.as_ref().map(given));
                    new.extend(after.map(|claim| Claim { mark: Mark::default(), ..claim }));
                }
            }
        }
        self.act(connection, Act::Release, Manner::Kept, &ended)?;
        self.write_or_adopt(connection, &[Act::Hold], &mut new)?;
        let (mut assigned, held): (Vec<_>, _) = new.into_iter().chain(kept).partition(|claim| claim.is_assigned);
        self.write_or_adopt(connection, &[Act::Hold, Act::Assign], &mut assigned)?;
        Ok([assigned, held].concat())
    }

    /// Does the last of `acts`. A row that is not fit for it is adopted if a release and all of them would leave it as it is.
    fn write_or_adopt(&self, connection: &mut Connection, acts: &[Act], claims: &mut [Claim]) -> Result<()> {
        let images =
            self.act(connection, acts[acts.len() - 1], Manner::Kept, &claims.iter().map(given).collect_vec())?;
        claims.iter_mut().zip(images).for_each(|(claim, image)| claim.mark = Mark { image, found: None });
        let mut missed = claims.iter_mut().filter(|claim| claim.mark.image.is_none()).collect_vec();
        let mut trial = missed.iter().map(|claim| given(claim)).collect_vec();
        let looks = self.look(connection, &trial)?;
        let mut images = looks.iter().map(|(_, image)| image.clone()).collect_vec();
        connection.script("SAVEPOINT adoption")?;
        for &act in [Act::Release].iter().chain(acts) {
            trial.iter_mut().zip(images).for_each(|(row, image)| row.image = image);
            images = self.act(connection, act, Manner::Kept, &trial)?;
        }
        connection.script("ROLLBACK TO adoption; RELEASE adoption")?;
        for ((claim, (found, now)), redone) in missed.iter_mut().zip(looks).zip(images) {
            let is_adopted = found == Found::Changed && redone == now;
            claim.mark =
                if is_adopted { Mark { image: now, found: None } } else { Mark { image: None, found: Some(found) } };
        }
        Ok(())
    }
}
