use inlockstep_protocol::Name;

use crate::health::Health;
use crate::last_answers::LastAnswers;
use crate::link::Messages;
use crate::peers::Peers;
use crate::roll_call::RollCalls;
use crate::store::Store;
use crate::tasks::Tasks;
use crate::transport::nats::{Bus, SetupError};
use crate::{Config, Fatal, config};

/// What the tasks of one service's roles are started with.
#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) service: Name,
    pub(crate) config: Config,
    pub(crate) store: Store,
    pub(crate) peers: Peers,
    pub(crate) roll_calls: RollCalls,
    pub(crate) bus: Bus,
    pub(crate) tasks: Tasks,
    pub(crate) health: Health,
    pub(crate) answers: LastAnswers,
    /// The subject to which this instance's requests are answered.
    pub(crate) inbox: String,
}

impl Context {
    pub(crate) fn settings(&self) -> &config::Service {
        &self.config.services[&self.service]
    }

    /// Subscribes so that each message goes to one of the service's instances.
    pub(crate) async fn listen_shared(&self, subject: String) -> Result<Messages, Fatal> {
        self.bus.listen(subject, Some(&self.service)).await
    }

    /// What is merely not possible yet is tried again in the background.
    pub(crate) fn fail_if_refused<T>(&self, setup: Result<T, SetupError>) -> Result<(), Fatal> {
        match setup {
            Ok(_) | Err(SetupError::NotYet(_)) => Ok(()),
            Err(refused @ SetupError::Refused(_)) => Err(Fatal::of(&self.service, refused)),
        }
    }
}
