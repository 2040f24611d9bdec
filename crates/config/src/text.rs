//! Reads a file as text.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The largest experiment file.
pub(crate) const MAX_EXPERIMENT_MIB: usize = 16;

/// The largest table, which holds what `theory` prints for the most cases that a file may have.
pub(crate) const MAX_TABLE_MIB: usize = 256;

pub(crate) fn require_at_most(mebibytes: usize, bytes: &[u8]) -> Result<(), String> {
    if bytes.len() > mebibytes << 20 {
        return Err(format!("is larger than the limit of {mebibytes} MiB"));
    }
    Ok(())
}

/// The bytes of a file, or a phrase that says why not.
pub(crate) fn read(path: &Path, most_mebibytes: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take((most_mebibytes << 20) as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot be read: {error}"))?;
    require_at_most(most_mebibytes, &bytes).map(|()| bytes)
}

/// Text, with U+FFFD for each stray byte.
pub(crate) struct Decoded<'a> {
    pub text: Cow<'a, str>,
    has_stray_bytes: bool,
}

impl<'a> Decoded<'a> {
    /// From UTF-8, or from what a byte-order mark announces.
    pub fn new(bytes: &'a [u8]) -> Self {
        let (text, _, has_stray_bytes) = encoding_rs::UTF_8.decode(bytes);
        Self { text, has_stray_bytes }
    }

    /// Refuses a stray byte or a zero byte anywhere.
    pub fn require_text(&self) -> Result<(), String> {
        (1..).zip(self.text.lines()).try_for_each(|(number, line)| {
            if line.contains('\0') {
                return Err(format!("has a zero byte in line {number}; save it as UTF-8"));
            }
            self.require_intact(number, line)
        })
    }

    /// Refuses a stray byte in `part` of the line with this `number`.
    pub fn require_intact(&self, number: usize, part: &str) -> Result<(), String> {
        if self.has_stray_bytes && part.contains(char::REPLACEMENT_CHARACTER) {
            return Err(format!(
                "has a stray byte, in `{part}` in line {number}; save it as UTF-8"
            ));
        }
        Ok(())
    }
}
