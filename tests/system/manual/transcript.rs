//! Commands and their output, as a page shows them.

pub struct Entry {
    pub command: String,
    pub shown: String,
}

pub fn entries(page: &str) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    for block in page.split("```console\n").skip(1) {
        for line in block.lines().take_while(|line| *line != "```") {
            match (line.strip_prefix("$ "), entries.last_mut()) {
                (Some(command), _) => entries.push(Entry { command: command.to_owned(), shown: String::new() }),
                (None, Some(entry)) if is_unfinished(&entry.command) => entry.command += &format!("\n{line}"),
                (None, Some(entry)) => entry.shown += &format!("{line}\n"),
                (None, None) => panic!("output before any command: {line}"),
            }
        }
    }
    entries
}

fn is_unfinished(command: &str) -> bool {
    command.ends_with('\\') || command.matches('\'').count() % 2 == 1
}

/// Blank lines and the width of spaces do not count, since a table's columns follow their widest cell.
pub fn shows(shown: &str, printed: &str) -> bool {
    let lines = |text: &str| -> Vec<String> {
        let words = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
        words.filter(|line| !line.is_empty()).collect()
    };
    let characters = |line: &String| line.chars().collect::<Vec<_>>();
    let same_line =
        |shown: &String, printed: &String| fits(&characters(shown), &characters(printed), &'…', &|a, b| a == b);
    fits(&lines(shown), &lines(printed), &"…".to_owned(), &same_line)
}

/// Lets each object of the JSON that is `shown` have more members, between and after its own.
pub fn with_any_more_members(shown: &str) -> String {
    shown.replace(",\"", ",…\"").replace('}', "…}")
}

fn fits<T: PartialEq>(pattern: &[T], items: &[T], wildcard: &T, same: &impl Fn(&T, &T) -> bool) -> bool {
    match (pattern, items) {
        ([], _) => items.is_empty(),
        ([first, rest @ ..], _) if first == wildcard => {
            (0..=items.len()).any(|skipped| fits(rest, &items[skipped..], wildcard, same))
        }
        ([first, rest @ ..], [item, items @ ..]) => same(first, item) && fits(rest, items, wildcard, same),
        (_, []) => false,
    }
}

#[test]
fn only_an_ellipsis_excuses_a_difference() {
    assert!(shows("took … s\n…\nend", "took   0.1 s\nmore\nlines\n\nend\n"));
    assert!(!shows("took … s\nend", "took 0.1 s\nmore\nend"));
    assert!(!shows("10 committed", "11 committed"));
    assert!(!shows("", "error"));
}
