//! Legendre polynomials and Gauss-Legendre nodes, with the same bits on every machine.

use std::f64::consts::PI;

/// The Legendre polynomials of `degree` − 1 and `degree` at `x`.
pub fn legendre_pair(degree: usize, x: f64) -> [f64; 2] {
    (1..degree).map(|k| k as f64).fold([1.0, x], |[lower, value], k| {
        [value, ((2.0 * k + 1.0) * x * value - k * lower) / (k + 1.0)]
    })
}

/// The `count` nodes and weights of the Gauss-Legendre rule on (0, 1), in increasing order.
pub fn gauss_legendre(count: usize) -> Vec<(f64, f64)> {
    let order = count as f64;
    let value_and_slope = |x: f64| {
        let [lower, value] = legendre_pair(count, x);
        (value, order * (lower - x * value) / (1.0 - x * x))
    };
    (0..count)
        .map(|index| {
            let mut x = -libm::cos(PI * (index as f64 + 0.75) / (order + 0.5));
            for _ in 0..6 {
                let (value, slope) = value_and_slope(x);
                x -= value / slope;
            }
            let slope = value_and_slope(x).1;
            (0.5 * (1.0 + x), 1.0 / ((1.0 - x * x) * slope * slope))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn polynomials_are_exact() {
        for count in [1, 2, 7, 48] {
            let degree = 2 * count as i32 - 1;
            let sum: f64 = gauss_legendre(count).iter().map(|(x, w)| w * x.powi(degree)).sum();
            assert!((sum * f64::from(degree + 1) - 1.0).abs() < 1e-13, "{count} nodes");
        }
    }
}
