//! Whether a store has gone back, by its fence and by the marks that its peers have of it.

use super::audited::Audited;
use super::findings::{DURABLE, Findings};
use crate::Config;
use crate::recovery::survey::Survey;
use crate::store::Result;

/// This finds any lost commit that a peer has heard of, also where the rows that are left agree.
pub(super) fn check(config: &Config, stores: &[Audited], found: &mut Findings) -> Result<()> {
    let services = Vec::from_iter(stores.iter().map(|store| store.name.clone()));
    let mut survey = Survey::of(config, &services)?;
    // A mere replica mends itself.
    for service in services.iter().filter(|service| config.services[*service].decides()) {
        if let Some(evidence) = survey.gone_back(service)? {
            found.add(service, DURABLE, service, evidence);
        }
    }
    Ok(())
}
