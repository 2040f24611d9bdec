//! The step of a whole batch, and any step with extra vectors, tokens or a typed mixing.
//!
//! Let the rows of Z be the inputs' normals in the span of all vectors, and those of D the pushes. The
//! step adds E DᵀZ inside that span. Outside it, it adds vectors whose overlaps have the Wishart law
//! of DᵀD, and so the coordinates E F A: F Fᵀ = DᵀD, and A is lower triangular, with normals below its
//! diagonal and the root of a χ² on it (Bartlett's decomposition).

use orderpar_math::lanes::Real;
use orderpar_model::two_layer::{LinearStep, MOST_VECTORS};

use super::draws::Draws;
use super::factor::{TINY, product};
use crate::wiring::Wiring;

/// A pivot of DᵀD below this share of its entry is what round-off leaves of a dependent row.
const LEAST_PIVOT: f64 = 1e-13;

/// The sums over the examples of the current batch.
pub(super) struct BatchSums<'a, R> {
    wiring: Wiring,
    /// DᵀZ, with a row for each student unit.
    inside: &'a mut [R],
    /// The lower triangle of DᵀD, in a square.
    squares: &'a mut [R],
}

/// The number of its variables.
pub(super) fn variables(wiring: Wiring) -> usize {
    wiring.students * (wiring.axes() + wiring.students)
}

/// The room that [`BatchSums::step`] needs.
pub(super) const fn room(wiring: Wiring) -> usize {
    wiring.moving() * (wiring.students + wiring.moving())
}

impl<'a, R: Real> BatchSums<'a, R> {
    #[inline(always)]
    pub fn new(wiring: Wiring, variables: &'a mut [R]) -> Self {
        let (inside, rest) = variables.split_at_mut(wiring.students * wiring.axes());
        Self { wiring, inside, squares: &mut rest[..wiring.students * wiring.students] }
    }

    /// Adds one example, with its pushes `along` and its `normals`.
    #[inline(always)]
    pub fn add(&mut self, along: &[R], normals: &[R]) {
        let (students, axes) = (self.wiring.students, self.wiring.axes());
        for i in 0..students {
            for (sum, &normal) in self.inside[i * axes..][..axes].iter_mut().zip(&normals[..axes]) {
                *sum = along[i].mul_add(normal, *sum);
            }
            for k in 0..i + 1 {
                let sum = &mut self.squares[i * students + k];
                *sum = along[i].mul_add(along[k], *sum);
            }
        }
    }

    /// The coordinates that the batch so far adds to this `unit` inside the span of all vectors.
    #[inline(always)]
    pub fn inside(&mut self, unit: usize) -> &mut [R] {
        &mut self.inside[unit * self.wiring.axes()..][..self.wiring.axes()]
    }

    /// Steps A and C over a `time` in which J keeps the share `keep`, and empties the sums. `draw` is the
    /// place of this batch in the `columns`, and the first of the lanes. The inputs' normals are multiplied by `scale`.
    #[inline(always)]
    pub fn step(
        &mut self,
        (a, c): (&mut [R], &mut [R]),
        (step, time, keep, scale): (&LinearStep, f64, f64, f64),
        columns: &[Draws],
        draw: (u64, usize),
        room: &mut [R],
    ) {
        let (Wiring { teachers, students, .. }, zero) = (self.wiring, a[0].constant(0.0));
        let (rows, axes) = (self.wiring.moving(), self.wiring.axes());
        let (width, factors) = (rows + students, step.factors(time, keep));
        self.factorise();
        self.multiply_by_bartlett(columns, draw);
        let (room, vectors) = (&mut room[..rows * width], step.vectors);
        // The averages stay where they are.
        for row in vectors * students..rows {
            room[row * width..][..rows].copy_from_slice(&c[row * rows..][..rows]);
            room[row * width + rows..][..students].fill(zero);
        }
        for unit in 0..students {
            for k in 0..axes {
                let (old, columns, column) =
                    if k < teachers { (&*a, teachers, k) } else { (&*c, rows, k - teachers) };
                let mut new = [zero; MOST_VECTORS];
                for (new, gain) in new.iter_mut().zip(step.gains) {
                    *new = self.inside[unit * axes + k] * gain;
                }
                for other in (0..MOST_VECTORS).filter(|&it| it < vectors) {
                    let old = old[(other * students + unit) * columns + column];
                    for (new, factors) in new.iter_mut().zip(factors) {
                        *new = old.mul_add(zero.constant(factors[other]), *new);
                    }
                }
                let (target, columns) =
                    if k < teachers { (&mut *a, teachers) } else { (&mut *room, width) };
                for vector in (0..MOST_VECTORS).filter(|&it| it < vectors) {
                    target[(vector * students + unit) * columns + column] = new[vector];
                }
            }
            for vector in 0..vectors {
                for j in 0..students {
                    room[(vector * students + unit) * width + rows + j] =
                        self.squares[unit * students + j] * (step.gains[vector] * scale);
                }
            }
        }
        triangulate(room, c, rows);
        for sum in self.inside.iter_mut().chain(&mut *self.squares) {
            *sum = zero;
        }
    }

    /// Replaces DᵀD by F.
    #[inline(always)]
    fn factorise(&mut self) {
        let (count, f) = (self.wiring.students, &mut *self.squares);
        for j in 0..count {
            let (entry, own) = (f[j * count + j], &f[j * count..][..j]);
            let rest = entry - product(own, own, entry.constant(0.0));
            let has_pivot = (entry * LEAST_PIVOT).lt(rest);
            let pivot = rest.only(has_pivot).sqrt();
            // Zero times the entry keeps a NaN, which marks a run that has diverged.
            f[j * count + j] = pivot + entry * 0.0;
            for i in j + 1..count {
                let known = product(&f[i * count..][..j], &f[j * count..], entry.constant(0.0));
                f[i * count + j] = ((f[i * count + j] - known) / pivot).only(has_pivot);
            }
        }
    }

    /// Replaces F by F A. A lacks its last columns if N leaves fewer directions than units.
    #[inline(always)]
    fn multiply_by_bartlett(&mut self, columns: &[Draws], (place, first): (u64, usize)) {
        let (count, f) = (self.wiring.students, &mut *self.squares);
        let (token, zero) = (f[0].token(), f[0].constant(0.0));
        for j in 0..count {
            let Some(column) = columns.get(j) else {
                (j..count).for_each(|i| f[i * count + j] = zero);
                continue;
            };
            let column = column.at(place, first);
            let diagonal = column.get::<R>(token, count - 1 - j).sqrt();
            for i in j..count {
                let mut sum = f[i * count + j] * diagonal;
                for k in j + 1..i + 1 {
                    sum = f[i * count + k].mul_add(column.get(token, k - j - 1), sum);
                }
                f[i * count + j] = sum;
            }
        }
    }
}

/// Writes the lower triangular `factor` whose `count` rows have the overlaps of those of `wide`, by
/// modified Gram–Schmidt.
#[inline(always)]
pub(super) fn triangulate<R: Real>(wide: &mut [R], factor: &mut [R], count: usize) {
    let (width, zero) = (wide.len() / count, wide[0].constant(0.0));
    for i in 0..count {
        let (row, later) = wide[i * width..].split_at_mut(width);
        let square = product(row, row, zero);
        factor[i * count + i] = square.sqrt();
        for j in i + 1..count {
            let other = &mut later[(j - i - 1) * width..][..width];
            let share = product(row, other, zero) / (square + TINY);
            factor[j * count + i] = share * factor[i * count + i];
            for k in 0..width {
                other[k] = (-share).mul_add(row[k], other[k]);
            }
        }
    }
}
