//! The simulated broker and a real nats-server pass the same tests, through the links that the runtime has to them.

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::consumer::Info;
use async_nats::jetstream::stream;
use async_nats::{Message, RequestErrorKind};
use futures_util::{Stream, StreamExt};
use inlockstep_runtime::Config;
use inlockstep_runtime::harness::hosted;
use inlockstep_runtime::link::{Entries, Lasts, Link, Post, Pull};
use inlockstep_sandbox::NatsServer;
use inlockstep_simulation::broker::{Broker, Loss};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

const PATIENCE: Duration = Duration::from_secs(30);
const SHORT: Duration = Duration::from_millis(200);
const NEVER: Duration = Duration::from_secs(3600);

enum Server {
    Real(NatsServer),
    Simulated(Broker),
}

impl Server {
    async fn connect(&self) -> Arc<dyn Link> {
        match self {
            Self::Real(server) => hosted::connect(&Config::example("", &server.url())).await.unwrap(),
            Self::Simulated(broker) => broker.connect("client"),
        }
    }

    /// Returns once `link` is back.
    async fn restart(&mut self, link: &dyn Link, loss: Loss) {
        let connects = link.connects();
        match (self, loss) {
            (Self::Real(server), Loss::Everything) => server.wipe().and_then(|()| server.restart()).unwrap(),
            (Self::Real(server), _) => server.restart().unwrap(),
            (Self::Simulated(broker), _) => broker.restart(SHORT, loss),
        }
        until(async || link.connects() > connects && link.is_connected()).await;
    }
}

/// Makes two tests of each function.
macro_rules! on_both {
    ($(async fn $name:ident($server:pat) $body:block)*) => {$(
        mod $name {
            use super::*;

            async fn contract($server: Server) $body

            #[tokio::test]
            async fn real() {
                timeout(PATIENCE, contract(Server::Real(NatsServer::start().unwrap()))).await.unwrap();
            }

            #[tokio::test(start_paused = true)]
            async fn simulated() {
                let broker = Broker::alone();
                tokio::spawn(broker.clone().run());
                timeout(PATIENCE, contract(Server::Simulated(broker))).await.unwrap();
            }
        }
    )*};
}

async fn until(is_so: impl AsyncFn() -> bool) {
    while !is_so().await {
        sleep(Duration::from_millis(10)).await;
    }
}

async fn api(link: &dyn Link, subject: &str, request: Value) -> Value {
    serde_json::from_str(link.api(subject.to_owned(), to_raw_value(&request).unwrap()).await.unwrap().get()).unwrap()
}

