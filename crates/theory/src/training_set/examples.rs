//! Quadratures over the teacher's side of an example: its fields and its label.

use orderpar_math::legendre::gauss_legendre;
use orderpar_math::linalg::dot;
use orderpar_math::special::normal_density;

/// One kind of example.
#[derive(Debug, Clone)]
pub struct Node {
    /// z, its components in the teacher's span.
    pub inside: Vec<f64>,
    pub label: f64,
    /// The share of the examples that it stands for.
    pub weight: f64,
}

/// The points of a trapezoid rule reach this far, in standard deviations.
const RADIUS: f64 = 4.8;

/// A trapezoid rule for standard normals along those axes that `are_used`, with exact second moments.
/// Where z and −z `are_alike`, it has one of the two.
pub fn normal_grid(are_used: &[bool], spacing: f64, are_alike: bool) -> Vec<(Vec<f64>, f64)> {
    let reach = (RADIUS / spacing) as i32;
    let mut points = vec![Vec::new()];
    for &is_used in are_used {
        let steps = if is_used { -reach..=reach } else { 0..=0 };
        let longer = |point: Vec<f64>| {
            steps.clone().map(move |step| [&point[..], &[spacing * f64::from(step)]].concat())
        };
        points = points
            .into_iter()
            .flat_map(longer)
            .filter(|it| dot(it, it) <= RADIUS * RADIUS)
            .collect();
    }
    let weighted = |point: Vec<f64>| {
        let first = point.iter().find(|&&z| z != 0.0).filter(|_| are_alike);
        let copies = first.map_or(1.0, |first| 1.0 + first.signum());
        let weight = copies * (-0.5 * dot(&point, &point)).exp();
        (copies > 0.0).then_some((point, weight))
    };
    let mut rule = Vec::from_iter(points.into_iter().filter_map(weighted));
    let total: f64 = rule.iter().map(|it| it.1).sum();
    let axes = are_used.iter().filter(|&&it| it).count().max(1) as f64;
    let variance =
        rule.iter().map(|(point, weight)| weight * dot(point, point)).sum::<f64>() / (total * axes);
    for (point, weight) in &mut rule {
        *weight /= total;
        point.iter_mut().for_each(|z| *z /= variance.max(1e-300).sqrt());
    }
    rule
}

/// A rule for |z|. It is finest near zero, where a perceptron makes its errors.
pub fn half_normal() -> impl Iterator<Item = (f64, f64)> {
    [(0.0, 0.4, 6), (0.4, 2.0, 8), (2.0, 6.5, 10)].into_iter().flat_map(|(low, high, count)| {
        gauss_legendre(count).into_iter().map(move |(x, weight)| {
            let z: f64 = low + (high - low) * x;
            (z, 2.0 * (high - low) * weight * normal_density(z))
        })
    })
}
