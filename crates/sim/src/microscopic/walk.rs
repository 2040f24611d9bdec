//! The random walk of a teacher with two layers.

use ndarray::Array2;
use orderpar_kernels::block::{self, SLOTS};
use orderpar_kernels::line::Octet;
use orderpar_kernels::random::{CHUNK, Chunk, Generator};
use orderpar_kernels::simd::Level;
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::turning::{overlap, turn, widen};
use orderpar_kernels::vectors::{Vector, add_scaled, insert};
use orderpar_model::Ensemble;

use super::orientation::axes;
use crate::SimError;
use crate::start::{components, coordinates};
use crate::streams::Purpose;
use crate::wiring::Wiring;

#[derive(Clone)]
pub(super) struct Walk {
    level: Level,
    size: usize,
    blocks: Vec<Block>,
    /// The root of each step's stream.
    root: Generator,
    /// Room for the normals of one axis, and for the components of any vector.
    normals: Vec<Chunk>,
    components: Vec<f64>,
}

#[derive(Clone)]
struct Block {
    place: std::ops::Range<usize>,
    /// Orthonormal.
    axes: Vec<Vector>,
    /// The teacher's coordinates along them are in the first rows.
    coordinates: Array2<f64>,
}

/// The part of `room` from the start of a cache line on.
fn aligned(room: &mut [f64]) -> &mut [f64] {
    let offset = room.as_ptr().align_offset(size_of::<Octet>());
    &mut room[offset..]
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
        let (size, root) = (ensemble.size, Purpose::Drift.stream(ensemble, run));
        let normals = vec![Chunk::default(); size.div_ceil(CHUNK)];
        // The padding of a block may reach beyond that of the whole.
        Ok(Self { level, size, blocks, root, normals, components: vec![0.0; size + 2 * CHUNK] })
    }

    /// For each block and axis, the Gaussian vector of the step that follows `example`.
    #[cfg(test)]
    pub fn normals(&self, example: u64) -> Vec<Vec<Vector>> {
        let mut generator = self.root.fork(example);
        let of_block = |block: &Block| {
            block
                .axes
                .iter()
                .map(|_| {
                    orderpar_kernels::vectors::gaussian_vector(
                        &mut generator,
                        block.place.len(),
                        self.level,
                    )
                })
                .collect()
        };
        self.blocks.iter().map(of_block).collect()
    }

    /// Turns each axis in turn towards a random direction that is orthogonal to all of its block.
    pub fn step(&mut self, example: u64, angle: (f64, f64)) {
        let Self { level, blocks, root, normals, components, .. } = self;
        let (mut generator, components) = (root.fork(example), aligned(components));
        for Block { place, axes, .. } in blocks {
            let normals = &mut normals[..place.len().div_ceil(CHUNK)];
            for n in 0..axes.len() {
                generator.fill_normal(*level, &mut *normals);
                widen(*level, normals.iter().map(|chunk| &chunk.0[..]), components);
                components[place.len()..place.len().next_multiple_of(8)].fill(0.0);
                turn(*level, axes, n, components, angle);
            }
        }
    }

    /// Writes the teacher's `fields` on the input in one `slot`.
    pub fn take_fields(&mut self, inputs: &block::Block, slot: usize, fields: &mut [[f64; SLOTS]]) {
        let components = aligned(&mut self.components);
        widen(self.level, inputs.segments.iter().map(|segment| &segment.0[slot][..]), components);
        fields.iter_mut().for_each(|fields| fields[slot] = 0.0);
        for Block { place, axes, coordinates } in &self.blocks {
            for (m, axis) in axes.iter().enumerate() {
                let along = overlap(self.level, axis, &components[place.start..]);
                (m..axes.len()).for_each(|n| fields[n][slot] += coordinates[[n, m]] * along);
            }
        }
    }

    /// Goes to where an `other` walk of the same run is.
    pub fn catch_up(&mut self, other: &Self) {
        self.blocks
            .iter_mut()
            .zip(&other.blocks)
            .for_each(|(own, other)| own.axes.clone_from(&other.axes));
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
