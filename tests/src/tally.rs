//! What comes of many seeded experiments.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Mutex;
use std::thread;

/// The seeds behind each kind of ending. It displays as a line for each kind.
pub struct Tally(BTreeMap<String, Vec<u64>>);

impl Tally {
    /// Of the `endings` of each seed.
    pub fn of(seeds: Range<u64>, endings: impl Fn(u64) -> Vec<String> + Sync) -> Self {
        let (seeds, tally) = (Mutex::new(seeds), Mutex::new(BTreeMap::<_, Vec<_>>::new()));
        let next = || seeds.lock().unwrap().next();
        let work = || {
            for seed in std::iter::from_fn(next) {
                for ending in endings(seed) {
                    tally.lock().unwrap().entry(ending).or_default().push(seed);
                }
            }
        };
        let threads = thread::available_parallelism().map_or(1, usize::from);
        thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
        Self(tally.into_inner().unwrap())
    }

    /// How often an ending begins with these `words`.
    pub fn count(&self, words: &str) -> usize {
        self.0.iter().filter(|it| it.0.starts_with(words)).map(|it| it.1.len()).sum()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(ending, seeds)| {
            writeln!(f, "{ending}: {}, such as {:?}", seeds.len(), &seeds[..seeds.len().min(20)])
        })
    }
}
