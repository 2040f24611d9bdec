//! One number or several side by side, so that a formula is written once for both.

use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;

/// A function's value and its slope.
#[derive(Debug, Clone, Copy)]
pub struct Response<R> {
    /// f(x).
    pub value: R,
    /// f′(x).
    pub slope: R,
}

/// The most numbers that move in step: two vectors of AVX-512, or four of AVX2.
pub const MOST_LANES: usize = 16;

/// A function and its slope, for lanes of any width.
pub trait Responder {
    /// Both at `x`.
    fn at<R: Real>(x: R) -> Response<R>;
}

/// Lanes of `f64`. Each operation rounds every lane exactly as `f64` itself does.
#[expect(missing_docs, reason = "the rest mean what they do for `f64`")]
pub trait Real:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
{
    /// Proof that the CPU has the instructions.
    type Token: Copy;
    /// A truth value for each lane.
    type Mask: Copy;
    const LANES: usize;

    /// Runs `body` with the token's instructions, in a function that is not inlined itself.
    fn with_instructions<T>(token: Self::Token, body: impl FnOnce() -> T) -> T;
    fn token(self) -> Self::Token;
    fn splat(token: Self::Token, value: f64) -> Self;
    /// Reads the first lanes of `values`.
    fn load(token: Self::Token, values: &[f64]) -> Self;
    /// Reads the first lanes of `values`.
    fn widen(token: Self::Token, values: &[f32]) -> Self;
    /// Writes the first lanes of `values`.
    fn store(self, values: &mut [f64]);

    /// `self` · `factor` + `term`, rounded once.
    fn mul_add(self, factor: Self, term: Self) -> Self;
    fn sqrt(self) -> Self;
    fn abs(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    /// `self` · 2ⁿ, where n is the integer in the lowest bits of `exponent`. It must not underflow.
    fn shift_exponent(self, exponent: Self) -> Self;

    /// The n of 2ⁿ ≤ `self` < 2ⁿ⁺¹, for a positive number that is not denormal.
    fn exponent(self) -> Self;
    fn lt(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
    fn any(mask: Self::Mask) -> bool;

    /// `F` at `self`, in parts that are small enough for a long formula to stay in registers.
    #[inline(always)]
    fn respond<F: Responder>(self) -> Response<Self> {
        F::at(self)
    }

    /// `value` in every lane of a number like this one.
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        Self::splat(self.token(), value)
    }

    #[inline(always)]
    fn below(self, limit: f64) -> Self::Mask {
        self.lt(self.constant(limit))
    }

    #[inline(always)]
    fn above(self, limit: f64) -> Self::Mask {
        self.constant(limit).lt(self)
    }

    /// The lesser of the two. NaN stays NaN, which the CPUs' own `min` do not agree on.
    #[inline(always)]
    fn at_most(self, limit: f64) -> Self {
        Self::select(self.above(limit), self.constant(limit), self)
    }

    /// The greater of the two. NaN stays NaN.
    #[inline(always)]
    fn at_least(self, limit: f64) -> Self {
        Self::select(self.below(limit), self.constant(limit), self)
    }

    /// `self` where `mask` holds, else zero.
    #[inline(always)]
    fn only(self, mask: Self::Mask) -> Self {
        Self::select(mask, self, self.constant(0.0))
    }

    /// Zero where `mask` holds, else `self`.
    #[inline(always)]
    fn unless(self, mask: Self::Mask) -> Self {
        Self::select(mask, self.constant(0.0), self)
    }
}

const EXPONENT_BIAS: f64 = 1023.0;

impl Real for f64 {
    type Token = ();
    type Mask = bool;
    const LANES: usize = 1;

    #[inline(always)]
    fn with_instructions<T>((): (), body: impl FnOnce() -> T) -> T {
        // A lone number has no token, but still gains from the CPU's fused multiply-add.
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = fearless_simd::Level::new().as_avx2() {
            return simd.vectorize(body);
        }
        body()
    }

    #[inline(always)]
    fn token(self) {}

