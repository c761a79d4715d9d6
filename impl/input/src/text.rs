//! Bytes into text.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use crate::Error;

/// The largest file that [`read`] accepts.
pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// The text in `bytes`: UTF-8, or what its byte order mark says.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    let (text, encoding, malformed) = UTF_8.decode(bytes);
    if malformed {
        // Valid text can have replacement characters of its own before the fault.
        let valid = if encoding == UTF_8 { Encoding::utf8_valid_up_to(without_bom(bytes)) } else { 0 };
        let offset = valid + text[valid..].find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
        return Err(Error::new("this is not valid text; save it as UTF-8").at_offset(&text, offset));
    }
    Ok(text)
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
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
        assert_eq!(decode(b"\xef\xbb\xbf\xef\xbf\xbd\ncaf\xe9").unwrap_err(), error);
    }
}
