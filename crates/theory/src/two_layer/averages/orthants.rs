//! ⟨g′_a g′_b Δ²⟩ for ReLU units with thresholds, from the moments of Gaussians on orthants.
//!
//! It is Σ c_k c_l ⟨u_k u_l⟩ over the inputs on which the units a, b, k and l are all on, so each set of up to four
//! units serves several pairs. Stein's lemma reduces those moments to the chances of orthants (Tallis 1961), and each
//! chance is an integral over one correlation (Plackett 1954). The terms cancel as Δ → 0, so the error is absolute.

use std::f64::consts::FRAC_PI_2;
use std::sync::LazyLock;

use ndarray::{Array2, Axis};
use orderpar_math::bivariate::normal_quadrant;
use orderpar_math::legendre::gauss_legendre;
use orderpar_math::linalg::dot;
use orderpar_math::special::{normal_cdf, normal_density};
use orderpar_math::work;
use orderpar_model::two_layer::gaussian::Resolution;

use super::Fields;
use crate::parallel;

/// So many standard deviations from its kink, a unit is on or off but for a chance of 1e-13.
const CERTAIN: f64 = 7.4;

/// Each field gets a noise of its own, of this relative size, so that parallel ones switch in some order. The bias
/// that this adds and the round-off that it leaves are then about equal.
const BLUR: f64 = 1e-8;

/// Panels shrink by this factor towards a singular correlation. Ten nodes in each then err by about 1e-10.
const SHRINKAGE: f64 = 3.0;

/// A stretch of an integral that adds no more than this needs no further panels.
const NEGLIGIBLE: f64 = 1e-7;

/// A Gaussian field. Vectors, unlike correlations, keep small angles accurate.
#[derive(Clone, Copy, Default)]
struct Variable {
    mean: f64,
    vector: [f64; 4],
}

/// Up to four fields, and the event that all are positive.
#[derive(Clone, Copy, Default)]
struct Orthant {
    variables: [Variable; 4],
    count: usize,
}

/// The pairs' averages. `vectors` has a row for each field.
pub fn squared_errors(
    fields: &Fields,
    vectors: &Array2<f64>,
    pairs: &[[usize; 2]],
    resolution: Resolution,
) -> Vec<f64> {
    static RULES: LazyLock<[Vec<(f64, f64)>; 2]> = LazyLock::new(|| [7, 10].map(gauss_legendre));
    let rule = &RULES[usize::from(resolution == Resolution::Fine)];
    let present = Vec::from_iter((0..fields.len()).filter(|&k| fields.weights[k] != 0.0));
    let terms = || {
        present
            .iter()
            .enumerate()
            .flat_map(|(place, &k)| present[..=place].iter().map(move |&l| [k, l]))
    };
    // Counted first, so that a list which would fill the memory is never made.
    work::evaluations(pairs.len() * terms().count());
    let mut sets =
        Vec::from_iter(pairs.iter().flat_map(|&pair| terms().map(move |term| set_of(pair, term))));
    sets.sort_unstable();
    sets.dedup();
    let moments = parallel::map_if_costly(sets.len(), |index| {
        let set = &sets[index][..sets[index].partition_point(|&field| field != NO_FIELD)];
        Orthant::new(fields, vectors, set).second_moments(rule)
    });
    let of_term = |pair: [usize; 2], [k, l]: [usize; 2]| {
        let set = set_of(pair, [k, l]);
        let [row, column] = [k, l].map(|unit| set.partition_point(|&it| it < unit));
        let moment = moments[sets.partition_point(|it| *it < set)][row][column];
        fields.weights[k] * fields.weights[l] * moment * if k == l { 1.0 } else { 2.0 }
    };
    pairs.iter().map(|&pair| terms().map(|term| of_term(pair, term)).sum()).collect()
}

/// Fills up a set of fewer than four fields.
const NO_FIELD: usize = usize::MAX;

/// The distinct fields of two pairs, in order.
fn set_of([a, b]: [usize; 2], [k, l]: [usize; 2]) -> [usize; 4] {
    let all = [a, b, k, l];
    let mut set =
        std::array::from_fn(
            |place| if all[..place].contains(&all[place]) { NO_FIELD } else { all[place] },
        );
    set.sort_unstable();
    set
}

