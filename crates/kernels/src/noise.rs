//! The noise on the labels.

use crate::random::{CHUNK, Chunk, Generator};
use crate::simd::{Level, dispatch};

/// What makes the labels of the latest [`CHUNK`] examples noisy, by example number modulo that.
#[derive(Default)]
pub struct LabelNoise {
    /// Standard normal.
    pub normals: [f64; CHUNK],
    /// Uniform on [0, 1].
    pub chances: [f64; CHUNK],
}

impl LabelNoise {
    /// Moves on to the next [`CHUNK`] examples.
    pub fn draw(&mut self, level: Level, generator: &mut Generator) {
        let [mut normals, mut chances] = [[Chunk::default()]; 2];
        generator.fill_normal(level, &mut normals[..]);
        generator.fill_chances(level, &mut chances);
        dispatch!(level, _simd => for index in 0..CHUNK {
            self.normals[index] = normals[0].0[index].into();
            self.chances[index] = chances[0].0[index].into();
        });
    }
}
