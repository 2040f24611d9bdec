//! Blocks and sources, reduced to white problems with the same fields.
//!
//! With z_b the input along the teacher's axes in block b, the teacher's fields are Σ L_b z_b. Let their covariance have the
//! factor L̃, and G_b = L̃⁺L_b. They are then those of the white normals z = Σ G_b z_b. Let Ã = Σ λ A_b G_bᵀ and
//! D_b = A_b − Ã G_b. The student's fields are Ã z plus a residual of covariance Σ λ (P_b + D_b D_bᵀ), a sum in which nothing
//! cancels. One set of averages for each source serves all blocks: with H = ⟨∂δ/∂x⟩, and μ the mean of a cluster,
//!
//! ```text
//! ⟨δ z_bᵀ⟩ = λ H D_b + λ ⟨δ zᵀ⟩ G_b + ⟨δ⟩ μᵀL_b        ⟨δ p_bᵀ⟩ = λ H P_b
//! ```
//!
//! Unless T is given by block, G_b is the number √(t/τ), where τ = Σ λ t. A cluster's label depends on no field, so there
//! Ã = 0. A latent teacher has G_b = κ√t/λ. The rest 1 − Σ λ G_b² of its fields is hidden from all inputs, and adds that
//! multiple of Ã Ãᵀ to the residual.

use std::sync::{Arc, Mutex, PoisonError};

use ndarray::{Array1, Array2, ArrayView2, Axis, aview1, s};
use orderpar_math::linalg::{clamped_cholesky, coordinates_from_overlaps};
use orderpar_model::two_layer::typed::Setting;
use orderpar_model::two_layer::{Block, FieldCovariance, Stage, TwoLayer};

use super::averages::Moments;
use super::state::{Basis, State};

/// Something that is prepared for the white problem of each source.
pub struct PerSource<'a, T> {
    net: &'a TwoLayer,
    prepare: Box<dyn Fn(&TwoLayer) -> T + Send + Sync>,
    /// For the variances of α = 0.
    initial: Arc<[T]>,
    /// For the covariance of the teacher's fields that was last asked for.
    latest: Mutex<(Array2<f64>, Arc<[T]>)>,
}

impl<'a, T> PerSource<'a, T> {
    pub fn new(
        net: &'a TwoLayer,
        basis: &Basis,
        prepare: impl Fn(&TwoLayer) -> T + Send + Sync + 'static,
    ) -> Self {
        let teacher = teacher_covariance(net, basis, 0.0, Stage::Training);
        let initial = Self::prepared(net, &teacher, &prepare);
        Self {
            net,
            prepare: Box::new(prepare),
            latest: Mutex::new((teacher, initial.clone())),
            initial,
        }
    }

    fn prepared(
        net: &TwoLayer,
        teacher: &Array2<f64>,
        prepare: &dyn Fn(&TwoLayer) -> T,
    ) -> Arc<[T]> {
        (0..net.sources.count()).map(|source| prepare(&net.white(source, teacher))).collect()
    }

    /// What is prepared for the first source at α = 0. All others use the same method at the same cost.
    pub fn first(&self) -> &T {
        &self.initial[0]
    }

    /// What is prepared for each source, for the variances of `whitened`.
    pub fn of(&self, whitened: &Whitened) -> Arc<[T]> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if latest.0 != whitened.teacher {
            *latest = (
                whitened.teacher.clone(),
                Self::prepared(self.net, &whitened.teacher, &self.prepare),
            );
        }
        latest.1.clone()
    }
}

/// τ, where the blocks may be those that stand for a spectrum by component.
fn teacher_variance(basis: &Basis, alpha: f64, stage: Stage) -> f64 {
    let terms =
        basis.blocks.iter().map(|block| block.teacher_share * block.variance_at(alpha, stage));
    basis.coupling.map_or_else(|| terms.sum(), |_| 1.0)
}

fn teacher_covariance(net: &TwoLayer, basis: &Basis, alpha: f64, stage: Stage) -> Array2<f64> {
    match net.spectrum.has_own_overlaps() {
        true => net.spectrum.teacher_covariance(&net.teacher.t, alpha, stage),
        false => teacher_variance(basis, alpha, stage) * &net.teacher.t,
    }
}

/// G_b.
enum Coupling {
    Number(f64),
    Matrix(Array2<f64>),
}

impl Coupling {
    /// Adds `factor` · `matrix` · G to `sum`, or that with Gᵀ.
    fn add(
        &self,
        sum: &mut Array2<f64>,
        factor: f64,
        matrix: ArrayView2<f64>,
        is_transposed: bool,
    ) {
        match self {
            Self::Number(own) => sum.scaled_add(factor * own, &matrix),
            Self::Matrix(own) => sum
                .scaled_add(factor, &matrix.dot(&if is_transposed { own.t() } else { own.view() })),
        }
    }
}