impl Variable {
    fn spread(&self) -> f64 {
        dot(&self.vector, &self.vector).sqrt()
    }

    /// The mean in standard deviations. A field that is always zero is off.
    fn height(&self) -> f64 {
        if self.mean == 0.0 && self.spread() == 0.0 {
            -CERTAIN
        } else {
            (self.mean / self.spread()).clamp(-CERTAIN, CERTAIN)
        }
    }

    fn standardised(&self) -> Self {
        let scale = self.spread().recip();
        Self { mean: scale * self.mean, vector: self.vector.map(|it| scale * it) }
    }

    /// Its law where a `standard` field is zero, and its covariance with that field.
    fn given(&self, standard: &Self) -> (Self, f64) {
        let along = dot(&self.vector, &standard.vector);
        let vector = std::array::from_fn(|axis| self.vector[axis] - along * standard.vector[axis]);
        (Self { mean: self.mean - along * standard.mean, vector }, along)
    }
}

impl FromIterator<Variable> for Orthant {
    fn from_iter<I: IntoIterator<Item = Variable>>(variables: I) -> Self {
        let mut orthant = Self::default();
        for variable in variables {
            orthant.variables[orthant.count] = variable;
            orthant.count += 1;
        }
        orthant
    }
}

impl Orthant {
    /// That of a `set` of the fields, in axes of its own, by Gram and Schmidt.
    fn new(fields: &Fields, vectors: &Array2<f64>, set: &[usize]) -> Self {
        let mut rows = Array2::zeros((set.len(), set.len() + vectors.ncols()));
        for (place, (mut row, &field)) in rows.outer_iter_mut().zip(set).enumerate() {
            row.iter_mut()
                .skip(set.len())
                .zip(vectors.row(field))
                .for_each(|(entry, value)| *entry = *value);
            row[place] = BLUR * fields.covariance[[field, field]].max(0.0).sqrt();
        }
        let mut orthant = Self::from_iter(
            set.iter().map(|&field| Variable { mean: fields.means[field], vector: [0.0; 4] }),
        );
        for axis in 0..set.len() {
            let direction = rows.row(axis).to_owned();
            let direction = &direction / direction.dot(&direction).sqrt().max(f64::MIN_POSITIVE);
            for (mut row, variable) in
                rows.axis_iter_mut(Axis(0)).zip(&mut orthant.variables).skip(axis)
            {
                variable.vector[axis] = row.dot(&direction);
                row.scaled_add(-variable.vector[axis], &direction);
            }
        }
        orthant
    }

    fn all(&self) -> &[Variable] {
        &self.variables[..self.count]
    }

    /// The other fields, where field `index` is zero.
    fn face(&self, index: usize) -> Self {
        let standard = self.variables[index].standardised();
        let others = self.all().iter().enumerate().filter(|it| it.0 != index);
        others.map(|(_, other)| other.given(&standard).0).collect()
    }

    /// Each face that inputs reach: its field's index and standard form, and the other fields there.
    fn faces(&self) -> impl Iterator<Item = (usize, Variable, Self)> {
        let reached =
            (0..self.count).filter(|&index| self.variables[index].height().abs() < CERTAIN);
        reached.map(|index| (index, self.variables[index].standardised(), self.face(index)))
    }

    /// ⟨u_k u_l⟩ on it. By Stein's lemma ⟨z f⟩ = ⟨∇f⟩ for the normals z, and the slope of the event lies on its faces.
    fn second_moments(&self, rule: &[(f64, f64)]) -> [[f64; 4]; 4] {
        let chance = self.chance(rule);
        let mut means = self.variables.map(|it| it.mean * chance);
        let mut moments =
            self.variables.map(|k| self.variables.map(|l| dot(&k.vector, &l.vector) * chance));
        for (index, standard, face) in self.faces().filter(|_| chance > 0.0) {
            let flux = self
                .variables
                .map(|it| dot(&it.vector, &standard.vector) * normal_density(standard.mean));
            let (chance, on_face) = face.chance_and_means(rule);
            means.iter_mut().zip(flux).for_each(|(mean, flux)| *mean += flux * chance);
            for (k, mean) in (0..self.count).filter(|&k| k != index).zip(on_face) {
                moments[k].iter_mut().zip(flux).for_each(|(moment, flux)| *moment += flux * mean);
            }
        }
        std::array::from_fn(|k| {
            std::array::from_fn(|l| moments[k][l] + means[k] * self.variables[l].mean)
        })
    }

