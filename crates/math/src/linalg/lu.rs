//! Small linear systems that are solved for every example, and so allocate nothing.

/// A pivot below this part of the largest entry counts as zero.
const LEAST_PIVOT: f64 = 1e-13;

/// The matrix has no inverse.
#[derive(Debug)]
pub struct Singular;

/// Gaussian elimination with row pivots, in place.
#[derive(Debug, Clone)]
pub struct Lu {
    /// The matrix by rows, which [`Self::eliminate`] replaces by its factors.
    pub entries: Vec<f64>,
    swaps: Vec<usize>,
}

impl Lu {
    /// Room for a matrix with `size` rows.
    pub fn new(size: usize) -> Self {
        Self { entries: vec![0.0; size * size], swaps: vec![0; size] }
    }

    /// Factorises the matrix.
    pub fn eliminate(&mut self) -> Result<(), Singular> {
        let (size, entries) = (self.swaps.len(), &mut self.entries);
        let floor =
            LEAST_PIVOT * entries.iter().fold(0.0, |most: f64, entry| most.max(entry.abs()));
        for column in 0..size {
            let height = |row: usize| entries[row * size + column].abs();
            let best = (column + 1..size)
                .fold(column, |best, row| if height(row) > height(best) { row } else { best });
            if height(best) <= floor || height(best).is_nan() {
                return Err(Singular);
            }
            self.swaps[column] = best;
            if best != column {
                (0..size).for_each(|k| entries.swap(column * size + k, best * size + k));
            }
            let (pivot, below) = entries[column * size..].split_at_mut(size);
            pivot[column] = pivot[column].recip();
            for row in below.chunks_exact_mut(size) {
                row[column] *= pivot[column];
                let share = row[column];
                row.iter_mut()
                    .zip(&*pivot)
                    .skip(column + 1)
                    .for_each(|(entry, p)| *entry -= share * p);
            }
        }
        Ok(())
    }

    /// Replaces `x` by the inverse of the matrix times it.
    pub fn solve(&self, x: &mut [f64]) {
        let size = x.len();
        self.swaps.iter().enumerate().for_each(|(row, &other)| x.swap(row, other));
        for (i, row) in self.entries.chunks_exact(size).enumerate() {
            x[i] -= (0..i).map(|k| row[k] * x[k]).sum::<f64>();
        }
        for (i, row) in self.entries.chunks_exact(size).enumerate().rev() {
            x[i] = (x[i] - (i + 1..size).map(|k| row[k] * x[k]).sum::<f64>()) * row[i];
        }
    }
}
