//! Where a call, and later its outcome, finds the runs.

use std::fmt;
use std::sync::Arc;

use orderpar_batch::{Directory, MemoryStore, Store};
use orderpar_report::Choices;

use crate::Error;
use crate::input::options::Call;
use crate::theory::memo::Memo;

#[derive(Clone)]
pub(crate) enum KeptRuns {
    Memory(Arc<MemoryStore>),
    Directory(Arc<Directory>),
    /// Those of an outcome that was packed, with the choices that were made for it.
    Unpacked(Arc<MemoryStore>, Vec<Choices>),
    Dropped,
}

impl KeptRuns {
    pub fn store(&self) -> Result<Arc<dyn Store + Send>, Error> {
        match self {
            Self::Memory(store) | Self::Unpacked(store, _) => Ok(Arc::clone(store) as _),
            Self::Directory(directory) => Ok(Arc::clone(directory) as _),
            Self::Dropped => Err(Error::bad_input("this outcome has dropped its runs")),
        }
    }

    pub fn directory(&self) -> Option<&Directory> {
        if let Self::Directory(directory) = self { Some(directory) } else { None }
    }

    /// Whether more runs may be trained into it.
    pub fn can_grow(&self) -> bool {
        matches!(self, Self::Memory(_)) || self.directory().is_some_and(Directory::is_claimed)
    }

    /// The theory is kept beside the runs.
    pub fn memo<'a>(&'a self, call: &'a Call<'_>) -> Memo<'a> {
        Memo { directory: self.directory(), recent: &call.options.recent }
    }

    /// These runs, without the lock on any directory.
    pub fn for_reading(&self) -> Self {
        self.directory().map_or(self.clone(), |it| Self::Directory(Arc::new(it.for_reading())))
    }
}

impl fmt::Debug for KeptRuns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeptRuns").finish_non_exhaustive()
    }
}
