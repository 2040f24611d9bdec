//! What is found out about large α.

use serde::Serialize;

use super::Plateau;

/// What is known of a network at large α. A value that is not defined is absent.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Analysis {
    /// The rate above which student = teacher is unstable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eta_c: Option<f64>,
    /// The rate at which ε_g decays fastest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eta_opt: Option<f64>,
    /// The top eigenvalue for the student's part outside the teacher's span.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lambda_1: Option<f64>,
    /// The top eigenvalue for the part inside, with w and θ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lambda_2: Option<f64>,
    /// The limit of d ln ε_g/dα, which is max(λ₁, 2λ₂).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eps_g_exponent: Option<f64>,
    /// ε_g at the first saddle that the start leads to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plateau: Option<f64>,
    /// The rate at which that saddle is left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lambda_u: Option<f64>,
    /// All the plateaus that the curve visits, in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plateaus: Option<Vec<Plateau>>,
    /// ε_g at the stable point where it ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eps_g_final: Option<f64>,
    /// The largest λ_u of the symmetric plateau over all constant rates, for K = M, T = I and w = v = 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub escape_rate: Option<f64>,
    /// The rate that gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub escape_eta: Option<f64>,
    /// log₂ of the escape rate at K over that at 2K.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub escape_exponent: Option<f64>,
    /// The least α, over all schedules, in which such a committee gets from that plateau and a seed of
    /// 1e-8 to half specialised.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trapping_time: Option<f64>,
    /// What the values assume, and why some are absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// All eigenvalues of the Jacobian at student = teacher, in descending order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub eigenvalues: Vec<f64>,
}

impl Analysis {
    pub(crate) fn remark(&mut self, remark: &str) {
        match &mut self.note {
            Some(note) if note.contains(remark) => {}
            Some(note) => *note += &format!("; {remark}"),
            None => self.note = Some(remark.to_owned()),
        }
    }
}
