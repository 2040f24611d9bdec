//! The initial overlaps of a run.

use ndarray::{Array2, s};
use orderpar_kernels::random::{CHUNK, Chunk};
use orderpar_kernels::simd::Level;
use orderpar_model::{Ensemble, Init};

use crate::start::{components, random_scale};
use crate::streams::Purpose;
use crate::wiring::Wiring;

/// The vectors of one branch or block in a run, as rows in the basis that Gram–Schmidt gives them, teachers
/// first. `given` is the same for the overlaps in the experiment.
///
/// In that basis a random student has normal entries, and on the diagonal the root of a χ² for all
/// the directions that are left (Bartlett's decomposition).
pub(super) fn initial_coordinates(
    ensemble: &Ensemble,
    run: u64,
    part: usize,
    given: &Array2<f64>,
    level: Level,
) -> Array2<f64> {
    let (dynamics, wiring) = (&ensemble.dynamics, Wiring::of(&ensemble.dynamics));
    let mut vectors = given.clone();
    if dynamics.init == Init::Exact {
        return vectors;
    }
    let mut generator = Purpose::Start(part).stream(ensemble, run);
    for index in wiring.teachers..wiring.vectors() {
        let mut chunks = vec![Chunk::default(); 1 + index.div_ceil(CHUNK)];
        generator.fill_normal(level, &mut chunks[..]);
        generator.normal_to_chi_squared(
            level,
            components(ensemble, part).len() - index,
            &mut chunks[..1],
        );
        let normals = chunks[1..].iter().flat_map(|chunk| chunk.0).take(index).map(f64::from);
        let drawn: Vec<f64> = normals.chain([f64::from(chunks[0].0[0]).sqrt()]).collect();
        let square = drawn.iter().map(|x| x * x).sum();
        let scale = random_scale(dynamics, ensemble.size, given[[index, index]], square);
        for (coordinate, x) in vectors.row_mut(index).iter_mut().zip(drawn) {
            *coordinate = scale * x;
        }
    }
    vectors
}

/// A and then C of each of these `parts`, by rows, with any extra vectors at zero and any averages at their units.
pub(super) fn moving_variables(wiring: Wiring, parts: &[Array2<f64>]) -> Vec<f64> {
    let (Wiring { teachers, students, .. }, mut state) = (wiring, Vec::new());
    for vectors in parts {
        let mut moving = Array2::zeros((wiring.moving(), wiring.axes()));
        moving
            .slice_mut(s![..students, ..vectors.ncols()])
            .assign(&vectors.slice(s![teachers.., ..]));
        moving
            .slice_mut(s![students + wiring.extras.., ..vectors.ncols()])
            .assign(&vectors.slice(s![teachers..teachers + wiring.averages, ..]));
        state.extend(moving.slice(s![.., ..teachers]));
        state.extend(moving.slice(s![.., teachers..]));
    }
    state
}
