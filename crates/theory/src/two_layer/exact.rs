//! The exact mean at finite N of a linear student, under a spectrum by component.
//!
//! A steep spectrum has no limit in α, since each example moves its first components by a finite
//! amount. But the error vector e = Σ w J − v B obeys a linear recursion. With h = Σ η w²/N, and κ the
//! fourth moment of an input of unit variance, one example changes the mean and the mean square of
//! its component i by
//!
//! ```text
//! ⟨e⟩ ← (1 − hλ) ⟨e⟩        m ← (1 − 2hλ + (κ − 1) h²λ²) m + h²λ (2ε_g + σ²)        ε_g = ½ Σ λ m
//! ```
//!
//! Each J moves along e, so Q and R follow from these.

use ndarray::{Array1, Array2, Axis, aview1};
use orderpar_math::work;
use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::two_layer::{
    Components, EtaSquared, OrderParameters, Sources, Spectrum, TwoLayer,
};
use orderpar_model::{Dynamics, Init, Schedule};

use super::bins;
use super::state::Basis;
use crate::{Curve, Gauge, budget, interruption};

/// Below this effective size, the curve of one erf unit can be a percent off.
const LEAST_EFFECTIVE_SIZE: f64 = 100.0;

const FEW_COMPONENTS: &str = "fewer than 100 components of the spectrum matter, so the theory is only approximate; \
                              raise `simulation.N`";

/// Why the curve up to α = `end` is only approximate at N = `size`, if the spectrum is too steep for the ODE and there
/// is no [`exact_curve`]. Rows have their Gaussian twin to tell.
pub fn missing_limit(dynamics: &Dynamics, size: usize, end: f64) -> Option<&'static str> {
    let net = dynamics
        .two_layer()
        .filter(|it| it.spectrum.rows().is_none() && !has_exact_curve(dynamics, end))?;
    if let Some(latent) = net.spectrum.latent() {
        let effective =
            size as f64 * (latent.slope.powi(2) + latent.rest) / latent.largest_variance();
        return (effective < LEAST_EFFECTIVE_SIZE).then_some(FEW_COMPONENTS);
    }
    let components = net
        .spectrum
        .components()
        .filter(|it| it.effective_size(net.teachers()) < LEAST_EFFECTIVE_SIZE)?;
    Some(if components.gains_from_size {
        FEW_COMPONENTS
    } else {
        "fewer than 100 components of the spectrum matter, so the theory is only approximate; \
         a larger N will not help, but a smaller `training.eta` will"
    })
}

/// Whether there is an [`exact_curve`] up to α = `end`.
pub fn has_exact_curve(dynamics: &Dynamics, end: f64) -> bool {
    parts(dynamics, end).is_some()
}

fn parts(dynamics: &Dynamics, end: f64) -> Option<(&TwoLayer, &Components)> {
    let net = dynamics.two_layer()?;
    let (components, training) = (net.spectrum.components()?, &net.training);
    let is_proportional = training.eta.iter().all(|it| it.constant().is_some())
        || training.eta.iter().all(|it| *it == training.eta[0]);
    let applies = dynamics.data.is_fresh()
        && net.is_one_linear_map()
        && net.teachers() == 1
        && net.sources == Sources::Teacher
        && TwoLayer { spectrum: Spectrum::White, ..net.clone() }.fits_by_least_squares()
        && training.optimiser.is_backprop()
        && training.eta_squared == EtaSquared::Full
        && net.average.is_none()
        && training.weight_decay.is_zero()
        && is_proportional;
    // A step takes a few products for each of the hundred or so modes of both rules.
    let seconds = 400.0 * work::PRODUCT * end * components.variances.len() as f64;
    (applies && seconds < budget::RECURSION).then_some((net, components))
}

