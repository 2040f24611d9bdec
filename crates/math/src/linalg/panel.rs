//! Large products in single precision, one tile at a time.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

/// The columns of a panel, which is a slice of a matrix that is stored by rows.
pub const PANEL: usize = 16;

/// `left`ᵀ · `right`, for two panels. Each entry is summed in the order of the rows.
#[inline(always)]
pub fn panel_product<S: Simd>(
    simd: S,
    left: &[[f32; PANEL]],
    right: &[[f32; PANEL]],
) -> [[f32; PANEL]; PANEL] {
    let mut tile = [[0.0; PANEL]; PANEL];
    // As many rows as the registers hold.
    if size_of::<S::f32s>() == 64 {
        fill::<S, PANEL>(simd, left, right, &mut tile);
    } else {
        fill::<S, 4>(simd, left, right, &mut tile);
    }
    tile
}

#[inline(always)]
fn fill<S: Simd, const ROWS: usize>(
    simd: S,
    left: &[[f32; PANEL]],
    right: &[[f32; PANEL]],
    tile: &mut [[f32; PANEL]; PANEL],
) {
    for (part, rows) in tile.as_chunks_mut::<ROWS>().0.iter_mut().enumerate() {
        let mut sums = [f32x16::splat(simd, 0.0); ROWS];
        for (shares, terms) in left.iter().zip(right) {
            let terms = f32x16::load_array_ref(simd, terms);
            for (sum, &share) in sums.iter_mut().zip(&shares[part * ROWS..]) {
                *sum = terms.mul_add_precise(share, *sum);
            }
        }
        for (row, sum) in rows.iter_mut().zip(sums) {
            *row = *sum;
        }
    }
}