    #[inline(always)]
    fn splat((): (), value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn load((): (), values: &[f64]) -> Self {
        values[0]
    }

    #[inline(always)]
    fn widen((): (), values: &[f32]) -> Self {
        values[0].into()
    }

    #[inline(always)]
    fn store(self, values: &mut [f64]) {
        values[0] = self;
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        self.mul_add(factor, term)
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn copysign(self, sign: Self) -> Self {
        self.copysign(sign)
    }

    #[inline(always)]
    fn shift_exponent(self, exponent: Self) -> Self {
        // A product is exact too, and spares `self` the way to an integer register and back.
        self * Self::from_bits(1_f64.to_bits().wrapping_add(exponent.to_bits() << 52))
    }

    #[inline(always)]
    fn exponent(self) -> Self {
        (self.to_bits() >> 52) as f64 - EXPONENT_BIAS
    }

    #[inline(always)]
    fn lt(self, other: Self) -> bool {
        self < other
    }

    #[inline(always)]
    fn select(mask: bool, yes: Self, no: Self) -> Self {
        std::hint::select_unpredictable(mask, yes, no)
    }

    #[inline(always)]
    fn any(mask: bool) -> bool {
        mask
    }
}

/// `value` · `factor` + `term`, rounded once on every CPU.
#[inline(always)]
fn fused<S: Simd, V: SimdFloat<S>>(value: V, factor: V, term: V) -> V {
    // SSE2 emulates this at great length. That is inlined in the short loops over N, which use its
    // native width; in the long formulas it would double the build time.
    #[inline(never)]
    fn emulated<S: Simd, V: SimdFloat<S>>(value: V, factor: V, term: V) -> V {
        value.mul_add_precise(factor, term)
    }
    if const { cfg!(target_arch = "x86_64") && <S::f64s as SimdBase<S>>::LEN == 2 && V::LEN > 2 } {
        emulated(value, factor, term)
    } else {
        value.mul_add_precise(factor, term)
    }
}

/// `COUNT` vectors that move in step. Several hide each other's latency.
#[derive(Debug, Clone, Copy)]
pub struct Pack<V, const COUNT: usize = 1>(pub [V; COUNT]);

/// An array with `$value` at each `$index`. `array::from_fn` would not always be inlined.
macro_rules! each {
    ($index:ident => $value:expr) => {{
        let $index = 0;
        let mut parts = [$value; COUNT];
        for $index in 1..COUNT {
            parts[$index] = $value;
        }
        parts
    }};
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<S: Simd, V, const COUNT: usize> $name for Pack<V, COUNT>
        where
            V: SimdFloat<S, Element = f64> + ExtractToken<S = S>,
        {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(each!(i => self.0[i].$method(other.0[i])))
            }
        }

        impl<S: Simd, V, const COUNT: usize> $name<f64> for Pack<V, COUNT>
        where
            V: SimdFloat<S, Element = f64> + ExtractToken<S = S>,
        {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.constant(other))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd, V, const COUNT: usize> Neg for Pack<V, COUNT>
where
    V: SimdFloat<S, Element = f64> + ExtractToken<S = S>,
{
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(each!(i => -self.0[i]))
    }
}

impl<S: Simd, V, const COUNT: usize> Real for Pack<V, COUNT>
where
    V: SimdFloat<S, Element = f64> + ExtractToken<S = S>,
{
    type Token = S;
    type Mask = [V::Mask; COUNT];
    const LANES: usize = V::LEN * COUNT;

    #[inline(always)]
    fn with_instructions<T>(token: S, body: impl FnOnce() -> T) -> T {
        token.vectorize(body)
    }

    #[inline(always)]
    fn respond<F: Responder>(self) -> Response<Self> {
        // AVX2 has the registers for erf of two vectors.
        if COUNT <= 2 {
            return F::at(self);
        }
        let (mut value, mut slope) = (self, self);
        for first in (0..COUNT).step_by(2) {
            let last = (first + 1).min(COUNT - 1);
            let part = F::at(Pack([self.0[first], self.0[last]]));
            [value.0[first], value.0[last]] = part.value.0;
            [slope.0[first], slope.0[last]] = part.slope.0;
        }
        Response { value, slope }
    }

    #[inline(always)]
    fn token(self) -> S {
        self.0[0].token()
    }

    #[inline(always)]
    fn splat(token: S, value: f64) -> Self {
        Self([V::splat(token, value); COUNT])
    }

    #[inline(always)]
    fn load(token: S, values: &[f64]) -> Self {
        Self(each!(i => V::from_slice(token, &values[i * V::LEN..][..V::LEN])))
    }

    #[inline(always)]
    fn widen(token: S, values: &[f32]) -> Self {
        let values = &values[..Self::LANES];
        let mut wide = Self::splat(token, 0.0);
        for i in 0..COUNT {
            for lane in 0..V::LEN {
                wide.0[i][lane] = values[i * V::LEN + lane].into();
            }
        }
        wide
    }

    #[inline(always)]
    fn store(self, values: &mut [f64]) {
        for i in 0..COUNT {
            self.0[i].store_slice(&mut values[i * V::LEN..][..V::LEN]);
        }
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(each!(i => fused(self.0[i], factor.0[i], term.0[i])))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(each!(i => self.0[i].sqrt()))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self(each!(i => self.0[i].abs()))
    }

    #[inline(always)]
    fn copysign(self, sign: Self) -> Self {
        Self(each!(i => self.0[i].copysign(sign.0[i])))
    }

    #[inline(always)]
    fn shift_exponent(self, exponent: Self) -> Self {
        Self(each!(i => V::from_bits(self.0[i].to_bits() + (exponent.0[i].to_bits() << 52))))
    }

    #[inline(always)]
    fn exponent(self) -> Self {
        // An integer in the lowest bits of 2⁵² is added to it.
        let carrier = self.constant((1_u64 << 52) as f64);
        let sum = each!(i => V::from_bits((self.0[i].to_bits() >> 52) + carrier.0[i].to_bits()));
        Self(sum) - carrier - EXPONENT_BIAS
    }

    #[inline(always)]
    fn lt(self, other: Self) -> Self::Mask {
        each!(i => self.0[i].simd_lt(other.0[i]))
    }

    #[inline(always)]
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self {
        Self(each!(i => mask[i].select(yes.0[i], no.0[i])))
    }

    #[inline(always)]
    fn at_most(self, limit: f64) -> Self {
        // Of a NaN and a number, x86's `min` gives the second.
        if cfg!(target_arch = "x86_64") {
            Self(each!(i => V::splat(self.token(), limit).min(self.0[i])))
        } else {
            Self::select(self.above(limit), self.constant(limit), self)
        }
    }

    #[inline(always)]
    fn any(mask: Self::Mask) -> bool {
        let mut union = mask[0];
        for &part in &mask[1..] {
            union |= part;
        }
        union.any_true()
    }
}
