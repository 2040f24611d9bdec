//! The fields and the overlaps that a typed model names, from the coordinates of its vectors.

use orderpar_math::lanes::Real;
use orderpar_model::two_layer::NonFinite;
use orderpar_model::two_layer::typed::{Argument, TypedRule};

use super::TwoLayerChain;
use crate::reduced::chain::Streams;
use crate::reduced::factor::product;
use crate::reduced::variables::{Scratch, Variables};

/// One of all vectors, teachers first, within one block: A and C of every block, the block, and the vector.
type Part<'a, R> = (&'a [R], usize, usize);

/// A vector's coordinates up to the last that is not zero.
enum Coordinates<'a, R> {
    Teacher(&'a [f64]),
    /// Its rows of A and of C.
    Student(&'a [R], &'a [R]),
}

impl TwoLayerChain {
    #[inline(always)]
    fn coordinates<'a, R>(
        &'a self,
        (first_layer, block, vector): Part<'a, R>,
    ) -> Coordinates<'a, R> {
        let (teachers, rows) = (self.wiring.teachers, self.wiring.moving());
        let Some(unit) = vector.checked_sub(teachers) else {
            return Coordinates::Teacher(
                &self.teachers[(block * teachers + vector) * teachers..][..=vector],
            );
        };
        let (a, c) = first_layer[block * rows * self.wiring.axes()..].split_at(rows * teachers);
        Coordinates::Student(&a[unit * teachers..][..teachers], &c[unit * rows..][..=unit])
    }

    /// `sum` plus the product of a `part` and one that has the coordinates `inside` and `outside` the teacher's span.
    #[inline(always)]
    fn add_product<R: Real>(
        &self,
        mut sum: R,
        part: Part<'_, R>,
        (inside, outside): (&[R], &[R]),
    ) -> R {
        match self.coordinates(part) {
            Coordinates::Student(a, c) => product(c, outside, product(a, inside, sum)),
            Coordinates::Teacher(entries) => {
                for (&entry, &other) in entries.iter().zip(inside) {
                    sum = other.mul_add(other.constant(entry), sum);
                }
                sum
            }
        }
    }

    /// Adds a `share` of a `part` to the coordinates `sums`.
    #[inline(always)]
    pub(super) fn add_vector<R: Real>(&self, sums: &mut [R], share: R, part: Part<'_, R>) {
        match self.coordinates(part) {
            Coordinates::Student(a, c) => {
                for (sum, &entry) in sums.iter_mut().zip(a.iter().chain(c)) {
                    *sum = share.mul_add(entry, *sum);
                }
            }
            Coordinates::Teacher(entries) => {
                for (sum, &entry) in sums.iter_mut().zip(entries) {
                    *sum = share.mul_add(share.constant(entry), *sum);
                }
            }
        }
    }

    /// Fills the slopes in `scratch` for example `number`, whose normals are there.
    #[inline(always)]
    pub(super) fn apply_typed<R: Real>(
        &self,
        rule: &TypedRule,
        (streams, first, number): (&Streams, usize, u64),
        variables: &Variables<'_, R>,
        Scratch { normals, slopes, .. }: &mut Scratch<'_, R>,
    ) -> Result<(), NonFinite> {
        let (wiring, vectors, zero) =
            (self.wiring, &*variables.first_layer, normals[0].constant(0.0));
        rule.step.in_lanes(
            #[inline(always)]
            |argument| {
                let mut sum = zero;
                match argument {
                    Argument::Field(vector, token) => {
                        for block in 0..wiring.blocks {
                            let normals = normals
                                [(token * wiring.blocks + block) * wiring.axes()..]
                                .split_at(wiring.teachers);
                            sum = self.add_product(sum, (vectors, block, vector), normals);
                        }
                    }
                    Argument::Overlap(student, other) => {
                        for block in 0..wiring.blocks {
                            if let Coordinates::Student(a, c) =
                                self.coordinates((vectors, block, student))
                            {
                                sum = self.add_product(sum, (vectors, block, other), (a, c));
                            }
                        }
                    }
                    Argument::Scalar(index) => sum = variables.w[index],
                    Argument::Normal(index) => {
                        let draws =
                            streams.labels.as_ref().expect("random variables have a stream");
                        sum = draws.at(number, first).get(zero.token(), index);
                    }
                    Argument::Alpha => sum = zero.constant(self.rates.alpha),
                }
                sum
            },
            slopes.scratch,
            [slopes.by_field, slopes.by_weight],
        )
    }
}
