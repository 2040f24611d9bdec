//! The inputs of a latent source. They are made many at a time, so that F is read once for all of them.

use fearless_simd::{Simd, f64x8};
use ndarray::Array2;
use orderpar_kernels::block::WIDTH;
use orderpar_kernels::random::{CHUNK, Chunk, Generator};
use orderpar_kernels::simd::{Level, dispatch};
use orderpar_kernels::vectors::{Vector, dot, entries, gaussian_vector, orthonormalise};
use orderpar_math::lanes::{Pack, Real};
use orderpar_math::linalg::{PANEL, clamped_cholesky, panel_product};
use orderpar_model::two_layer::{Latent, NonFinite, TwoLayer};

/// The examples that are made together.
pub(super) const AT_ONCE: usize = 64;

/// F and B of one run.
pub(super) struct Source {
    level: Level,
    latent: Latent,
    size: usize,
    /// The rows of F, and then from a new panel on those of B, as the columns of panels.
    panels: Vec<Vec<[f32; PANEL]>>,
    /// The axes of the teacher's image.
    pub axes: Array2<f64>,
}

impl Source {
    pub fn new(
        model: &TwoLayer,
        latent: &Latent,
        size: usize,
        stream: &mut Generator,
        level: Level,
    ) -> Self {
        let (dimension, teachers) = (latent.dimension(size), model.teachers());
        let mut axes: Vec<Vector> =
            (0..teachers).map(|_| gaussian_vector(stream, dimension, level)).collect();
        orthonormalise(&mut axes, level);
        let mut panels =
            vec![vec![[0.0; PANEL]; dimension]; size.div_ceil(PANEL) + teachers.div_ceil(PANEL)];
        let mut add = |column: usize, factor: f64, vector: &Vector| {
            for (row, entry) in panels[column / PANEL].iter_mut().zip(entries(vector)) {
                row[column % PANEL] += (factor * entry) as f32;
            }
        };
        let mut images = Array2::zeros((teachers, size));
        for component in 0..size {
            let feature = gaussian_vector(stream, dimension, level);
            let inverse = dot(level, &feature, &feature).sqrt().recip();
            add(component, inverse, &feature);
            (0..teachers)
                .for_each(|n| images[[n, component]] = inverse * dot(level, &axes[n], &feature));
        }
        for ((n, axis), &coordinate) in clamped_cholesky(&model.teacher.t).indexed_iter() {
            add(size.next_multiple_of(PANEL) + n, coordinate, &axes[axis]);
        }
        Self { level, latent: latent.clone(), size, panels, axes: Latent::image_axes(&images) }
    }

    /// The segments of one example: those of its input, and then those of the teacher's fields.
    pub fn width(&self) -> usize {
        self.panels.len()
    }

    /// Fills `examples` with [`AT_ONCE`] from this `stream`.
    pub fn make(
        &self,
        mut stream: Generator,
        examples: &mut [[f32; WIDTH]],
    ) -> Result<(), NonFinite> {
        let dimension = self.panels[0].len();
        let mut chunks = vec![Chunk::default(); dimension * AT_ONCE / CHUNK];
        stream.fill_normal(self.level, &mut chunks[..]);
        let codes: Vec<[f32; PANEL]> =
            chunks.iter().flat_map(|chunk| chunk.0.as_chunks().0).copied().collect();
        dispatch!(self.level, simd => for (segment, panel) in self.panels.iter().enumerate() {
            for (group, codes) in codes.chunks_exact(dimension).enumerate() {
                for (example, products) in (group * PANEL..).zip(panel_product(simd, codes, panel)) {
                    examples[example * self.width() + segment] = products;
                }
            }
        });
        dispatch!(self.level, simd => self.map(simd, examples))
    }

    #[inline(always)]
    fn map<S: Simd>(&self, simd: S, examples: &mut [[f32; WIDTH]]) -> Result<(), NonFinite> {
        /// The vectors that the map takes at once. Its registers then stay in the first-level cache.
        const VECTORS: usize = 32;
        let zero = Pack::<f64x8<S>>::splat(simd, 0.0);
        let (mut values, mut room) =
            ([zero; VECTORS], vec![zero; VECTORS * self.latent.map.scratch_len()]);
        for example in examples.chunks_exact_mut(self.width()) {
            let input = example[..self.size.div_ceil(WIDTH)].as_flattened_mut();
            // The map may have no value at the zeros of the padding.
            let first = input[0];
            input[self.size..].fill(first);
            for part in input.as_chunks_mut::<8>().0.chunks_mut(VECTORS) {
                let values = &mut values[..part.len()];
                for (value, octet) in values.iter_mut().zip(&*part) {
                    *value = Real::widen(simd, octet);
                }
                self.latent.map.on_each(values, &mut [], &mut room)?;
                for (value, octet) in values.iter().zip(part) {
                    let mut lanes = [0.0; 8];
                    (*value - self.latent.mean).store(&mut lanes);
                    *octet = lanes.map(|lane| lane as f32);
                }
            }
            input[self.size..].fill(0.0);
        }
        Ok(())
    }
}
