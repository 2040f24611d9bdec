//! The gradient of a combination of the moments of erf units, in a few times the work of the moments.
//!
//! With c = (−v, w), the covariance C of the fields and s_a = 1 + C_aa, the closed forms are made of
//!
//! ```text
//! ⟨g′_a g′_b⟩ = (2/π)/√(s_a s_b − C_ab²)          ⟨g_a g_b⟩ = (2/π) asin(C_ab/√(s_a s_b))
//! ```
//!
//! and ⟨g′_i g′_k Δ²⟩ is the first of these times Σ c_a c_b ⟨g_a g_b⟩ under C′ = C − H B Hᵀ, where H has the
//! columns i and k of C, and B⁻¹ is I plus their own block. Each formula is taken backwards here.

use std::f64::consts::FRAC_2_PI;

use ndarray::{Array1, Array2, s};
use orderpar_math::work;

use super::{Averages, Fields, Moments};
use crate::two_layer::linalg::plus_transpose;
use crate::two_layer::state::State;

/// The slopes in each entry of C, taken as independent, and in c.
struct Slopes {
    covariance: Array2<f64>,
    weights: Array1<f64>,
}

impl Averages {
    /// Whether [`Self::pull_back`] applies.
    pub fn can_pull_back(&self) -> bool {
        let net = &self.net;
        net.fits_by_least_squares()
            && net.unit.is_standard_erf()
            && net.output.is_linear()
            && !net.has_thresholds()
    }

    /// The gradient in `state` of the sum of its `moments`, each entry times that of `weights`. Of their
    /// `square` it takes the upper triangle.
    pub fn pull_back(
        &self,
        state: &State,
        noise_variance: f64,
        moments: &Moments,
        weights: &Moments,
    ) -> State {
        // It goes through the pairs of units and of fields twice, and makes as many arrays as two drifts.
        let units = self.net.students();
        work::evaluations(160);
        work::products(2 * (units * (units + self.net.teachers())).pow(2));
        let (fields, teachers, units) =
            (Fields::new(&self.net, &self.basis, state), self.net.teachers(), state.units());
        let size = fields.len();
        let mut slopes =
            Slopes { covariance: Array2::zeros((size, size)), weights: Array1::zeros(size) };
        // The moments are ∂δ/∂u times the vectors of the fields u, inside the span and outside it.
        let vectors = ndarray::concatenate![ndarray::Axis(0), self.basis.teacher, state.inside];
        let mut by_derivative = weights.inside.dot(&vectors.t());
        by_derivative
            .slice_mut(s![.., teachers..])
            .scaled_add(1.0, &weights.outside.dot(&state.outside));
        for i in 0..units {
            slopes.add_means(
                &fields,
                teachers + i,
                by_derivative.row(i).as_slice().expect("by rows"),
                weights.weight[i],
            );
        }
        let mut room = Room::new(size);
        for ((i, k), &weight) in
            weights.square.indexed_iter().filter(|((i, k), it)| i <= k && **it != 0.0)
        {
            let pair = [teachers + i, teachers + k];
            slopes.add_square(
                &fields,
                pair,
                weight,
                (moments.square[[i, k]], noise_variance),
                &mut room,
            );
        }
        let whole = plus_transpose(&slopes.covariance);
        let own = whole.slice(s![teachers.., ..]);
        State {
            inside: own.dot(&vectors) + moments.response.t().dot(&weights.inside),
            outside: 0.5 * &own.slice(s![.., teachers..])
                + moments.response.t().dot(&weights.outside),
            w: slopes.weights.slice(s![teachers..]).to_vec(),
            theta: vec![0.0; units],
            memory: Vec::new(),
        }
    }
}

/// For the reweighted covariance, and the slopes in it.
struct Room {
    covariance: Vec<f64>,
    slopes: Vec<f64>,
    widths: Vec<f64>,
}

impl Room {
    fn new(size: usize) -> Self {
        Self {
            covariance: vec![0.0; size * size],
            slopes: vec![0.0; size * size],
            widths: vec![0.0; size],
        }
    }
}

/// ⟨g′_a g′_b⟩.
fn slope_product(c: &Array2<f64>, a: usize, b: usize) -> f64 {
    FRAC_2_PI / ((1.0 + c[[a, a]]) * (1.0 + c[[b, b]]) - c[[a, b]] * c[[a, b]]).sqrt()
}

impl Slopes {
    /// Adds those of `weight` · ln ⟨g′_a g′_b⟩.
    fn add_log_slope_product(&mut self, c: &Array2<f64>, [a, b]: [usize; 2], weight: f64) {
        let (first, second, cross) = (1.0 + c[[a, a]], 1.0 + c[[b, b]], c[[a, b]]);
        let share = weight / (first * second - cross * cross);
        self.covariance[[a, a]] -= 0.5 * share * second;
        self.covariance[[b, b]] -= 0.5 * share * first;
        self.covariance[[a, b]] += share * cross;
    }

