//! Which messages a coordinator or a participant takes, by the databases that they name.

use crate::DatabaseId;
use crate::identity::{self, Envelope};

named! {
    /// What a service makes of the databases that a message names.
    pub enum Admission {
        /// The message goes on to the rules.
        Admitted = "admitted",
        /// Its sender deals with another database of this service. Nothing that is stored here would count.
        Misdirected = "misdirected",
        /// This service deals with another database of the sender's.
        Refused = "refused",
    }
}

impl Admission {
    /// Judges a message that has reached the database `own`. `hear` runs [`identity::Identity`] on what is stored of
    /// the sender. A misdirected message does not get that far, so it pins nothing.
    pub fn of<M>(
        envelope: &Envelope<M>,
        own: &DatabaseId,
        hear: impl FnOnce(&identity::Input) -> identity::Outcome,
    ) -> Self {
        if envelope.is_misdirected(own) {
            Self::Misdirected
        } else if hear(&identity::Input::Direct(envelope.database.clone())).admits() {
            Self::Admitted
        } else {
            Self::Refused
        }
    }
}
