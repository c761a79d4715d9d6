//! What is wrong with an input, and where.

use std::fmt;

use crate::spelling;

/// What is wrong with an input, and where. It never quotes the line, which may hold a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    file: Option<String>,
    line_and_column: Option<(usize, usize)>,
    key: Option<String>,
    cause: String,
}

impl Error {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self { file: None, line_and_column: None, key: None, cause: cause.to_string() }
    }

    /// Rewords serde's `message` about the value at `path`. `map` is the format's word for keys with values.
    pub(crate) fn from_serde(path: &serde_path_to_error::Path, message: &str, map: &str) -> Self {
        let mut segments: Vec<_> = path.iter().collect();
        // The message names an unknown key, and the path need not repeat it.
        if let Some(serde_path_to_error::Segment::Map { key }) = segments.last()
            && message.starts_with(&format!("unknown field `{key}`"))
        {
            segments.pop();
        }
        let mut key = String::new();
        for segment in segments {
            match segment {
                serde_path_to_error::Segment::Unknown => break,
                serde_path_to_error::Segment::Seq { .. } => key += &segment.to_string(),
                _ if key.is_empty() => key = segment.to_string(),
                _ => key += &format!(".{segment}"),
            }
        }
        Self::new(spelling::reword(message, map)).at_key(key)
    }

    pub(crate) fn in_file(self, file: impl fmt::Display) -> Self {
        Self { file: Some(file.to_string()), ..self }
    }

    pub(crate) fn at_key(self, key: String) -> Self {
        Self { key: Some(key).filter(|key| !key.is_empty()), ..self }
    }

    /// Places the error `offset` bytes into `text`. Columns count characters, as editors do.
    pub(crate) fn at_offset(self, text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
        Self { line_and_column: Some((before.matches('\n').count() + 1, column)), ..self }
    }

    /// The line of the fault, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line_and_column.map(|(line, _)| line)
    }

    /// The path of the key at fault, such as `lines[0].pool`.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// What is wrong, without the place.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let position = self.line_and_column.map(|(line, column)| format!("line {line}, column {column}"));
        let key = self.key.as_ref().map(|key| format!("at `{key}`"));
        let place: Vec<&str> = [&self.file, &position, &key].into_iter().flatten().map(String::as_str).collect();
        if !place.is_empty() {
            write!(f, "{}: ", place.join(", "))?;
        }
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}
