//! An experiment file in the making, and the random choices that fill it.

use std::fmt::{Display, Write};
use std::ops::RangeInclusive;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

pub(super) struct Draft {
    rng: Xoshiro256PlusPlus,
    /// Lines of `key = value`.
    pub text: String,
    /// The name and the text of each table that the file refers to.
    pub tables: Vec<(String, String)>,
    /// The last α.
    pub end: f64,
}

impl Draft {
    pub fn new(seed: u64) -> Self {
        let rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        Self { rng, text: String::new(), tables: Vec::new(), end: 0.0 }
    }

    pub fn set(&mut self, key: &str, value: impl Display) {
        writeln!(self.text, "{key} = {value}").unwrap();
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.rng.random_bool(probability)
    }

    pub fn count(&mut self, range: RangeInclusive<usize>) -> usize {
        self.rng.random_range(range)
    }

    /// Uniform, with three significant digits as a person would type.
    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        typed(self.rng.random_range(low..high))
    }

    /// Uniform in the logarithm.
    pub fn scale(&mut self, low: f64, high: f64) -> f64 {
        typed(self.rng.random_range(low.ln()..high.ln()).exp())
    }

    /// Repeat an option to make it more likely.
    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        *options.choose(&mut self.rng).unwrap()
    }

    pub fn set_choice(&mut self, key: &str, options: &[&'static str]) -> &'static str {
        let choice = self.pick(options);
        self.set(key, format!("'{choice}'"));
        choice
    }

    pub fn set_uniform(&mut self, key: &str, low: f64, high: f64) {
        let value = self.uniform(low, high);
        self.set(key, value);
    }

    pub fn list(&mut self, length: usize, mut entry: impl FnMut(&mut Self) -> f64) -> Vec<f64> {
        (0..length).map(|_| entry(self)).collect()
    }

    pub fn set_list(&mut self, key: &str, length: usize, entry: impl FnMut(&mut Self) -> f64) {
        let list = self.list(length, entry);
        self.set(key, format!("{list:?}"));
    }

    /// A constant, a formula or a file for `key`, whose values stay between `low` and `high`.
    pub fn schedule(&mut self, key: &str, low: f64, high: f64) -> String {
        let (first, second) = (self.scale(low, high), self.scale(low, high));
        let at = typed(self.end * self.uniform(0.1, 0.9));
        let blend = |weight: String| format!("'{first} + ({second} - {first}) * {weight}'");
        match self.count(0..=15) {
            0 => format!("'if(alpha < {at}, {first}, {second})'"),
            1 => blend(format!("alpha / ({at} + alpha)")),
            2 => blend(format!("sin(alpha / {at})^2")),
            3 => blend(format!("exp(-((alpha / {at} - 1) / {})^2)", self.scale(0.003, 0.3))),
            4 => {
                let (name, column) = (self.tables.len(), key.rsplit('.').next().unwrap());
                let table = format!("alpha,{column}\n0,{first}\n{at},{second}\n");
                self.tables.push((format!("{name}.csv"), table));
                format!("{{ file = '{name}.csv' }}")
            }
            _ => first.to_string(),
        }
    }

    pub fn set_schedule(&mut self, key: &str, low: f64, high: f64) {
        let schedule = self.schedule(key, low, high);
        self.set(key, schedule);
    }
}

pub(super) fn typed(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap()
}
