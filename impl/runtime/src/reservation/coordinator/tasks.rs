//! What feeds the coordinator besides its clients: participants' messages, and timers.

use std::time::Duration;

use async_nats::Message;
use futures_util::StreamExt;
use inlockstep_protocol::identity::Envelope;
use inlockstep_protocol::reservation::coordinator::{Input, Signal};
use inlockstep_protocol::reservation::{Inquiry, Reply};
use inlockstep_protocol::{Name, OrderId, wire};

use super::queries;
use super::role::CoordinatorRole;
use crate::context::Context;
use crate::driver::Queue;
use crate::peers::PeerId;
use crate::reservation::subscription::{self, Incoming, Listener};
use crate::reservation::timers::Timers;
use crate::transport::nats::{decode, decode_with};
use crate::{Fatal, clock, store};

/// Longer than the coordinator ever pauses between two resends, unless an answer is pending.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub(crate) async fn connect(context: &Context, queue: &Queue<CoordinatorRole>) -> Result<(), Fatal> {
    let Context { bus, tasks, inbox, .. } = context;
    let participants = context.settings().coordinates.iter().cloned().map(PeerId::Participant);
    subscription::read_pins(context, participants.collect()).await;
    let inquiries = context.listen_shared(wire::coordinator_subject(&bus.namespace)).await?;
    tasks.spawn(subscription::feed(context.clone(), inquiries, queue.clone(), read_inquiry, |_| None));
    let answers = context.answers.clone();
    let replies = bus.listen(format!("{inbox}.*.*"), None).await?.inspect(move |reply| {
        // The server's own notices, such as "no responders", have a status.
        if let (None, Some(participant)) = (reply.status, reply.subject.rsplit('.').next()) {
            answers.note(participant);
        }
    });
    tasks.spawn(subscription::feed(context.clone(), replies, queue.clone(), read_reply, |it| {
        asked(it).map(PeerId::Participant)
    }));
    Ok(())
}

pub(crate) fn start_timers(context: &Context, queue: &Queue<CoordinatorRole>) {
    let timers = Timers {
        due: queries::due,
        repeating_after: queries::resending_after,
        longest_pause: LONGEST_PAUSE,
        input: |order, now| Input { order, now, signal: Signal::Timer },
    };
    context.tasks.spawn(timers.run(context.clone(), queue.clone()));
}

/// The last token of the reply subject names the participant that was asked.
fn asked(reply: &Message) -> Option<Name> {
    reply.subject.rsplit('.').next()?.parse().ok()
}

pub(crate) fn read_reply(message: &Message) -> Option<Incoming<Input>> {
    let (replies, participant) = (decode_with(message, Reply::read_all)?, asked(message)?);
    let input = |reply: Reply| input(reply.order, Signal::Reply(participant.clone(), reply.answer));
    Some((PeerId::Participant(participant.clone()), replies.map(|all| all.into_iter().map(input).collect())))
}

pub(crate) fn read_inquiry(message: &Message) -> Option<Incoming<Input>> {
    let inquiry: Envelope<Inquiry> = decode(message)?;
    let peer = PeerId::Participant(inquiry.message.participant.clone());
    Some((peer, inquiry.map(|it| vec![input(it.order.clone(), it.into())])))
}

/// What happens to an order now.
pub(crate) fn input(order: OrderId, signal: Signal) -> Input {
    Input { order, now: clock::now(), signal }
}

impl Listener for CoordinatorRole {
    fn refuse(mut input: Input) -> Input {
        input.signal = Signal::Unadmitted(input.signal.into());
        input
    }

    /// A renamed participant signs a notice with its new name, and the order may have its lines under an old one.
    async fn accept(Context { config, store, .. }: &Context, mut input: Input) -> store::Result<Input> {
        if let Signal::Notice(participant, ..) = &mut input.signal
            && config.is_renamed(participant)
        {
            let id = input.order.clone();
            let order = store.read(move |connection| queries::order(connection, &id)).await?;
            *participant = config.name_in(order.as_ref(), participant).clone();
        }
        Ok(input)
    }
}
