//! A task's state as plain lists, for saving.

use serde::{Deserialize, Serialize};

use crate::SimError;
use crate::random::Generator;

/// An engine's generators and numbers, in an order that the engine chooses.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    generators: Vec<Generator>,
    numbers: Vec<f64>,
}

impl Snapshot {
    pub fn add_generator(&mut self, generator: &Generator) {
        self.generators.push(generator.clone());
    }

    pub fn add<'a>(&mut self, numbers: impl IntoIterator<Item = &'a f64>) {
        self.numbers.extend(numbers);
    }

    pub fn into_reader(self) -> Reader {
        Reader { generators: self.generators.into_iter(), numbers: self.numbers.into_iter() }
    }
}

/// Hands a [`Snapshot`] back in the order in which it was written.
pub(crate) struct Reader {
    generators: std::vec::IntoIter<Generator>,
    numbers: std::vec::IntoIter<f64>,
}

impl Reader {
    pub fn read_generator(&mut self, generator: &mut Generator) -> Result<(), SimError> {
        *generator = self.generators.next().ok_or(SimError::BadSnapshot)?;
        Ok(())
    }

    pub fn read<'a>(
        &mut self,
        numbers: impl IntoIterator<Item = &'a mut f64>,
    ) -> Result<(), SimError> {
        for number in numbers {
            *number = self.numbers.next().ok_or(SimError::BadSnapshot)?;
        }
        Ok(())
    }

    pub fn is_spent(&self) -> bool {
        self.generators.len() == 0 && self.numbers.len() == 0
    }

    /// Fails if anything is left over.
    pub fn finish(self) -> Result<(), SimError> {
        if self.is_spent() { Ok(()) } else { Err(SimError::BadSnapshot) }
    }
}
