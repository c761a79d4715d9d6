//! Conditional requests. A record's entity tag is its version. A recovered owner may use a version's number again, so from
//! then on the tag also says which recovery it follows.

use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use inlockstep_protocol::Time;
use inlockstep_protocol::replication::Version;
use inlockstep_protocol::replication::owner::Condition;

use super::answer::{Reply, Tag};
use super::problem::{Code, Problem};

/// The condition of a write. One that cannot be honoured is refused, never ignored.
pub(super) fn of_write(headers: &HeaderMap, recovered: Option<Time>) -> Result<Condition, Problem> {
    match (tags(headers, header::IF_MATCH).as_slice(), tags(headers, header::IF_NONE_MATCH).as_slice()) {
        (if_match, []) => required(if_match, recovered),
        ([], ["*"]) => Ok(Condition::Absent),
        _ => Err(Code::BadHeader.because("on a write, If-None-Match takes only `*`, and does not go with If-Match")),
    }
}

/// Applies the conditions of a read to its `reply`: 412 if it is not the version asked for, 304 if the client has it.
pub(super) fn check_read<T>(headers: &HeaderMap, reply: Reply<T>) -> Result<Reply<T>, Problem> {
    let Some(current @ Tag { version, recovered }) = reply.etag() else { return Ok(reply) };
    if let Condition::At(versions) = required(&tags(headers, header::IF_MATCH), recovered)?
        && !versions.contains(&version)
    {
        return Err(unmet(current));
    }
    // A proxy that compresses an answer makes its tag weak. A malformed tag only costs the client the whole answer.
    let names_it = |tag: &&str| {
        *tag == "*"
            || tagged_version(tag.trim_start_matches("W/"), recovered).is_ok_and(|tagged| tagged == Some(version))
    };
    let is_cached = tags(headers, header::IF_NONE_MATCH).iter().any(names_it);
    Ok(if is_cached { reply.with_status(StatusCode::NOT_MODIFIED) } else { reply })
}

/// The refusal of a condition, for a record that has this tag.
pub(super) fn unmet(tag @ Tag { version, recovered }: Tag) -> Problem {
    let since = recovered.map_or(String::new(), |_| format!(", and since its owner's recovery its ETag is \"{tag}\""));
    Code::PreconditionFailed
        .because(format_args!("the condition does not hold: the record is at version {version}{since}"))
}

fn tags(headers: &HeaderMap, name: HeaderName) -> Vec<&str> {
    let lines = headers.get_all(name).into_iter().map(|line| line.to_str().unwrap_or_default());
    lines.flat_map(|line| line.split(',')).map(str::trim).collect()
}

fn required(if_match: &[&str], recovered: Option<Time>) -> Result<Condition, Problem> {
    match if_match {
        [] => Ok(Condition::Any),
        ["*"] => Ok(Condition::Present),
        tags => tags
            .iter()
            .filter_map(|tag| tagged_version(tag, recovered).transpose())
            .collect::<Result<_, _>>()
            .map(Condition::At),
    }
}

/// None for a tag that is well formed and matches no version, such as a weak one, or one from before a recovery.
fn tagged_version(tag: &str, recovered: Option<Time>) -> Result<Option<Version>, Problem> {
    let number = |text: &str| serde_json::from_str::<Version>(text.split('-').next()?).ok();
    let current = |text: &str| number(text).filter(|&version| Tag { version, recovered }.to_string() == text.trim());
    let unquote = |text| str::strip_prefix(text, '"')?.strip_suffix('"');
    match (unquote(tag), tag.strip_prefix("W/").and_then(unquote), number(tag)) {
        (Some(strong), _, _) => Ok(current(strong)),
        (_, Some(_weak), _) => Ok(None),
        // Shells eat the quotes, and the meaning is plain without them.
        (_, _, Some(_)) => Ok(current(tag)),
        (None, None, None) => Err(Code::BadHeader.because("If-Match takes `*`, or versions in quotes such as \"2\"")),
    }
}
