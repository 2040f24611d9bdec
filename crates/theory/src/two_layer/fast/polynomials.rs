//! Monomials in a few variables.

use std::collections::HashMap;

/// The monomials up to some degree, lowest degree first.
pub struct Monomials {
    /// The exponents of each.
    pub powers: Vec<Vec<usize>>,
    /// How each but the first arises: an earlier monomial times a variable.
    parents: Vec<(usize, usize)>,
    indices: HashMap<Vec<usize>, usize>,
}

pub fn degree(powers: &[usize]) -> usize {
    powers.iter().sum()
}

/// The product of the factorials.
pub fn factorial(powers: &[usize]) -> f64 {
    powers.iter().flat_map(|&power| 1..=power).map(|factor| factor as f64).product()
}

/// Π `point`_i ^ `powers`_i.
pub fn evaluate(powers: &[usize], point: &[f64]) -> f64 {
    point.iter().zip(powers).map(|(x, &power)| x.powi(power as i32)).product()
}

impl Monomials {
    pub fn new(variables: usize, most: usize) -> Self {
        let one = vec![0; variables];
        let mut all = Self {
            powers: vec![one.clone()],
            parents: Vec::new(),
            indices: HashMap::from([(one, 0)]),
        };
        let mut parent = 0;
        while degree(&all.powers[parent]) < most {
            for variable in 0..variables {
                let mut powers = all.powers[parent].clone();
                powers[variable] += 1;
                if !all.indices.contains_key(&powers) {
                    all.indices.insert(powers.clone(), all.powers.len());
                    all.powers.push(powers);
                    all.parents.push((parent, variable));
                }
            }
            parent += 1;
        }
        all
    }

    /// How many have at most this degree.
    pub fn count(&self, most: usize) -> usize {
        self.powers.partition_point(|powers| degree(powers) <= most)
    }

    /// The position of the product of two monomials.
    pub fn index_of_product(&self, first: &[usize], second: &[usize]) -> usize {
        self.indices[&first.iter().zip(second).map(|(a, b)| a + b).collect::<Vec<_>>()]
    }

    /// Writes the value of each at `point`.
    pub fn evaluate_all(&self, point: &[f64], values: &mut [f64]) {
        values[0] = 1.0;
        for (index, &(parent, variable)) in self.parents.iter().enumerate() {
            values[index + 1] = values[parent] * point[variable];
        }
    }
}
