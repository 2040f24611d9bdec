//! Steps V ← M V + F B + d ξᵀ on real vectors, and follows their overlaps without a pass over N.
//!
//! What the vectors take from the teacher is kept as a small matrix: V = U + β B, and the weights hold U.

use std::ops::Range;

use orderpar_kernels::block::SLOTS;
use orderpar_kernels::mixing::multiply;
use orderpar_kernels::simd::Level;
use orderpar_kernels::vectors::{add_scaled, scale};
use orderpar_kernels::weights::Weights;
use orderpar_math::linalg::dot;

use super::learner::Places;
use crate::rules::sphere::shrinkage;

/// What a rule needs of its vectors.
pub(super) struct Needs {
    /// Whether M has entries off its diagonal.
    pub mixes: bool,
    /// Whether there is an F.
    pub borrows: bool,
    pub overlaps: bool,
    /// Whether the students return to the lengths that they start with. That needs the overlaps.
    pub sphere: bool,
}

/// M and F of one step, by rows. F is empty unless the vectors borrow.
pub(super) struct Map<'a> {
    pub matrix: &'a mut [f64],
    pub from_teacher: &'a mut [f64],
    /// Whether the step ends on the sphere, if there is one.
    pub ends: bool,
}

/// The rows of V, which are the students and then any extra vectors, consecutive in the one branch.
pub(super) struct Followed {
    level: Level,
    rows: Range<usize>,
    teacher_rows: Vec<usize>,
    /// T.
    teacher_overlaps: Vec<f64>,
    /// The number of its mixing in the weights, if it has one.
    mixing: Option<usize>,
    /// On the sphere, one over the squared length that each student started with.
    inverse_lengths: Vec<f64>,
    /// V Vᵀ and then V Bᵀ, carried from step to step and measured afresh now and then. Empty if nothing needs them.
    overlaps: Vec<f64>,
    /// β, by rows.
    borrowed: Vec<f64>,
    /// V ξ of the current input.
    fields: Vec<f64>,
    spare: Vec<f64>,
}

impl Followed {
    /// Takes charge of the students and the extra vectors in `places`.
    pub fn new(needs: &Needs, places: &Places, weights: &mut Weights, level: Level) -> Self {
        let (vectors, teachers) =
            (places.students.len() + places.extras.len(), places.teachers.len());
        let rows = places.students[0].row..places.students[0].row + vectors;
        let teacher_rows = Vec::from_iter(places.teachers.iter().map(|place| place.row));
        let of_teacher = |&first: &usize| {
            Vec::from_iter(teacher_rows.iter().map(|&second| weights.overlap(first, second)))
        };
        let on_sphere = places.students.iter().filter(|_| needs.sphere);
        let mut followed = Self {
            level,
            teacher_overlaps: teacher_rows.iter().flat_map(of_teacher).collect(),
            inverse_lengths: on_sphere.map(|it| weights.overlap(it.row, it.row).recip()).collect(),
            mixing: needs.mixes.then(|| weights.add_mixing(rows.clone())),
            overlaps: vec![
                0.0;
                if needs.overlaps || needs.sphere {
                    vectors * (vectors + teachers)
                } else {
                    0
                }
            ],
            borrowed: vec![0.0; if needs.borrows { vectors * teachers } else { 0 }],
            fields: vec![0.0; vectors],
            spare: vec![0.0; vectors * (vectors + teachers)],
            rows,
            teacher_rows,
        };
        if !followed.overlaps.is_empty() {
            weights.take_norms();
        }
        followed.measure(weights);
        followed
    }

    /// V Vᵀ and V Bᵀ.
    #[inline(always)]
    pub fn overlaps(&self) -> (&[f64], &[f64]) {
        self.overlaps.split_at(self.rows.len() * self.rows.len())
    }

    /// The product of a student's vector and another, where the teacher's are counted first.
    #[inline(always)]
    pub fn overlap(&self, student: usize, other: usize) -> f64 {
        let ((q, r), teachers) = (self.overlaps(), self.teacher_rows.len());
        match other.checked_sub(teachers) {
            Some(unit) => q[(student - teachers) * self.rows.len() + unit],
            None => r[(student - teachers) * teachers + other],
        }
    }

    /// What the field of row `vector` of V in `slot` has beyond that of the weights.
    #[inline(always)]
    pub fn borrowed_field(&self, vector: usize, slot: usize, weights: &Weights) -> f64 {
        let shares = self.borrowed.iter().skip(vector * self.teacher_rows.len());
        shares.zip(&self.teacher_rows).map(|(share, &row)| share * weights.field(row, slot)).sum()
    }

    /// Learns the input in `slot` with the pushes `along`. Without a `map`, M is the identity and F zero.
    #[inline(always)]
    pub fn step(
        &mut self,
        slot: usize,
        mut map: Option<Map<'_>>,
        along: &mut [f64],
        weights: &mut Weights,
    ) {
        let vectors = self.rows.len();
        if !self.overlaps.is_empty() {
            for (vector, row) in self.rows.clone().enumerate() {
                self.fields[vector] =
                    weights.field(row, slot) + self.borrowed_field(vector, slot, weights);
            }
            map.iter().for_each(|map| self.follow_map(map, slot, weights));
            self.follow_pushes(along, slot, weights);
            map.iter_mut().filter(|map| map.ends).for_each(|map| self.return_to_sphere(map, along));
        }
        let Some(Map { matrix, from_teacher, .. }) = map else {
            return weights.learn(self.rows.start, slot, 1.0, along);
        };
        if !self.borrowed.is_empty() {
            let mixed = &mut self.spare[..self.borrowed.len()];
            multiply(matrix, &self.borrowed, mixed, vectors);
            for ((share, mixed), added) in self.borrowed.iter_mut().zip(&*mixed).zip(&*from_teacher)
            {
                *share = mixed + added;
            }
        }
        if let Some(mixing) = self.mixing {
            return weights.mix_and_learn(mixing, slot, matrix, along);
        }
        self.rows
            .clone()
            .zip(matrix.iter().step_by(vectors + 1))
            .for_each(|(row, &keep)| weights.scale(row, keep));
        weights.learn(self.rows.start, slot, 1.0, along);
    }

