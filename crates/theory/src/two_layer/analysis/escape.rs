//! How fast a committee of K = M units can leave its symmetric plateau, at any K.
//!
//! With T = I and w = v = 1, every K × K matrix on the plateau has one value on its diagonal and one
//! off it. Such matrices commute, and each is given by two eigenvalues: one along (1, …, 1) and one
//! across. All R_in equal r. The plateau's rate η rises with the eigenvalue of P across, so that
//! eigenvalue is varied to find the largest growth rate of R_11 − R_12.
//!
//! Let A_ik = ⟨g′(x_i) g′(x_k)⟩ = (2/π)/√((1 + Q_ii)(1 + Q_kk) − Q_ik²), and let a be the same for a
//! student and a teacher unit. By Stein's lemma the mean gradient of the loss is H J − a Σ_n B_n, with
//! H = A + ⟨g″(x_i) Δ⟩ I, and its second moment is S_ik = ⟨g′(x_i) g′(x_k) Δ²⟩. A step is Â⁻¹ times
//! the gradient, plus c J. Backpropagation has Â = I and c = 0; natural gradient has Â = A + ρ I and
//! the c of `model`'s Fisher matrix. With D = Â⁻¹ H − c, each eigenvalue then obeys
//!
//! ```text
//! dr/dα = η (a/Â − D r), along only        dP/dα = −2η D P + η² S/Â²
//! ```
//!
//! The plateau is where these three vanish. The one for P across gives η, and Newton's method solves
//! the other two. A small R across leaves Q as it is, and changes a by ∂a/∂r = a r/(2(1 + Q_ii) − r²).
//! It therefore grows at the rate η (∂a/∂r/Â − D), with Â and D across.

use std::convert::Infallible;
use std::f64::consts::FRAC_2_PI;

use ndarray::{Array1, Array2, array};
use orderpar_math::roots::{NewtonStep, newton, refine_grid_minimum};
use orderpar_model::two_layer::{Architecture, Optimiser, Plasticity, TwoLayer};

use crate::two_layer::averages::absorb_slope;
use crate::two_layer::differences::jacobian;
use crate::two_layer::linalg::{largest, solve};

/// A matrix with one value on its diagonal and one off it, by its eigenvalues.
#[derive(Clone, Copy)]
struct Modes {
    along: f64,
    across: f64,
}

#[derive(Clone, Copy)]
struct Committee {
    units: f64,
    /// The ridge of natural gradient; none for backpropagation.
    ridge: Option<f64>,
}

/// The equations at one symmetric state.
struct Balance {
    /// The drifts of r and of P along, in units that are of order one.
    residuals: Array1<f64>,
    /// The rate at which P across stands still.
    eta: f64,
    growth: f64,
}

pub struct Escape {
    pub rate: f64,
    pub eta: f64,
    /// log₂ of the rate at K over that at 2K.
    pub exponent: f64,
}

/// The fastest escape over all constant rates, if the network is such a committee.
pub fn fastest(net: &TwoLayer) -> Option<Escape> {
    let (teacher, training) = (&net.teacher, &net.training);
    let is_plain = net.students() == net.teachers()
        && net.students() > 1
        && net.architecture == Architecture::Full
        && net.fits_by_least_squares()
        && net.unit.is_standard_erf()
        && net.output.is_linear()
        && teacher.t == Array2::<f64>::eye(net.teachers())
        && teacher.v.iter().chain(&net.student.w).all(|&weight| weight == 1.0)
        && training.second_layer == Plasticity::Fixed
        && !net.has_thresholds()
        && teacher.noise_std.is_zero()
        && training.weight_decay.is_zero();
    let ridge = match training.optimiser {
        Optimiser::Backprop if is_plain => None,
        Optimiser::NaturalGradient { ridge } if is_plain => Some(ridge),
        _ => return None,
    };
    let fastest = |units: usize| Committee { units: units as f64, ridge }.fastest_escape();
    let (own, doubled) = (fastest(net.students())?, fastest(2 * net.students())?);
    Some(Escape { rate: own.growth, eta: own.eta, exponent: (own.growth / doubled.growth).log2() })
}

impl Committee {
    fn modes(&self, diagonal: f64, off: f64) -> Modes {
        Modes { along: diagonal + (self.units - 1.0) * off, across: diagonal - off }
    }

    fn entries(&self, modes: Modes) -> (f64, f64) {
        let off = (modes.along - modes.across) / self.units;
        (off + modes.across, off)
    }

