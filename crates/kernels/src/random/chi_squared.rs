//! The χ² law, by Marsaglia and Tsang's rejection method for the gamma law.
//!
//! With d = dof/2 − ⅓, a normal x and t = x/√(9d), the proposal 2d(1 + t)³ is accepted with
//! probability exp(d [3 ln(1 + t) − 3t + 3t²/2 − t³]). Taylor's remainder bounds the chance of
//! rejection by ¾ d t⁴/min(1, 1 + t), so all but about 1/(18 dof) of the draws need no logarithm.

use fearless_simd::prelude::*;

use super::{CHUNK, Chunk, Generator, draw_chances};
use crate::simd::{Level, dispatch};

impl Generator {
    /// Turns standard normals into χ² with `degrees` ≥ 1 degrees of freedom.
    pub fn normal_to_chi_squared(&mut self, level: Level, degrees: usize, chunks: &mut [Chunk]) {
        if degrees == 1 {
            // The method needs a gamma shape of at least one.
            chunks.iter_mut().flat_map(|chunk| &mut chunk.0).for_each(|x| *x *= *x);
            return;
        }
        let d = 0.5 * degrees as f64 - 1.0 / 3.0;
        let method = Method { d, spread: 1.0 / (9.0 * d).sqrt() };
        dispatch!(level, simd => for chunk in chunks {
            let (normals, mut chances) = (*chunk, [Chunk::default()]);
            draw_chances(simd, self, &mut chances);
            let mut doubtful = method.screen(simd, &chances[0], chunk);
            while doubtful != 0 {
                let index = doubtful.trailing_zeros() as usize;
                doubtful &= doubtful - 1;
                chunk.0[index] = method
                    .decide(normals.0[index], chances[0].0[index])
                    .unwrap_or_else(|| self.redraw(level, method));
            }
        });
    }

    #[cold]
    fn redraw(&mut self, level: Level, method: Method) -> f32 {
        loop {
            let (mut normals, mut chances) = ([Chunk::default()], [Chunk::default()]);
            self.fill_normal(level, &mut normals[..]);
            self.fill_chances(level, &mut chances);
            if let Some(value) =
                (0..CHUNK).find_map(|index| method.decide(normals[0].0[index], chances[0].0[index]))
            {
                return value;
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Method {
    d: f64,
    /// 1/√(9d).
    spread: f64,
}

impl Method {
    /// Turns the normals in `chunk` into proposals, and sets a bit for each that may be rejected.
    #[inline(always)]
    fn screen<S: Simd>(self, simd: S, chances: &Chunk, chunk: &mut Chunk) -> u64 {
        let mut doubtful = 0;
        for half in 0..2 {
            let t = chunk.half(simd, half) * self.spread as f32;
            let (root, square) = (t + 1.0, t * t);
            let bound = square * (0.75 * self.d) as f32 * square;
            let mask = (chances.half(simd, half) * root.min(1.0)).simd_le(bound);
            doubtful |= mask.to_bitmask() << (16 * half);
            chunk.set_half(half, (root * root) * (root * (2.0 * self.d) as f32));
        }
        doubtful
    }

    /// The proposal from `normal`, unless `chance` falls below its probability of rejection.
    fn decide(self, normal: f32, chance: f32) -> Option<f32> {
        let t = f64::from(normal) * self.spread;
        let exponent = self.d * (3.0 * libm::log1p(t) - t * (3.0 - t * (1.5 - t)));
        let root = 1.0 + t;
        (root > 0.0 && f64::from(chance) >= -libm::expm1(exponent))
            .then_some((2.0 * self.d * root * root * root) as f32)
    }
}
