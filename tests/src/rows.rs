//! Matrices of inputs, as files.

use ndarray::Array2;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

/// Independent normals of this `shape`, each times the `scale` of its row and column.
pub fn gaussian_rows(
    shape: (usize, usize),
    seed: u64,
    scale: impl Fn(usize, usize) -> f64,
) -> Array2<f64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    Array2::from_shape_fn(shape, |(row, column)| {
        scale(row, column) * random.sample::<f64, _>(StandardNormal)
    })
}

/// A `.npy` whose header has this numpy `kind`, order and `shape`.
pub fn npy(
    kind: &str,
    is_fortran: bool,
    shape: &str,
    entries: impl IntoIterator<Item = u8>,
) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{kind}', 'fortran_order': {order}, 'shape': {shape}, }}");
    b"\x93NUMPY\x01\x00\x76\x00"
        .iter()
        .copied()
        .chain(format!("{header:117}\n").bytes())
        .chain(entries)
        .collect()
}

/// What `numpy.save` writes for `rows`.
pub fn saved(rows: &Array2<f64>) -> Vec<u8> {
    npy("<f8", false, &format!("{:?}", rows.dim()), rows.iter().flat_map(|it| it.to_le_bytes()))
}
