//! Stamps the quotes of new lines from the coordinator's replicas.

use std::time::Duration;

use inlockstep_protocol::OrderId;
use inlockstep_protocol::reservation::{BadOrder, Line, Quote, Quoted, Stamp, Terms};

use super::Node;
use super::watcher::Topic;
use crate::Error;
use crate::replication::replica::queries as replica_queries;
use crate::reservation::coordinator::queries;
use crate::reservation::coordinator::tables::StoredOrder;
use crate::store::{self, Connection};

impl Node {
    /// The stamps for these lines. There are none if the stored order `is_past` needing them: a repeat is recognised
    /// whatever its quotes are now.
    pub(super) async fn stamp(
        &self,
        id: &OrderId,
        lines: &[Line],
        is_past: impl Fn(Option<StoredOrder>) -> bool + Clone + Send + Sync + 'static,
        wait: Duration,
    ) -> Result<Vec<Stamp>, Error> {
        let quotes: Vec<_> = lines.iter().filter_map(|line| line.quote.clone()).collect();
        if quotes.is_empty() {
            return Ok(Vec::new());
        }
        let (service, _) = self.coordinator()?;
        let (id, asked) = (id.clone(), quotes.clone());
        let kept: Vec<_> = service.replicas.keys().cloned().collect();
        let read = move |connection: &mut Connection| {
            let mut compare = |quote: &Quote| match kept.contains(&quote.collection) {
                true => Ok(quote.against(replica_queries::latest(connection, &quote.collection, &quote.key)?)),
                false => Ok(Quoted::Missing),
            };
            let quoted = asked.iter().map(&mut compare).collect::<store::Result<Vec<_>>>()?;
            Ok((!is_past(queries::order(connection, &id)?)).then_some(quoted))
        };
        let is_refused = |quoted: &Quoted| matches!(quoted, Quoted::Stale(_) | Quoted::Missing);
        let is_known = |all: &Option<Vec<Quoted>>| {
            all.as_ref().is_none_or(|all| all.iter().any(is_refused) || !all.contains(&Quoted::Behind))
        };
        let mut all: Vec<_> = self
            .read_until(service, Topic::AnyChange, wait, read, is_known)
            .await?
            .into_iter()
            .flatten()
            .zip(quotes)
            .collect();
        // A refusal is reported ahead of a wait that could not have helped.
        all.sort_by_key(|(quoted, _)| !is_refused(quoted));
        let stamp = |(quoted, quote)| match quoted {
            Quoted::Current(version, value) => Ok((version, value)),
            Quoted::Behind if self.draining().is_cancelled() => Err(Error::Stopping),
            Quoted::Behind => Err(Error::QuoteBehind(quote)),
            Quoted::Stale(version) => Err(Error::QuoteStale(quote, version)),
            Quoted::Missing => Err(Error::QuoteMissing(quote)),
        };
        let stamps: Vec<_> = all.into_iter().map(stamp).collect::<Result<_, _>>()?;
        match stamps.iter().map(|(_, value)| value.as_str().len()).sum() {
            ..=Terms::MAX_QUOTED_BYTES => Ok(stamps),
            bytes => Err(BadOrder::Quoted(bytes).into()),
        }
    }
}
