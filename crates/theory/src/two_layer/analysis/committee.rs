//! The symmetric equations of a committee of K = M units, whose cost is the same at any K.
//!
//! With T = I and w = v = 1, every K × K matrix has one value on its diagonal and one off it. Such
//! matrices commute, and each is given by two eigenvalues: one along (1, …, 1) and one across.
//!
//! Let A_ik = ⟨g′(x_i) g′(x_k)⟩ = (2/π)/√((1 + Q_ii)(1 + Q_kk) − Q_ik²), and let a be the same for a
//! student and a teacher unit. By Stein's lemma the mean gradient of the loss is H J − a B, with
//! H = A + ⟨g″(x_i) Δ⟩ I, and its second moment is S_ik = ⟨g′(x_i) g′(x_k) Δ²⟩. A step is Â⁻¹ times
//! the gradient, plus c J. Backpropagation has Â = I and c = 0; natural gradient has Â = A + ρ I and
//! the c of `model`'s Fisher matrix. With D = Â⁻¹ H − c, each eigenvalue then obeys
//!
//! ```text
//! dR/dα = η (a/Â − D R)        dP/dα = −2η D P + η² S/Â²
//! ```

use std::f64::consts::FRAC_2_PI;

use ndarray::Array2;
use orderpar_model::two_layer::{Architecture, Optimiser, Plasticity, TwoLayer};

use crate::small::Small;

/// A matrix with one value on its diagonal and one off it, by its eigenvalues.
#[derive(Clone, Copy)]
pub(super) struct Exchangeable {
    pub along: f64,
    pub across: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Committee {
    pub units: f64,
    /// The ridge of natural gradient; none for backpropagation.
    ridge: Option<f64>,
}

/// The coefficients of the equations at one state.
pub(super) struct Terms {
    /// a/Â along, and a/(Â R) across.
    pub source: f64,
    pub specialisation: f64,
    /// Â, D and S/Â².
    pub scale: Exchangeable,
    pub decay: Exchangeable,
    pub kick: Exchangeable,
}

impl Committee {
    /// The network as such a committee, if it is one.
    pub fn of(net: &TwoLayer) -> Option<Self> {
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
        Some(Self { units: net.students() as f64, ridge })
    }

    pub fn doubled(self) -> Self {
        Self { units: 2.0 * self.units, ..self }
    }

    fn modes(&self, diagonal: f64, off: f64) -> Exchangeable {
        Exchangeable { along: diagonal + (self.units - 1.0) * off, across: diagonal - off }
    }

    fn entries(&self, modes: Exchangeable) -> (f64, f64) {
        let off = (modes.along - modes.across) / self.units;
        (off + modes.across, off)
    }

    /// At the eigenvalues `r` of R and `outside` of P.
    pub fn terms(&self, r: Exchangeable, outside: Exchangeable) -> Terms {
        let q = Exchangeable {
            along: outside.along + r.along.powi(2),
            across: outside.across + r.across.powi(2),
        };
        let ((own, other), (near, far), others) =
            (self.entries(q), self.entries(r), self.units - 1.0);
        let root = |width: f64, overlap: f64| ((1.0 + own) * width - overlap * overlap).sqrt();
        let (to_near, to_far) = (root(2.0, near), root(2.0, far));
        let [a_own, a_other, a_near, a_far] =
            [root(1.0 + own, own), root(1.0 + own, other), to_near, to_far]
                .map(|root| FRAC_2_PI / root);
        // a across over R across, with nothing that cancels.
        let specialisation = FRAC_2_PI * (near + far) / (to_near * to_far * (to_near + to_far));
        // ⟨∂δ_i/∂x_k⟩ is A plus this multiple of the identity.
        let curvature =
            (near * a_near - own * a_own + others * (far * a_far - other * a_other)) / (1.0 + own);
        let (a, source) = (self.modes(a_own, a_other), a_near + others * a_far);
        let pull = Exchangeable { along: a.along + curvature, across: a.across + curvature };
        let scale = self.ridge.map_or(Exchangeable { along: 1.0, across: 1.0 }, |ridge| {
            Exchangeable { along: a.along + ridge, across: a.across + ridge }
        });
        let step = Exchangeable {
            along: (source * r.along - pull.along * q.along) / scale.along,
            across: (specialisation * r.across.powi(2) - pull.across * q.across) / scale.across,
        };
        let c = match self.ridge {
            Some(_) => self.correction(q, (a_own, a_other), scale, step),
            None => Exchangeable { along: 0.0, across: 0.0 },
        };
        let [on, off] = [0, 1].map(|k| self.squared_error([own, other, near, far], k));
        let kick = self.modes(a_own * on, a_other * off);
        Terms {
            source: source / scale.along,
            specialisation: specialisation / scale.across,
            scale,
            decay: Exchangeable {
                along: pull.along / scale.along - c.along,
                across: pull.across / scale.across - c.across,
            },
            kick: Exchangeable {
                along: kick.along / scale.along.powi(2),
                across: kick.across / scale.across.powi(2),
            },
        }
    }

