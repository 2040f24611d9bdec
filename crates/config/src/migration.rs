//! Opens the copies of tables that the first release kept in a results directory.
//!
//! It stored them byte for byte, and also took UTF-16 without a byte-order mark, and Windows-1252.
//! A copy's name is the hash of its bytes and identifies the experiment, so the file stays as it is
//! and is converted each time that it is read.

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};

/// The UTF-8 of a stored copy in one of those encodings.
pub(crate) fn to_utf8(bytes: &[u8]) -> Option<String> {
    let encoding = match bytes {
        [1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, ..] => UTF_16BE,
        _ if str::from_utf8(bytes).is_err() => WINDOWS_1252,
        _ => return None,
    };
    Some(encoding.decode(bytes).0.into_owned())
}
