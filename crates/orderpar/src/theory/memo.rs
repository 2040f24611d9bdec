//! Keeps what the theory has computed, so that judging or drawing again computes nothing.
//!
//! A results directory keeps it in files. Any other call keeps the latest of it in its options.

use std::collections::VecDeque;
use std::fmt::Debug;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use orderpar_batch::{Directory, THEORY_FOLDER};
use orderpar_model::{Case, digest};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The most bytes that are kept in memory. They hold the paths of a default budget several times.
const MOST_BYTES: usize = 512 << 20;

/// The latest results, by name, from the oldest.
#[derive(Default)]
pub(crate) struct Recent(Mutex<VecDeque<(String, Arc<Vec<u8>>)>>);

impl Recent {
    fn entries(&self) -> MutexGuard<'_, VecDeque<(String, Arc<Vec<u8>>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, name: &str) -> Option<Arc<Vec<u8>>> {
        self.entries().iter().find(|it| it.0 == name).map(|it| Arc::clone(&it.1))
    }

    pub fn all(&self) -> Vec<(String, Vec<u8>)> {
        self.entries().iter().map(|(name, bytes)| (name.clone(), bytes.to_vec())).collect()
    }

    pub fn add(&self, name: String, bytes: Vec<u8>) {
        let mut entries = self.entries();
        entries.push_back((name, Arc::new(bytes)));
        let mut total: usize = entries.iter().map(|it| it.1.len()).sum();
        while total > MOST_BYTES {
            total -= entries.pop_front().map_or(total, |it| it.1.len());
        }
    }
}

impl Debug for Recent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Recent").finish_non_exhaustive()
    }
}

/// Where one call looks for results, and leaves its own.
#[derive(Clone, Copy)]
pub(crate) struct Memo<'a> {
    pub directory: Option<&'a Directory>,
    pub recent: &'a Recent,
}

impl Memo<'_> {
    /// The answer to a `question` about the dynamics of `case`. A failure is not kept.
    pub fn get<T: Serialize + DeserializeOwned, E>(
        self,
        case: &Case,
        question: impl Debug,
        compute: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        if let Some(answer) = self.known(case, &question) {
            return Ok(answer);
        }
        let (answer, name) = (compute()?, name_of(case, &question));
        let bytes = postcard::to_stdvec(&answer).expect("an answer is plain data");
        match self.claimed() {
            // An answer that finds no room there is computed again, and the results report the full disk.
            Some(directory) => drop(directory.keep(&name, &bytes)),
            None => self.recent.add(name, bytes),
        }
        Ok(answer)
    }

    /// The answer, if it has been kept. A directory that can be written must have it itself.
    pub fn known<T: DeserializeOwned>(self, case: &Case, question: &dyn Debug) -> Option<T> {
        let name = name_of(case, question);
        let on_disk = self.directory.and_then(|it| it.kept(&name)).map(Arc::new);
        let bytes =
            on_disk.or_else(|| self.recent.get(&name).filter(|_| self.claimed().is_none()))?;
        postcard::from_bytes(&bytes).ok()
    }

    fn claimed(&self) -> Option<&Directory> {
        self.directory.filter(|it| it.is_claimed())
    }
}

fn name_of(case: &Case, question: &dyn Debug) -> String {
    let methods = (case.theory.fast_variables, case.theory.closure);
    let key = format!("{:?}", (orderpar_theory::VERSION, case.dynamics.key(), methods, question));
    format!("{THEORY_FOLDER}/{}", digest(key))
}
