//! Steps V ← M V + F B + d ξᵀ on real vectors, and follows their overlaps without a pass over N.
//!
//! With W = (V, B, ξ) and A = (M, F, d) that is V ← A W, so the Gram matrix G of W gives the new overlaps A G Aᵀ.
//! What the vectors take from the teacher is kept as a small matrix: V = U + β B, and the weights hold U.

use std::ops::Range;

use orderpar_kernels::block::SLOTS;
use orderpar_kernels::simd::Level;
use orderpar_kernels::snapshot::{BadSnapshot, Reader};
use orderpar_kernels::table::Table;
use orderpar_kernels::vectors::{add_scaled, scale};
use orderpar_kernels::weights::Weights;

use super::learner::Places;
use crate::rules::sphere::shrinkage;

/// What a rule needs of its vectors.
pub(super) struct Needs {
    /// Whether M has entries off its diagonal.
    pub mixes: bool,
    /// Whether there is an F.
    pub borrows: bool,
    pub overlaps: bool,
    /// Whether the students return to the lengths that they start with.
    pub sphere: bool,
}

/// The rows of V, which are the students and then any extra vectors, consecutive in the one branch.
pub(super) struct Followed {
    level: Level,
    rows: Range<usize>,
    teacher_rows: Vec<usize>,
    /// The number of its mixing in the weights, if it has one.
    mixing: Option<usize>,
    /// On the sphere, one over the squared length that each student started with.
    inverse_lengths: Vec<f64>,
    /// Whether anything needs G.
    is_needed: bool,
    /// G, and beside it the shares of B in each vector of W. The rows of V are carried from step to step, and
    /// measured afresh now and then.
    gram: Table,
    /// The columns of those shares. There are none unless the vectors borrow.
    borrowed: Range<usize>,
    /// The A of a step that only pushes.
    identity: Table,
    /// Room for A G, and for M alone.
    spare: (Table, Vec<f64>),
}

impl Followed {
    /// Takes charge of the students and the extra vectors in `places`.
    pub fn new(needs: &Needs, places: &Places, weights: &mut Weights, level: Level) -> Self {
        let (vectors, teachers) =
            (places.students.len() + places.extras.len(), places.teachers.len());
        let rows = places.students[0].row..places.students[0].row + vectors;
        let size = vectors + teachers + 1;
        let borrowed = size..size + if needs.borrows { teachers } else { 0 };
        let (mut gram, mut identity) = (Table::new(size, borrowed.end), Table::new(vectors, size));
        (0..vectors).for_each(|vector| identity[[vector, vector]] = 1.0);
        for (n, first) in (vectors..).zip(&places.teachers) {
            for (m, second) in (vectors..).zip(&places.teachers) {
                gram[[n, m]] = weights.overlap(first.row, second.row);
            }
        }
        (vectors..).zip(borrowed.clone()).for_each(|(n, column)| gram[[n, column]] = 1.0);
        let on_sphere = places.students.iter().filter(|_| needs.sphere);
        let mut followed = Self {
            level,
            teacher_rows: places.teachers.iter().map(|place| place.row).collect(),
            inverse_lengths: on_sphere.map(|it| weights.overlap(it.row, it.row).recip()).collect(),
            mixing: needs.mixes.then(|| weights.add_mixing(rows.clone())),
            is_needed: needs.overlaps || needs.sphere || needs.borrows,
            spare: (Table::new(vectors, borrowed.end), vec![0.0; vectors * vectors]),
            gram,
            borrowed,
            identity,
            rows,
        };
        if followed.is_needed {
            weights.take_norms();
        }
        followed.measure(weights);
        followed
    }

    /// An A of zeros.
    pub fn zero_map(&self) -> Table {
        Table::new(self.rows.len(), self.borrowed.start)
    }

    /// The column of A and of G for a vector of the model, where the teacher's are counted first.
    #[inline(always)]
    pub fn column(&self, vector: usize) -> usize {
        vector.checked_sub(self.teacher_rows.len()).unwrap_or(self.rows.len() + vector)
    }

    /// The product of a student's vector and another, where the teacher's are counted first.
    #[inline(always)]
    pub fn overlap(&self, student: usize, other: usize) -> f64 {
        self.gram[[self.column(student), self.column(other)]]
    }

    /// The field of row `vector` of V in `slot`.
    #[inline(always)]
    pub fn field(&self, vector: usize, slot: usize, weights: &Weights) -> f64 {
        let mut field = weights.field(self.rows.start + vector, slot);
        for (share, row) in self.borrowed(vector) {
            field += share * weights.field(row, slot);
        }
        field
    }

    /// Each share that row `vector` of V has of the teacher's vectors, with the row of that.
    #[inline(always)]
    pub fn borrowed(&self, vector: usize) -> impl Iterator<Item = (f64, usize)> {
        self.borrowed
            .clone()
            .zip(&self.teacher_rows)
            .map(move |(column, &row)| (self.gram[[vector, column]], row))
    }

