//! Blocks and sources, reduced to white problems with the same fields.
//!
//! With z_b the input along the teacher's axes in block b, and τ = Σ λ t, the teacher's fields are
//! those of the white normals z = Σ √t z_b/√τ. Let Ā = Σ λ √t A_b/τ and D_b = A_b − √t Ā. The student's
//! fields are then √τ Ā z plus a residual of covariance Σ λ (P_b + D_b D_bᵀ), a sum in which nothing
//! cancels. One set of averages for each source serves all blocks: with H = ⟨∂δ/∂x⟩, and μ the mean of
//! a cluster,
//!
//! ```text
//! ⟨δ z_bᵀ⟩ = λ H D_b + λ √(t/τ) ⟨δ zᵀ⟩ + √t ⟨δ⟩ μᵀL        ⟨δ p_bᵀ⟩ = λ H P_b
//! ```
//!
//! A cluster's label depends on no field, so there Ā = 0. A latent teacher has τ = 1, and a block sees it with κ/λ
//! times √t in place of √t. The rest of τ is hidden from all inputs, and adds that multiple of Ā Āᵀ to the residual.

use std::sync::{Arc, Mutex, PoisonError};

use ndarray::{Array1, Array2, Axis, aview1, s};
use orderpar_model::two_layer::typed::Setting;
use orderpar_model::two_layer::{FieldCovariance, Stage, TwoLayer};

use super::averages::Moments;
use super::state::{Basis, State};

/// Something that is prepared for the white problem of each source.
pub struct PerSource<'a, T> {
    net: &'a TwoLayer,
    prepare: Box<dyn Fn(&TwoLayer) -> T + Send + Sync>,
    /// For the τ of α = 0.
    initial: Arc<[T]>,
    /// For the τ that was last asked for.
    latest: Mutex<(f64, Arc<[T]>)>,
}

impl<'a, T> PerSource<'a, T> {
    pub fn new(
        net: &'a TwoLayer,
        basis: &Basis,
        prepare: impl Fn(&TwoLayer) -> T + Send + Sync + 'static,
    ) -> Self {
        let tau = teacher_variance(basis, &variances(basis, 0.0, Stage::Training));
        let initial = Self::prepared(net, tau, &prepare);
        Self {
            net,
            prepare: Box::new(prepare),
            latest: Mutex::new((tau, initial.clone())),
            initial,
        }
    }

    fn prepared(net: &TwoLayer, tau: f64, prepare: &dyn Fn(&TwoLayer) -> T) -> Arc<[T]> {
        (0..net.sources.count())
            .map(|source| prepare(&net.white(source, &(tau * &net.teacher.t))))
            .collect()
    }

    /// What is prepared for the first source at α = 0. All others use the same method at the same cost.
    pub fn first(&self) -> &T {
        &self.initial[0]
    }

    /// What is prepared for each source, for the variances of `whitened`.
    pub fn of(&self, whitened: &Whitened) -> Arc<[T]> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if latest.0 != whitened.tau {
            *latest = (whitened.tau, Self::prepared(self.net, whitened.tau, &self.prepare));
        }
        latest.1.clone()
    }
}

fn variances(basis: &Basis, alpha: f64, stage: Stage) -> Vec<f64> {
    basis.blocks.iter().map(|block| block.variance_at(alpha, stage)).collect()
}

fn teacher_variance(basis: &Basis, variances: &[f64]) -> f64 {
    let terms =
        basis.blocks.iter().zip(variances).map(|(block, variance)| block.teacher_share * variance);
    basis.coupling.map_or_else(|| terms.sum(), |_| 1.0)
}

/// The √t of each block, or what takes its place.
fn roots<'a>(basis: &'a Basis, variances: &'a [f64]) -> impl Iterator<Item = f64> {
    basis.blocks.iter().zip(variances).map(|(block, variance)| match basis.coupling {
        Some(coupling) if block.teacher_share > 0.0 => {
            block.teacher_share.sqrt() * coupling / variance
        }
        _ => block.teacher_share.sqrt(),
    })
}

/// A student at one α, as the white problems see it.
pub struct Whitened<'a> {
    net: &'a TwoLayer,
    basis: &'a Basis,
    state: &'a State,
    /// λ of each block.
    pub variances: Vec<f64>,
    /// τ.
    tau: f64,
    /// √τ Ā.
    inside: Array2<f64>,
    /// The covariance of the residual.
    pub outside: Array2<f64>,
    /// D of each block.
    deviations: Vec<Array2<f64>>,
}

