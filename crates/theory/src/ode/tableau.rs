//! The constants of Radau IIA collocation with eight stages, which has order 15.

use std::sync::LazyLock;

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, c64};
use orderpar_math::legendre::legendre_pair;

pub const STAGES: usize = 8;

pub static TABLEAU: LazyLock<Tableau> = LazyLock::new(Tableau::new);

pub struct Tableau {
    /// Where the stages lie in a step of length one.
    pub nodes: [f64; STAGES],
    /// The leading coefficient of each stage's Lagrange polynomial.
    pub leading: [f64; STAGES],
    /// Takes a polynomial that starts at zero from its values at the nodes to its slopes there.
    pub derivative: Mat<f64>,
    /// One of each conjugate pair of its eigenvalues.
    pub modes: Vec<Eigenpair>,
}

pub struct Eigenpair {
    pub value: c64,
    pub left: [c64; STAGES],
    pub right: [c64; STAGES],
}

/// The zeros of P_s − P_(s−1), moved to (0, 1].
fn radau_nodes() -> [f64; STAGES] {
    let difference = |x: f64| {
        let [lower, upper] = legendre_pair(STAGES, x);
        upper - lower
    };
    std::array::from_fn(|index| {
        let turns = (STAGES - 1 - index) as f64 / (STAGES as f64 - 0.5);
        let mut x = (std::f64::consts::PI * turns).cos();
        for _ in 0..12 {
            x -= 2e-6 * difference(x) / (difference(x + 1e-6) - difference(x - 1e-6));
        }
        0.5 * (1.0 + x)
    })
}

impl Tableau {
    fn new() -> Self {
        let nodes = radau_nodes();
        let gaps =
            |i: usize| (0..STAGES).filter(move |&k| k != i).map(move |k| nodes[i] - nodes[k]);
        let leading = std::array::from_fn(|i| 1.0 / (nodes[i] * gaps(i).product::<f64>()));
        let derivative = Mat::from_fn(STAGES, STAGES, |i, k| {
            if i == k {
                gaps(i).chain([nodes[i]]).map(f64::recip).sum()
            } else {
                leading[k] / (leading[i] * (nodes[i] - nodes[k]))
            }
        });
        let eigen = derivative.eigen().expect("a fixed, well-behaved matrix");
        let (right, left) = (eigen.U(), eigen.U().partial_piv_lu().inverse());
        let values = eigen.S().column_vector().iter().enumerate();
        let modes = values.filter(|(_, value)| value.im > 0.0).map(|(mode, &value)| Eigenpair {
            value,
            left: std::array::from_fn(|stage| left[(mode, stage)]),
            right: std::array::from_fn(|stage| right[(stage, mode)]),
        });
        Self { nodes, leading, modes: modes.collect(), derivative }
    }

    /// The share of each stage in the polynomial at `x`.
    pub fn shares(&self, x: f64) -> [f64; STAGES] {
        std::array::from_fn(|i| {
            let others = (0..STAGES).filter(|&k| k != i).map(|k| x - self.nodes[k]);
            self.leading[i] * x * others.product::<f64>()
        })
    }
}
