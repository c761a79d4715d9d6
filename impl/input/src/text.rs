//! Bytes into text.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::Error;

/// The largest file that [`read`] accepts.
pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// The text in `bytes`: UTF-8, or what its byte order mark says.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        let offset = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
        return Err(Error::new("this is not valid text; save it as UTF-8").at_offset(&text, offset));
    }
    Ok(text)
}

/// The text of the file at `path`.
pub fn read(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let text = match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
        Err(cause) => Err(Error::new(format_args!("cannot read it: {cause}"))),
        Ok(size) if size as u64 > MAX_FILE_BYTES => {
            Err(Error::new(format_args!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)))
        }
        Ok(_) => decode(&bytes).map(Cow::into_owned),
    };
    text.map_err(|error| error.in_file(path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unicode_choice_of_notepad_gives_the_same_text() {
        let units = || "\u{feff}café".encode_utf16();
        let little: Vec<u8> = units().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = units().flat_map(u16::to_be_bytes).collect();
        for bytes in ["café".as_bytes(), "\u{feff}café".as_bytes(), &little, &big] {
            assert_eq!(decode(bytes).unwrap(), "café");
        }
    }

    #[test]
    fn a_legacy_code_page_is_refused_at_its_first_foreign_byte() {
        let error = decode(b"a\ncaf\xe9").unwrap_err();
        assert_eq!(error.to_string(), "line 2, column 4: this is not valid text; save it as UTF-8");
    }
}
