//! Messages with amounts and data, beside those of release 0.1.

use inlockstep_protocol::reservation::{Answer, FullReply, FullRequest, Note, Reply, Request};

fn request(members: &str) -> String {
    format!(r#"{{"v":1,"order":"17","coordinator":"9f2c",{members}}}"#)
}

fn reply(members: &str) -> String {
    format!(r#"{{"v":1,"order":"17",{members}}}"#)
}

fn note(members: &str) -> Note {
    let FullReply::Basic(_, note) = FullReply::read(reply(members).as_bytes()).unwrap().message else {
        panic!("{members}")
    };
    note
}

#[test]
fn without_extras_a_message_is_byte_for_byte_the_released_one() {
    let reserve = r#""type":"reserve","lines":[{"pool":"a","quantity":2},{"pool":"b","quantity":1,"units":["u"]}]"#;
    for text in [reserve, r#""type":"commit""#, r#""type":"abort""#].map(request) {
        let released: Request = serde_json::from_str(&text).unwrap();
        let full = FullRequest::read(text.as_bytes()).unwrap().message;
        assert_eq!(serde_json::to_string(&full).unwrap(), serde_json::to_string(&released).unwrap());
        assert_eq!(full, FullRequest::Basic(released, <_>::default()));
    }
    let answers = [
        r#""yes","units":[["u"]]"#,
        r#""no""#,
        r#""no","pool":"a""#,
        r#""committed""#,
        r#""aborted""#,
        r#""conflict""#,
    ];
    for text in answers.map(|answer| reply(&format!(r#""type":{answer}"#))) {
        let released: Reply = serde_json::from_str(&text).unwrap();
        let full = FullReply::read(text.as_bytes()).unwrap().message;
        assert_eq!(serde_json::to_string(&full).unwrap(), serde_json::to_string(&released).unwrap());
        assert_eq!(full, FullReply::Basic(released, Note::default()));
    }
}

#[test]
fn amounts_data_reasons_and_returns_survive_the_wire_with_every_digit() {
    let line = r#"{"pool":"cards","quantity":0,"amount":9007199254740991,"data":{"rate":1.10,"size":1e999}}"#;
    for text in [&format!(r#""type":"reserve","lines":[{line}]"#), r#""type":"return""#].map(request) {
        assert_eq!(serde_json::to_string(&FullRequest::read(text.as_bytes()).unwrap()).unwrap(), text);
    }
    let yes = r#""type":"yes","units":[["u"],[]],"amounts":[0,2599],"data":[1.10],"database":"d""#;
    for text in [yes, r#""type":"no","pool":null,"reason":"card declined""#, r#""type":"returned""#].map(reply) {
        assert_eq!(serde_json::to_string(&FullReply::read(text.as_bytes()).unwrap()).unwrap(), text);
    }
}

#[test]
fn a_member_that_a_released_participant_uses_otherwise_is_ignored_and_a_long_reason_is_cut() {
    assert_eq!(note(r#""type":"no","reason":{"code":5},"detail":7,"units":"none""#), Note::default());
    assert_eq!(note(r#""type":"yes","units":[["u"]],"amounts":"many","pool":1"#), Note::default());
    assert_eq!(note(r#""type":"yes","units":[[],[]],"amounts":[null,5]"#).amounts, [0, 5].into_iter().collect());
    assert_eq!(note(&format!(r#""type":"no","reason":"x{}""#, "é".repeat(600))).reason.unwrap().len(), 1023);
    for wrong in [r#""type":"yes""#, r#""type":"maybe""#, r#""units":[]"#] {
        assert!(FullReply::read(reply(wrong).as_bytes()).is_err(), "{wrong}");
    }
    assert!(FullReply::read(br#"{"v":2,"order":"17","type":"committed"}"#).is_err());
}

#[test]
fn a_release_reads_an_amount_as_no_units_and_cannot_read_a_return() {
    let text = request(r#""type":"reserve","lines":[{"pool":"cards","quantity":0,"amount":5}]"#);
    assert!(serde_json::from_str::<Request>(&text).is_ok());
    assert!(serde_json::from_str::<Request>(&request(r#""type":"return""#)).is_err());
    let refusal: Reply = serde_json::from_str(&reply(r#""type":"no","pool":"a","detail":"unknown pool""#)).unwrap();
    assert_eq!(refusal.answer, Answer::No { pool: Some(crate::id("a")) });
}