impl<'a> Whitened<'a> {
    pub fn new(
        net: &'a TwoLayer,
        basis: &'a Basis,
        state: &'a State,
        alpha: f64,
        stage: Stage,
    ) -> Self {
        let (variances, rows) = (variances(basis, alpha, stage), basis.rows);
        let tau = teacher_variance(basis, &variances);
        let roots = || roots(basis, &variances);
        let insides = || state.inside.axis_chunks_iter(Axis(0), rows);
        let mut mean = Array2::zeros((rows, net.teachers()));
        if tau > 0.0 && net.sources.clusters().is_empty() {
            for ((root, variance), inside) in roots().zip(&variances).zip(insides()) {
                mean.scaled_add(variance * root / tau, &inside);
            }
        }
        let deviations =
            Vec::from_iter(roots().zip(insides()).map(|(root, inside)| &inside - root * &mean));
        let mut outside = Array2::zeros((rows, rows));
        for ((own, &variance), deviation) in
            state.outside.axis_chunks_iter(Axis(0), rows).zip(&variances).zip(&deviations)
        {
            outside.scaled_add(variance, &(deviation.dot(&deviation.t()) + own));
        }
        if basis.coupling.is_some() {
            let seen: f64 =
                roots().zip(&variances).map(|(root, variance)| variance * root * root).sum();
            outside.scaled_add((tau - seen).max(0.0), &mean.dot(&mean.t()));
        }
        Self { net, basis, state, variances, tau, inside: tau.sqrt() * mean, outside, deviations }
    }

    /// The covariances of the fields.
    pub fn fields(&self) -> FieldCovariance {
        let units = self.state.units();
        let inside = self.inside.slice(s![..units, ..]);
        FieldCovariance {
            t: self.tau * &self.net.teacher.t,
            q: inside.dot(&inside.t()) + self.outside.slice(s![..units, ..units]),
            r: self.tau.sqrt() * inside.dot(&self.basis.teacher.t()),
        }
    }

    /// What the examples of a typed model have in common at `alpha`.
    pub fn setting(&self, alpha: f64) -> Setting {
        let (teachers, mut vectors) = (self.net.teachers(), self.basis.vectors(&self.student(0)));
        vectors.slice_mut(s![..teachers, ..]).map_inplace(|it| *it *= self.tau.sqrt());
        let overlaps = self.basis.order_parameters(self.state).gram(&self.net.teacher.t);
        Setting { overlaps, vectors, scalars: self.state.w.clone(), alpha }
    }

    /// Lᵀμ, if `source` is a cluster. The mean of z_b is √t times this.
    pub fn centre(&self, source: usize) -> Option<Array1<f64>> {
        self.net
            .sources
            .clusters()
            .get(source)
            .map(|cluster| aview1(&cluster.mean).dot(&self.basis.teacher))
    }

    /// The student in the white problem of `source`.
    pub fn student(&self, source: usize) -> State {
        let weights = self.net.weights_per_head();
        let w = self.state.w[self.net.sources.head(source) * weights..][..weights].to_vec();
        let mut student = State {
            inside: self.inside.clone(),
            outside: self.outside.clone(),
            w,
            theta: self.state.theta.clone(),
            memory: Vec::new(),
        };
        if let Some(centre) = self.centre(source) {
            student.inside = Array2::zeros((self.basis.rows, 1));
            for (unit, theta) in student.theta.iter_mut().enumerate() {
                let shift = |row| {
                    self.basis.block_of(row).teacher_share.sqrt()
                        * self.state.inside.row(row).dot(&centre)
                };
                *theta += self.state.parts(unit).map(shift).sum::<f64>();
            }
        }
        student
    }

    /// The moments of each block at `alpha`, from the `white` ones of a source and its student. Their
    /// `square` includes the block's sλ.
    pub fn moments(&self, alpha: f64, white: impl Fn(usize, &State) -> Moments) -> Vec<Moments> {
        let (units, teachers) = (self.state.units(), self.net.teachers());
        let mut total = Moments::zeros(units, teachers);
        total.weight = Array1::zeros(self.state.w.len());
        let mut shifts = total.inside.clone();
        for (source, chance) in
            self.net.sources.chances(alpha).into_iter().enumerate().filter(|it| it.1 > 0.0)
        {
            let own = white(source, &self.student(source)).scaled(chance);
            match self.centre(source) {
                Some(centre) => shifts += &(&own.threshold.view().insert_axis(Axis(1)) * &centre),
                None => total.inside += &own.inside,
            }
            let first = self.net.sources.head(source) * own.weight.len();
            total
                .weight
                .slice_mut(s![first..first + own.weight.len()])
                .scaled_add(1.0, &own.weight);
            total.response += &own.response;
            total.square += &own.square;
            total.threshold += &own.threshold;
        }
        let of_block = |(index, (&variance, root)): (usize, (&f64, f64))| {
            let (block, first) = (&self.basis.blocks[index], index * self.basis.rows);
            let response = variance * &total.response;
            let mut inside =
                response.dot(&self.deviations[index].slice(s![..units, ..])) + root * &shifts;
            if self.tau > 0.0 {
                inside.scaled_add(variance * root / self.tau.sqrt(), &total.inside);
            }
            Moments {
                inside,
                outside: response.dot(&self.state.outside.slice(s![first..first + units, ..])),
                square: block.share * variance * &total.square,
                response,
                weight: total.weight.clone(),
                threshold: total.threshold.clone(),
                unmixed: None,
            }
        };
        self.variances
            .iter()
            .zip(roots(self.basis, &self.variances))
            .enumerate()
            .map(of_block)
            .collect()
    }
}
