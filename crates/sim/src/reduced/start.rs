//! The initial overlaps of a run.

use ndarray::Array2;
use orderpar_model::{Ensemble, Init};

use crate::SimError;
use crate::random::{CHUNK, Chunk, Generator, Purpose};
use crate::simd::Level;
use crate::start::{Wiring, coordinates, random_scale};

/// For each branch, a lower triangular matrix whose rows are its vectors, teachers first, in the
/// basis that Gram–Schmidt gives.
///
/// In that basis a random student has normal entries, and on the diagonal the root of a χ² for all
/// the directions that are left (Bartlett's decomposition).
pub(super) fn initial_coordinates(
    ensemble: &Ensemble,
    run: u64,
    level: Level,
) -> Result<Vec<Array2<f64>>, SimError> {
    let (dynamics, wiring) = (&ensemble.dynamics, Wiring::of(&ensemble.dynamics));
    let branch = |branch| {
        let mut vectors = coordinates(dynamics, branch)?;
        if dynamics.init == Init::Exact {
            return Ok(vectors);
        }
        let mut generator = Generator::new(ensemble, run, Purpose::Start(branch));
        for index in wiring.teachers..wiring.vectors() {
            let mut chunks = vec![Chunk::default(); 1 + index.div_ceil(CHUNK)];
            generator.fill_normal(level, &mut chunks);
            generator.normal_to_chi_squared(level, ensemble.size - index, &mut chunks[..1]);
            let normals = chunks[1..].iter().flat_map(|chunk| chunk.0).take(index).map(f64::from);
            let drawn: Vec<f64> = normals.chain([f64::from(chunks[0].0[0]).sqrt()]).collect();
            let square = drawn.iter().map(|x| x * x).sum();
            let scale = random_scale(dynamics, ensemble.size, vectors[[index, index]], square);
            for (coordinate, x) in vectors.row_mut(index).iter_mut().zip(drawn) {
                *coordinate = scale * x;
            }
        }
        Ok(vectors)
    };
    (0..wiring.branches).map(branch).collect()
}
