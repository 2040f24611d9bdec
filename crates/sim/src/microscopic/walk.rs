//! The random walk of a teacher with two layers.

use ndarray::Array2;
use orderpar_kernels::line::Octet;
use orderpar_kernels::random::Generator;
use orderpar_kernels::simd::Level;
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::vectors::{Vector, add_scaled, dot, gaussian_vector, insert, scale};
use orderpar_model::Ensemble;

use super::orientation::axes;
use crate::SimError;
use crate::start::{components, coordinates};
use crate::streams::Purpose;
use crate::wiring::Wiring;

pub(super) struct Walk {
    level: Level,
    size: usize,
    blocks: Vec<Block>,
    /// The root of each step's stream.
    root: Generator,
}

struct Block {
    place: std::ops::Range<usize>,
    /// Orthonormal.
    axes: Vec<Vector>,
    /// The teacher's coordinates along them are in the first rows.
    coordinates: Array2<f64>,
}

impl Walk {
    pub fn new(ensemble: &Ensemble, run: u64, level: Level) -> Result<Self, SimError> {
        let Wiring { teachers, blocks, .. } = Wiring::of(&ensemble.dynamics);
        let block = |block| {
            let axes = axes(ensemble, (run, None), block, (teachers, teachers), level);
            Ok(Block {
                place: components(ensemble, block),
                axes,
                coordinates: coordinates(ensemble, block)?,
            })
        };
        let blocks = (0..blocks).map(block).collect::<Result<_, SimError>>()?;
        Ok(Self { level, size: ensemble.size, blocks, root: Purpose::Drift.stream(ensemble, run) })
    }

    /// For each block and axis, the Gaussian vector of the step that follows `example`.
    pub fn normals(&self, example: u64) -> Vec<Vec<Vector>> {
        let mut generator = self.root.fork(example);
        let of_block = |block: &Block| {
            block
                .axes
                .iter()
                .map(|_| gaussian_vector(&mut generator, block.place.len(), self.level))
                .collect()
        };
        self.blocks.iter().map(of_block).collect()
    }

    /// Turns each axis in turn towards a random direction that is orthogonal to all of its block.
    pub fn step(&mut self, example: u64, (cosine, sine): (f64, f64)) {
        let (level, normals) = (self.level, self.normals(example));
        for (Block { axes, .. }, normals) in self.blocks.iter_mut().zip(normals) {
            for (n, mut direction) in normals.into_iter().enumerate() {
                for axis in axes.iter() {
                    let overlap = dot(level, &direction, axis);
                    add_scaled(level, &mut direction, -overlap, axis);
                }
                scale(&mut axes[n], cosine);
                add_scaled(
                    level,
                    &mut axes[n],
                    sine / dot(level, &direction, &direction).sqrt(),
                    &direction,
                );
            }
        }
    }

    /// The teacher's vectors as they are now.
    pub fn teacher(&self) -> Vec<Vector> {
        let unit = |n: usize| {
            let mut whole = vec![Octet::default(); self.size.div_ceil(8)];
            for Block { place, axes, coordinates } in &self.blocks {
                let mut part = vec![Octet::default(); axes[n].len()];
                (0..=n)
                    .for_each(|m| add_scaled(self.level, &mut part, coordinates[[n, m]], &axes[m]));
                if place.len() == self.size {
                    return part;
                }
                insert(&mut whole, place.clone(), &part);
            }
            whole
        };
        (0..self.blocks[0].axes.len()).map(unit).collect()
    }

    pub fn save(&self, snapshot: &mut Snapshot) {
        snapshot.add(
            self.blocks.iter().flat_map(|block| &block.axes).flatten().flat_map(|octet| &octet.0),
        );
    }

    pub fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        reader.read(
            self.blocks
                .iter_mut()
                .flat_map(|block| &mut block.axes)
                .flatten()
                .flat_map(|octet| &mut octet.0),
        )
    }
}
