//! Dead letters, as an operator sees them.

use inlockstep_protocol::Name;
use inlockstep_protocol::replication::replica::Outcome;
use schemars::JsonSchema;
use serde::Serialize;

use super::Node;
use super::record_lists::past_text;
use super::service::Service;
use crate::config::ORDER_CALLS;
use crate::driver::Finished;
use crate::replication::replica::job::{Job, Subject};
use crate::replication::replica::queries::{self, DeadLetter};
use crate::replication::replica::tables::DEAD_LETTERS;
use crate::store::{Changes, Page, Storage, cells};
use crate::{Error, clock};

/// What has become of a dead letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "DeadLetterOutcome")]
pub enum Disposal {
    /// Its event is applied.
    Applied,
    /// The replica had that version already.
    Duplicate,
    /// Its event is stored until the versions before it have come.
    Parked,
    /// It is gone, and its event with it.
    Dropped,
}

impl Node {
    /// A page of a service's dead letters, by id.
    pub async fn dead_letters(
        &self,
        service: &Name,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Page<String, DeadLetter>, Error> {
        let wanted = past_text(after, limit);
        Ok(self.service(service)?.store.read(|connection| queries::dead_letters(connection, wanted)).await?)
    }

    /// Tries a dead letter's payload again, as under today's configuration. If it is an event now, the letter goes.
    pub async fn retry_dead_letter(&self, service: &Name, id: &str) -> Result<Disposal, Error> {
        let DeadLetter { collection, key, letter, payload, headers, .. } =
            dead_letter(self.service(service)?, id).await?;
        // Its row may have changed again, and that change may be in the queue.
        let advice = "a captured change is not tried again; change its row, or run `lockstep captures snapshot`";
        let advice =
            if collection.as_str() == ORDER_CALLS { "a call is not tried again; make it anew" } else { advice };
        let letter = letter.ok_or_else(|| Error::StillDead(advice.to_owned()))?;
        let (service, queue) = self.replicating(service)?;
        let kept = service.replicas.get(&collection);
        let kept = kept.ok_or_else(|| Error::StillDead(format!("the service no longer keeps {collection}")))?;
        let Finished { outcome, view } =
            queue.call(kept.source.try_read(&payload.into(), &headers).map_err(Error::StillDead)?).await?;
        let disposal = match view.objection {
            Some(objection) => Err(objection.to_string()),
            None => disposal(outcome).map_err(str::to_owned),
        };
        let disposal = disposal.map_err(Error::StillDead)?;
        queue.call(Job::drop_letter(Subject { collection, key }, letter, clock::now())).await?;
        Ok(disposal)
    }

    /// Removes a dead letter.
    pub async fn drop_dead_letter(&self, service: &Name, id: &str) -> Result<Disposal, Error> {
        let found = self.service(service)?;
        let DeadLetter { id, collection, key, letter, .. } = dead_letter(found, id).await?;
        if let Some(letter) = letter {
            self.replicating(service)?
                .1
                .call(Job::drop_letter(Subject { collection, key }, letter, clock::now()))
                .await?;
        } else {
            let dropped = found.store.blocking(move |store| {
                let mut changes = Changes::new(&DEAD_LETTERS);
                changes.delete(&DEAD_LETTERS, cells! { id });
                store.commit(&changes)
            });
            dropped.await?;
        }
        Ok(Disposal::Dropped)
    }
}

/// What the outcome of a letter's event makes of the letter, or why that stays.
fn disposal(outcome: Outcome) -> Result<Disposal, &'static str> {
    match outcome {
        Outcome::Applied | Outcome::Jumped => Ok(Disposal::Applied),
        Outcome::Duplicate | Outcome::Erased => Ok(Disposal::Duplicate),
        Outcome::Parked => Ok(Disposal::Parked),
        Outcome::Deferred => Err("an earlier version is missing"),
        Outcome::Foreign | Outcome::Forked => Err("it is from another database, or another history"),
        Outcome::DeadLetter | Outcome::Dropped | Outcome::Pruned | Outcome::Unparked | Outcome::Reset => {
            unreachable!("no event has this outcome without an objection")
        }
    }
}

async fn dead_letter(service: &Service, id: &str) -> Result<DeadLetter, Error> {
    let missing = || Error::NotFound(format!("dead letter {id:?}"));
    let wanted: Name = id.parse().map_err(|_| missing())?;
    let read = service.store.read(move |connection| queries::dead_letter(connection, wanted.as_str()));
    read.await?.ok_or_else(missing)
}
