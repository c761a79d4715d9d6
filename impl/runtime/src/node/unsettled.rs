//! What a recovery has left to the operator.

use inlockstep_protocol::Name;

use super::Node;
use crate::Error;
use crate::recovery::unsettled::{self, UNSETTLED};
use crate::store::{Connection, Storage};

impl Node {
    /// Notes that the operator has dealt with what a recovery has left: with one `subject`, or with all of that kind. Gives
    /// how many that were.
    pub async fn settle(&self, service: &Name, kind: &Name, subject: Option<&str>) -> Result<u64, Error> {
        let (wanted, named) = (kind.clone(), subject.map(str::to_owned));
        let remove = move |it: &mut Connection| unsettled::remove(it, wanted.as_str(), named.as_deref());
        match self.service(service)?.store.blocking(|store| store.between_commits(&UNSETTLED, remove)).await? {
            0 => Err(Error::NotFound(format!(
                "{kind} to settle{}",
                subject.map_or(String::new(), |it| format!(" for {it:?}"))
            ))),
            settled => {
                let (service, by) = (service.as_str(), self.1.as_ref().map(Name::as_str));
                tracing::warn!(
                    service,
                    kind = kind.as_str(),
                    settled,
                    by,
                    "an operator has settled what recovery left"
                );
                Ok(settled)
            }
        }
    }
}
