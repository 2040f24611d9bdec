//! Where an outcome finds its runs again.

use std::fmt;
use std::sync::Arc;

use orderpar_batch::{Directory, MemoryStore, Store};

use crate::Error;

#[derive(Clone)]
pub(crate) enum KeptRuns {
    Memory(Arc<MemoryStore>),
    /// A results directory, which holds no lock.
    Directory(Arc<Directory>),
    Dropped,
}

impl KeptRuns {
    pub fn store(&self) -> Result<Arc<dyn Store + Send>, Error> {
        match self {
            Self::Memory(store) => Ok(Arc::clone(store) as _),
            Self::Directory(directory) => Ok(Arc::clone(directory) as _),
            Self::Dropped => Err(Error::bad_input("this outcome has dropped its runs")),
        }
    }
}

impl fmt::Debug for KeptRuns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeptRuns").finish_non_exhaustive()
    }
}
