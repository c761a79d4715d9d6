//! Whether a store has gone back, by its fence and by the marks that its peers have of it.

use super::audited::Audited;
use super::findings::{DURABLE, Findings};
use crate::Config;
use crate::recovery::survey::Survey;
use crate::store::Result;

/// This finds any lost commit that a peer has heard of, also where the rows that are left agree.
pub(super) fn check(config: &Config, store: &Audited, all: &[Audited], found: &mut Findings) -> Result<()> {
    let services = Vec::from_iter(all.iter().map(|each| each.name.clone()));
    if let Some(evidence) = Survey::of(config, &services)?.gone_back(&store.name)? {
        found.add(&store.name, DURABLE, &store.name, evidence);
    }
    Ok(())
}
