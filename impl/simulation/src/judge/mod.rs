//! Once the faults have stopped, the deployment must come to rest, with all that its clients were told still true.
//!
//! The judge knows only the ledger, what any client can ask, the bytes of the files, and the audit.

pub(crate) mod erasure;
mod orders;
mod records;
pub(crate) mod rest;
mod stock;

use inlockstep_runtime::Error;
use inlockstep_runtime::audit::{Finding, Progress, audit};

use crate::world::World;

/// Judges a deployment that is at rest.
pub(crate) async fn verdict(world: &World) {
    let asked = async {
        records::check(world).await?;
        orders::check(world).await?;
        stock::check(world).await?;
        Ok::<_, Error>(())
    };
    if let Err(error) = asked.await {
        world.chronicle.violate("rests", format_args!("a request fails although no fault is left: {error}"));
    }
    erasure::check_at_rest(world).await;
    let is_news = |finding: &Finding| !world.ledger.borrow().reported.contains(&finding.subject);
    match audit(&world.config, &Progress::default()).map(|report| report.violations.into_iter().find(is_news)) {
        Ok(None) => {}
        Ok(Some(it)) => {
            world.chronicle.violate(it.property, format_args!("the audit of {} finds: {}", it.service, it.detail))
        }
        Err(fatal) => world.chronicle.violate("rests", format_args!("the audit fails: {fatal}")),
    }
}
