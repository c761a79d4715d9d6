//! Instances of a service must share one database. Its peers take nothing from a second one, but clients would. So
//! instances tell each other which one they use, and the protocol says which of two gives way.

use std::time::Duration;

use futures_util::StreamExt;
use inlockstep_protocol::{identity, wire};

use super::wiring::time_in_use;
use crate::context::Context;
use crate::link::Messages;
use crate::transport::nats::decode;
use crate::transport::{Post, Transport, encode};
use crate::{Fatal, clock, peers};

const ANSWER_WAIT: Duration = Duration::from_secs(1);
const ANNOUNCE_EVERY: Duration = Duration::from_secs(2);

/// An instance that has not had to give way to one on another database.
pub(crate) struct Claim {
    context: Context,
    own: identity::Claim,
    others: Messages,
}

impl Claim {
    /// What this instance's database has in its favour.
    pub(crate) async fn read(Context { service, store, .. }: &Context) -> Result<identity::Claim, Fatal> {
        let read = store.read(|connection| Ok((time_in_use(connection)?, peers::appointed(connection)?)));
        let (in_use, appointed) = read.await.map_err(|error| Fatal::of(service, error))?;
        let since = in_use.map_or_else(clock::now, |(first, _)| first);
        Ok(identity::Claim { v: wire::V1, database: store.database().clone(), since, appointed, accepted: None })
    }

    /// Asks the running instances. Where there are none, NATS says so at once. `gives_way` is the rule for an instance
    /// that is starting, or for one that has been running without NATS.
    pub(crate) async fn make(
        context: &Context,
        own: identity::Claim,
        gives_way: fn(&identity::Claim, &identity::Claim) -> bool,
    ) -> Result<Self, Fatal> {
        let Context { service, bus, .. } = context;
        let subject = wire::identity_subject(&bus.namespace, service);
        if let Some(other) = bus.ask(subject.clone(), &own, ANSWER_WAIT).await
            && gives_way(&own, &other)
        {
            return Err(split(context, &other));
        }
        Ok(Self { context: context.clone(), own, others: bus.listen(subject, None).await? })
    }

    /// Answers newcomers. Two that started together, or were cut off from each other, meet here.
    pub(crate) async fn defend(self) -> Result<(), Fatal> {
        let Self { context, mut own, mut others } = self;
        let Context { service, bus, peers, .. } = &context;
        let subject = wire::identity_subject(&bus.namespace, service);
        let mut announce = tokio::time::interval(ANNOUNCE_EVERY);
        loop {
            let heard = tokio::select! {
                biased;
                _ = announce.tick() => None,
                Some(message) = others.next() => Some(message),
            };
            own.accepted = peers.accepted();
            match heard {
                None => bus.post(vec![Post::notice(subject.clone().into(), encode(&own))]),
                Some(newcomer) if newcomer.reply.is_some() => bus.reply(&newcomer, &own),
                Some(notice) => {
                    if let Some(other) = decode(&notice).filter(|other| own.yields_to(other)) {
                        return Err(split(&context, &other));
                    }
                }
            }
        }
    }
}

fn split(Context { service, store, .. }: &Context, other: &identity::Claim) -> Fatal {
    Fatal::of(
        service,
        format_args!(
            "it is already running on a different database (id {}, and this one has id {}). Give all of its instances \
             the same store, or give this deployment a namespace of its own",
            other.database,
            store.database()
        ),
    )
}
