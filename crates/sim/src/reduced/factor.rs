//! The step of the students' residuals: their parts outside the teachers' span.
//!
//! The K residuals are the rows of a lower triangular C, so their overlaps C Cᵀ never come from a
//! subtraction and may be singular. An input has components u in the basis of C, and a squared
//! length s² outside it. The new residuals are the rows of the K × (K + 1) matrix
//! [keep · C + d uᵀ | d s], which a change of basis makes triangular again.

use crate::simd::Real;

/// The most students for which [`by_projections`] is the faster way.
const FEW: usize = 4;

/// A squared length that is added to divisors, so that a residual of zero gives zero.
const TINY: f64 = 1e-290;

/// One example's effect on the residuals.
pub(super) struct Kick<'a, R> {
    pub keep: f64,
    /// d, one for each student. It is used up.
    pub along: &'a mut [R],
    /// u.
    pub inside: &'a [R],
    /// s².
    pub outside: R,
}

/// Steps the K × K matrix `factor`, stored by rows.
#[inline(always)]
pub(super) fn step<R: Real>(factor: &mut [R], kick: Kick<'_, R>) {
    if kick.along.len() <= FEW { by_projections(factor, kick) } else { by_rotations(factor, kick) }
}

/// Modified Gram–Schmidt: K³ multiplications, but only K square roots.
#[inline(always)]
fn by_projections<R: Real>(factor: &mut [R], kick: Kick<'_, R>) {
    let Kick { keep, along, inside, outside } = kick;
    let (count, zero) = (along.len(), outside.constant(0.0));
    let mut rows = [[zero; FEW]; FEW];
    for i in 0..count {
        for k in 0..count {
            let kicked = along[i] * inside[k];
            let old = factor[i * count + k];
            rows[i][k] = if k <= i { old.mul_add(old.constant(keep), kicked) } else { kicked };
        }
    }
    for i in 0..count {
        let last = along[i] * outside;
        let square = product(&rows[i][..count], &rows[i], last * along[i]);
        let length = square.sqrt();
        factor[i * count + i] = length;
        for j in i + 1..count {
            let share = product(&rows[i][..count], &rows[j], last * along[j]) / (square + TINY);
            factor[j * count + i] = share * length;
            along[j] = (-share).mul_add(along[i], along[j]);
            for k in 0..count {
                rows[j][k] = (-share).mul_add(rows[i][k], rows[j][k]);
            }
        }
    }
}

#[inline(always)]
pub(super) fn product<R: Real>(first: &[R], second: &[R], start: R) -> R {
    let mut sum = start;
    for (&a, &b) in first.iter().zip(second) {
        sum = a.mul_add(b, sum);
    }
    sum
}

/// Givens rotations: K² multiplications and 2K square roots.
///
/// The first sweep turns the input into the last column, where it can be added at once. The second
/// folds that column back into the triangle.
#[inline(always)]
fn by_rotations<R: Real>(factor: &mut [R], kick: Kick<'_, R>) {
    let Kick { keep, along, inside, outside } = kick;
    let (count, one) = (along.len(), outside.constant(1.0));
    // The extra column fills from the bottom, so the first sweep keeps C triangular.
    let mut extra = vec![outside.constant(0.0); count];
    let (mut square, mut length) = (outside + TINY, (outside + TINY).sqrt());
    for k in (0..count).rev() {
        square = inside[k].mul_add(inside[k], square);
        let longer = square.sqrt();
        let inverse = one / longer;
        let (cosine, sine) = (length * inverse, inside[k] * inverse);
        length = longer;
        for i in k..count {
            let entry = factor[i * count + k] * keep;
            factor[i * count + k] = (-sine).mul_add(extra[i], cosine * entry);
            extra[i] = sine.mul_add(entry, cosine * extra[i]);
        }
    }
    for i in 0..count {
        along[i] = along[i].mul_add(length, extra[i]);
    }
    for k in 0..count {
        let pivot = factor[k * count + k];
        let length = pivot.mul_add(pivot, along[k] * along[k]).sqrt();
        let (inverse, has_length) = (one / length, length.above(0.0));
        let cosine = R::select(has_length, pivot * inverse, one);
        let sine = (along[k] * inverse).only(has_length);
        for i in k..count {
            let entry = factor[i * count + k];
            factor[i * count + k] = sine.mul_add(along[i], cosine * entry);
            along[i] = (-sine).mul_add(entry, cosine * along[i]);
        }
    }
}
