//! The student, split into its parts inside and outside the teacher's span.
//!
//! With T = L Lᵀ and standard normals z, the fields are y = L z and x = A z + p, where p is
//! independent of z with covariance P. So R = A Lᵀ and Q = A Aᵀ + P. Near the teacher P is of the
//! order of ε_g, and an integrator that carries P itself need not resolve it as a difference.
//!
//! Under a spectrum each block of inputs has an A and a P of its own. Its teacher is L_b, which is
//! √t L unless T is given by block. So R is the sum of A L_bᵀ, and Q that of A Aᵀ + P.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, Axis, concatenate, s};
use orderpar_math::linalg::{clamped_cholesky, coordinates_from_overlaps, dot};
use orderpar_model::Schedule;
use orderpar_model::two_layer::{
    Architecture, Band, Block, Latent, OrderParameters, Scalars, TwoLayer,
};

use super::linalg::entries;

/// A student, or the rate at which one changes. A and P also have any momenta, and then any averages.
#[derive(Debug, Clone, PartialEq)]
pub struct State {
    /// A, K × M, with the blocks one below the other.
    pub inside: Array2<f64>,
    /// P, K × K, likewise.
    pub outside: Array2<f64>,
    /// K for each head.
    pub w: Vec<f64>,
    pub theta: Vec<f64>,
    /// Adam's slow mean squares, K for each block, and then the averages of w and θ.
    pub memory: Vec<f64>,
}

impl State {
    /// K.
    pub fn units(&self) -> usize {
        self.theta.len()
    }

    pub fn scalars(&self) -> Scalars<'_, f64> {
        Scalars { w: &self.w, theta: &self.theta }
    }

    /// The number of vectors.
    pub fn rows(&self) -> usize {
        self.outside.ncols()
    }

    /// The rows that hold the parts of one vector.
    pub fn parts(&self, vector: usize) -> impl Iterator<Item = usize> + use<> {
        (vector..self.outside.nrows()).step_by(self.rows())
    }

    /// In a state with averages, the unit that a `vector` is the average of, or else that vector.
    pub fn original(&self, vector: usize) -> usize {
        vector.checked_sub(self.rows() - self.units()).unwrap_or(vector)
    }

    /// Q_ii.
    pub fn length(&self, vector: usize) -> f64 {
        let inside = |row| (0..self.inside.ncols()).map(move |n| self.inside[[row, n]].powi(2));
        let part = |row| inside(row).sum::<f64>() + self.outside[[row, vector]];
        self.parts(vector).map(part).sum()
    }

    /// Q_ii of each unit.
    pub fn lengths(&self) -> Vec<f64> {
        (0..self.units()).map(|unit| self.length(unit)).collect()
    }

    /// Scales each J to the squared length given. Extra vectors stay as they are.
    pub fn rescale(&mut self, lengths: &[f64]) {
        let rows = self.rows();
        let factor =
            |vector| lengths.get(vector).map_or(1.0, |it| (it / self.length(vector)).sqrt());
        let factors = Vec::from_iter((0..rows).map(factor));
        self.inside.indexed_iter_mut().for_each(|((row, _), it)| *it *= factors[row % rows]);
        for ((row, vector), entry) in self.outside.indexed_iter_mut() {
            *entry *= factors[row % rows] * factors[vector];
        }
    }

    /// What lies in one block.
    pub fn block(&self, block: usize) -> Self {
        let own = s![block * self.rows()..(block + 1) * self.rows(), ..];
        Self {
            inside: self.inside.slice(own).to_owned(),
            outside: self.outside.slice(own).to_owned(),
            w: self.w.clone(),
            theta: self.theta.clone(),
            memory: Vec::new(),
        }
    }

    /// For each block, the Cholesky factor of its P: the parts of the vectors outside the teacher's span.
    pub fn residuals(&self) -> Vec<Array2<f64>> {
        let blocks = self.outside.axis_chunks_iter(Axis(0), self.rows());
        blocks.map(|outside| clamped_cholesky(&outside)).collect()
    }

    /// The state in which each vector is replaced by its `source`.
    pub fn with_vectors(&self, source: impl Fn(usize) -> usize) -> Self {
        let part = |row: usize| row - row % self.rows() + source(row % self.rows());
        Self {
            inside: Array2::from_shape_fn(self.inside.dim(), |(row, n)| {
                self.inside[[part(row), n]]
            }),
            outside: Array2::from_shape_fn(self.outside.dim(), |(row, k)| {
                self.outside[[part(row), source(k)]]
            }),
            ..self.clone()
        }
    }

    /// The state that has these blocks, and the w and θ of the first.
    pub fn stack(mut blocks: Vec<Self>) -> Self {
        let stacked = |part: fn(&Self) -> &Array2<f64>| {
            concatenate(Axis(0), &Vec::from_iter(blocks.iter().map(|it| part(it).view())))
                .expect("blocks have one shape")
        };
        let (inside, outside) = (stacked(|it| &it.inside), stacked(|it| &it.outside));
        Self { inside, outside, ..blocks.swap_remove(0) }
    }

    /// A drift of this state in which w and θ stand still.
    pub fn first_layer_drift(&self, inside: Array2<f64>, outside: Array2<f64>) -> Self {
        Self {
            inside,
            outside,
            w: vec![0.0; self.w.len()],
            theta: vec![0.0; self.units()],
            memory: vec![0.0; self.memory.len()],
        }
    }
}