/// A student at one α, as the white problems see it.
pub struct Whitened<'a> {
    net: &'a TwoLayer,
    basis: &'a Basis,
    state: &'a State,
    /// λ of each block.
    pub variances: Vec<f64>,
    /// The covariance of the teacher's fields, and L̃.
    teacher: Array2<f64>,
    factor: Array2<f64>,
    couplings: Vec<Coupling>,
    /// Ã.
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
        let variances =
            Vec::from_iter(basis.blocks.iter().map(|block| block.variance_at(alpha, stage)));
        let (teacher, rows) = (teacher_covariance(net, basis, alpha, stage), basis.rows);
        let (factor, tau) = (clamped_cholesky(&teacher), teacher_variance(basis, alpha, stage));
        let coupling = |((block, axes), variance): ((&Block, &Array2<f64>), &f64)| match basis
            .coupling
        {
            _ if block.overlaps.is_some() => {
                let mut transposed = axes.t().to_owned();
                coordinates_from_overlaps(transposed.view_mut(), &factor);
                Coupling::Matrix(transposed.reversed_axes())
            }
            _ if block.teacher_share * tau == 0.0 => Coupling::Number(0.0),
            Some(coupling) => Coupling::Number(block.teacher_share.sqrt() * coupling / variance),
            None => Coupling::Number((block.teacher_share / tau).sqrt()),
        };
        let couplings =
            Vec::from_iter(basis.blocks.iter().zip(&*basis.axes).zip(&variances).map(coupling));
        let blocks =
            || state.inside.axis_chunks_iter(Axis(0), rows).zip(&couplings).zip(&variances);
        let (mut inside, mut outside) =
            (Array2::zeros((rows, net.teachers())), Array2::zeros((rows, rows)));
        for ((own, coupling), &variance) in blocks().filter(|_| net.sources.clusters().is_empty()) {
            coupling.add(&mut inside, variance, own, true);
        }
        let (mut deviations, mut hidden) = (Vec::new(), 1.0);
        for (((own, coupling), &variance), residual) in
            blocks().zip(state.outside.axis_chunks_iter(Axis(0), rows))
        {
            let mut deviation = own.to_owned();
            coupling.add(&mut deviation, -1.0, inside.view(), false);
            outside.scaled_add(variance, &(deviation.dot(&deviation.t()) + residual));
            deviations.push(deviation);
            if let Coupling::Number(own) = coupling {
                hidden -= variance * own * own;
            }
        }
        if basis.coupling.is_some() {
            outside.scaled_add(f64::max(hidden, 0.0), &inside.dot(&inside.t()));
        }
        Self {
            net,
            basis,
            state,
            variances,
            teacher,
            factor,
            couplings,
            inside,
            outside,
            deviations,
        }
    }

    /// The covariances of the fields.
    pub fn fields(&self) -> FieldCovariance {
        let units = self.state.units();
        let inside = self.inside.slice(s![..units, ..]);
        FieldCovariance {
            t: self.teacher.clone(),
            q: inside.dot(&inside.t()) + self.outside.slice(s![..units, ..units]),
            r: inside.dot(&self.factor.t()),
        }
    }

    /// What the examples of a typed model have in common at `alpha`.
    pub fn setting(&self, alpha: f64) -> Setting {
        let (teachers, mut vectors) = (self.net.teachers(), self.basis.vectors(&self.student(0)));
        vectors.slice_mut(s![..teachers, ..teachers]).assign(&self.factor);
        let overlaps = self.basis.order_parameters(self.state).gram(&self.net.teacher.t);
        Setting { overlaps, vectors, scalars: self.state.w.clone(), alpha }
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
        if let Some(cluster) = self.net.sources.clusters().get(source) {
            student.inside = Array2::zeros((self.basis.rows, 1));
            for (block, axes) in self.basis.axes.iter().enumerate() {
                let (centre, own) = (
                    aview1(&cluster.mean).dot(axes),
                    self.state.inside.rows().into_iter().skip(block * self.basis.rows),
                );
                student
                    .theta
                    .iter_mut()
                    .zip(own)
                    .for_each(|(theta, row)| *theta += row.dot(&centre));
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
            match self.net.sources.clusters().get(source) {
                Some(cluster) => {
                    shifts += &(&own.threshold.view().insert_axis(Axis(1)) * &aview1(&cluster.mean))
                }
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
        let of_block = |(index, (&variance, coupling)): (usize, (&f64, &Coupling))| {
            let (block, first) = (&self.basis.blocks[index], index * self.basis.rows);
            let response = variance * &total.response;
            let mut inside = response.dot(&self.deviations[index].slice(s![..units, ..]));
            match self.net.sources.clusters() {
                [] => coupling.add(&mut inside, variance, total.inside.view(), false),
                _ => inside += &shifts.dot(&self.basis.axes[index]),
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
        self.variances.iter().zip(&self.couplings).enumerate().map(of_block).collect()
    }
}