    /// Learns the input in `slot` with the pushes `along`, and with the M and F of the `map`, or else with the identity
    /// and zero. If the step `ends` a batch, it returns to any sphere.
    #[inline(always)]
    pub fn step(
        &mut self,
        slot: usize,
        (mut map, ends): (Option<&mut Table>, bool),
        along: &mut [f64],
        weights: &mut Weights,
    ) {
        if self.is_needed {
            self.follow(map.as_deref_mut(), along, slot, weights);
        }
        let Some(map) = map else { return weights.learn(self.rows.start, slot, 1.0, along) };
        if ends {
            self.return_to_sphere(map, along);
        }
        if let Some(mixing) = self.mixing {
            for (i, row) in self.spare.1.chunks_exact_mut(along.len()).enumerate() {
                row.iter_mut().enumerate().for_each(|(k, entry)| *entry = map[[i, k]]);
            }
            return weights.mix_and_learn(mixing, slot, &self.spare.1, along);
        }
        for (i, row) in self.rows.clone().enumerate() {
            weights.scale(row, map[[i, i]]);
        }
        weights.learn(self.rows.start, slot, 1.0, along);
    }

    #[inline(always)]
    fn follow(&mut self, map: Option<&mut Table>, along: &[f64], slot: usize, weights: &Weights) {
        let (vectors, input) = (self.rows.len(), self.borrowed.start - 1);
        for i in 0..vectors {
            let field = self.field(i, slot, weights);
            (self.gram[[i, input]], self.gram[[input, i]]) = (field, field);
        }
        let (gram, product) = (&mut self.gram, &mut self.spare.0);
        for (n, &row) in (vectors..).zip(&self.teacher_rows) {
            (gram[[n, input]], gram[[input, n]]) =
                (weights.field(row, slot), weights.field(row, slot));
            for i in 0..vectors {
                gram[[n, i]] = gram[[i, n]];
            }
        }
        gram[[input, input]] = weights.norm(self.rows.start, slot);
        let map = map.unwrap_or(&mut self.identity);
        for (i, &push) in along.iter().enumerate() {
            map[[i, input]] = push;
        }
        product.become_product(map, gram);
        gram.begin_with(product);
        for i in 0..vectors {
            for k in 0..=i {
                let overlap = map.rows_product(k, product, i);
                (gram[[i, k]], gram[[k, i]]) = (overlap, overlap);
            }
        }
    }

    /// Scales a step, whose overlaps have been followed, so that it keeps each student's length.
    #[inline(always)]
    fn return_to_sphere(&mut self, map: &mut Table, along: &mut [f64]) {
        for (i, inverse) in self.inverse_lengths.iter().enumerate() {
            let factor = shrinkage(self.gram[[i, i]] * inverse);
            along[i] *= factor;
            scale(map.row_mut(i), factor);
            scale(self.gram.row_mut(i), factor);
            (0..self.rows.len()).for_each(|k| self.gram[[k, i]] *= factor);
        }
    }

    /// Makes the settled weights hold V itself, on the sphere to the last digit, and takes the overlaps from them.
    pub fn tidy(&mut self, weights: &mut Weights) {
        for (vector, row) in self.rows.clone().enumerate() {
            let field = |slot| self.field(vector, slot, weights);
            weights.replace_fields(row, std::array::from_fn::<_, SLOTS, _>(field));
            for (column, &teacher) in self.borrowed.clone().zip(&self.teacher_rows) {
                let share = std::mem::take(&mut self.gram[[vector, column]]);
                let teacher = weights.vector(teacher).to_vec();
                weights
                    .change_weights(row, |vector| add_scaled(self.level, vector, share, &teacher));
            }
        }
        for (row, inverse) in self.rows.clone().zip(&self.inverse_lengths) {
            let factor = shrinkage(weights.overlap(row, row) * inverse);
            weights.change_weights(row, |vector| scale(vector, factor));
        }
        self.measure(weights);
    }

    fn measure(&mut self, weights: &Weights) {
        for (i, row) in self.rows.clone().enumerate() {
            for (k, other) in self.rows.clone().chain(self.teacher_rows.iter().copied()).enumerate()
            {
                self.gram[[i, k]] = weights.overlap(row, other);
            }
        }
    }

    /// The places of V Vᵀ, of V Bᵀ and of β, each by rows.
    fn carried(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        let vectors = self.rows.len();
        let block = move |columns: Range<usize>| {
            (0..vectors).flat_map(move |i| columns.clone().map(move |k| [i, k]))
        };
        [0..vectors, vectors..self.borrowed.start - 1, self.borrowed.clone()]
            .into_iter()
            .flat_map(block)
    }

    /// V Vᵀ, V Bᵀ and β, which are what a saved state holds of it.
    pub fn numbers(&self) -> impl Iterator<Item = &f64> {
        self.carried().map(|place| &self.gram[place])
    }

    pub fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        self.carried().try_for_each(|place| reader.read([&mut self.gram[place]]))
    }
}
