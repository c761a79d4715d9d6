use inlockstep_protocol::replication::repair::{Bucket, digest_term};
use inlockstep_protocol::replication::{Content, Event, Head, Record, Version};
use inlockstep_protocol::reservation::{Answer, Refusal, Reply};
use inlockstep_protocol::{BadJson, Json, Key, Name};
use proptest::prelude::*;

use crate::{id, seeded};

#[test]
fn keys_take_any_text_within_their_limits() {
    for good in ["a.b", "*", "a b/c", "'; DROP TABLE", "...", &"é".repeat(128)] {
        assert_eq!(good.parse::<Key>().unwrap().as_str(), good);
    }
    for (bad, cause) in
        [("", "1 to 256"), (&"é".repeat(129), "1 to 256"), ("a\n", "control"), ("\u{85}", "control"), ("..", "`..`")]
    {
        assert!(bad.parse::<Key>().unwrap_err().to_string().contains(cause), "{bad:?}");
    }
}

#[test]
fn names_cannot_break_a_subject() {
    assert!("A-z_9".repeat(12).parse::<Name>().is_ok());
    for bad in ["", "a.b", "*", ">", "a b", "a~b", "é", &"a".repeat(65)] {
        assert!(bad.parse::<Name>().is_err(), "{bad:?}");
    }
}

#[test]
fn values_compare_by_meaning_and_keep_their_digits() {
    let value: Json =
        id(" { \"b\" : [1.10, 1e400, -0, 123456789012345678901234567890],\r\n\"\\u0061\": \"\\u00e9\\/\\n\" } ");
    assert_eq!(value.as_str(), r#"{"a":"é/\n","b":[1.10,1e400,-0,123456789012345678901234567890]}"#);
    assert_eq!(id::<Json>(r#"{"k":2,"a\"":0,"k":1}"#).as_str(), r#"{"a\"":0,"k":2,"k":1}"#);
}

#[test]
fn values_past_a_limit_are_refused() {
    let (nested, text) = (|n| "[".repeat(n) + &"]".repeat(n), |n| format!("\"{}\"", "x".repeat(n - 2)));
    assert!(nested(Json::MAX_DEPTH).parse::<Json>().is_ok() && text(Json::MAX_BYTES).parse::<Json>().is_ok());
    assert!(matches!(nested(Json::MAX_DEPTH + 1).parse::<Json>(), Err(BadJson::TooDeep)));
    assert!(matches!(text(Json::MAX_BYTES + 1).parse::<Json>(), Err(BadJson::TooLarge(_))));
}

#[test]
fn null_is_a_value_and_no_delete() {
    let event = |content| Event::of(id("k"), Record { version: Version(2), content });
    for (content, wire) in [
        (Content::Value(id("null")), r#"{"v":1,"key":"k","version":2,"value":null}"#),
        (Content::Deleted, r#"{"v":1,"key":"k","version":2,"deleted":true}"#),
    ] {
        assert_eq!(serde_json::to_string(&event(content.clone())).unwrap(), wire);
        assert_eq!(serde_json::from_str::<Event>(wire).unwrap(), event(content));
    }
    assert!(serde_json::from_str::<Event>(r#"{"v":1,"key":"k","version":2}"#).is_err());
}

#[test]
fn readers_ignore_new_members_and_refuse_a_new_version() {
    let read =
        |text: &str| Reply::read(text.as_bytes()).map(|reply| reply.message.answer).map_err(|error| error.to_string());
    assert_eq!(read(r#"{"v":1,"order":"o","type":"no","note":[1]}"#), Ok(Answer::No(Refusal::default())));
    assert!(read(r#"{"v":2,"order":"o","type":"no"}"#).unwrap_err().contains("version 2"));
}

/// Stored digests and fingerprints would be wrong after a release that changed any of these.
#[test]
fn the_hashes_are_part_of_the_stored_format() {
    let (key, head) = (id("CZQ"), Head::of(Version(3), &Content::Value(id(100))));
    assert_eq!(
        format!("{} {:x} {:x}", Bucket::of(&key).0, head.fingerprint.0, digest_term(&key, Some(head))),
        "153 e3cd843a18868415 324282e6649a7ed6"
    );
}

fn any_json() -> impl Strategy<Value = serde_json::Value> {
    let leaf = prop_oneof![
        any::<i64>().prop_map(Into::into),
        any::<String>().prop_map(Into::into),
        any::<Option<bool>>().prop_map(Into::into)
    ];
    leaf.prop_recursive(4, 32, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Into::into),
            prop::collection::vec((any::<String>(), inner), 0..4).prop_map(serde_json::Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_canonical_text_means_the_same_and_ignores_spacing(value in any_json()) {
        let canonical: Json = id(format!("{value:#}"));
        prop_assert_eq!(&canonical, &id(&value));
        prop_assert_eq!(serde_json::from_str::<serde_json::Value>(canonical.as_str()).unwrap(), value);
    }
}
