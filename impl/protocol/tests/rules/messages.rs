//! Requests and replies on the wire.

use inlockstep_protocol::identity::Envelope;
use inlockstep_protocol::reservation::{Answer, Refusal, Reply, Request, Vote};
use inlockstep_protocol::wire::Batch;

fn request(members: &str) -> String {
    format!(r#"{{"v":1,"order":"17","coordinator":"9f2c",{members}}}"#)
}

fn reply(members: &str) -> String {
    format!(r#"{{"v":1,"order":"17",{members}}}"#)
}

fn answer(members: &str) -> Answer {
    Reply::read(reply(members).as_bytes()).unwrap().message.answer
}

#[test]
fn a_message_has_only_the_members_that_it_needs() {
    let reserve = r#""type":"reserve","lines":[{"pool":"a","quantity":2},{"pool":"b","quantity":1,"units":["u"]}]"#;
    for text in [reserve, r#""type":"commit""#, r#""type":"abort""#].map(request) {
        assert_eq!(serde_json::to_string(&Request::read(text.as_bytes()).unwrap()).unwrap(), text);
    }
    let answers = [r#""yes","units":[["u"]]"#, r#""no","pool":"a""#, r#""committed""#, r#""aborted""#, r#""conflict""#];
    for text in answers.map(|answer| reply(&format!(r#""type":{answer}"#))) {
        assert_eq!(serde_json::to_string(&Reply::read(text.as_bytes()).unwrap()).unwrap(), text);
    }
}

#[test]
fn amounts_data_reasons_and_returns_survive_the_wire_with_every_digit() {
    let line = r#"{"pool":"cards","quantity":0,"amount":9007199254740991,"data":{"rate":1.10,"size":1e999}}"#;
    for text in [&format!(r#""type":"reserve","lines":[{line}]"#), r#""type":"return""#].map(request) {
        assert_eq!(serde_json::to_string(&Request::read(text.as_bytes()).unwrap()).unwrap(), text);
    }
    let yes = r#""type":"yes","units":[["u"],[]],"amounts":[0,2599],"data":[1.10],"database":"d""#;
    for text in [yes, r#""type":"no","pool":null,"reason":"card declined""#, r#""type":"returned""#].map(reply) {
        assert_eq!(serde_json::to_string(&Reply::read(text.as_bytes()).unwrap()).unwrap(), text);
    }
}

#[test]
fn a_member_that_a_participant_uses_otherwise_is_ignored_and_a_long_reason_is_cut() {
    let no = |reason| Answer::No(Refusal { reason, ..Refusal::default() });
    assert_eq!(answer(r#""type":"no","reason":{"code":5},"detail":7,"units":"none""#), no(None));
    assert_eq!(answer(r#""type":"yes","units":[],"amounts":"many","pool":1"#), Answer::Yes(Vote::default()));
    let amounts = Answer::Yes(Vote::new(vec![Vec::new(); 2], [0, 5]));
    assert_eq!(answer(r#""type":"yes","units":[[],[]],"amounts":[null,5]"#), amounts);
    let long = format!(r#""type":"no","reason":"x{}""#, "é".repeat(600));
    assert_eq!(answer(&long), no(Some(format!("x{}", "é".repeat(511)))));
    for wrong in [r#""type":"yes""#, r#""type":"maybe""#, r#""units":[]"#] {
        assert!(Reply::read(reply(wrong).as_bytes()).is_err(), "{wrong}");
    }
    assert!(Reply::read(br#"{"v":2,"order":"17","type":"committed"}"#).is_err());
}

#[test]
fn a_line_that_wants_two_things_is_refused() {
    for want in [r#""quantity":1,"amount":5"#, r#""quantity":2,"units":["u"]"#] {
        let text = request(&format!(r#""type":"reserve","lines":[{{"pool":"a",{want}}}]"#));
        assert!(Request::read(text.as_bytes()).unwrap_err().to_string().contains("`quantity`"), "{want}");
    }
}

#[test]
fn a_batch_is_read_as_its_messages_in_their_order_and_one_envelope() {
    let reserve = r#""type":"reserve","lines":[{"pool":"a","quantity":1,"data":{"rate":1.10}}]"#;
    let requests = [reserve, r#""type":"abort""#].map(|it| Request::read(request(it).as_bytes()).unwrap().message);
    let sent = Envelope { database: "d".parse().ok(), marks: Some(<_>::default()), ..Envelope::unnamed(()) };
    let json = serde_json::to_vec(&sent.clone().map(|()| Batch::of(&requests))).unwrap();
    assert_eq!(Request::read_all(&json).unwrap(), sent.map(|()| requests.to_vec()));
    assert!(Reply::read_all(&json).is_err());

    let alone = reply(r#""type":"committed","batch":[]"#);
    assert_eq!(Reply::read_all(alone.as_bytes()).unwrap(), Reply::read(alone.as_bytes()).unwrap().map(|it| vec![it]));
}
