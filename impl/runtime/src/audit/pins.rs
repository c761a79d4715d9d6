//! Runs the rule of identity again on its journal, and compares the pins.

use std::collections::BTreeMap;

use inlockstep_protocol::identity::{Identity, Input, Peer};
use inlockstep_protocol::turn::Machine;

use super::audited::Audited;
use super::cells::readable;
use super::findings::{Findings, MATCHES_JOURNAL};
use crate::peers::read_peer;
use crate::store::{Result, Row};

pub(super) fn check(store: &Audited, found: &mut Findings) -> Result<()> {
    let name = |row: &Row<'_>| -> Result<String> {
        Ok(format!("{} {}", row.get::<String>("role")?, row.get::<String>("name")?))
    };
    store.snapshot(|stored| {
        let mut pins = BTreeMap::<String, Peer>::new();
        stored.each("SELECT seq, role, name, input, outcome FROM peer_journal ORDER BY seq", &[], |row| {
            let (seq, peer): (i64, String) = (row.get("seq")?, name(row)?);
            let pin = pins.entry(peer.clone()).or_default();
            let step = readable(row.json::<Input>("input"))?.map(|input| Identity.step(pin, &input));
            let outcome: String = row.get("outcome")?;
            if !step.is_some_and(|step| step.changed && step.outcome.name() == outcome) {
                let detail = format_args!("entry {seq} of peer_journal is not what the rule makes of its input");
                found.add(&store.name, MATCHES_JOURNAL, peer.trim(), detail);
            }
            Ok(())
        })?;
        let mut rows = BTreeMap::new();
        stored.each("SELECT role, name, state, database_id FROM peers", &[], |row| {
            pins.entry(name(row)?).or_default();
            rows.insert(name(row)?, readable(read_peer(row))?);
            Ok(())
        })?;
        for (peer, _) in pins.into_iter().filter(|(peer, pin)| rows.get(peer) != Some(&Some(pin.clone()))) {
            let detail = format_args!("row ({}) of peers is not as the journal leaves it", peer.trim());
            found.add(&store.name, MATCHES_JOURNAL, peer.trim(), detail);
        }
        Ok(())
    })
}
