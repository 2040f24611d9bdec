//! The step of the students' residuals: their parts outside the teachers' span.
//!
//! The K residuals are the rows of a lower triangular C, so their overlaps C Cᵀ never come from a
//! subtraction and may be singular. An input has components u in the basis of C, and a squared
//! length s² outside it. The new residuals are the rows of the K × (K + 1) matrix
//! [keep · C + d uᵀ | d s], which a change of basis makes triangular again.

use orderpar_math::lanes::Real;

/// A squared length that is added to divisors, so that a residual of zero gives zero.
pub(super) const TINY: f64 = 1e-290;

/// One example's effect on the residuals.
pub(super) struct Kick<'a, R> {
    pub keep: f64,
    /// d, one for each student. It is used up.
    pub along: &'a mut [R],
    /// u.
    pub inside: &'a [R],
    /// Room for one number for each student.
    pub spare: &'a mut [R],
    /// s².
    pub outside: R,
}

/// Steps the K × K matrix `factor`, stored by rows.
#[inline(always)]
pub(super) fn step<R: Real>(factor: &mut [R], kick: Kick<'_, R>) {
    match kick.along.len() {
        1 => by_projections::<R, 1>(factor, kick),
        2 => by_projections::<R, 2>(factor, kick),
        3 => by_projections::<R, 3>(factor, kick),
        _ => by_rotations(factor, kick),
    }
}

/// Modified Gram–Schmidt: K³ multiplications, but only K square roots.
#[inline(always)]
fn by_projections<R: Real, const K: usize>(factor: &mut [R], kick: Kick<'_, R>) {
    let Kick { keep, along, inside, outside, .. } = kick;
    let (factor, along, inside) = (&mut factor[..K * K], &mut along[..K], &inside[..K]);
    for i in 0..K {
        for k in 0..K {
            let (entry, kicked) = (&mut factor[i * K + k], along[i] * inside[k]);
            *entry = if k <= i { entry.mul_add(entry.constant(keep), kicked) } else { kicked };
        }
    }
    let mut coordinates = [[outside; K]; K];
    for i in 0..K {
        let (row, later) = factor[i * K..].split_at_mut(K);
        let last = along[i] * outside;
        let square = product(row, row, last * along[i]);
        coordinates[i][i] = square.sqrt();
        for j in i + 1..K {
            let other = &mut later[(j - i - 1) * K..][..K];
            let share = product(row, other, last * along[j]) / (square + TINY);
            coordinates[j][i] = share * coordinates[i][i];
            along[j] = (-share).mul_add(along[i], along[j]);
            for k in 0..K {
                other[k] = (-share).mul_add(row[k], other[k]);
            }
        }
        for k in 0..K {
            row[k] = if k <= i { coordinates[i][k] } else { outside.constant(0.0) };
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
    let Kick { keep, along, inside, outside, spare: extra } = kick;
    let (count, one) = (along.len(), outside.constant(1.0));
    // The extra column fills from the bottom, so the first sweep keeps C triangular.
    let (mut square, mut length) = (outside + TINY, (outside + TINY).sqrt());
    for k in (0..count).rev() {
        square = inside[k].mul_add(inside[k], square);
        let longer = square.sqrt();
        let inverse = one / longer;
        let (cosine, sine) = (length * inverse, inside[k] * inverse);
        (length, extra[k]) = (longer, outside.constant(0.0));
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
