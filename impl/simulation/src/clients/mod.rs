//! Clients, which carry out a plan's operations and put each answer in the ledger.

mod feed;
mod orders;
pub(crate) mod publisher;
mod records;
mod stock;

use std::fmt::Display;
use std::rc::Rc;
use std::time::Duration;

use inlockstep_runtime::Error;

use crate::plan::Operation;
use crate::world::World;

/// How long a request asks the service to wait.
const WAIT: Duration = Duration::from_secs(2);

pub(crate) async fn perform(world: Rc<World>, operation: Operation) {
    world.chronicle.operation();
    match operation {
        Operation::Record(collection, key, action) => records::perform(&world, collection, key, action).await,
        Operation::Order(id, action) => orders::perform(&world, id, action, WAIT).await,
        Operation::Hasty(id, actions) => {
            for action in actions {
                orders::perform(&world, id.clone(), action, Duration::ZERO).await;
            }
        }
        Operation::Stock(participant, action) => stock::perform(&world, participant, action).await,
        Operation::Feed(service) => world.spawn(feed::read(world.clone(), service)),
        Operation::Publish { collection, key, value, is_held_back } => {
            publisher::publish_next(&world, collection, key, value, is_held_back).await;
        }
        Operation::Poison(collection) => publisher::poison(&world, &collection).await,
        Operation::DropLetters(service) => records::drop_letters(&world, service).await,
    }
}

/// Whether a request is worth sending again.
pub(crate) fn is_passing(error: &Error) -> bool {
    matches!(error, Error::Unavailable(_) | Error::Overloaded | Error::Stopping)
}

/// Tells of a request when it is sent, and again with its answer.
async fn narrate<T>(
    world: &World,
    what: impl Display,
    request: impl Future<Output = Result<T, Error>>,
    words: impl FnOnce(&T) -> String,
) -> Result<T, Error> {
    world.chronicle.tell(format_args!("a client {what}"));
    let answer = request.await;
    let words = answer.as_ref().map_or_else(Error::to_string, words);
    world.chronicle.tell(format_args!("the client that {what} is told: {words}"));
    answer
}
