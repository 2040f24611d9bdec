//! The step V ← M V + d ξᵀ of the optimisers that mix the student's vectors.
//!
//! It gives A ← M A + d zᵀ, and the residuals become the rows of [M C + d uᵀ | d s].

use orderpar_math::lanes::{MOST_LANES, Real};

use super::factor::product;
use super::pool::triangulate;
use crate::SimError;
use crate::optimisers::{Situation, Stepper};
use crate::rules::rates::TwoLayerRates;

/// One example, as the rule has left it.
pub(super) struct Seen<'a, R> {
    /// z and then u.
    pub normals: &'a [R],
    /// s², the squared length of the input outside all vectors.
    pub outside: R,
    /// ψ.
    pub sensitivities: &'a [R],
    pub label: R,
    pub error: R,
}

/// Steps A and C, which are the `variables`. `teacher` is L, by rows. Rows beyond those that are driven stay where they are.
#[inline(always)]
pub(super) fn step<R: Real>(
    (stepper, rates): (&mut Stepper, &TwoLayerRates),
    teacher: &[f64],
    variables: &mut [R],
    Seen { normals, outside, sensitivities, label, error }: Seen<'_, R>,
) -> Result<(), SimError> {
    let (driven, teachers, zero) =
        (stepper.along.len(), teacher.len().isqrt(), label.constant(0.0));
    let rows = normals.len() - teachers;
    let ((a, c), (z, u)) = (variables.split_at_mut(rows * teachers), normals.split_at(teachers));
    let mut known = Vec::with_capacity(rows * (rows + teachers + 2) + 2);
    for (i, k) in (0..driven).flat_map(|i| (0..driven).map(move |k| (i, k))) {
        let inside = product(&a[i * teachers..][..teachers], &a[k * teachers..], zero);
        known.push(product(&c[i * rows..][..rows], &c[k * rows..], inside));
    }
    for (i, n) in (0..driven).flat_map(|i| (0..teachers).map(move |n| (i, n))) {
        let mut overlap = zero;
        for m in 0..teachers {
            overlap = overlap + a[i * teachers + m] * teacher[n * teachers + m];
        }
        known.push(overlap);
    }
    for i in 0..driven {
        known.push(product(u, &c[i * rows..], product(z, &a[i * teachers..], zero)));
    }
    known.extend_from_slice(sensitivities);
    known.extend([label, error]);
    let mut lanes = vec![[0.0; MOST_LANES]; known.len()];
    for (number, lanes) in known.iter().zip(&mut lanes) {
        number.store(lanes);
    }
    let steps = find_steps(stepper, rates, &lanes, (R::LANES, teachers))?;

    let (mut inside, mut wide) = (a.to_vec(), vec![zero; rows * (rows + 1)]);
    for i in driven..rows {
        wide[i * (rows + 1)..][..rows].copy_from_slice(&c[i * rows..][..rows]);
    }
    for i in 0..driven {
        let push = R::load(zero.token(), &steps[driven * driven + i]);
        for (new, old, normals, width) in [
            (&mut inside[i * teachers..], &*a, z, teachers),
            (&mut wide[i * (rows + 1)..], &*c, u, rows),
        ] {
            for column in 0..width {
                new[column] = push * normals[column];
                for k in 0..driven {
                    let share = R::load(zero.token(), &steps[i * driven + k]);
                    new[column] = share.mul_add(old[k * width + column], new[column]);
                }
            }
        }
        wide[i * (rows + 1) + rows] = push * outside.sqrt();
    }
    a.copy_from_slice(&inside);
    triangulate(&mut wide, c, rows);
    Ok(())
}

/// M and then d in so many `lanes`, from all that a [`Situation`] holds, in its order. M takes a linear
/// solve or a quadrature, so the runs go one after another. A lane without a live run gets NaN.
fn find_steps(
    stepper: &mut Stepper,
    rates: &TwoLayerRates,
    known: &[[f64; MOST_LANES]],
    (lanes, teachers): (usize, usize),
) -> Result<Vec<[f64; MOST_LANES]>, SimError> {
    let (rows, mut run) = (stepper.along.len(), Vec::new());
    let mut steps = vec![[f64::NAN; MOST_LANES]; rows * (rows + 1)];
    for lane in (0..lanes).filter(|&lane| !known[0][lane].is_nan()) {
        run.clear();
        run.extend(known.iter().map(|number| number[lane]));
        let (overlaps, rest) = run.split_at(rows * rows);
        let (teacher_overlaps, rest) = rest.split_at(rows * teachers);
        let (fields, rest) = rest.split_at(rows);
        let (sensitivities, &[label, error]) = rest.split_last_chunk().expect("both were added");
        let situation =
            Situation { overlaps, teacher_overlaps, fields, sensitivities, label, error };
        stepper.step(rates, &situation)?;
        let found = stepper.matrix.iter().chain(&stepper.along);
        steps.iter_mut().zip(found).for_each(|(step, value)| step[lane] = *value);
    }
    Ok(steps)
}
