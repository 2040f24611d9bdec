//! A task's state as plain lists, for saving.

use serde::{Deserialize, Serialize};

use crate::random::Generator;

/// The bytes are not a saved state of this task.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[error("the saved state is damaged or belongs to other runs")]
pub struct BadSnapshot;

/// An engine's generators and numbers, in an order that the engine chooses.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    generators: Vec<Generator>,
    numbers: Vec<f64>,
}

impl Snapshot {
    /// Appends a generator.
    pub fn add_generator(&mut self, generator: &Generator) {
        self.generators.push(generator.clone());
    }

    /// Appends numbers.
    pub fn add<'a>(&mut self, numbers: impl IntoIterator<Item = &'a f64>) {
        self.numbers.extend(numbers);
    }

    /// Starts to read from the beginning.
    pub fn into_reader(self) -> Reader {
        Reader { generators: self.generators.into_iter(), numbers: self.numbers.into_iter() }
    }
}

/// Hands a [`Snapshot`] back in the order in which it was written.
pub struct Reader {
    generators: std::vec::IntoIter<Generator>,
    numbers: std::vec::IntoIter<f64>,
}

impl Reader {
    /// Overwrites `generator` with the next one.
    pub fn read_generator(&mut self, generator: &mut Generator) -> Result<(), BadSnapshot> {
        *generator = self.generators.next().ok_or(BadSnapshot)?;
        Ok(())
    }

    /// Overwrites `numbers` with the next ones.
    pub fn read<'a>(
        &mut self,
        numbers: impl IntoIterator<Item = &'a mut f64>,
    ) -> Result<(), BadSnapshot> {
        for number in numbers {
            *number = self.numbers.next().ok_or(BadSnapshot)?;
        }
        Ok(())
    }

    /// Whether everything has been read.
    pub fn is_spent(&self) -> bool {
        self.generators.len() == 0 && self.numbers.len() == 0
    }

    /// Fails if anything is left over.
    pub fn finish(self) -> Result<(), BadSnapshot> {
        if self.is_spent() { Ok(()) } else { Err(BadSnapshot) }
    }
}
