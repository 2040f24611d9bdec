//! One case of an experiment, with everything resolved.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{
    Check, Dynamics, Engine, Ensemble, Escape, Feature, FluctuationTheory, Model, Observables,
    Optimize, Precision, Quantity, TheoryOptions,
};

/// One setting of all parameters.
#[derive(Debug, Clone)]
pub struct Case {
    /// As it appears in the results.
    pub name: String,
    /// The name of the `[[case]]` that it comes from, or nothing.
    pub group: String,
    /// Each swept key, and its part of the name, such as `eta=0.5`.
    pub swept: Vec<(String, String)>,
    /// Every key that is in force with a plain number as its value. A swept vector or matrix of
    /// which one number varies counts as that number.
    pub numbers: BTreeMap<String, f64>,
    /// How the networks learn.
    pub dynamics: Arc<Dynamics>,
    /// The α asked for, strictly increasing. Empty if the file has no `time`.
    pub alphas: Vec<f64>,
    /// How many networks to train, and how large.
    pub simulation: Simulation,
    /// Where the theory comes from.
    pub theory: TheoryOptions,
    /// What is reported at each α.
    pub observables: Observables,
    /// Whether each run's hidden units are matched to the theory's before averaging.
    pub align: bool,
    /// The crossing to time in each run.
    pub escape: Option<Escape>,
    /// How the verdict is reached.
    pub check: Check,
    /// How the best schedule is sought, if this is a two-layer network on fresh examples.
    pub optimize: Option<Optimize>,
    /// What the file leaves to the program. The other fields hold what is in force.
    pub auto: Automatic,
    /// The case at each of its N alone, if its theory depends on N: through a formula, or through
    /// the size of a batch. The other fields are then those at the largest N.
    pub by_size: Vec<Case>,
}

/// The `simulation` table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Simulation {
    /// The values of N, strictly increasing.
    pub sizes: Vec<usize>,
    /// Runs at each N; zero for a case with theory alone.
    pub runs: u64,
    /// The root of every random stream.
    pub seed: u64,
    /// How a network is simulated.
    pub engine: Engine,
    /// How many of the runs, the last ones, come from the reduced engine in its place.
    pub pooled_runs: u64,
    /// In what arithmetic.
    pub precision: Precision,
}

/// Which settings of a case are "auto".
#[derive(Debug, Clone, Copy)]
pub struct Automatic {
    /// The diffusion may take the place of the linear theory.
    pub fluctuations: bool,
    /// The median may take the place of the mean.
    pub statistic: bool,
    /// Further looks may add paths.
    pub paths: bool,
    /// Further looks may add runs.
    pub runs: bool,
    /// The reduced engine may make those runs.
    pub engine: bool,
    /// The seconds of one core, by the models of cost, that the further looks of all cases may take.
    pub budget: f64,
}

impl Automatic {
    /// The runs of the first look.
    pub const FIRST_RUNS: u64 = 100;
    /// The paths of the first look.
    pub const FIRST_PATHS: u64 = 1000;
    /// One look to measure the spread, one that is sized by it, and two in case that falls short.
    const LOOKS: usize = 4;
}

impl Simulation {
    /// The last of its N.
    pub fn largest_size(&self) -> usize {
        self.sizes[self.sizes.len() - 1]
    }
}

impl Case {
    /// The last α that is asked for.
    pub fn last_alpha(&self) -> f64 {
        self.alphas.last().copied().unwrap_or(0.0)
    }

    /// Whether any network is trained, or the case is theory alone.
    pub fn has_runs(&self) -> bool {
        self.simulation.runs > 0
    }

    /// Whether the paths of the diffusion predict its runs.
    pub fn has_paths(&self) -> bool {
        self.theory.fluctuations == FluctuationTheory::Diffusion
    }

    /// Whether it has no paths, but could.
    pub fn could_have_paths(&self) -> bool {
        let mut judged = self.check.observables.iter().flat_map(|&it| self.observables.sources(it));
        !self.has_paths()
            && judged.all(|it| self.observables.quantity(it) != Some(Quantity::EpsAvg))
            && self.theory.start_alpha.is_none()
            && self.parts().iter().all(|part| {
                part.dynamics.supports(Feature::Diffusion).is_ok()
                    && part.dynamics.has_room_to_reduce(part.simulation.sizes[0])
            })
    }

