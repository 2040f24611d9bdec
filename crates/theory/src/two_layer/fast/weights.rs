//! The stationary law of a fast second layer, through its moments.
//!
//! Write w = w̄ + u, with w̄ the mean, and let r be the label less the output at w̄. One example gives
//! u_i ← u_i + e_i g_i (r − g·u). That is affine in u, so the moments up to any order close. The
//! drifts are polynomials of degree four in w, so any points with those moments can stand in for
//! the law.

use ndarray::{Array1, Array2, s};
use orderpar_math::linalg::{clamped_cholesky, dot};
use orderpar_model::two_layer::TwoLayer;
use orderpar_model::two_layer::gaussian::{Cubature, Integrand, Resolution};

use super::polynomials::{Monomials, degree, evaluate, factorial};
use crate::parallel;
use crate::two_layer::averages::{Averages, Fields};
use crate::two_layer::linalg::{growth_rate, solve};
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;
use crate::two_layer::state::{Law, State};

const ORDER: usize = 4;
/// The roughness of a cubature that resolves neither every kink nor every field.
const ROUGH: f64 = 1e-6;
/// With such a one, the least rate at which the fourth moment may relax, over that of the mean. It is
/// 4 for small steps. Near zero the moment is about to diverge, and magnifies the roughness until an
/// integrator can only creep on.
const LEAST_RELAXATION: f64 = 0.2;
const UNBOUNDED: Refusal =
    Refusal("`training.eta_w` is so large that the fast second layer has no finite fourth moment");

pub struct WeightMoments<'a> {
    net: &'a TwoLayer,
    cubature: Cubature,
    /// Up to twice the order, as the powers of g go.
    monomials: Monomials,
    terms: Vec<Term>,
}

/// One term of the mean change of the moment `row`:
/// `factor` · e^`stepped` · ⟨g^`units` r^`residuals`⟩ · moment `column`.
struct Term {
    row: usize,
    column: usize,
    factor: f64,
    stepped: usize,
    units: usize,
    residuals: usize,
}

/// Multiplies out Π_i (u_i + e_i g_i (r − g·u))^a_i − u^a for each a.
fn expand(monomials: &Monomials) -> Vec<Term> {
    let up_to = |most| monomials.powers[..monomials.count(most)].iter().enumerate();
    let mut terms = Vec::new();
    for (_, kept) in up_to(ORDER) {
        for (stepped, steps) in up_to(ORDER - degree(kept)).skip(1) {
            let row = monomials.index_of_product(kept, steps);
            let choices = factorial(&monomials.powers[row]) / (factorial(kept) * factorial(steps));
            for (_, of_weights) in up_to(degree(steps)) {
                let residuals = degree(steps) - degree(of_weights);
                let sign = if degree(of_weights).is_multiple_of(2) { 1.0 } else { -1.0 };
                let orders =
                    factorial(&[degree(steps)]) / (factorial(of_weights) * factorial(&[residuals]));
                terms.push(Term {
                    row,
                    column: monomials.index_of_product(kept, of_weights),
                    factor: sign * choices * orders,
                    stepped,
                    units: monomials.index_of_product(steps, of_weights),
                    residuals,
                });
            }
        }
    }
    terms
}

impl<'a> WeightMoments<'a> {
    pub fn new(net: &'a TwoLayer, resolution: Resolution) -> Self {
        let monomials = Monomials::new(net.students(), 2 * ORDER);
        let cubature = Cubature::new(
            Integrand::of_units(&net.unit, net.students() + net.teachers()),
            resolution,
        );
        Self { net, cubature, terms: expand(&monomials), monomials }
    }

    fn fields(&self) -> usize {
        self.net.students() + self.net.teachers()
    }

    pub fn roughness(&self) -> f64 {
        let is_curved = !self.net.unit.is_homogeneous();
        match self.fields() {
            ..=2 => 1e-9,
            3..=Cubature::NESTED_FIELDS if is_curved && self.net.unit.is_smooth() => 1e-7,
            _ => ROUGH,
        }
    }

    /// The law around `centre`, whose w is the mean.
    pub fn law(&self, averages: &Averages, centre: &State, rates: &Rates) -> Result<Law, Refusal> {
        let count = self.monomials.count(ORDER);
        let powers = &self.monomials.powers[..count];
        let moments = self.stationary_moments(&self.power_table(averages, centre, rates), rates)?;

        // The exponents, less one, are a lattice on which polynomials of this order are determined.
        let variance =
            |i: usize| moments[self.monomials.index_of_product(&powers[1 + i], &powers[1 + i])];
        let spreads: Vec<f64> =
            (0..centre.w.len()).map(|i| variance(i).max(1e-16).sqrt()).collect();
        let points: Vec<Vec<f64>> =
            powers.iter().map(|point| point.iter().map(|&k| k as f64 - 1.0).collect()).collect();
        let values =
            Array2::from_shape_fn((count, count), |(m, p)| evaluate(&powers[m], &points[p]));
        let scaled = (0..count).map(|m| moments[m] / evaluate(&powers[m], &spreads)).collect();
        let shares = solve(&values, &scaled).ok_or(UNBOUNDED)?;
        let state = |point: &Vec<f64>| {
            let w = (0..point.len()).map(|i| centre.w[i] + spreads[i] * point[i]).collect();
            State { w, ..centre.clone() }
        };
        Ok(shares.into_iter().zip(points.iter().map(state)).collect())
    }