    /// Moves the overlaps and the fields to those of M V + F B.
    #[inline(always)]
    fn follow_map(
        &mut self,
        Map { matrix, from_teacher, .. }: &Map<'_>,
        slot: usize,
        weights: &Weights,
    ) {
        let (vectors, teachers) = (self.rows.len(), self.teacher_rows.len());
        let borrowing = || from_teacher.chunks_exact(teachers).enumerate();
        multiply(matrix, &self.fields, &mut self.spare[..vectors], vectors);
        self.fields.copy_from_slice(&self.spare[..vectors]);

        // The products of the new vectors with the old ones, and with the teacher's.
        let (q, r) = self.overlaps.split_at_mut(vectors * vectors);
        let (with_old, with_teacher) = self.spare.split_at_mut(vectors * vectors);
        multiply(matrix, q, with_old, vectors);
        multiply(matrix, r, with_teacher, vectors);
        for (i, shares) in borrowing() {
            for (share, &row) in shares.iter().zip(&self.teacher_rows) {
                self.fields[i] += share * weights.field(row, slot);
            }
            for (sum, old) in with_old[i * vectors..].iter_mut().zip(r.chunks_exact(teachers)) {
                *sum += dot(shares, old);
            }
            for (sum, teacher) in with_teacher[i * teachers..]
                .iter_mut()
                .zip(self.teacher_overlaps.chunks_exact(teachers))
            {
                *sum += dot(shares, teacher);
            }
        }
        r.copy_from_slice(with_teacher);
        for i in 0..vectors {
            for k in 0..=i {
                let of_teacher = from_teacher.get(k * teachers..).unwrap_or_default();
                q[i * vectors + k] =
                    dot(&with_old[i * vectors..][..vectors], &matrix[k * vectors..])
                        + dot(&r[i * teachers..][..teachers], of_teacher);
            }
        }
    }

    /// With x = V ξ: V Vᵀ gains x dᵀ + d xᵀ + |ξ|² d dᵀ, and V Bᵀ gains d (B ξ)ᵀ. It reads the lower triangle.
    #[inline(always)]
    fn follow_pushes(&mut self, along: &[f64], slot: usize, weights: &Weights) {
        let (vectors, x, norm) =
            (self.rows.len(), &self.fields, weights.norm(self.rows.start, slot));
        let (q, r) = self.overlaps.split_at_mut(vectors * vectors);
        for (i, own) in r.chunks_exact_mut(self.teacher_rows.len()).enumerate() {
            for (overlap, &row) in own.iter_mut().zip(&self.teacher_rows) {
                *overlap += along[i] * weights.field(row, slot);
            }
            for k in 0..=i {
                q[i * vectors + k] += x[i] * along[k] + along[i] * (x[k] + norm * along[k]);
                q[k * vectors + i] = q[i * vectors + k];
            }
        }
    }

    /// Scales a step, whose overlaps have been followed, so that it keeps each student's length.
    #[inline(always)]
    fn return_to_sphere(&mut self, map: &mut Map<'_>, along: &mut [f64]) {
        let (vectors, teachers) = (self.rows.len(), self.teacher_rows.len());
        let (q, r) = self.overlaps.split_at_mut(vectors * vectors);
        for (i, inverse) in self.inverse_lengths.iter().enumerate() {
            let factor = shrinkage(q[i * vectors + i] * inverse);
            along[i] *= factor;
            for k in 0..vectors {
                map.matrix[i * vectors + k] *= factor;
                q[i * vectors + k] *= factor;
                q[k * vectors + i] *= factor;
            }
            let borrowed = map.from_teacher.iter_mut().skip(i * teachers).take(teachers);
            r[i * teachers..][..teachers].iter_mut().chain(borrowed).for_each(|it| *it *= factor);
        }
    }

    /// Makes the settled weights hold V itself, on the sphere to the last digit, and takes the overlaps from them.
    pub fn tidy(&mut self, weights: &mut Weights) {
        let borrowing = self.borrowed.len() / self.teacher_rows.len();
        for (vector, row) in self.rows.clone().enumerate().take(borrowing) {
            let field =
                |slot| weights.field(row, slot) + self.borrowed_field(vector, slot, weights);
            weights.replace_fields(row, std::array::from_fn::<_, SLOTS, _>(field));
            for (share, &teacher) in
                self.borrowed[vector * self.teacher_rows.len()..].iter_mut().zip(&self.teacher_rows)
            {
                let (share, teacher) = (std::mem::take(share), weights.vector(teacher).to_vec());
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
        let own =
            self.rows.clone().flat_map(|row| self.rows.clone().map(move |other| (row, other)));
        let with_teacher = self
            .rows
            .clone()
            .flat_map(|row| self.teacher_rows.iter().map(move |&other| (row, other)));
        for (overlap, (row, other)) in self.overlaps.iter_mut().zip(own.chain(with_teacher)) {
            *overlap = weights.overlap(row, other);
        }
    }

    /// What a saved state holds of it.
    pub fn numbers(&self) -> impl Iterator<Item = &f64> {
        self.overlaps.iter().chain(&self.borrowed)
    }

    pub fn numbers_mut(&mut self) -> impl Iterator<Item = &mut f64> {
        self.overlaps.iter_mut().chain(&mut self.borrowed)
    }
}
