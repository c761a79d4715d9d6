//! A piece of SQL in the configuration, with parameters such as `:order`.

use serde::Deserialize;

/// Its parentheses and quotes are balanced, and it has no second statement, so it can be a part of a larger one.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Sql(Vec<Token>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Token {
    Parameter(String),
    /// A keyword or a name, as it is written.
    Word(String),
    /// A string, or any one other character. A comment is a space.
    Other(String),
}

fn is_of_a_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The length of the quoted text at the start, in which a quote is doubled or, `with_escapes`, follows a backslash.
fn quoted_length(text: &str, with_escapes: bool) -> Option<usize> {
    let (bytes, mut place) = (text.as_bytes(), 1);
    loop {
        place += match *bytes.get(place)? {
            b'\\' if with_escapes => 2,
            byte if byte != bytes[0] => 1,
            _ if bytes.get(place + 1) == Some(&bytes[0]) => 2,
            _ => return Some(place + 1),
        };
    }
}

/// Comments nest.
fn comment_length(text: &str) -> Option<usize> {
    let (mut depth, mut place) = (1, 2);
    while depth > 0 {
        (depth, place) = match text.as_bytes().get(place..place + 2)? {
            b"/*" => (depth + 1, place + 2),
            b"*/" => (depth - 1, place + 2),
            _ => (depth, place + 1),
        };
    }
    Some(place)
}

/// The token at the start of `text`, and its length.
fn next_token(text: &str, previous: Option<&Token>) -> Result<(Token, usize), &'static str> {
    let word = |text: &str| text.find(|it| !is_of_a_word(it)).unwrap_or(text.len());
    let other = |length: usize| (Token::Other(text[..length].to_owned()), length);
    let space = |length| (Token::Other(" ".to_owned()), length);
    let first = text.chars().next().expect("there is more text");
    // The colon of `seats[1:n]` follows its lower bound.
    let may_be_parameter = !matches!(previous, Some(Token::Word(_)));
    Ok(match first {
        '-' if text.starts_with("--") => space(text.find('\n').unwrap_or(text.len())),
        '/' if text.starts_with("/*") => space(comment_length(text).ok_or("a comment is not closed")?),
        '\'' => {
            let with_escapes = matches!(previous, Some(Token::Word(word)) if word.eq_ignore_ascii_case("e"));
            other(quoted_length(text, with_escapes).ok_or("a string is not closed")?)
        }
        '"' => {
            let length = quoted_length(text, false).ok_or("a quoted name is not closed")?;
            (Token::Word(text[..length].to_owned()), length)
        }
        '$' => {
            let tag = text.get(..word(&text[1..]) + 2).filter(|tag| tag.ends_with('$'));
            let tag = tag.ok_or("a parameter has a name here, such as `:order`")?;
            other(text[tag.len()..].find(tag).ok_or("a string is not closed")? + 2 * tag.len())
        }
        ':' if text.starts_with("::") => other(2),
        ':' if may_be_parameter && text[1..].starts_with(char::is_alphabetic) => {
            let length = word(&text[1..]) + 1;
            (Token::Parameter(text[1..length].to_owned()), length)
        }
        ';' => return Err("give one piece of SQL, without `;`"),
        _ if is_of_a_word(first) => (Token::Word(text[..word(text)].to_owned()), word(text)),
        _ => other(first.len_utf8()),
    })
}

impl Token {
    /// By how much it changes the depth of brackets.
    fn nesting(&self) -> i32 {
        match self {
            Self::Other(text) if text == "(" || text == "[" => 1,
            Self::Other(text) if text == ")" || text == "]" => -1,
            Self::Parameter(_) | Self::Word(_) | Self::Other(_) => 0,
        }
    }
}

impl TryFrom<String> for Sql {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (mut rest, mut tokens, mut depth) = (text.trim().trim_end_matches(';'), Vec::new(), 0);
        while !rest.is_empty() && depth >= 0 {
            let (token, length) = next_token(rest, tokens.last())?;
            depth += token.nesting();
            tokens.push(token);
            rest = &rest[length..];
        }
        match depth {
            _ if tokens.is_empty() => Err("give some SQL"),
            0 => Ok(Self(tokens)),
            _ => Err("its parentheses are not balanced"),
        }
    }
}

impl Sql {
    /// The name of each use of a parameter.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|token| if let Token::Parameter(name) = token { Some(name.as_str()) } else { None })
    }

    /// Its text, with what `bind` gives for each use of a parameter. The rest goes through `keep`.
    pub(crate) fn render(&self, keep: impl Fn(&str) -> String, mut bind: impl FnMut(&str) -> String) -> String {
        let text = |token: &Token| match token {
            Token::Parameter(name) => bind(name),
            Token::Word(text) | Token::Other(text) => keep(text),
        };
        self.0.iter().map(text).collect()
    }

    /// The columns that it sets, if it is what follows the `SET` of an update.
    pub(crate) fn targets(&self) -> Vec<String> {
        let (mut columns, mut depth, mut in_value, mut is_next) = (Vec::new(), 0, false, true);
        for token in &self.0 {
            depth += token.nesting();
            match token {
                Token::Word(name) if std::mem::take(&mut is_next) => {
                    let quoted = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
                    columns.push(quoted.map_or(name.to_ascii_lowercase(), |name| name.replace("\"\"", "\"")));
                }
                Token::Other(text) if text == "=" && depth == 0 => in_value = true,
                Token::Other(text) if text == "," && (depth == 0 || !in_value) => (in_value, is_next) = (false, true),
                Token::Parameter(_) | Token::Word(_) | Token::Other(_) => {}
            }
        }
        columns
    }
}

#[test]
fn a_parameter_is_found_only_outside_strings_comments_and_casts() {
    let text = r#"a = :order::text || ':x' || E'\':x' || $t$ :x; $t$ || ":x" /* :x /* ) */ */, b = c[1:n] -- :x"#;
    let sql = Sql::try_from(text.to_owned()).unwrap();
    assert_eq!(sql.parameters().collect::<Vec<_>>(), ["order"]);
    let expected = r#"a = $1::text || ':x' || E'\':x' || $t$ :x; $t$ || ":x"  , b = c[1:n]  "#;
    assert_eq!(sql.render(str::to_owned, |_| "$1".to_owned()), expected);
    for text in ["", "a = 'x", "a) OR (b", "(a", "a; b", "a = $1", "/* a", "\"a"] {
        assert!(Sql::try_from(text.to_owned()).is_err(), "{text}");
    }
}

#[test]
fn the_columns_of_an_update_are_found() {
    let sql = Sql::try_from(r#"Is_Held = f(a, b = c), ("Odd, ""one""", d) = (1, 2), e[1] = ARRAY[x, y]"#.to_owned());
    assert_eq!(sql.unwrap().targets(), ["is_held", r#"Odd, "one""#, "d", "e"]);
}