    /// Adds those of the means of student `a`: ∂δ_a/∂u_b with the weights `by_derivative`, and ⟨g_a Δ⟩ with
    /// the weight `by_weight`.
    fn add_means(&mut self, fields: &Fields, a: usize, by_derivative: &[f64], by_weight: f64) {
        let (c, w, width) =
            (&fields.covariance, fields.weights[a], 1.0 + fields.covariance[[a, a]]);
        let bent = by_derivative[a] / width;
        for (b, &weight) in fields.weights.iter().enumerate() {
            let (product, cross) = (slope_product(c, a, b), c[[a, b]]);
            // The terms are w c_b ⟨g′_a g′_b⟩ times this.
            let factor = by_derivative[b] - bent * cross;
            self.add_log_slope_product(c, [a, b], w * weight * product * factor);
            self.covariance[[a, b]] -= w * weight * product * bent;
            self.covariance[[a, a]] += w * weight * product * bent * cross / width;
            self.weights[a] += weight * product * factor;
            self.weights[b] += w * product * factor;
            if by_weight != 0.0 {
                let (other, share) = (1.0 + c[[b, b]], by_weight * weight * product);
                self.weights[b] += by_weight * FRAC_2_PI * (cross / (width * other).sqrt()).asin();
                self.covariance[[a, b]] += share;
                self.covariance[[a, a]] -= 0.5 * share * cross / width;
                self.covariance[[b, b]] -= 0.5 * share * cross / other;
            }
        }
    }

    /// Adds those of `weight` · ⟨δ_i δ_k⟩, whose `value` is known.
    fn add_square(
        &mut self,
        fields: &Fields,
        pair @ [i, k]: [usize; 2],
        weight: f64,
        (value, noise_variance): (f64, f64),
        room: &mut Room,
    ) {
        let (c, size, weights) = (&fields.covariance, fields.len(), &fields.weights);
        self.add_log_slope_product(c, pair, weight * value);
        let (first, second, cross) = (1.0 + c[[i, i]], 1.0 + c[[k, k]], c[[i, k]]);
        let determinant = first * second - cross * cross;
        // H B, by columns.
        let gains = [(second, -cross), (-cross, first)]
            .map(|(of_i, of_k)| (of_i * &c.row(i) + of_k * &c.row(k)) / determinant);
        let [gain_i, gain_k] =
            gains.each_ref().map(|it| it.as_slice().expect("a new row is contiguous"));
        let entries = c.as_slice().expect("a covariance is stored by rows");
        let (row_i, row_k) = (&entries[i * size..][..size], &entries[k * size..][..size]);
        for (a, (new, old)) in
            room.covariance.chunks_exact_mut(size).zip(entries.chunks_exact(size)).enumerate()
        {
            for (((new, old), h_i), h_k) in new.iter_mut().zip(old).zip(row_i).zip(row_k) {
                *new = old - gain_i[a] * h_i - gain_k[a] * h_k;
            }
            room.widths[a] = 1.0 + new[a];
        }
        let outer = weight * slope_product(c, i, k) * FRAC_2_PI;
        let scale = outer * weights[i] * weights[k];
        for (a, (slopes, row)) in
            room.slopes.chunks_exact_mut(size).zip(room.covariance.chunks_exact(size)).enumerate()
        {
            let (own, width) = (scale * weights[a], room.widths[a]);
            for (((slope, entry), other), c_b) in
                slopes.iter_mut().zip(row).zip(&room.widths).zip(weights)
            {
                *slope = own * c_b / (width * other - entry * entry).sqrt();
            }
            slopes[a] -= orderpar_math::linalg::dot(&*slopes, row) / width;
        }
        if fields.learns_weights() {
            self.add_square_by_weights(fields, pair, (outer, noise_variance / FRAC_2_PI), room);
        }
        // dC′ = N dC Nᵀ, where N is I less H B on the columns i and k.
        let own = self.covariance.as_slice_mut().expect("slopes are stored by rows");
        own.iter_mut().zip(&room.slopes).for_each(|(sum, slope)| *sum += slope);
        for (column, gain) in [(i, gain_i), (k, gain_k)] {
            for (b, slopes) in room.slopes.chunks_exact(size).enumerate() {
                let carried = orderpar_math::linalg::dot(slopes, gain);
                own[column * size + b] -= 2.0 * carried;
                own[column * size + i] += carried * gain_i[b];
                own[column * size + k] += carried * gain_k[b];
            }
        }
    }

    /// The part of that in the second layer. `outer` is the weight times ⟨g′_i g′_k⟩ · 2/π, and `noise` is σ² over 2/π.
    fn add_square_by_weights(
        &mut self,
        fields: &Fields,
        [i, k]: [usize; 2],
        (outer, noise): (f64, f64),
        room: &Room,
    ) {
        let (weights, mut square) = (&fields.weights, noise);
        for (a, row) in room.covariance.chunks_exact(fields.len()).enumerate() {
            let terms = row.iter().zip(&room.widths).zip(weights);
            let sum: f64 = terms
                .map(|((entry, other), c_b)| c_b * (entry / (room.widths[a] * other).sqrt()).asin())
                .sum();
            self.weights[a] += 2.0 * outer * weights[i] * weights[k] * sum;
            square += weights[a] * sum;
        }
        self.weights[i] += outer * weights[k] * square;
        self.weights[k] += outer * weights[i] * square;
    }
}
