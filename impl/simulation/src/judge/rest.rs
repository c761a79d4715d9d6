//! Whether a deployment has any work or trouble left.

use inlockstep_runtime::harness::hosted;

use super::records;
use crate::world::World;

/// The property that is not met yet, and the first sign of that.
pub(crate) async fn unrest(world: &World) -> Option<(&'static str, String)> {
    for machine in &world.machines {
        match machine.call(async |node| Ok(hosted::unrest(&node).await)).await {
            Ok(signs) if signs.is_empty() => {}
            Ok(signs) => return Some(("rests", format!("{} {}", machine.name, signs.join(", and ")))),
            Err(_) => return Some(("rests", format!("{} does not answer", machine.name))),
        }
    }
    records::laggard(world).await.unwrap_or_else(|error| Some(error.to_string())).map(|sign| ("converges", sign))
}