    /// Solves `Â c + S[c Q] = −S[Z]` for natural gradient.
    fn correction(
        &self,
        q: Exchangeable,
        (a_own, a_other): (f64, f64),
        scale: Exchangeable,
        z: Exchangeable,
    ) -> Exchangeable {
        let (own, other) = self.entries(q);
        let s = |z: Exchangeable| {
            let (z_own, z_other) = self.entries(z);
            let bend = a_other / ((1.0 + own).powi(2) - other * other);
            let diagonal = 2.0 * a_own * z_own / (1.0 + 2.0 * own)
                + (self.units - 1.0) * bend * ((1.0 + own) * z_other - other * z_own);
            self.modes(-diagonal, -bend * ((1.0 + own) * z_own - other * z_other))
        };
        let first = s(Exchangeable { along: q.along, across: 0.0 });
        let second = s(Exchangeable { along: 0.0, across: q.across });
        let (source, top, bottom) = (s(z), scale.along + first.along, scale.across + second.across);
        let determinant = top * bottom - second.along * first.across;
        Exchangeable {
            along: (second.along * source.across - bottom * source.along) / determinant,
            across: (first.across * source.along - top * source.across) / determinant,
        }
    }

    /// ⟨g′(x_0) g′(x_k) Δ²⟩ over ⟨g′(x_0) g′(x_k)⟩ for k = 0 or 1, from the entries of Q and of R. Two
    /// further units of each network stand for all the rest.
    fn squared_error(&self, [own, other, near, far]: [f64; 4], k: usize) -> f64 {
        // Four students, and then their four teachers.
        let mut c = Small::<8>::new(|a, b| match (a / 4 + b / 4, a % 4 == b % 4) {
            (0, is_same) => {
                if is_same {
                    own
                } else {
                    other
                }
            }
            (1, is_same) => {
                if is_same {
                    near
                } else {
                    far
                }
            }
            (_, is_same) => f64::from(is_same),
        });
        for unit in [0, k] {
            c = c - Small::outer(&c.0[unit], &c.0[unit]) * (1.0 + c.0[unit][unit]).recip();
        }
        let scales: [f64; 8] = std::array::from_fn(|a| (1.0 + c.0[a][a]).sqrt().recip());
        let pair = |a: usize, b: usize| (c.0[a][b] * scales[a] * scales[b]).asin();
        // The product of the errors of units i and j, each of which is a student's output less its teacher's.
        let errors =
            |i: usize, j: usize| pair(i, j) - pair(i, j + 4) - pair(i + 4, j) + pair(i + 4, j + 4);
        let rest = self.units - 2.0;
        FRAC_2_PI
            * (errors(0, 0)
                + errors(1, 1)
                + 2.0 * errors(0, 1)
                + rest
                    * (errors(2, 2)
                        + 2.0 * (errors(0, 2) + errors(1, 2))
                        + (rest - 1.0) * errors(2, 3)))
    }
}