    fn fastest_escape(&self) -> Option<Balance> {
        // For a vanishing rate P = 0 and r² = 1/(K(2K − 1)) (Saad and Solla 1995).
        let mut unknowns = array![(self.units / (2.0 * self.units - 1.0)).sqrt(), 0.0];
        let (mut gaps, mut roots, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for gap in (0..40).map(|k| 0.003 * 1.2_f64.powi(k)) {
            let Some((root, balance)) = self.fixed_point(gap, unknowns.clone()) else { break };
            unknowns.clone_from(&root);
            gaps.push(gap);
            roots.push(root);
            values.push(-balance.growth);
            if -balance.growth > 0.5 * values.iter().copied().fold(0.0, f64::min) {
                break;
            }
        }
        let at = |gap: f64| {
            let nearest =
                gaps.partition_point(|&known| known < gap).min(roots.len().checked_sub(1)?);
            Some(self.fixed_point(gap, roots[nearest].clone())?.1)
        };
        let value = |gap: f64| at(gap).map_or(f64::INFINITY, |balance| -balance.growth);
        (gaps.len() > 2).then(|| at(refine_grid_minimum(value, &gaps, &values, 30).0))?
    }

    /// Newton's method for Kr and P along, at a given P across.
    fn fixed_point(&self, gap: f64, guess: Array1<f64>) -> Option<(Array1<f64>, Balance)> {
        let balance =
            |x: &Array1<f64>| self.balance(x[0] / self.units, Modes { along: x[1], across: gap });
        let residuals = |x: &Array1<f64>| Ok::<_, Infallible>(balance(x).residuals);
        let root = newton(guess, 30, |x| {
            let Ok(slopes) = jacobian(residuals, x, &array![1e-6, 1e-6]);
            let correction = solve(&slopes, &balance(x).residuals)?;
            Some(NewtonStep { is_last: largest(&correction) < 1e-8, correction })
        })?;
        let found = balance(&root);
        (found.eta > 0.0 && found.growth > 0.0).then_some((root, found))
    }

    /// The conditions in the module's derivation, at R_in = `r` and P = `outside`.
    fn balance(&self, r: f64, outside: Modes) -> Balance {
        let units = self.units;
        let q = Modes { along: outside.along + (units * r).powi(2), across: outside.across };
        let (own, other) = self.entries(q);
        let slopes =
            |width: f64, overlap: f64| FRAC_2_PI / ((1.0 + own) * width - overlap * overlap).sqrt();
        let (a_own, a_other, a_teacher) =
            (slopes(1.0 + own, own), slopes(1.0 + own, other), slopes(2.0, r));
        // ⟨∂δ_i/∂x_k⟩ is A plus this multiple of the identity.
        let curvature =
            (units * r * a_teacher - own * a_own - (units - 1.0) * other * a_other) / (1.0 + own);
        let a = self.modes(a_own, a_other);
        let (pull_along, pull_across) = (a.along + curvature, a.across + curvature);

        let scale = self.ridge.map_or(Modes { along: 1.0, across: 1.0 }, |ridge| Modes {
            along: a.along + ridge,
            across: a.across + ridge,
        });
        let step = Modes {
            along: (units * units * r * a_teacher - pull_along * q.along) / scale.along,
            across: -pull_across * q.across / scale.across,
        };
        let c = match self.ridge {
            Some(_) => self.correction(q, (a_own, a_other), scale, step),
            None => Modes { along: 0.0, across: 0.0 },
        };
        let kick =
            self.modes(self.squared_error(own, other, r, 0), self.squared_error(own, other, r, 1));
        let decay_across = pull_across / scale.across - c.across;
        let decay_along = pull_along / scale.along - c.along;
        let eta = 2.0 * decay_across * outside.across * scale.across.powi(2) / kick.across;
        let specialisation = a_teacher * r / (2.0 * (1.0 + own) - r * r);
        Balance {
            residuals: array![
                a_teacher - decay_along * scale.along * r,
                (2.0 * decay_along * outside.along * scale.along - eta * kick.along / scale.along)
                    / units,
            ],
            eta,
            growth: eta * (specialisation / scale.across - decay_across),
        }
    }

    /// Solves `Â c + S[c Q] = −S[Z]` for natural gradient.
    fn correction(&self, q: Modes, (a_own, a_other): (f64, f64), scale: Modes, z: Modes) -> Modes {
        let (own, other) = self.entries(q);
        let s = |z: Modes| {
            let (z_own, z_other) = self.entries(z);
            let bend = a_other / ((1.0 + own).powi(2) - other * other);
            let diagonal = 2.0 * a_own * z_own / (1.0 + 2.0 * own)
                + (self.units - 1.0) * bend * ((1.0 + own) * z_other - other * z_own);
            self.modes(-diagonal, -bend * ((1.0 + own) * z_own - other * z_other))
        };
        let first = s(Modes { along: q.along, across: 0.0 });
        let second = s(Modes { along: 0.0, across: q.across });
        let (source, top, bottom) = (s(z), scale.along + first.along, scale.across + second.across);
        let determinant = top * bottom - second.along * first.across;
        Modes {
            along: (second.along * source.across - bottom * source.along) / determinant,
            across: (first.across * source.along - top * source.across) / determinant,
        }
    }

    /// ⟨g′(x_0) g′(x_k) Δ²⟩ for k = 0 or 1. Two further students and two teachers stand for all.
    fn squared_error(&self, own: f64, other: f64, r: f64, k: usize) -> f64 {
        let covariance = Array2::from_shape_fn((6, 6), |(a, b)| match (a < 4, b < 4) {
            (true, true) => {
                if a == b {
                    own
                } else {
                    other
                }
            }
            (false, false) => f64::from(a == b),
            _ => r,
        });
        let (once, first) = absorb_slope(&covariance, 0);
        let (c, second) = absorb_slope(&once, k);
        let pair = |a: usize, b: usize| {
            (c[[a, b]] / ((1.0 + c[[a, a]]) * (1.0 + c[[b, b]])).sqrt()).asin()
        };
        // Each class of units: a member, and their number with the sign that they have in Δ.
        let classes = [(0, 1.0), (1, 1.0), (2, self.units - 2.0), (4, -self.units)];
        let mut sum = 0.0;
        for (a, weight) in classes {
            for (b, other_weight) in classes {
                let others =
                    if a == b && a > 1 { (weight.abs() - 1.0) * pair(a, a + 1) } else { 0.0 };
                sum += if a == b {
                    weight.abs() * (pair(a, a) + others)
                } else {
                    weight * other_weight * pair(a, b)
                };
            }
        }
        first * second * FRAC_2_PI * sum
    }
}
