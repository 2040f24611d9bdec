//! The checksummed unit of chunk and checkpoint files.
//!
//! | Bytes | Holds |
//! | --- | --- |
//! | 8 | `ORDERPAR` |
//! | 4, 8 | the lengths of the label and the payload |
//! | 4 | the CRC-32 of those two lengths |
//! | any | the label, as JSON |
//! | any | the payload |
//! | 4 | the CRC-32 of the label and the payload |
//!
//! Numbers are little-endian. After damage a reader looks for the next `ORDERPAR`, so a bad byte
//! costs one frame and not the rest of the file.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use serde::{Deserialize, Serialize};

const MAGIC: [u8; 8] = *b"ORDERPAR";
const HEAD: u64 = 24;
const TAIL: u64 = 4;

/// What a payload is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// The keys of its ensembles: one for finished runs, all of the task for a checkpoint.
    pub keys: Vec<String>,
    /// The runs that the frame holds.
    pub runs: Range<u64>,
    /// The examples that it took, over all those ensembles and runs.
    pub examples: u64,
}

/// A frame that has passed its checks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Frame {
    /// What the payload is.
    pub label: Label,
    /// The contents.
    pub payload: Vec<u8>,
}

impl Frame {
    /// The bytes of the frame.
    pub fn encode(&self) -> Vec<u8> {
        let label = serde_json::to_vec(&self.label).expect("a label is plain data");
        let lengths =
            [&(label.len() as u32).to_le_bytes()[..], &(self.payload.len() as u64).to_le_bytes()]
                .concat();
        let mut bytes =
            [&MAGIC[..], &lengths, &crc32fast::hash(&lengths).to_le_bytes(), &label, &self.payload]
                .concat();
        bytes.extend(crc32fast::hash(&bytes[HEAD as usize..]).to_le_bytes());
        bytes
    }

    /// The frame at `offset` in a source of `length` bytes, and the offset after it.
    pub fn read(
        source: &mut (impl Read + Seek),
        offset: u64,
        length: u64,
    ) -> io::Result<Option<(Self, u64)>> {
        let Some(room) = length.saturating_sub(offset).checked_sub(HEAD + TAIL) else {
            return Ok(None);
        };
        source.seek(SeekFrom::Start(offset))?;
        let (magic, label_length, payload_length) =
            (bytes(source)?, bytes::<4>(source)?, bytes::<8>(source)?);
        let checksum = crc32fast::hash(&[&label_length[..], &payload_length].concat());
        let (label_length, payload_length) =
            (u64::from(u32::from_le_bytes(label_length)), u64::from_le_bytes(payload_length));
        if magic != MAGIC
            || checksum.to_le_bytes() != bytes(source)?
            || label_length.saturating_add(payload_length) > room
        {
            return Ok(None);
        }
        let mut checksum = crc32fast::Hasher::new();
        let [mut label, mut payload] =
            [label_length, payload_length].map(|length| vec![0; length as usize]);
        for part in [&mut label, &mut payload] {
            source.read_exact(part)?;
            checksum.update(part);
        }
        let is_intact = checksum.finalize().to_le_bytes() == bytes(source)?;
        let label = serde_json::from_slice::<Label>(&label)
            .ok()
            .filter(|label| is_intact && !label.runs.is_empty());
        Ok(label.map(|label| {
            (Self { label, payload }, offset + HEAD + label_length + payload_length + TAIL)
        }))
    }
}

/// Shows `visit` every intact frame with its offset, and tells whether any bytes were not in one.
pub fn scan(
    source: &mut (impl Read + Seek),
    mut visit: impl FnMut(u64, Frame),
) -> io::Result<bool> {
    let length = source.seek(SeekFrom::End(0))?;
    let (mut offset, mut is_damaged) = (0, false);
    while offset < length {
        if let Some((frame, next)) = Frame::read(source, offset, length)? {
            visit(offset, frame);
            offset = next;
        } else {
            is_damaged = true;
            offset = next_magic(source, offset + 1)?.unwrap_or(length);
        }
    }
    Ok(is_damaged)
}

fn next_magic(source: &mut (impl Read + Seek), from: u64) -> io::Result<Option<u64>> {
    source.seek(SeekFrom::Start(from))?;
    let mut window = 0_u64;
    for (end, byte) in (from + 1..).zip(io::BufReader::new(source).bytes()) {
        window = window << 8 | u64::from(byte?);
        if window.to_be_bytes() == MAGIC {
            return Ok(Some(end - MAGIC.len() as u64));
        }
    }
    Ok(None)
}

fn bytes<const COUNT: usize>(source: &mut impl Read) -> io::Result<[u8; COUNT]> {
    let mut bytes = [0; COUNT];
    source.read_exact(&mut bytes).map(|()| bytes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn frames() -> impl Strategy<Value = Vec<Frame>> {
        let frame =
            (0..100_u64, prop::collection::vec(any::<u8>(), 0..60)).prop_map(|(first, payload)| {
                Frame {
                    label: Label {
                        keys: vec!["key".to_owned()],
                        runs: first..first + 1,
                        examples: 7,
                    },
                    payload,
                }
            });
        prop::collection::vec(frame, 1..6)
    }

    fn read_all(bytes: &[u8]) -> (Vec<Frame>, bool) {
        let mut found = Vec::new();
        let is_damaged = scan(&mut io::Cursor::new(bytes), |_, frame| found.push(frame)).unwrap();
        (found, is_damaged)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn a_changed_byte_costs_exactly_its_frame(
            mut frames in frames(),
            which: prop::sample::Index,
            place: prop::sample::Index,
            change in 1..=255_u8,
        ) {
            let mut encoded: Vec<Vec<u8>> = frames.iter().map(Frame::encode).collect();
            prop_assert_eq!(read_all(&encoded.concat()), (frames.clone(), false));
            let which = which.index(frames.len());
            *place.get_mut(&mut encoded[which]) ^= change;
            frames.remove(which);
            prop_assert_eq!(read_all(&encoded.concat()), (frames, true));
        }

        #[test]
        fn a_cut_costs_exactly_the_last_frame(mut frames in frames(), cut in 1..28_usize) {
            let bytes: Vec<u8> = frames.iter().flat_map(Frame::encode).collect();
            frames.pop();
            prop_assert_eq!(read_all(&bytes[..bytes.len() - cut]), (frames, true));
        }

        #[test]
        fn noise_holds_no_frame(noise in prop::collection::vec(any::<u8>(), 0..200)) {
            prop_assert_eq!(read_all(&[&MAGIC[..], &noise].concat()), (Vec::new(), true));
        }
    }
}