/// The mean of the recorded quantities at each of `alphas`, if the problem has one in closed form. The
/// errors are the distance to a coarser binning.
pub fn exact_curve(dynamics: &Dynamics, alphas: &[f64]) -> Option<Curve> {
    let (net, components) = parts(dynamics, alphas.last().copied().unwrap_or(0.0))?;
    let trace = |resolution| {
        Gauge::current()
            .part(0.5, || Recursion::new(dynamics, net, components, resolution).rows(alphas))
    };
    let (mut rows, coarse) = (trace(Resolution::Fine), trace(Resolution::Coarse));
    rows.truncate(coarse.len());
    let distance =
        |(fine, coarse): (&Vec<f64>, Vec<f64>)| (&aview1(fine) - &aview1(&coarse)).abs().to_vec();
    let errors = rows.iter().zip(coarse).map(distance).collect();
    let stopped = alphas
        .get(rows.len())
        .map(|alpha| format!("the order parameters diverge before α = {alpha}"));
    Some(Curve { rows, errors, stopped })
}

/// Components that are summed with one kind of weight. The teacher's share t of a component holds what
/// lies along B, and its share (1 − t)/(N − 1) of the other directions holds the rest.
struct Band {
    variances: Vec<f64>,
    weights: Vec<f64>,
    /// The number of these directions, each of which an example's noise excites alike.
    dimension: f64,
    /// The mean products of e, the students' constant parts and B, in these directions at the start.
    products: Array2<f64>,
    /// ⟨e⟩ over its initial value, and m over the weight.
    kept: Vec<f64>,
    squares: Vec<f64>,
}

impl Band {
    fn new(rule: Vec<(f64, f64)>, dimension: f64, products: Array2<f64>) -> Self {
        let (variances, weights): (Vec<f64>, Vec<f64>) = rule.into_iter().unzip();
        let (kept, squares) = (vec![1.0; weights.len()], vec![products[[0, 0]]; weights.len()]);
        Self { variances, weights, dimension, products, kept, squares }
    }

    /// The part of 2ε_g that these components make.
    fn squared_error(&self) -> f64 {
        self.variances
            .iter()
            .zip(&self.weights)
            .zip(&self.squares)
            .map(|((variance, weight), square)| variance * weight * square)
            .sum()
    }

    fn step(&mut self, h: f64, kurtosis: f64, residual: f64) {
        // Subnormal numbers would slow every later step a hundredfold.
        let flushed = |value: f64| if value.abs() < 1e-200 { 0.0 } else { value };
        for ((variance, kept), square) in
            self.variances.iter().zip(&mut self.kept).zip(&mut self.squares)
        {
            let rate = h * variance;
            *kept = flushed(*kept * (1.0 - rate));
            *square = flushed(
                *square
                    + rate
                        * (((kurtosis - 1.0) * rate - 2.0) * *square
                            + h * self.dimension * residual),
            );
        }
    }

    /// [`Self::products`] as they are now.
    fn products(&self) -> Array2<f64> {
        let (mut products, weights) = (self.products.clone(), aview1(&self.weights));
        let kept = weights.dot(&aview1(&self.kept));
        products.row_mut(0).map_inplace(|it| *it *= kept);
        products.column_mut(0).map_inplace(|it| *it *= kept);
        products[[0, 0]] = weights.dot(&aview1(&self.squares));
        products
    }
}

struct Recursion<'a> {
    net: &'a TwoLayer,
    size: f64,
    kurtosis: f64,
    /// J = this · e + a constant vector.
    shares: Array1<f64>,
    modes: [Band; 2],
}

