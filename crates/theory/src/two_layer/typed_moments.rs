//! The averages of a typed model. Its δ is minus a push, at a rate of one.
//!
//! Each token's ⟨δ zᵀ⟩ comes from its definition, and never from a slope of δ, which would miss the jumps. The
//! mean mixing m adds m W to the step, which in each block is one more term of ⟨δ zᵀ⟩ and ⟨δ pᵀ⟩.

use ndarray::{Array1, Array2, Axis, s};
use orderpar_model::two_layer::typed::TypedCubature;

use super::averages::Moments;
use super::linalg::right_divide;
use super::state::{Basis, State};
use super::white::Whitened;
use crate::parallel;

/// The moments of each block at `alpha`, by a `cubature` for the drift.
pub fn typed_moments(
    cubature: &TypedCubature,
    (basis, state): (&Basis, &State),
    whitened: &Whitened,
    alpha: f64,
) -> Vec<Moments> {
    let (rule, setting) = (cubature.rule(), whitened.setting(alpha));
    let (units, teachers) = (state.units(), basis.teacher.nrows());
    let (pushes, vectors) = (rule.tokens() * units, teachers + units);
    let (frames, parts) = (Vec::from_iter(cubature.frames(&setting)), cubature.parts());
    // ⟨δ δᵀ⟩, δ times the normals of each vector, and minus the other results.
    let zeros = || {
        (
            Array2::zeros((units, units)),
            Array2::zeros((units, vectors)),
            Array1::zeros(rule.mixings().len() + state.w.len()),
        )
    };
    let of_part = |index: usize| {
        let (frame, (mut square, mut along, mut means)) = (&frames[index / parts.len()], zeros());
        let mut along_axes = Array2::zeros((pushes, frame.axes().nrows()));
        frame.for_each(parts[index % parts.len()], |nodes| {
            let (own, others) = nodes.results.view().split_at(Axis(0), pushes);
            orderpar_math::work::products(
                nodes.weights.len() * (pushes * (units + along_axes.ncols()) + means.len()) / 2,
            );
            means -= &others.dot(&nodes.weights);
            for (index, push) in own.outer_iter().enumerate() {
                let (weighted, unit) = (&push * &nodes.weights, index % units);
                along_axes.row_mut(index).scaled_add(-1.0, &nodes.normals.dot(&weighted));
                square.row_mut(unit).scaled_add(
                    1.0,
                    &own.slice(s![index - unit..index - unit + units, ..]).dot(&weighted),
                );
            }
        });
        for (token, own) in along_axes.axis_chunks_iter(Axis(0), units).enumerate() {
            along += &own.dot(&frame.axes().slice(s![.., token * vectors..(token + 1) * vectors]));
        }
        (square, along, means)
    };
    let sums = parallel::map_if_costly(frames.len() * parts.len(), of_part).into_iter();
    let (square, along, means) =
        sums.fold(zeros(), |sum, part| (sum.0 + part.0, sum.1 + part.1, sum.2 + part.2));
    let mut white = Moments { square, ..Moments::zeros(units, teachers) };
    white.inside.assign(&along.slice(s![.., ..teachers]));
    white.response = right_divide(
        along.slice(s![.., teachers..]).to_owned(),
        setting.vectors.slice(s![teachers.., teachers..]),
    );
    white.weight = means.slice(s![rule.mixings().len()..]).to_owned();

    let mut blocks = whitened.moments(alpha, |_, _| white.clone());
    for (block, moments) in blocks.iter_mut().enumerate().filter(|_| !rule.mixings().is_empty()) {
        moments.unmixed = Some(moments.clone().into());
        for (&(unit, vector), &mean) in rule.mixings().iter().zip(&means) {
            let mut inside = moments.inside.row_mut(unit);
            let Some(row) = vector.checked_sub(teachers).map(|other| block * basis.rows + other)
            else {
                inside.scaled_add(mean, &basis.axes[block].row(vector));
                continue;
            };
            inside.scaled_add(mean, &state.inside.row(row));
            moments.outside.row_mut(unit).scaled_add(mean, &state.outside.row(row));
        }
    }
    blocks
}
