//! libpq's password file, whose lines are `host:port:database:user:password`.

/// The password of the first line that matches the host, port, database and user in `wanted`.
pub(super) fn look_up(file: &str, wanted: [&str; 4]) -> Option<String> {
    file.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let mut fields = fields(line).into_iter();
        let matches = wanted.iter().all(|wanted| fields.next().is_some_and(|field| field == "*" || field == *wanted));
        fields.next().filter(|_| matches)
    })
}

/// A backslash makes the next character plain.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field) = (Vec::new(), String::new());
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

#[test]
fn the_first_line_that_matches_gives_the_password() {
    let file =
        "# db:5432:shop:me:comment\r\ndb:5433:*:*:other port\r\n\\:\\:1:*:shop:me:a\\:b\\\\c\r\n*:*:*:me:any\r\n";
    assert_eq!(look_up(file, ["::1", "5432", "shop", "me"]).as_deref(), Some("a:b\\c"));
    assert_eq!(look_up(file, ["db", "5432", "shop", "me"]).as_deref(), Some("any"));
    assert_eq!(look_up(file, ["db", "5432", "shop", "you"]), None);
}
