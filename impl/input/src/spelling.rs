//! Suggestions for misspelt names.

/// No valid name is this long, and comparing costs the product of the lengths.
const LONGEST_NAME: usize = 80;

/// The name in `valid` that `word` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(word: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > LONGEST_NAME {
        return None;
    }
    let word = word.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let by_edits = strsim::normalized_damerau_levenshtein(&word, &name);
        let abbreviates = word.len().min(name.len()) >= 3 && (name.contains(&word) || word.contains(&name));
        if abbreviates { by_edits.max(0.5) } else { by_edits }
    };
    let close = valid.into_iter().map(|name| (likeness(name), name)).filter(|(likeness, _)| *likeness >= 0.5);
    close.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, name)| name)
}

/// Says that `word` is no known `kind`, and gives the nearest valid name, or else all of them.
///
/// ```
/// let message = inlockstep_input::unknown("service", "order", ["orders", "store"]);
/// assert_eq!(message, "unknown service `order`; did you mean `orders`?");
/// ```
pub fn unknown<'a>(kind: &str, word: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let valid: Vec<&str> = valid.into_iter().collect();
    let advice = match (nearest(word, valid.iter().copied()), valid.as_slice()) {
        (Some(name), _) => format!("did you mean `{name}`?"),
        (None, []) => "there is none here".to_owned(),
        (None, [only]) => format!("expected `{only}`"),
        (None, all) => format!("expected one of `{}`", all.join("`, `")),
    };
    format!("unknown {kind} `{}`; {advice}", shortened(word))
}

/// Puts a message of serde's into the words of someone who edits a file, where keys with values are called `map`.
pub(crate) fn reword(message: &str, map: &str) -> String {
    for (prefix, kind) in [("unknown field `", "key"), ("unknown variant `", "value")] {
        let Some(rest) = message.strip_prefix(prefix) else { continue };
        if let Some((word, expected)) = rest.rsplit_once("`, expected ") {
            return unknown(kind, word, expected.split('`').skip(1).step_by(2));
        }
        if let Some((word, _)) = rest.rsplit_once("`, there are no ") {
            return unknown(kind, word, []);
        }
    }
    for (prefix, reworded) in [("missing field ", "missing key "), ("duplicate field ", "duplicate key ")] {
        if let Some(key) = message.strip_prefix(prefix) {
            return format!("{reworded}{key}");
        }
    }
    let mismatch = message.strip_prefix("invalid type: ").or_else(|| message.strip_prefix("invalid value: "));
    let Some((found, expected)) = mismatch.and_then(|rest| rest.rsplit_once(", expected ")) else {
        return message.to_owned();
    };
    let wants_map = expected.starts_with("struct ") || expected == "a map";
    let expected = match expected {
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65535",
        "u32" => "a whole number from 0 to 4294967295",
        "u64" | "usize" => "a whole number, 0 or more",
        "i64" => "a whole number",
        "a boolean" => "`true` or `false`",
        "a sequence" => "a list",
        other if other.starts_with("a nonzero u") => "a whole number, 1 or more",
        _ if wants_map => map,
        other => other,
    };
    let found = match (found, found.split_once(' ')) {
        ("map", _) => map.to_owned(),
        ("sequence", _) => "a list".to_owned(),
        // Text in the place of a table is often a URL, with its password.
        (_, Some(("string", _))) if wants_map => "a string".to_owned(),
        (_, Some(("string", text))) => format!("the string {}", shortened(text)),
        (_, Some(("integer" | "floating", number))) => format!("the number {}", number.trim_start_matches("point ")),
        (_, Some(("boolean", value))) => value.to_owned(),
        (other, _) => shortened(other),
    };
    format!("expected {expected}, but found {found}")
}

/// Input as an error may repeat it: short, and on one line.
fn shortened(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(LONGEST_NAME)];
    let cut = if shown.len() < text.len() { "…" } else { "" };
    shown.replace(char::is_control, "\u{fffd}") + cut
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_of_the_hand_find_their_name() {
        let valid = ["owns", "replicates", "max_pending", "gap", "store"];
        for (typed, meant) in
            [("onws", "owns"), ("Store", "store"), ("maxPending", "max_pending"), ("rep", "replicates")]
        {
            assert_eq!(nearest(typed, valid), Some(meant));
        }
    }

    #[test]
    fn an_unlike_word_gets_the_whole_list() {
        assert_eq!(unknown("key", "colour", ["gap", "owns"]), "unknown key `colour`; expected one of `gap`, `owns`");
    }

    #[test]
    fn a_huge_word_is_cut() {
        assert!(unknown("key", &"é".repeat(100_000), ["gap"]).len() < 200);
    }
}
