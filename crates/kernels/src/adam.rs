//! Adam's step on one vector, which unlike any other is not along the input.
//!
//! The step does not change if the gradient is scaled. So each running mean is kept as a number in `f64` times a
//! vector of order one, and a gradient of any size fits the range of `f32`.

use std::ops::{Add, Div, Mul, Sub};

use crate::block::{InputSegment, WIDTH};
use crate::line::Octet;
use crate::simd::{Level, dispatch};
use crate::snapshot::{BadSnapshot, Reader, Snapshot};
use crate::vectors::drop_negligible;

/// The precision of the running means.
trait Float:
    Copy
    + Default
    + PartialOrd
    + From<f32>
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    fn rounded(value: f64) -> Self;
    fn root(self) -> Self;
}

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Float for $float {
            #[inline(always)]
            fn rounded(value: f64) -> Self {
                // Anything less would make denormal products, and changes no mean.
                if value.abs() < 1e-15 { 0.0 } else { value as Self }
            }

            #[inline(always)]
            fn root(self) -> Self {
                self.sqrt()
            }
        }
    )*};
}
floats!(f32, f64);

/// One segment of the mean gradient, and of the mean square.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Means<T>([[T; WIDTH]; 2]);

/// The gradient of one step: `push` times the input in `slot`, plus any `sum` of earlier terms.
pub struct Gradient<'a> {
    /// Those of the current block.
    pub inputs: &'a [InputSegment],
    /// Which of them.
    pub slot: usize,
    /// Its factor.
    pub push: f64,
    /// It is empty if there are no such terms.
    pub sum: &'a [[Octet; 2]],
    /// The root of the sum of the squared factors of all terms.
    pub size: f64,
}

/// The two running means of one vector.
pub struct Moments {
    /// One of these two is empty.
    single: Vec<Means<f32>>,
    double: Vec<Means<f64>>,
    /// What each mean is a multiple of.
    scales: [f64; 2],
}

impl Moments {
    /// Zeros, for N = `size`.
    pub fn new(size: usize, is_single: bool) -> Self {
        let segments = |is_used| if is_used { size.div_ceil(WIDTH) } else { 0 };
        Self {
            single: vec![Means::default(); segments(is_single)],
            double: vec![Means::default(); segments(!is_single)],
            scales: [0.0; 2],
        }
    }

    /// Moves the means the parts `gains` = 1 − β of the way to the `gradient`. The `weights` then become `keep` times
    /// themselves, plus `rate` times the first mean over the root of the second, where that is not zero.
    pub fn step(
        &mut self,
        level: Level,
        gradient: &Gradient,
        gains: [f64; 2],
        (keep, rate): (f64, f64),
        weights: &mut [[Octet; 2]],
    ) {
        let mut shares = [gradient.size, gradient.size * gradient.size];
        for ((scale, share), gain) in self.scales.iter_mut().zip(&mut shares).zip(gains) {
            *scale = drop_negligible((1.0 - gain) * *scale + gain * *share);
            *share = if *scale == 0.0 { 0.0 } else { gain * *share / *scale };
        }
        let [first, second] = self.scales;
        let factor = if second == 0.0 { 0.0 } else { rate * first / second.sqrt() };
        match (self.double.is_empty(), gradient.sum.is_empty()) {
            (true, true) => {
                dispatch!(level, _simd => step::<_, false>(&mut self.single, gradient, shares, (keep, factor), weights))
            }
            (true, false) => {
                dispatch!(level, _simd => step::<_, true>(&mut self.single, gradient, shares, (keep, factor), weights))
            }
            (false, true) => {
                dispatch!(level, _simd => step::<_, false>(&mut self.double, gradient, shares, (keep, factor), weights))
            }
            (false, false) => {
                dispatch!(level, _simd => step::<_, true>(&mut self.double, gradient, shares, (keep, factor), weights))
            }
        }
    }

    /// Appends its numbers.
    pub fn save(&self, snapshot: &mut Snapshot) {
        snapshot.add(&self.scales);
        self.single
            .iter()
            .flat_map(|means| means.0)
            .for_each(|mean| snapshot.add(&mean.map(f64::from)));
        self.double.iter().for_each(|means| snapshot.add(means.0.as_flattened()));
    }

    /// Undoes [`Self::save`].
    pub fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        reader.read(&mut self.scales)?;
        for mean in self.single.iter_mut().flat_map(|means| &mut means.0) {
            let mut values = [0.0; WIDTH];
            reader.read(&mut values)?;
            *mean = values.map(|value| value as f32);
        }
        reader.read(self.double.iter_mut().flat_map(|means| means.0.as_flattened_mut()))
    }
}

#[inline(always)]
fn step<T: Float, const HAS_SUM: bool>(
    means: &mut [Means<T>],
    &Gradient { inputs, slot, push, sum, size }: &Gradient,
    shares: [f64; 2],
    (decay, factor): (f64, f64),
    weights: &mut [[Octet; 2]],
) {
    let inverse = if size > 0.0 { size.recip() } else { 0.0 };
    // A mean becomes keep · mean + share · (term − leak · mean). A small share would be lost beside one in `keep`,
    // and a small term beside the mean if that leaked.
    let [first, second] =
        shares.map(|share| if share < 0.5 { [1.0, share, 1.0] } else { [1.0 - share, share, 0.0] });
    let ([keep, share, leak], second) = (first.map(T::rounded), second.map(T::rounded));
    let (along, zero) = (T::rounded(push * inverse), T::default());
    for (index, ((Means([mean, square]), weights), inputs)) in
        means.iter_mut().zip(weights).zip(inputs).enumerate()
    {
        let (input, mut steps) = (inputs.0[slot], [zero; WIDTH]);
        let earlier = if HAS_SUM { sum[index] } else { Default::default() };
        let (mut new_mean, mut new_square) = (*mean, *square);
        for lane in 0..WIDTH {
            let mut term = along * T::from(input[lane]);
            if HAS_SUM {
                term = term + T::rounded(earlier[lane / 8].0[lane % 8] * inverse);
            }
            new_mean[lane] = keep * new_mean[lane] + share * (term - leak * new_mean[lane]);
            new_square[lane] = second[0] * new_square[lane]
                + second[1] * (term * term - second[2] * new_square[lane]);
            let ratio = new_mean[lane] / new_square[lane].root();
            steps[lane] = if new_square[lane] > zero { ratio } else { zero };
        }
        (*mean, *square) = (new_mean, new_square);
        for lane in 0..WIDTH {
            let weight = &mut weights[lane / 8].0[lane % 8];
            *weight = decay * *weight + factor * steps[lane].into();
        }
    }
}