    /// Whether the reduced engine can make its runs at each N.
    pub fn is_reducible(&self) -> bool {
        self.parts().iter().all(|part| {
            part.dynamics.supports(Feature::Engine(Engine::Reduced)).is_ok()
                && part.dynamics.has_room_to_reduce(part.simulation.sizes[0])
        })
    }

    /// The most looks that it may take at its runs. They share the risk of a false verdict.
    pub fn looks(&self) -> usize {
        let can_grow = self.auto.runs || (self.auto.paths && self.has_paths());
        if can_grow && self.auto.budget > 0.0 { Automatic::LOOKS } else { 1 }
    }

    /// Makes a `change` to the case, and to each of [`Self::by_size`].
    pub fn change(&mut self, change: impl Fn(&mut Self)) {
        self.by_size.iter_mut().for_each(&change);
        change(self);
    }

    /// The case as it is at N = `size`.
    pub fn at(&self, size: usize) -> &Self {
        self.by_size.iter().find(|part| part.simulation.sizes == [size]).unwrap_or(self)
    }

    /// The parts that each have one theory: [`Self::by_size`], or else the whole.
    pub fn parts(&self) -> &[Self] {
        if self.by_size.is_empty() { std::slice::from_ref(self) } else { &self.by_size }
    }

    /// Whether all its N approach one curve, at the same α. A batch may then grow in proportion to N.
    pub fn has_one_limit(&self) -> bool {
        let limit = |case: &Self| {
            let mut dynamics = (*case.dynamics).clone();
            let share = dynamics
                .has_long_steps()
                .then(|| dynamics.batch() as f64 / case.simulation.largest_size() as f64);
            if let (Model::TwoLayer(network), Some(_)) = (&mut dynamics.model, share) {
                (network.training.batch, network.training.batch_dimension) = (1, 0);
            }
            (dynamics, share, case.alphas.clone(), case.theory.file.clone())
        };
        self.by_size.iter().all(|part| limit(part) == limit(self))
    }

    /// The N that are judged: all if each has a theory of its own, and else the largest.
    pub fn judged_sizes(&self) -> &[usize] {
        let sizes = &self.simulation.sizes;
        if self.has_one_limit() { &sizes[sizes.len() - 1..] } else { sizes }
    }

    /// The α at which the theory alone is reported: those asked for, or the nearest whole batches.
    pub fn theory_alphas(&self) -> Vec<f64> {
        if self.dynamics.batch() == 1 {
            return self.alphas.clone();
        }
        let size = self.simulation.largest_size();
        self.reported_steps(size).into_iter().map(|steps| steps as f64 / size as f64).collect()
    }

    /// The examples in the whole batches nearest to each α asked for at N = `size`, without repeats.
    pub fn reported_steps(&self, size: usize) -> Vec<u64> {
        let (alphas, batch) = (&self.at(size).alphas, self.at(size).dynamics.batch());
        let nearest = |alpha: &f64| (alpha * size as f64 / batch as f64).round() as u64;
        let mut steps: Vec<u64> =
            alphas.iter().map(|it| nearest(it).saturating_mul(batch)).collect();
        steps.dedup();
        steps
    }

    /// Each ensemble that has runs of this case at N = `size`, in their order, and how many.
    pub fn ensembles(&self, size: usize) -> impl Iterator<Item = (Ensemble, u64)> {
        let Simulation { runs, pooled_runs, seed, .. } = self.simulation;
        // No file can name such a seed, so these runs share no random number with the first ones.
        let pooled = (pooled_runs > 0).then(|| {
            (
                Ensemble { engine: Engine::Reduced, seed: seed | 1 << 63, ..self.ensemble(size) },
                pooled_runs,
            )
        });
        std::iter::once((self.ensemble(size), runs - pooled_runs)).chain(pooled)
    }

    /// The first of [`Self::ensembles`]. Its runs record their start even if it is not reported.
    pub fn ensemble(&self, size: usize) -> Ensemble {
        let later = self.reported_steps(size).into_iter().filter(|&steps| steps > 0);
        Ensemble {
            dynamics: Arc::clone(&self.at(size).dynamics),
            engine: self.simulation.engine,
            precision: self.simulation.precision,
            size,
            seed: self.simulation.seed,
            steps: std::iter::once(0).chain(later).collect(),
        }
    }
}