/// The stream `S`, with these entries.
async fn stream(link: &dyn Link, entries: &[&'static str]) {
    let config = stream::Config { name: "S".into(), subjects: vec!["events".into()], ..<_>::default() };
    serde_json::from_value::<stream::Info>(api(link, "STREAM.CREATE.S", json!(config)).await).unwrap();
    store(link, entries).await;
}

async fn store(link: &dyn Link, entries: &[&'static str]) {
    let stored = link.store(entries.iter().map(|entry| ("events".to_owned(), (*entry).into())).collect()).await;
    assert!(stored.iter().all(Result::is_ok), "{stored:?}");
}

/// The number of entries, the first and the last.
async fn extent(link: &dyn Link) -> (u64, u64, u64) {
    let stream::Info { state, .. } = serde_json::from_value(api(link, "STREAM.INFO.S", json!({})).await).unwrap();
    (state.messages, state.first_sequence, state.last_sequence)
}

async fn consumer(link: &dyn Link, config: Value) -> Info {
    let request = json!({"stream_name": "S", "config": config});
    serde_json::from_value(api(link, "CONSUMER.CREATE.S.c", request).await).unwrap()
}

/// The consumer `c`, as a replica has it.
async fn durable(link: &dyn Link, ack_wait: Duration, max_pending: i64) -> Info {
    let config = json!({
        "name": "c", "durable_name": "c", "deliver_policy": "all", "ack_policy": "explicit", "max_deliver": -1,
        "ack_wait": ack_wait.as_nanos() as u64, "max_ack_pending": max_pending,
    });
    consumer(link, config).await
}

/// How many entries are undelivered, and how many unacknowledged.
async fn lag(link: &dyn Link) -> (u64, usize) {
    let info: Info = serde_json::from_value(api(link, "CONSUMER.INFO.S.c", json!({})).await).unwrap();
    (info.num_pending, info.num_ack_pending)
}

async fn pull(link: &dyn Link, consumer: &Info, entries: usize, lasts: Lasts) -> Entries {
    link.pull(consumer.clone(), Pull { entries, bytes: 1 << 20, lasts }).await.unwrap()
}

async fn fetch(link: &dyn Link, consumer: &Info, entries: usize, lasts: Lasts) -> Vec<Message> {
    pull(link, consumer, entries, lasts).await.map(Result::unwrap).collect().await
}

async fn answer(link: &dyn Link, entry: &Message, answer: &'static str) {
    link.publish(Post::notice(entry.reply.clone().unwrap().into(), answer.into())).await.unwrap();
}

fn texts(messages: &[Message]) -> Vec<&str> {
    messages.iter().map(|message| str::from_utf8(&message.payload).unwrap()).collect()
}

async fn take(messages: impl Stream<Item = Message>, count: usize) -> Vec<Message> {
    messages.take(count).collect().await
}

/// A request on the same connection comes back only after the server has had all that went before it.
async fn settle(link: &dyn Link) {
    link.flush().await;
    let refusal = link.request("nobody".into(), "".into(), PATIENCE).await.unwrap_err();
    assert_eq!(refusal.kind(), RequestErrorKind::NoResponders);
}

on_both! {
    async fn plain_messages_keep_their_senders_order_and_reach_one_member_of_a_group(server) {
        let (link, sender) = (server.connect().await, server.connect().await);
        let all = link.subscribe("a.*".into(), None).await.unwrap();
        let [one, other] = [(); 2].map(|()| link.subscribe("a.b".into(), Some("group".into())));
        let mut group = futures_util::stream::select(one.await.unwrap(), other.await.unwrap());
        settle(&*link).await;
        let sent = [("a.b", "1"), ("a.b.c", "too deep"), ("a.c", "2"), ("a.b", "3")];
        sender.post(sent.into_iter().map(|(to, text)| Post::notice(to.into(), text.into())).collect());
        assert_eq!(texts(&take(all, 3).await), ["1", "2", "3"]);
        let mut shared = take(&mut group, 2).await;
        shared.sort_by_key(|message| message.payload.clone());
        assert_eq!(texts(&shared), ["1", "3"]);
        assert!(timeout(SHORT, group.next()).await.is_err());
    }

    async fn a_request_is_answered_or_times_out_or_has_no_responder(server) {
        let link = server.connect().await;
        let mut requests = link.subscribe("service".into(), None).await.unwrap();
        let ask = |wait| link.request("service".into(), "ask".into(), wait);
        let (reply, ()) = tokio::join!(ask(PATIENCE), async { answer(&*link, &requests.next().await.unwrap(), "yes").await });
        assert_eq!(reply.unwrap().payload, "yes");
        assert_eq!(ask(SHORT).await.unwrap_err().kind(), RequestErrorKind::TimedOut);
        drop(requests);
        until(async || ask(SHORT).await.unwrap_err().kind() == RequestErrorKind::NoResponders).await;
    }

    async fn what_does_not_exist_is_refused_with_its_own_code(server) {
        let link = &*server.connect().await;
        let code = async |subject, request| api(link, subject, request).await["error"]["err_code"].as_u64();
        assert!(link.store(vec![("events".into(), "1".into())]).await[0].is_err());
        assert_eq!(code("STREAM.INFO.S", json!({})).await, Some(10059));
        assert_eq!(code("CONSUMER.INFO.S.c", json!({})).await, Some(10059));
        stream(link, &["1"]).await;
        assert_eq!(code("CONSUMER.INFO.S.c", json!({})).await, Some(10014));
        assert_eq!(code("CONSUMER.DELETE.S.c", json!({})).await, Some(10014));
        assert_eq!(code("STREAM.MSG.GET.S", json!({"seq": 2})).await, Some(10037));
        assert!(code("STREAM.MSG.DELETE.S", json!({"seq": 2})).await.is_some());
        let other = stream::Config { name: "S".into(), subjects: vec!["other".into()], ..<_>::default() };
        assert_eq!(code("STREAM.CREATE.S", json!(other)).await, Some(10058));
    }

    async fn an_acknowledged_publish_outlives_the_server_and_a_repeat_is_a_new_entry(mut server) {
        let link = &*server.connect().await;
        stream(link, &["1", "2", "1"]).await;
        server.restart(link, Loss::Nothing).await;
        let consumer = durable(link, NEVER, 100).await;
        assert_eq!(texts(&fetch(link, &consumer, 10, Lasts::Now).await), ["1", "2", "1"]);
    }

    async fn a_server_that_comes_back_empty_has_its_subscribers_and_no_stream(mut server) {
        let link = &*server.connect().await;
        let messages = link.subscribe("a".into(), None).await.unwrap();
        stream(link, &["1"]).await;
        server.restart(link, Loss::Everything).await;
        assert_eq!(api(link, "STREAM.INFO.S", json!({})).await["error"]["err_code"], 10059);
        link.post(vec![Post::notice("a".into(), "again".into())]);
        assert_eq!(texts(&take(messages, 1).await), ["again"]);
    }

    async fn an_entry_comes_again_until_any_of_its_deliveries_is_acknowledged(server) {
        let link = &*server.connect().await;
        stream(link, &["1"]).await;
        let consumer = durable(link, SHORT, 100).await;
        let deliveries = fetch(link, &consumer, 3, Lasts::For(PATIENCE)).await;
        assert_eq!(texts(&deliveries), ["1", "1", "1"]);
        answer(link, &deliveries[0], "+ACK").await;
        until(async || lag(link).await == (0, 0)).await;
        assert!(fetch(link, &consumer, 1, Lasts::For(2 * SHORT)).await.is_empty());
    }

    async fn max_pending_holds_back_new_entries_but_not_those_that_are_refused(server) {
        let link = &*server.connect().await;
        stream(link, &["1", "2", "3"]).await;
        let consumer = durable(link, NEVER, 2).await;
        let first = fetch(link, &consumer, 10, Lasts::For(SHORT)).await;
        assert_eq!((texts(&first), lag(link).await), (vec!["1", "2"], (1, 2)));
        answer(link, &first[1], r#"-NAK {"delay":1000000}"#).await;
        assert_eq!(texts(&fetch(link, &consumer, 1, Lasts::For(PATIENCE)).await), ["2"]);
        answer(link, &first[0], "+ACK").await;
        assert_eq!(texts(&fetch(link, &consumer, 1, Lasts::For(PATIENCE)).await), ["3"]);
    }

    async fn instances_share_a_consumer_and_it_outlives_them(server) {
        let (one, other) = (server.connect().await, server.connect().await);
        stream(&*one, &["1", "2"]).await;
        let consumer = durable(&*one, NEVER, 100).await;
        assert_eq!(texts(&fetch(&*one, &consumer, 1, Lasts::Now).await), ["1"]);
        drop(one);
        let consumer = durable(&*other, NEVER, 100).await;
        assert_eq!(texts(&fetch(&*other, &consumer, 10, Lasts::Now).await), ["2"]);
    }

    async fn a_reader_starts_where_it_says_and_learns_the_place_of_each_entry(server) {
        let link = &*server.connect().await;
        stream(link, &["1", "2", "3", "4"]).await;
        assert_eq!(api(link, "STREAM.MSG.DELETE.S", json!({"seq": 3})).await["success"], true);
        let config = json!({
            "name": "c", "deliver_policy": "by_start_sequence", "opt_start_seq": 2, "ack_policy": "none",
            "mem_storage": true, "inactive_threshold": NEVER.as_nanos() as u64,
        });
        let reader = consumer(link, config).await;
        assert_eq!(reader.num_pending, 2);
        let place = |entry: &Message| {
            let tokens: Vec<_> = entry.reply.as_ref().unwrap().split('.').collect();
            [&tokens[..7], &tokens[8..]].concat().join(".")
        };
        let places: Vec<_> = fetch(link, &reader, 10, Lasts::Now).await.iter().map(place).collect();
        assert_eq!(places, ["$JS.ACK.S.c.1.2.1.1", "$JS.ACK.S.c.1.4.2.0"]);
        assert_eq!(lag(link).await, (0, 0));
    }

    async fn a_purge_keeps_the_numbering_and_leaves_nothing_pending(server) {
        let link = &*server.connect().await;
        stream(link, &[]).await;
        assert_eq!(extent(link).await, (0, 0, 0));
        store(link, &["1", "2", "3"]).await;
        let consumer = durable(link, NEVER, 100).await;
        assert_eq!(texts(&fetch(link, &consumer, 1, Lasts::Now).await), ["1"]);
        assert_eq!(api(link, "STREAM.PURGE.S", json!({"seq": 2})).await["purged"], 1);
        assert_eq!(extent(link).await, (2, 2, 3));
        assert_eq!(api(link, "STREAM.PURGE.S", json!({})).await["purged"], 2);
        assert_eq!((extent(link).await, lag(link).await), ((0, 4, 3), (0, 0)));
    }

    async fn a_lasting_pull_outlives_its_requests_and_ends_with_its_consumer(server) {
        let link = &*server.connect().await;
        stream(link, &[]).await;
        let lasts = Lasts::UntilLost { expires: 5 * SHORT, heartbeat: 2 * SHORT };
        let mut entries = pull(link, &durable(link, NEVER, 100).await, 100, lasts).await;
        assert!(timeout(6 * SHORT, entries.next()).await.is_err());
        store(link, &["1"]).await;
        assert_eq!(entries.next().await.unwrap().unwrap().payload, "1");
        api(link, "CONSUMER.DELETE.S.c", json!({})).await;
        assert!(entries.next().await.unwrap().is_err());
    }
}
