//! Matrix momentum: m ← m + (k/N)(η δ ξᵀ − F m), then J ← J + m/N.

use orderpar_math::linalg::dot;
use orderpar_model::two_layer::fisher::FisherMatrix;
use orderpar_model::two_layer::{Fisher, TwoLayer};

use super::method::{Method, Situation};
use crate::SimError;
use crate::rules::rates::TwoLayerRates;

pub(super) struct Momentum {
    /// 1/N.
    slow: f64,
    /// k/N.
    pull: f64,
    /// Without it, F is that of the present example.
    exact: Option<FisherMatrix>,
    /// Room for a block of the overlaps, and for `S[m Jᵀ]`.
    block: Vec<f64>,
    bend: Vec<f64>,
}

impl Momentum {
    pub fn new(model: &TwoLayer, size: usize, momentum: f64, fisher: Fisher) -> Self {
        let (slow, room) = (1.0 / size as f64, vec![0.0; model.students().pow(2)]);
        let exact = (fisher == Fisher::Exact).then(|| FisherMatrix::new(&model.student.w, None));
        Self { slow, pull: momentum * slow, exact, block: room.clone(), bend: room }
    }
}

impl Method for Momentum {
    fn step(
        &mut self,
        rates: &TwoLayerRates,
        situation: &Situation<'_>,
        matrix: &mut [f64],
        along: &mut [f64],
    ) -> Result<(), SimError> {
        let Situation { overlaps, fields, sensitivities, error, .. } = *situation;
        let (slow, pull, units, vectors) = (self.slow, self.pull, sensitivities.len(), along.len());
        let (students, momenta) = matrix.split_at_mut(units * vectors);
        let mut drive = rates.first_layer[0] / slow * error;
        if let Some(fisher) = &mut self.exact {
            copy_corner(&overlaps[..units * vectors], &mut self.block, units);
            fisher.set_overlaps(&self.block);
            copy_corner(&overlaps[units * vectors..], &mut self.block, units);
            fisher.s(&self.block, &mut self.bend);
            let sources = self.bend.chunks_exact(units).zip(fisher.a().chunks_exact(units));
            for (row, (s, a)) in momenta.chunks_exact_mut(vectors).zip(sources) {
                row.iter_mut().zip(s.iter().chain(a)).for_each(|(entry, f)| *entry = -pull * f);
            }
        } else {
            momenta.fill(0.0);
            drive -= dot(sensitivities, &fields[units..]);
        }
        for (i, psi) in sensitivities.iter().enumerate() {
            momenta[i * vectors + units + i] += 1.0;
            along[units + i] = pull * drive * psi;
            along[i] = slow * along[units + i];
        }
        students.iter_mut().zip(momenta).for_each(|(entry, m)| *entry = slow * *m);
        Ok(())
    }
}

/// The first `units` columns of `rows`, which has `units` rows.
fn copy_corner(rows: &[f64], corner: &mut [f64], units: usize) {
    for (target, row) in corner.chunks_exact_mut(units).zip(rows.chunks_exact(rows.len() / units)) {
        target.copy_from_slice(&row[..units]);
    }
}
