//! Draws the one random start that the theory and all runs share.

use ndarray::{Array2, s};
use orderpar_math::linalg::{clamped_cholesky, dot};
use orderpar_model::two_layer::{Architecture, TwoLayer};

use crate::arrays::Stream;
use crate::choices;
use crate::error::Parsed;
use crate::reader::Reader;

/// The draw at the N that is being read.
pub(crate) struct SharedStart {
    size: usize,
    stream: Stream,
}

impl SharedStart {
    /// None unless the start is shared.
    pub fn read(reader: &Reader<'_>, seed: u64) -> Parsed<Option<Self>> {
        let draw = || {
            let size = reader.size.require();
            Self { size, stream: Stream::new(seed, &format!("shared {size}")) }
        };
        Ok(reader.get("student.init").choice(choices::INIT)?.is_none().then(draw))
    }

    /// Q and R of independent Gaussian vectors with these expected `lengths`, beside a teacher with the overlaps `t`.
    ///
    /// In the basis that Gram–Schmidt gives them they have normal entries, and on the diagonal the root of a χ² for
    /// all the directions that are left (Bartlett's decomposition). So the cost does not grow with N.
    pub fn overlaps(&mut self, t: &Array2<f64>, lengths: &[f64]) -> (Array2<f64>, Array2<f64>) {
        let (teacher, units) = (clamped_cholesky(t), lengths.len());
        let vector = |(axis, length): (usize, &f64)| {
            let mut vector: Vec<f64> =
                (0..axis.min(self.size)).map(|_| self.stream.normal(1.0)).collect();
            vector.extend((axis < self.size).then(|| self.stream.length(self.size - axis)));
            Vec::from_iter(
                vector.into_iter().map(|entry| entry * (length / self.size as f64).sqrt()),
            )
        };
        let vectors = Vec::from_iter((t.nrows()..).zip(lengths).map(vector));
        (
            Array2::from_shape_fn((units, units), |(i, k)| dot(&vectors[i], &vectors[k])),
            Array2::from_shape_fn((units, t.nrows()), |(i, n)| dot(&vectors[i], teacher.row(n))),
        )
    }

    /// Replaces the expected overlaps of `network` by drawn ones.
    pub fn draw_into(mut self, network: &mut TwoLayer) {
        let student = &mut network.student;
        if network.architecture == Architecture::Full {
            (student.q, student.r) = self.overlaps(&network.teacher.t, &student.q.diag().to_vec());
            return;
        }
        for unit in 0..student.theta.len() {
            let t = network.teacher.t.slice(s![unit..=unit, unit..=unit]).to_owned();
            let (q, r) = self.overlaps(&t, &[student.q[[unit, unit]]]);
            (student.q[[unit, unit]], student.r[[unit, unit]]) = (q[[0, 0]], r[[0, 0]]);
        }
    }
}
