//! One step of the rules that look beyond the gradient: natural gradient, matrix momentum and the
//! optimal rule. All are for erf units under a fixed linear output.
//!
//! Each has the form V ← M V + d ξᵀ. The rows of V are the student's vectors J and, under matrix
//! momentum, then m, which is N times the last step of J. Matrices are slices, by rows.

use orderpar_model::two_layer::fisher::FisherMatrix;
use orderpar_model::two_layer::optimal::OptimalRule;
use orderpar_model::two_layer::{Fisher, OrderParameters, Rule, TwoLayer};

use super::rates::TwoLayerRates;
use crate::SimError;

/// What a rule may look at.
pub(crate) struct Situation<'a> {
    /// V Vᵀ.
    pub overlaps: &'a [f64],
    /// V Bᵀ.
    pub teacher_overlaps: &'a [f64],
    /// V ξ.
    pub fields: &'a [f64],
    /// ψ_i = w_i g′(x_i).
    pub sensitivities: &'a [f64],
    pub label: f64,
    /// The label minus the student's output.
    pub error: f64,
}

enum Method {
    NaturalGradient(FisherMatrix),
    /// With k/N. Without a matrix, F is that of the present example.
    Momentum(f64, Option<FisherMatrix>),
    Optimal(OptimalRule, OrderParameters),
}

/// A rule, and the M and d of its latest step.
pub(crate) struct Stepper {
    pub matrix: Vec<f64>,
    pub along: Vec<f64>,
    method: Method,
    /// 1/N.
    slow: f64,
    /// Room for two K × K matrices.
    given: Vec<f64>,
    found: Vec<f64>,
}

/// The vectors that a student of `units` units moves under `rule`.
pub(crate) fn moving_vectors(rule: Rule, units: usize) -> usize {
    if matches!(rule, Rule::MatrixMomentum { .. }) { 2 * units } else { units }
}

impl Stepper {
    /// None for backpropagation.
    pub fn new(model: &TwoLayer, size: usize) -> Option<Self> {
        let (w, slow) = (&model.student.w, 1.0 / size as f64);
        let method = match model.training.rule {
            Rule::Backprop => return None,
            Rule::NaturalGradient { ridge } => {
                Method::NaturalGradient(FisherMatrix::new(w, Some(ridge)))
            }
            Rule::MatrixMomentum { momentum, fisher } => {
                let exact = (fisher == Fisher::Exact).then(|| FisherMatrix::new(w, None));
                Method::Momentum(momentum * slow, exact)
            }
            Rule::Optimal => {
                Method::Optimal(OptimalRule::new(&model.teacher), model.student.clone())
            }
        };
        let (vectors, room) =
            (moving_vectors(model.training.rule, w.len()), vec![0.0; w.len() * w.len()]);
        let (matrix, along) = (vec![0.0; vectors * vectors], vec![0.0; vectors]);
        Some(Self { matrix, along, method, slow, given: room.clone(), found: room })
    }

    /// Finds M and d, from the old weights.
    pub fn step(
        &mut self,
        rates: &TwoLayerRates,
        situation: &Situation<'_>,
    ) -> Result<(), SimError> {
        let Situation { overlaps, fields, sensitivities, error, .. } = *situation;
        let Self { matrix, along, method, slow, given, found } = self;
        // η/N.
        let (units, vectors, rate) = (sensitivities.len(), along.len(), rates.first_layer[0]);
        match method {
            // J ← keep J + (η/N)(b ξᵀ + c[b xᵀ] J), with b = Â⁻¹ δ.
            Method::NaturalGradient(fisher) => {
                fisher.set_overlaps(overlaps);
                fisher.factorize()?;
                along.iter_mut().zip(sensitivities).for_each(|(b, psi)| *b = rate * error * psi);
                fisher.divide_by_a(along);
                for (row, b) in given.chunks_exact_mut(units).zip(along.iter()) {
                    row.iter_mut().zip(fields).for_each(|(z, x)| *z = b * x);
                }
                fisher.c(given, matrix);
            }
            // m ← m + (k/N)(η δ ξᵀ − F m), then J ← keep J + m/N.
            Method::Momentum(pull, exact) => {
                let (students, momenta) = matrix.split_at_mut(units * vectors);
                let mut drive = rate / *slow * error;
                if let Some(fisher) = exact {
                    copy_corner(&overlaps[..units * vectors], given, units);
                    fisher.set_overlaps(given);
                    copy_corner(&overlaps[units * vectors..], given, units);
                    fisher.s(given, found);
                    let sources = found.chunks_exact(units).zip(fisher.a().chunks_exact(units));
                    for (row, (s, a)) in momenta.chunks_exact_mut(vectors).zip(sources) {
                        row.iter_mut()
                            .zip(s.iter().chain(a))
                            .for_each(|(entry, f)| *entry = -*pull * f);
                    }
                } else {
                    momenta.fill(0.0);
                    drive -= sensitivities
                        .iter()
                        .zip(&fields[units..])
                        .map(|(psi, z)| psi * z)
                        .sum::<f64>();
                }
                for (i, psi) in sensitivities.iter().enumerate() {
                    momenta[i * vectors + units + i] += 1.0;
                    along[units + i] = *pull * drive * psi;
                    along[i] = *slow * along[units + i];
                }
                students.iter_mut().zip(momenta).for_each(|(entry, m)| *entry = *slow * *m);
            }
            Method::Optimal(rule, state) => {
                state.q.iter_mut().zip(overlaps).for_each(|(entry, q)| *entry = *q);
                state
                    .r
                    .iter_mut()
                    .zip(situation.teacher_overlaps)
                    .for_each(|(entry, r)| *entry = *r);
                rule.at(state, rates.noise_std)?.step(fields, situation.label, along);
                along.iter_mut().for_each(|phi| *phi *= *slow);
                matrix.fill(0.0);
            }
        }
        (0..units).for_each(|i| matrix[i * vectors + i] += rates.keep);
        Ok(())
    }
}

/// The first `units` columns of `rows`, which has `units` rows.
fn copy_corner(rows: &[f64], corner: &mut [f64], units: usize) {
    for (target, row) in corner.chunks_exact_mut(units).zip(rows.chunks_exact(rows.len() / units)) {
        target.copy_from_slice(&row[..units]);
    }
}
