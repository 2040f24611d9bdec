//! The globally optimal rule, for one or two erf units: the gain L(α) of φ = Lȳ − x that ends with the
//! least ε_g. Any other φ is one of these plus noise.
//!
//! No bounds are needed, since Ω′ = Y − Ω − (FL − I) Y (FL − I)ᵀ charges for each departure from L = F⁻¹.

mod bound;
mod flow;
mod guess;

use ndarray::{Array2, aview1};
use orderpar_math::linalg::dot;
use orderpar_model::two_layer::TwoLayer;

use super::problem::Cells;
use crate::small::Small;
use crate::two_layer::bfgs::Bfgs;
use crate::{TheoryError, interruption};
pub use bound::lower_bound;
use flow::{Flow, Model, Pair};

/// The most models of Y, and the most steps on each.
const MOST_ROUNDS: usize = 12;
const STEPS_PER_ROUND: usize = 150;

/// A round that lowers ln ε_g by less than this is the last.
const LEAST_GAIN: f64 = 1e-4;

/// The best gains on the cells between `edges`, by rows, and whether the search converged.
pub fn search(
    net: &TwoLayer,
    edges: Vec<f64>,
    progress: &(dyn Fn(&str) + Sync),
) -> Result<(Cells, bool), TheoryError> {
    let (controls, converged) = match net.students() {
        1 => search_with::<1>(net, &edges, progress),
        _ => search_with::<2>(net, &edges, progress),
    }?;
    Ok((Cells { edges, controls }, converged))
}

fn search_with<const K: usize>(
    net: &TwoLayer,
    edges: &[f64],
    progress: &(dyn Fn(&str) + Sync),
) -> Result<(Array2<f64>, bool), TheoryError> {
    let flow = Flow::<K>::new(net, edges);
    let (lengths, _) = Small::<K>::of(&net.student.q).eigen();
    if lengths.iter().any(|&length| length <= 1e-9) {
        return TheoryError::unavailable(
            "the best rule needs student vectors that are independent; change `student.Q`",
        );
    }
    if let Err(refusal) = flow.resolves(0, bound::first_known(net)) {
        return TheoryError::unavailable(refusal.reason());
    }
    let middles = Vec::from_iter(edges.array_windows().map(|[from, to]| 0.5 * (from + to)));
    let Some(mut gains) = guess::first_gains(&flow, &middles, edges[edges.len() - 1]) else {
        return TheoryError::unavailable(
            "no rule can tell the teacher's units apart from this start; make `student.R` uneven, such as [0.01, 0]",
        );
    };
    let too_short = "the first guess at the rule diverges, or meets too little noise; raise `time.alpha_max`, \
                     `optimize.cells`, the asymmetry of `student.R` or the least `teacher.noise_std`";
    let mut pass =
        flow.forward(&gains, None).ok_or_else(|| TheoryError::Unavailable(too_short.to_owned()))?;
    let mut converged = false;
    for round in 1..=MOST_ROUNDS {
        let model = flow.model(pass);
        let proposed = descend(&flow, &model, &gains, edges);
        let attempt = |halvings: i32| {
            let towards =
                |(&old, &new): (&Small<K>, &Small<K>)| old + (new - old) * 0.5_f64.powi(halvings);
            let trial = Vec::from_iter(gains.iter().zip(&proposed).map(towards));
            flow.forward(&trial, None)
                .filter(|it| it.value < model.base.value)
                .map(|pass| (trial, pass))
        };
        let better = (0..5).find_map(attempt);
        converged = better.as_ref().is_none_or(|(_, it)| it.value > model.base.value - LEAST_GAIN);
        let Some(better) = better else { break };
        (gains, pass) = better;
        progress(&format!("round {round}: eps_g = {:.4e}", pass.value.exp()));
        if converged {
            break;
        }
    }
    Ok((
        Array2::from_shape_fn((gains.len(), K * K), |(cell, entry)| gains[cell].entries()[entry]),
        converged,
    ))
}

/// The variables X of a descent from some gains. Cell j moves to (I + E_j + Σ_{k<j} h_k E_k) L_j, since a
/// change of one gain turns the student for good. E = `left` X `right` makes the value about equally curved
/// along all of them.
struct Variables<'a, const K: usize> {
    gains: &'a [Small<K>],
    edges: &'a [f64],
    /// `left` and `right` of each cell.
    sides: Vec<Pair<K>>,
}

impl<'a, const K: usize> Variables<'a, K> {
    /// For Q and ν at the `beginnings` of the cells.
    fn new(gains: &'a [Small<K>], edges: &'a [f64], beginnings: Vec<Pair<K>>) -> Self {
        let sides = |[q, nu]: Pair<K>| {
            let root = q.map_eigenvalues(f64::sqrt);
            let softness = root.around(nu).map_eigenvalues(|it| 0.1 / (it.abs() + 0.1).sqrt());
            [root * softness, q.map_eigenvalues(|it| it.sqrt().recip())]
        };
        Self { gains, edges, sides: beginnings.into_iter().map(sides).collect() }
    }

    fn gains(&self, variables: &Array2<f64>) -> Vec<Small<K>> {
        let mut earlier = Small::identity();
        let of_cell = |(cell, &[left, right]): (usize, &Pair<K>)| {
            let change = left * Small::new(|i, k| variables[[cell, i * K + k]]) * right;
            let gain = (earlier + change) * self.gains[cell];
            earlier = earlier + change * (self.edges[cell + 1] - self.edges[cell]);
            gain
        };
        self.sides.iter().enumerate().map(of_cell).collect()
    }

    /// The gradient in the variables, from that `by_gains`.
    fn gradient(&self, by_gains: &[Small<K>]) -> Array2<f64> {
        let (mut gradient, mut later) = (Array2::zeros((self.gains.len(), K * K)), Small::ZERO);
        for (cell, &[left, right]) in self.sides.iter().enumerate().rev() {
            let own = by_gains[cell] * self.gains[cell].t();
            let by_change = own + later * (self.edges[cell + 1] - self.edges[cell]);
            gradient.row_mut(cell).assign(&aview1((left.t() * by_change * right.t()).entries()));
            later = later + own;
        }
        gradient
    }
}

/// The gains to which BFGS descends on the `model`.
fn descend<const K: usize>(
    flow: &Flow<K>,
    model: &Model<K>,
    gains: &[Small<K>],
    edges: &[f64],
) -> Vec<Small<K>> {
    let (by_gains, beginnings) = flow.backward(gains, model, &model.base);
    let variables = Variables::new(gains, edges, beginnings);
    let (mut value, gradient) = (model.base.value, variables.gradient(&by_gains));
    let mut descent = Bfgs::new(Array2::zeros(gradient.dim()), gradient);
    for _ in 0..STEPS_PER_ROUND {
        interruption::heed();
        let direction = descent.direction();
        let attempt = |halvings: i32| {
            let step = 0.5_f64.powi(halvings) * &direction;
            let gains = variables.gains(&(&descent.position + &step));
            let pass = flow.forward(&gains, Some(model))?;
            (pass.value < value + 1e-4 * dot(&descent.gradient, &step))
                .then_some((step, gains, pass))
        };
        let Some((step, gains, pass)) = (0..20).find_map(attempt) else { break };
        descent.advance(step, variables.gradient(&flow.backward(&gains, model, &pass).0));
        value = pass.value;
    }
    variables.gains(&descent.position)
}
