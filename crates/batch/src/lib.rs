//! Computes the runs that a job still lacks, on all cores, and keeps them.
//!
//! A run's bytes depend only on its ensemble and its index. Everything here rests on that: work may
//! be split, stopped, repeated or merged in any way, and the records come out the same.
//!
//! Internal to `orderpar`, with no stable interface.

mod assignment;
mod checkpoint;
mod directory;
mod error;
mod execute;
mod experiment_files;
pub mod frame;
mod job;
mod journal;
mod ledger;
mod lock;
mod lock_file;
mod manifest;
mod memory_store;
mod migration;
mod mutex;
mod outputs;
mod plan;
mod ranges;
mod shard;
mod staging;
mod status;
mod store;

pub use directory::{Directory, THEORY_FOLDER};
pub use error::BatchError;
pub use execute::{Control, Execution, execute};
pub use experiment_files::{Earlier, file_to_run};
pub use job::Job;
pub use manifest::Manifest;
pub use memory_store::{FinishedRuns, MemoryStore};
pub use outputs::{require_own, write_outputs};
pub use shard::{InvalidShard, MAX_SHARDS, Shard};
pub use staging::{Contents, holds, write_file};
pub use status::Status;
pub use store::Store;
