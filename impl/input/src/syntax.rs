//! Says why text is not JSON, in terms of what its author typed.

/// Where and why `text` is not JSON, given that the parser stopped at `offset` with `message`. The parser says what it
/// expected, which can mislead: after a trailing comma it asks for a key.
pub(crate) fn explain<'a>(text: &str, offset: usize, message: &'a str) -> (usize, &'a str) {
    let (before, rest) = text.split_at(text.floor_char_boundary(offset));
    let ends_early = |cause| (text.trim_end().len(), cause);
    let cause = match message {
        "EOF while parsing a string" => return ends_early("it ends inside a string; a `\"` is missing"),
        "EOF while parsing a list" => return ends_early("it ends inside a list; a `]` is missing"),
        "EOF while parsing an object" => return ends_early("it ends inside an object; a `}` is missing"),
        "EOF while parsing a value" => return ends_early("it ends where a value should follow"),
        "invalid escape" => "this is no valid escape; write a backslash itself as `\\\\`",
        "invalid number" => "expected a number such as 12, -0.5 or 1e3, without leading zeros",
        _ if text.bytes().take(2).any(|byte| byte == 0) => "it looks like UTF-16 without a byte order mark",
        _ if message.starts_with("control character") => {
            // Depending on its mode, the parser stops just before that character or at it.
            let offset = before.len() + rest.find(|character| character < ' ').unwrap_or_default();
            return (offset, "a string has a line break, a tab or another control character; escape it, as in `\\n`");
        }
        _ if rest.starts_with(['}', ']']) && before.trim_end().ends_with(',') => "there is a trailing comma",
        _ if rest.starts_with(['\'', '‘', '’', '“', '”']) => "a string needs plain double quotes",
        _ if rest.starts_with(['/', '#']) => "comments are not allowed",
        _ if rest.starts_with(|character: char| character.is_whitespace() && !character.is_ascii()) => {
            "this character only looks like a space"
        }
        "key must be a string" => "expected a key in double quotes",
        "expected ident" | "expected value" => {
            "expected a value: a string in double quotes, a number, an object, a list, `true`, `false` or `null`"
        }
        other => other,
    };
    (offset, cause)
}

/// If `message` is about half of a surrogate pair, the offset of the first `\u` escape in `text` that is one.
///
/// A value that is kept as raw text has its strings decoded later, each on its own. The parser's position then counts
/// from the start of that string, so it is of no use.
pub(crate) fn unpaired_surrogate(text: &str, message: &str) -> Option<usize> {
    if !message.contains(" hex escape") {
        return None;
    }
    let unit_at = |offset: usize| u16::from_str_radix(text.get(offset..offset + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut offset = 0;
    loop {
        offset += text.as_bytes().get(offset..)?.iter().position(|&byte| byte == b'\\')?;
        offset += match (unit_at(offset), unit_at(offset + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => return Some(offset),
            _ => 2,
        };
    }
}
