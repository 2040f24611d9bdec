//! Reads text as editors and spreadsheets save it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

pub(super) const MAX_BYTES: usize = 16 << 20;
pub(super) const TOO_LARGE: &str = "is larger than the limit of 16 MiB";

/// The bytes of a file, or a phrase that says why not.
pub(super) fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot be read: {error}"))?;
    if bytes.len() > MAX_BYTES { Err(TOO_LARGE.to_owned()) } else { Ok(bytes) }
}

/// What to do with text that is neither UTF-8 nor UTF-16.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Legacy {
    /// For text that reaches the results, where a wrongly guessed code page would garble it.
    Refuse,
    /// For tables, whose numbers are the same in every code page.
    Accept,
}

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark, and makes every line end in `\n`.
pub(super) fn decode(bytes: &[u8], legacy: Legacy) -> Result<String, String> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or(match bytes {
        [1..=255, 0, ..] => (UTF_16LE, 0),
        [0, 1..=255, ..] => (UTF_16BE, 0),
        _ => (UTF_8, 0),
    });
    let text = match encoding.decode_without_bom_handling(&bytes[mark..]) {
        (text, false) => text,
        _ if legacy == Legacy::Accept && encoding == UTF_8 => WINDOWS_1252.decode(bytes).0,
        (text, true) => {
            let line = text.lines().position(|line| line.contains('\u{FFFD}')).unwrap_or(0) + 1;
            return Err(format!(
                "is not valid {} in line {line}; save it as UTF-8",
                encoding.name()
            ));
        }
    };
    Ok(text.trim_end_matches('\u{1A}').replace("\r\n", "\n").replace('\r', "\n"))
}
