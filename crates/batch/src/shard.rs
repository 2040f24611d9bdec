//! Names one of the parts into which `assignment` splits a job.

use std::fmt;
use std::str::FromStr;

/// The most parts of a job.
pub const MAX_SHARDS: u32 = 100_000;

/// Part I of N, written `I/N` with I from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shard {
    pub(crate) count: u32,
    pub(crate) index: u32,
}

/// A text that is not `I/N`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a shard is I/N with I from 0 to N − 1 and N at most {MAX_SHARDS}, such as 0/4")]
pub struct InvalidShard;

impl Shard {
    /// The whole job.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Part `index` of `count`.
    pub fn new(index: u32, count: u32) -> Result<Self, InvalidShard> {
        (index < count && count <= MAX_SHARDS).then_some(Self { index, count }).ok_or(InvalidShard)
    }

    /// The number of parts.
    pub fn count(self) -> u32 {
        self.count
    }

    /// This shard and the others of its split.
    pub fn siblings(self) -> impl Iterator<Item = Self> {
        (0..self.count).map(move |index| Self { index, ..self })
    }

    pub(crate) fn file_name(self) -> String {
        format!("{}-of-{}", self.index, self.count)
    }

    pub(crate) fn from_file_name(name: &str) -> Option<Self> {
        name.replace("-of-", "/").parse().ok()
    }
}

impl FromStr for Shard {
    type Err = InvalidShard;

    fn from_str(text: &str) -> Result<Self, InvalidShard> {
        let (index, count) = text.split_once('/').ok_or(InvalidShard)?;
        let number = |text: &str| text.trim().parse().map_err(|_| InvalidShard);
        Self::new(number(index)?, number(count)?)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn only_a_part_of_the_whole_is_a_shard() {
        assert_eq!("3/4".parse(), Shard::new(3, 4));
        for text in ["4/4", "0/0", "-1/4", "1", "a/b"] {
            assert_eq!(text.parse::<Shard>(), Err(InvalidShard));
        }
    }
}