/// An orthonormal basis of the teacher's span.
#[derive(Debug, Clone)]
pub struct Basis {
    /// L, lower triangular, with a zero column for each teacher unit that adds no direction.
    pub teacher: Array2<f64>,
    /// The number of vectors in a state.
    pub rows: usize,
    pub blocks: Arc<[Block]>,
    /// L_b, the like factor of the teacher's overlaps within each block.
    pub axes: Arc<[Array2<f64>]>,
    /// If the inputs come from a latent source, its κ.
    pub coupling: Option<f64>,
    /// Whether a state ends with the averages of the vectors, and of w and θ.
    pub has_average: bool,
    /// Whether it has Adam's mean squares.
    has_squares: bool,
    is_tree: bool,
}

impl Basis {
    pub fn new(net: &TwoLayer) -> Self {
        let is_tree = net.architecture == Architecture::Tree;
        let (optimiser, latent, has_average) =
            (net.training.optimiser, net.spectrum.latent(), net.average.is_some());
        let [has_means, has_squares] =
            optimiser.betas().map_or([false; 2], |it| it.map(|beta| beta.rate().is_some()));
        let rows = optimiser.moving_vectors(net.students())
            + net.students() * (usize::from(has_means) + usize::from(has_average));
        let block = |Band { share, teacher_share, variance }| Block {
            share,
            teacher_share,
            variance: Schedule::Constant(variance),
            test_variance: None,
            overlaps: None,
        };
        let blocks = latent.map_or_else(
            || net.spectrum.blocks().into(),
            |it| it.bands().into_iter().map(block).collect(),
        );
        let basis = Self {
            teacher: clamped_cholesky(&net.teacher.t),
            rows,
            blocks: Arc::new([]),
            axes: Arc::new([]),
            coupling: latent.map(Latent::coupling),
            has_average,
            has_squares,
            is_tree,
        };
        basis.with_blocks(blocks)
    }

    pub fn with_blocks(self, blocks: Arc<[Block]>) -> Self {
        let axes = |block: &Block| match &block.overlaps {
            Some(own) => clamped_cholesky(&own.t),
            None => block.teacher_share.sqrt() * &self.teacher,
        };
        Self { axes: blocks.iter().map(axes).collect(), blocks, ..self }
    }

    /// The factor that takes a `block`'s A to the overlaps on which symmetries act. A common share plays no part in it.
    fn factor(&self, block: usize) -> &Array2<f64> {
        if self.blocks[block].overlaps.is_some() { &self.axes[block] } else { &self.teacher }
    }

    /// Whether two units see the same inputs.
    pub fn share_inputs(&self, first: usize, second: usize) -> bool {
        !self.is_tree || first == second
    }

    /// The block to which a row of a state belongs.
    pub fn block_of(&self, row: usize) -> &Block {
        &self.blocks[row / self.rows]
    }

    /// Whether the teacher has a part in the inputs of a row, along basis vector `n` if that exists.
    pub fn meets(&self, row: usize, n: usize) -> bool {
        self.share_inputs(row, n) && self.block_of(row).teacher_share > 0.0
    }

    /// Whether a row can have a component along basis vector `n`.
    pub fn reaches(&self, row: usize, n: usize) -> bool {
        self.share_inputs(row, n) && self.axes[row / self.rows][[n, n]] > 0.0
    }

    /// The dimension of the teacher's span among the inputs of a row.
    pub fn rank(&self, row: usize) -> f64 {
        (0..self.teacher.nrows()).filter(|&n| self.reaches(row, n)).count() as f64
    }