impl<'a> Recursion<'a> {
    fn new(
        dynamics: &Dynamics,
        net: &'a TwoLayer,
        components: &Components,
        resolution: Resolution,
    ) -> Self {
        let (size, units, w) =
            (components.variances.len() as f64, net.students(), aview1(&net.student.w));
        let rates: Array1<f64> =
            net.training.eta.iter().map(|rate: &Schedule| rate.constant().unwrap_or(1.0)).collect();
        let shares = &rates * &w / (&rates * &w).dot(&w).max(f64::MIN_POSITIVE);

        // The products of (J, B), along the teacher and across it.
        let basis = Basis::new(net);
        let state = basis.state(&net.student);
        let components_along = ndarray::concatenate![Axis(0), state.inside, basis.teacher];
        let (mut along, mut across) =
            (components_along.dot(&components_along.t()), Array2::zeros((units + 1, units + 1)));
        across.slice_mut(ndarray::s![..units, ..units]).assign(&state.outside);
        if dynamics.init == Init::Random {
            along.scaled_add(1.0 / size, &across);
            across *= 1.0 - 1.0 / size;
        }
        // From (J, B) to e, then J − shares · e, then B.
        let error = Array1::from_iter(w.iter().copied().chain([-net.teacher.v[0]]));
        let change = Array2::from_shape_fn((units + 2, units + 1), |(row, column)| {
            match row.checked_sub(1) {
                None => error[column],
                Some(own) => {
                    f64::from(own == column)
                        - shares.get(own).map_or(0.0, |share| share * error[column])
                }
            }
        });
        let modes = |weight: &dyn Fn(f64) -> f64, dimension, products: &Array2<f64>| {
            let rule = bins::rule(
                &components.variances,
                components.teacher_shares.iter().map(|&t| weight(t)),
                resolution,
            );
            Band::new(rule, dimension, change.dot(products).dot(&change.t()))
        };
        let modes =
            [modes(&|t| t, 1.0, &along), modes(&|t| (1.0 - t) / (size - 1.0), size - 1.0, &across)];
        Self { net, size, kurtosis: dynamics.data.inputs.kurtosis(), shares, modes }
    }

    fn squared_error(&self) -> f64 {
        self.modes.iter().map(Band::squared_error).sum()
    }

    /// Takes the example that follows `done` others.
    fn step(&mut self, done: f64) {
        let (net, alpha) = (self.net, done / self.size);
        let h = net
            .training
            .eta
            .iter()
            .zip(&net.student.w)
            .map(|(eta, w)| eta.at(alpha) * w * w)
            .sum::<f64>()
            / self.size;
        let residual = self.squared_error() + net.teacher.noise_std.at(alpha).powi(2);
        self.modes.iter_mut().for_each(|modes| modes.step(h, self.kurtosis, residual));
    }

    fn row(&self) -> Array1<f64> {
        let (products, units) =
            (self.modes[0].products() + self.modes[1].products(), self.shares.len());
        let students = Array2::from_shape_fn((units, units + 2), |(unit, column)| {
            if column == 0 { self.shares[unit] } else { f64::from(column == unit + 1) }
        });
        let overlaps = students.dot(&products);
        let r = overlaps.slice(ndarray::s![.., units + 1..]).to_owned();
        let student =
            OrderParameters { q: overlaps.dot(&students.t()), r, ..self.net.student.clone() };
        let mut row = Vec::new();
        student.record(&self.net.recorded(), |_| 0.5 * self.squared_error(), &mut row);
        row.into()
    }

    /// Linear between two examples, and fewer than `alphas` if the mean diverges.
    fn rows(mut self, alphas: &[f64]) -> Vec<Vec<f64>> {
        let (mut rows, mut done, mut before) = (Vec::new(), 0.0, self.row());
        for &alpha in alphas {
            let wanted = alpha * self.size;
            let wanted = if (wanted - wanted.round()).abs() <= 1e-12 * wanted {
                wanted.round()
            } else {
                wanted
            };
            while done < wanted {
                interruption::heed();
                if done + 1.0 >= wanted {
                    before = self.row();
                }
                self.step(done);
                done += 1.0;
            }
            crate::gauge::reach(alpha);
            let now = self.row();
            let row = (done - wanted) * (&before - &now) + now;
            if !row.iter().all(|value| value.abs() < self.net.divergence_bound()) {
                break;
            }
            rows.push(row.to_vec());
        }
        rows
    }
}