    fn stationary_moments(
        &self,
        averages: &[[f64; ORDER + 1]],
        rates: &Rates,
    ) -> Result<Vec<f64>, Refusal> {
        let count = self.monomials.count(ORDER);
        let mut steps = vec![0.0; averages.len()];
        self.monomials.evaluate_all(&rates.eta_w, &mut steps);
        let mut change = Array2::<f64>::zeros((count, count));
        for term in &self.terms {
            change[[term.row, term.column]] +=
                term.factor * steps[term.stepped] * averages[term.units][term.residuals];
        }
        let growth = |order: usize| {
            let (low, high) = (self.monomials.count(order - 1), self.monomials.count(order));
            growth_rate(&change.slice(s![low..high, low..high]).to_owned()).ok_or(UNBOUNDED)
        };
        let margin = if self.roughness() < ROUGH { 0.0 } else { LEAST_RELAXATION * growth(1)? };
        if growth(ORDER)? >= margin.min(0.0) {
            return Err(UNBOUNDED);
        }
        // The mean of u is zero, and each higher order follows from those below it.
        let mut moments = Array1::zeros(count);
        moments[0] = 1.0;
        for order in 2..=ORDER {
            let (low, high) = (self.monomials.count(order - 1), self.monomials.count(order));
            let source = -change.slice(s![low..high, ..]).dot(&moments);
            let block = change.slice(s![low..high, low..high]).to_owned();
            moments.slice_mut(s![low..high]).assign(&solve(&block, &source).ok_or(UNBOUNDED)?);
        }
        Ok(moments.to_vec())
    }

    /// ⟨g^a r^b⟩ for each monomial a and power b. Only those of even total degree are right.
    fn power_table(
        &self,
        averages: &Averages,
        centre: &State,
        rates: &Rates,
    ) -> Vec<[f64; ORDER + 1]> {
        let (net, students) = (self.net, self.net.students());
        let (covariance, means) =
            Fields::new(net, &averages.basis, centre).students_first(students);
        let even = net.is_odd();
        let weights: Vec<f64> =
            centre.w.iter().map(|w| -w).chain(net.teacher.v.iter().copied()).collect();

        // The teachers' fields vary fastest, so the powers of r are summed while g stands still.
        let (parts, factor) = (self.cubature.parts(), clamped_cholesky(&covariance));
        let of_part = |index: usize| {
            let mut table = Array2::zeros((self.monomials.powers.len(), ORDER + 1));
            let mut products = vec![0.0; table.nrows()];
            let mut flush = |units: &[f64], sums: [f64; ORDER + 1]| {
                self.monomials.evaluate_all(units, &mut products);
                for (row, product) in table
                    .as_slice_mut()
                    .expect("it is stored by rows")
                    .chunks_exact_mut(ORDER + 1)
                    .zip(&products)
                {
                    row.iter_mut().zip(sums).for_each(|(entry, sum)| *entry += product * sum);
                }
            };
            let (mut units, mut sums) = (vec![0.0; students], [0.0; ORDER + 1]);
            self.cubature.for_each_in(
                parts[index],
                &|_, _| 0.0,
                (&factor, &means),
                1.0,
                even,
                |node| {
                    if node.values.iter().zip(&units).any(|(value, known)| value != known) {
                        flush(&units, std::mem::take(&mut sums));
                        units.copy_from_slice(&node.values[..students]);
                    }
                    let residual = dot(&weights, node.values);
                    sums.iter_mut().fold(node.weight, |power, sum| {
                        *sum += power;
                        power * residual
                    });
                },
            );
            flush(&units, sums);
            table
        };
        let tables = parallel::map_if_costly(parts.len(), of_part).into_iter();
        let table = tables.reduce(|sum, part| sum + part).expect("a rule has parts");

        let noise = rates.noise_variance();
        let with_noise = |[r0, r1, r2, r3, r4]: [f64; ORDER + 1]| {
            [
                r0,
                r1,
                r2 + noise * r0,
                r3 + 3.0 * noise * r1,
                r4 + noise * (6.0 * r2 + 3.0 * noise * r0),
            ]
        };
        table.outer_iter().map(|row| with_noise(std::array::from_fn(|power| row[power]))).collect()
    }
}