    /// Takes the teacher's directions out of each block's share of `size` components, since the noise of
    /// the steps builds a remainder only in the others.
    pub fn leave_room_for_teacher(&mut self, size: usize) {
        let rest = |(index, block): (usize, &Block)| Block {
            share: block.share - self.rank(index * self.rows) / size as f64,
            ..block.clone()
        };
        self.blocks = self.blocks.iter().enumerate().map(rest).collect();
    }

    /// R from A, block by block.
    pub fn overlaps(&self, mut inside: Array2<f64>) -> Array2<f64> {
        for (row, mut own) in inside.rows_mut().into_iter().enumerate() {
            let factor = self.factor(row / self.rows);
            for n in (0..own.len()).rev() {
                own[n] = (0..=n).map(|m| own[m] * factor[[n, m]]).sum();
            }
        }
        inside
    }

    /// A from R, likewise.
    pub fn components(&self, mut overlaps: Array2<f64>) -> Array2<f64> {
        for (block, own) in overlaps.axis_chunks_iter_mut(Axis(0), self.rows).enumerate() {
            coordinates_from_overlaps(own, self.factor(block));
        }
        overlaps
    }

    /// Any momenta are zero, and any average is the student. Blocks that have no overlaps of their own divide the student as
    /// they do the teacher and the inputs.
    pub fn state(&self, student: &OrderParameters) -> State {
        let (units, teachers) = student.r.dim();
        let part = |(index, block): (usize, &Block)| {
            let (q, r, shares) = match &block.overlaps {
                Some(own) => (&own.q, &own.r, [1.0; 2]),
                None => (&student.q, &student.r, [block.teacher_share.sqrt(), block.share]),
            };
            let (mut inside, mut outside) =
                (Array2::zeros((self.rows, teachers)), Array2::zeros((self.rows, self.rows)));
            inside.slice_mut(s![..units, ..]).assign(r);
            coordinates_from_overlaps(inside.view_mut(), self.factor(index));
            outside.slice_mut(s![..units, ..units]).assign(q);
            outside -= &inside.dot(&inside.t());
            State {
                inside: shares[0] * inside,
                outside: shares[1] * outside,
                w: student.w.clone(),
                theta: student.theta.clone(),
                memory: vec![0.0; if self.has_squares { units * self.blocks.len() } else { 0 }],
            }
        };
        let mut state = State::stack(self.blocks.iter().enumerate().map(part).collect());
        if !self.has_average {
            return state;
        }
        state.memory.extend(student.w.iter().chain(&student.theta));
        state.with_vectors(|vector| state.original(vector))
    }

    pub fn order_parameters(&self, state: &State) -> OrderParameters {
        let (q, r) = self.overlaps_within(state, 0..self.blocks.len());
        OrderParameters { q, r, w: state.w.clone(), theta: state.theta.clone() }
    }

    /// The sums of Q and of R over some `blocks`.
    pub fn overlaps_within(
        &self,
        state: &State,
        blocks: Range<usize>,
    ) -> (Array2<f64>, Array2<f64>) {
        let (units, teachers, inside) =
            (state.units(), self.teacher.nrows(), entries(&state.inside));
        let (mut q, mut r) = (Array2::zeros((units, units)), Array2::zeros((units, teachers)));
        for block in blocks {
            let (first, axes) = (block * self.rows, entries(&self.axes[block]));
            let vectors =
                || inside[first * teachers..].chunks_exact(teachers).take(units).enumerate();
            for (i, own) in vectors() {
                for (k, other) in vectors() {
                    q[[i, k]] += dot(own, other) + state.outside[[first + i, k]];
                }
                for (n, teacher) in axes.chunks_exact(teachers).enumerate() {
                    r[[i, n]] += dot(own, teacher);
                }
            }
        }
        (q, r)
    }

    /// Every weight vector of a single block as a row of a lower triangular matrix, teachers first.
    pub fn vectors(&self, state: &State) -> Array2<f64> {
        let (students, teachers) = (state.units(), state.inside.ncols());
        let outside = clamped_cholesky(&state.outside);
        let mut vectors = Array2::zeros((teachers + students, teachers + students));
        vectors.slice_mut(s![..teachers, ..teachers]).assign(&self.teacher);
        vectors
            .slice_mut(s![teachers.., ..teachers])
            .assign(&state.inside.slice(s![..students, ..]));
        vectors
            .slice_mut(s![teachers.., teachers..])
            .assign(&outside.slice(s![..students, ..students]));
        vectors
    }
}

/// States that differ in their fast variables, with shares that sum to one and may be negative.
pub type Law = Vec<(f64, State)>;
