//! A small matrix whose rows are whole octets, so that its products have no loose ends.

use std::ops::{Index, IndexMut};

use crate::line::Octet;

/// It is indexed by its row and its column.
pub struct Table {
    /// The octets in a row.
    width: usize,
    /// By rows, which are padded with zeros.
    pub octets: Vec<Octet>,
}

impl Table {
    /// Of zeros.
    pub fn new(rows: usize, columns: usize) -> Self {
        let width = columns.div_ceil(8);
        Self { width, octets: vec![Octet::default(); rows * width] }
    }

    /// One row, with its padding.
    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [Octet] {
        &mut self.octets[row * self.width..][..self.width]
    }

    /// Overwrites its first rows with those of `top`, which are as wide.
    #[inline(always)]
    pub fn begin_with(&mut self, top: &Self) {
        self.octets[..top.octets.len()].copy_from_slice(&top.octets);
    }

    /// Becomes `left` · `right`.
    #[inline(always)]
    pub fn become_product(&mut self, left: &Self, right: &Self) {
        for (i, row) in self.octets.chunks_exact_mut(self.width).enumerate() {
            for (place, octet) in row.iter_mut().enumerate() {
                let mut sum = [0.0; 8];
                for (j, terms) in right.octets.chunks_exact(self.width).enumerate() {
                    let (share, terms) = (left[[i, j]], terms[place].0);
                    for lane in 0..8 {
                        sum[lane] = share.mul_add(terms[lane], sum[lane]);
                    }
                }
                octet.0 = sum;
            }
        }
    }

    /// The scalar product of its `row` with `other_row` of the `other` table, which is at least as wide.
    #[inline(always)]
    pub fn rows_product(&self, row: usize, other: &Self, other_row: usize) -> f64 {
        let mut sum = [0.0; 8];
        let own = &self.octets[row * self.width..][..self.width];
        for (a, b) in own.iter().zip(&other.octets[other_row * other.width..]) {
            for lane in 0..8 {
                sum[lane] = a.0[lane].mul_add(b.0[lane], sum[lane]);
            }
        }
        let halves: [f64; 4] = std::array::from_fn(|lane| sum[lane] + sum[lane + 4]);
        (halves[0] + halves[2]) + (halves[1] + halves[3])
    }
}

impl Index<[usize; 2]> for Table {
    type Output = f64;

    #[inline(always)]
    fn index(&self, [row, column]: [usize; 2]) -> &f64 {
        &self.octets[row * self.width + column / 8].0[column % 8]
    }
}

impl IndexMut<[usize; 2]> for Table {
    #[inline(always)]
    fn index_mut(&mut self, [row, column]: [usize; 2]) -> &mut f64 {
        &mut self.octets[row * self.width + column / 8].0[column % 8]
    }
}

#[cfg(test)]
mod tests {
    use super::Table;

    #[test]
    fn products_are_those_of_the_entries_across_octets() {
        let filled = |rows, columns, entry: fn(usize, usize) -> usize| {
            let mut table = Table::new(rows, columns);
            for place in 0..rows * columns {
                let (i, j) = (place / columns, place % columns);
                table[[i, j]] = entry(i, j) as f64;
            }
            table
        };
        let (left, right) = (filled(3, 11, |i, j| i + 2 * j), filled(11, 19, |j, k| j * k % 7));
        let mut product = Table::new(3, 19);
        product.become_product(&left, &right);
        for (i, k) in (0..3).flat_map(|i| (0..11).map(move |k| (i, k))) {
            let sum = |term: &dyn Fn(usize) -> f64| (0..11).map(term).sum::<f64>();
            assert_eq!(product[[i, k + 8]], sum(&|j| left[[i, j]] * right[[j, k + 8]]));
            assert_eq!(left.rows_product(i, &right, k), sum(&|j| left[[i, j]] * right[[k, j]]));
        }
    }
}
