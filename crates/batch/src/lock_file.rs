//! A lock on one file, which binds other nodes, other processes and the other jobs of this one.
//!
//! It is an `fcntl` lock, since `flock` stays within one node on GPFS. Such a lock belongs to the
//! whole process, and ends when any descriptor of the file is closed. So each file is opened once,
//! and the jobs of this process settle among themselves who holds it.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Mutex;

use crate::BatchError;
use crate::error::During;
use crate::mutex::locked;

/// The files that this process has locked. They are opened and closed only under this mutex.
static HELD: Mutex<BTreeMap<system::FileId, Held>> = Mutex::new(BTreeMap::new());

/// Whether others may hold the same lock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Shared,
    Exclusive,
}

struct Held {
    /// Closing it ends the lock.
    _file: File,
    access: Access,
    holders: usize,
}

/// Holds its lock until it is dropped.
#[derive(Debug)]
pub(crate) struct LockFile(system::FileId);

impl LockFile {
    /// Locks the file at `path`, and creates it if need be. Gives nothing if another holds it.
    pub fn try_new(path: &Path, access: Access) -> Result<Option<Self>, BatchError> {
        let mut all = locked(&HELD);
        if let Ok(id) = system::FileId::of(path)
            && let Some(held) = all.get_mut(&id)
        {
            if [access, held.access].contains(&Access::Exclusive) {
                return Ok(None);
            }
            held.holders += 1;
            return Ok(Some(Self(id)));
        }
        let file = File::options().read(true).append(true).create(true).open(path);
        let file = file.during("write", path)?;
        let id = system::FileId::of(path).during("read", path)?;
        match system::try_lock(&file, access) {
            Ok(()) => {
                all.insert(id.clone(), Held { _file: file, access, holders: 1 });
                Ok(Some(Self(id)))
            }
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(source)) => {
                Err(BatchError::NoLocks { path: path.to_owned(), source })
            }
        }
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        let mut all = locked(&HELD);
        let Some(held) = all.get_mut(&self.0) else { return };
        held.holders -= 1;
        if held.holders == 0 {
            all.remove(&self.0);
        }
    }
}

#[cfg(unix)]
mod system {
    use std::fs::{self, File, TryLockError};
    use std::io;
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;

    use rustix::fs::{FlockOperation, fcntl_lock};
    use rustix::io::Errno;

    use super::Access;

    /// The device and the inode, which are the same under every path to a file.
    #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
    pub struct FileId(u64, u64);

    impl FileId {
        pub fn of(path: &Path) -> io::Result<Self> {
            fs::metadata(path).map(|found| Self(found.dev(), found.ino()))
        }
    }

    pub fn try_lock(file: &File, access: Access) -> Result<(), TryLockError> {
        let operation = match access {
            Access::Shared => FlockOperation::NonBlockingLockShared,
            Access::Exclusive => FlockOperation::NonBlockingLockExclusive,
        };
        fcntl_lock(file, operation).map_err(|error| match error {
            Errno::AGAIN | Errno::ACCESS => TryLockError::WouldBlock,
            other => TryLockError::Error(other.into()),
        })
    }
}

#[cfg(not(unix))]
mod system {
    use std::fs::{self, File, TryLockError};
    use std::io;
    use std::path::{Path, PathBuf};

    use super::Access;

    #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
    pub struct FileId(PathBuf);

    impl FileId {
        pub fn of(path: &Path) -> io::Result<Self> {
            fs::canonicalize(path).map(Self)
        }
    }

    pub fn try_lock(file: &File, access: Access) -> Result<(), TryLockError> {
        match access {
            Access::Shared => file.try_lock_shared(),
            Access::Exclusive => file.try_lock(),
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;
    use std::os::unix::fs::{MetadataExt, symlink};

    use super::Access::{Exclusive, Shared};
    use super::*;

    /// Whether the kernel lists an `fcntl` lock of this process on the file.
    fn binds_other_nodes(path: &Path) -> bool {
        let owner = format!(" {} ", std::process::id());
        let inode = format!(":{} ", fs::metadata(path).unwrap().ino());
        let locks = fs::read_to_string("/proc/locks").unwrap();
        locks.lines().any(|line| ["POSIX", &owner, &inode].iter().all(|part| line.contains(part)))
    }

    #[test]
    fn jobs_of_one_process_exclude_each_other_and_never_drop_each_others_lock() {
        let folder = tempfile::tempdir().unwrap();
        let (path, alias) = (folder.path().join("lock"), folder.path().join("alias"));
        symlink(&path, &alias).unwrap();
        let pairs = [(Exclusive, Exclusive), (Exclusive, Shared), (Shared, Exclusive)];
        for (first, second) in pairs {
            let _held = LockFile::try_new(&path, first).unwrap().unwrap();
            assert!(LockFile::try_new(&alias, second).unwrap().is_none());
            assert!(binds_other_nodes(&path));
        }
        let [first, second] =
            [&path, &alias].map(|path| LockFile::try_new(path, Shared).unwrap().unwrap());
        drop(first);
        assert!(binds_other_nodes(&path));
        drop(second);
        assert!(!binds_other_nodes(&path));
    }
}