    /// Its chance, and ⟨u_k⟩ on it.
    fn chance_and_means(&self, rule: &[(f64, f64)]) -> (f64, [f64; 4]) {
        let chance = self.chance(rule);
        let mut means = self.variables.map(|it| it.mean * chance);
        for (_, standard, face) in self.faces() {
            let flux = normal_density(standard.mean) * face.chance(rule);
            means
                .iter_mut()
                .zip(self.all())
                .for_each(|(mean, it)| *mean += flux * dot(&it.vector, &standard.vector));
        }
        (chance, means)
    }

    fn chance(&self, rule: &[(f64, f64)]) -> f64 {
        if self.all().iter().any(|it| it.height() == -CERTAIN) {
            return 0.0;
        }
        let open = Self::from_iter(
            self.all().iter().filter(|it| it.height() < CERTAIN).map(Variable::standardised),
        );
        work::evaluations(4);
        match open.all() {
            [] => 1.0,
            [only] => normal_cdf(only.mean),
            [a, b] => normal_quadrant(a.mean, b.mean, dot(&a.vector, &b.vector)),
            [others @ .., last] => {
                let apart =
                    normal_cdf(last.mean) * Self::from_iter(others.iter().copied()).chance(rule);
                let unexplained =
                    (0..others.len()).fold(open, |rest, _| rest.face(0)).variables[0].spread();
                apart
                    + (0..others.len())
                        .map(|partner| open.through(partner, unexplained, rule))
                        .sum::<f64>()
            }
        }
    }

    /// What the chance gains through the correlation of the last field with its `partner`, as all its correlations grow
    /// from zero by the factor cos χ. The fields are standard. The integrand is singular at χ = ±i·`unexplained`, which is
    /// the spread of the last field given all the others.
    fn through(&self, partner: usize, unexplained: f64, rule: &[(f64, f64)]) -> f64 {
        let (last, standard) = (self.variables[self.count - 1], self.variables[partner]);
        let ((given, rho), face) = (last.given(&standard), self.face(partner));
        let (sine, axis) = (given.spread(), Variable { mean: 0.0, ..given.standardised() });
        let others = [0, 1].map(|index| face.variables[index].given(&axis));
        let integrand = |angle: f64| {
            let (fresh, kept) = libm::sincos(angle);
            let width = (fresh * fresh + kept * kept * sine * sine).sqrt();
            let height = (last.mean - kept * rho * standard.mean) / width;
            work::evaluations(4);
            if height * height + standard.mean * standard.mean > CERTAIN * CERTAIN {
                return 0.0;
            }
            // Where the last field is zero too, each other one keeps a part of what it has along that field.
            let [first, second] = others.map(|(rest, along)| {
                let (kept_along, mean) =
                    (along * fresh / width, rest.mean - along * kept * sine * height / width);
                let spread = (dot(&rest.vector, &rest.vector) + kept_along * kept_along).sqrt();
                (mean / spread, kept_along, spread)
            });
            let on = if self.count == 3 {
                normal_cdf(first.0)
            } else {
                let covariance = dot(&others[0].0.vector, &others[1].0.vector) + first.1 * second.1;
                let [h, k] = [first.0, second.0].map(|it| it.clamp(-CERTAIN, CERTAIN));
                normal_quadrant(h, k, covariance / (first.2 * second.2))
            };
            fresh / width * normal_density(height) * on
        };
        let (scale, mut high, mut sum) = (rho * normal_density(standard.mean), FRAC_PI_2, 0.0);
        while high > 0.0 && scale != 0.0 {
            let is_last =
                high < unexplained || scale.abs() * high * high < NEGLIGIBLE * high.max(sine);
            let low = if is_last { 0.0 } else { high / SHRINKAGE };
            sum += (high - low)
                * rule
                    .iter()
                    .map(|(x, share)| share * integrand(low + (high - low) * x))
                    .sum::<f64>();
            high = low;
        }
        scale * sum
    }
}
