//! What can be wrong with another program's stream, for following it.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::transport::nats::{Bus, SetupError};

/// The settings of a stream that matter to a follower.
#[derive(Deserialize)]
pub(super) struct FollowedStream {
    name: String,
    retention: String,
    #[serde(default)]
    subjects: Vec<String>,
    mirror: Option<Value>,
    sources: Option<Value>,
    subject_transform: Option<Value>,
}

impl FollowedStream {
    pub(super) async fn read(bus: &Bus, name: &str) -> Result<Self, SetupError> {
        #[derive(Deserialize)]
        struct Info {
            config: FollowedStream,
        }
        let info = bus.api::<Info>(format!("STREAM.INFO.{name}"), &json!({})).await?;
        info.map(|info| info.config).map_err(|error| SetupError::of(format_args!("stream {name}"), &error))
    }

    /// Why following `subject` cannot work. Servers from 2.10 on accept a filter that nothing will ever match.
    pub(super) fn objection(&self, subject: &str) -> Option<String> {
        let Self { name, subjects, .. } = self;
        // Such a stream also has subjects that its own settings do not list.
        let is_derived = self.mirror.is_some() || self.sources.is_some() || self.subject_transform.is_some();
        if self.retention == "workqueue" {
            Some(format!("stream {name} is a work queue, so following it would delete its events"))
        } else if !is_derived && !subjects.iter().any(|carried| overlap(carried, subject)) {
            Some(format!("stream {name} does not carry the subject {subject:?}; it has {subjects:?}"))
        } else {
            None
        }
    }

    /// Why a reader that keeps its own place would miss events.
    pub(super) fn objection_to_readers(&self) -> Option<String> {
        (self.retention == "interest").then(|| {
            format!(
                "stream {} has `interest` retention, and drops changes while this service is down; give it `limits`",
                self.name
            )
        })
    }

    pub(super) fn warning(&self) -> Option<String> {
        (self.retention == "interest").then(|| {
            format!(
                "stream {} has `interest` retention, so a new or restored follower cannot read earlier events; give it `limits`",
                self.name
            )
        })
    }
}

/// Whether some subject matches both patterns.
pub(super) fn overlap(one: &str, other: &str) -> bool {
    let (mut one, mut other) = (one.split('.'), other.split('.'));
    loop {
        match (one.next(), other.next()) {
            (None, None) | (Some(">"), Some(_)) | (Some(_), Some(">")) => return true,
            (Some(left), Some(right)) if left == right || left == "*" || right == "*" => {}
            _ => return false,
        }
    }
}

#[test]
fn patterns_overlap_if_some_subject_matches_both() {
    for (one, other) in [("a", "a"), ("a.*", "a.b"), ("a.>", "a.b.c"), ("*.b", "a.*"), (">", "a")] {
        assert!(overlap(one, other) && overlap(other, one), "{one} {other}");
    }
    for (one, other) in [("a", "b"), ("a.>", "a"), ("a.*", "a.b.c"), ("a.b", "a"), ("*.b", "a.c")] {
        assert!(!overlap(one, other) && !overlap(other, one), "{one} {other}");
    }
}
