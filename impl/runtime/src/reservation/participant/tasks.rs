//! What feeds a participant besides its clients: the coordinator's messages, and timers.

use async_nats::Message;
use futures_util::StreamExt;
use futures_util::stream::SelectAll;
use inlockstep_protocol::identity::Envelope;
use inlockstep_protocol::reservation::Request;
use inlockstep_protocol::reservation::participant::{Input, Signal};
use inlockstep_protocol::wire;

use super::role::ParticipantRole;
use super::{queries, standby};
use crate::context::Context;
use crate::driver::Queue;
use crate::link::Messages;
use crate::peers::PeerId;
use crate::reservation::subscription::{self, Incoming, Listener};
use crate::reservation::timers::Timers;
use crate::transport::nats::{decode, decode_with};
use crate::{Fatal, clock};

pub(crate) async fn connect(context: &Context, queue: &Queue<ParticipantRole>) -> Result<(), Fatal> {
    let Context { bus, tasks, inbox, .. } = context;
    subscription::read_pins(context, vec![PeerId::Coordinator]).await;
    let requests = subscribe(context).await?;
    tasks.spawn_fallible(take_requests(context.clone(), queue.clone(), requests));
    let answers = context.answers.clone();
    let rulings = bus.listen(format!("{inbox}.*"), None).await?.inspect(move |ruling| {
        // The server's own notices, such as "no responders", have a status.
        if ruling.status.is_none() {
            answers.note(queries::COORDINATOR);
        }
    });
    tasks
        .spawn(subscription::feed(context.clone(), rulings, queue.clone(), read_ruling, |_| Some(PeerId::Coordinator)));
    Ok(())
}

/// An order goes on under the names that its participants had when it was placed.
async fn subscribe(Context { service, config, bus, .. }: &Context) -> Result<SelectAll<Messages>, Fatal> {
    let mut requests = SelectAll::new();
    for name in config.names_of(service) {
        requests.push(bus.listen(wire::participant_subject(&bus.namespace, name), Some(name)).await?);
    }
    Ok(requests)
}

async fn take_requests(
    context: Context,
    queue: Queue<ParticipantRole>,
    mut requests: SelectAll<Messages>,
) -> Result<(), Fatal> {
    loop {
        let feed =
            subscription::feed(context.clone(), requests, queue.clone(), read_request, |_| Some(PeerId::Coordinator));
        tokio::select! {
            biased;
            () = feed => return Ok(()),
            () = standby::until_outranked(&context.store, &queue) => {}
        }
        tracing::info!("standing by, while another instance takes the coordinator's requests");
        standby::until_needed(&context.store).await;
        requests = subscribe(&context).await?;
    }
}

pub(crate) fn start_timers(context: &Context, queue: &Queue<ParticipantRole>) {
    let timers = Timers {
        due: queries::due,
        repeating_after: queries::asking_after,
        longest_pause: context.config.timing.hold_timer,
        input: |order, now| Input { now, signal: Signal::Timer(order) },
    };
    context.tasks.spawn(timers.run(context.clone(), queue.clone()));
}

pub(crate) fn read_request(message: &Message) -> Option<Incoming<Input>> {
    let inputs = |requests: Vec<Request>| requests.into_iter().map(Signal::Request).map(input).collect();
    Some((PeerId::Coordinator, decode_with(message, Request::read_all)?.map(inputs)))
}

pub(crate) fn read_ruling(message: &Message) -> Option<Incoming<Input>> {
    Some((PeerId::Coordinator, decode::<Envelope<_>>(message)?.map(|ruling| vec![input(Signal::Ruling(ruling))])))
}

/// What happens at a participant now.
pub(crate) fn input(signal: Signal) -> Input {
    Input { now: clock::now(), signal }
}

impl Listener for ParticipantRole {
    fn refuse(mut input: Input) -> Input {
        input.signal = Signal::Unadmitted(input.signal.into());
        input
    }
}
