//! Real inputs: the rows of a file, or those of a latent source.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use ndarray::Array2;
use orderpar_kernels::block::{SLOTS, WIDTH};
use orderpar_kernels::random::Generator;
use orderpar_kernels::simd::{Level, dispatch};
use orderpar_kernels::weights::Weights;
use orderpar_model::Ensemble;
use orderpar_model::two_layer::{NonFinite, Spectrum};

use super::latent::{AT_ONCE, Source};
use crate::observed::Survey;
use crate::streams::Purpose;

type Segment = [f32; WIDTH];

/// Those of one run. Each follows from its number, so there is nothing to save.
pub(super) struct RealInputs {
    level: Level,
    spectrum: Spectrum,
    /// The segments of one input.
    segments: usize,
    stream: Generator,
    pub source: Option<Source>,
    /// The latest examples of that source and the number of the first, or room for one row.
    made: (Vec<Segment>, Option<u64>),
    /// Its test examples.
    tests: Vec<Segment>,
}

impl RealInputs {
    /// None for other inputs.
    pub fn new(ensemble: &Ensemble, run: u64, level: Level) -> Result<Option<Self>, NonFinite> {
        let Some(model) = ensemble.dynamics.two_layer().filter(|it| it.spectrum.is_real()) else {
            return Ok(None);
        };
        let (segments, stream) =
            (ensemble.size.div_ceil(WIDTH), Purpose::Inputs(0).stream(ensemble, run));
        let (made, tests) = ((vec![[0.0; WIDTH]; segments], None), Vec::new());
        let mut real = Self {
            level,
            spectrum: model.spectrum.clone(),
            segments,
            stream,
            source: None,
            made,
            tests,
        };
        if let Some(latent) = model.spectrum.latent() {
            let mut stream = Purpose::Latent.stream(ensemble, run);
            let source = Source::new(model, latent, ensemble.size, &mut stream, level);
            let (count, length) = (latent.tests as usize, AT_ONCE * source.width());
            real.tests = vec![[0.0; WIDTH]; count.div_ceil(AT_ONCE) * length];
            for (number, examples) in (0..).zip(real.tests.chunks_mut(length)) {
                source.make(stream.fork(number), examples)?;
            }
            real.tests.truncate(count * source.width());
            (real.made.0, real.source) = (vec![[0.0; WIDTH]; length], Some(source));
        }
        Ok(Some(real))
    }

    /// Makes the next block of the `weights` the examples from number `first` on.
    pub fn draw(&mut self, first: u64, weights: &mut Weights) -> Result<(), NonFinite> {
        self.make(first)?;
        let examples = &mut self.made.0;
        dispatch!(self.level, _simd => for (slot, example) in (first..).take(SLOTS).enumerate() {
            if let Some(rows) = self.spectrum.rows() {
                rows.read(self.stream.integer_below(rows.count() as u64, example) as usize, examples.as_flattened_mut());
            }
            let place = self.source.as_ref().map_or(0, |it| example as usize % AT_ONCE * it.width());
            for (segment, components) in weights.next.segments.iter_mut().zip(&examples[place..]) {
                segment.0[slot] = *components;
            }
        });
        Ok(())
    }

    /// Sees to it that a latent source has made this `example`.
    fn make(&mut self, example: u64) -> Result<(), NonFinite> {
        let (number, (examples, made)) = (example / AT_ONCE as u64, &mut self.made);
        let source = self.source.as_ref().filter(|_| made.replace(number) != Some(number));
        source.map_or(Ok(()), |source| source.make(self.stream.fork(number), examples))
    }

    /// Gives the `weights` the teacher's fields on the codes of the block from `first` on, if there are codes.
    pub fn give_code_fields(&mut self, first: u64, weights: &mut Weights) -> Result<(), NonFinite> {
        self.make(first)?;
        let units = 0..self.source.as_ref().map_or(0, |source| source.axes.nrows());
        let of_unit =
            |unit| std::array::from_fn(|slot| self.teacher_field(first + slot as u64, unit));
        weights.code_fields.clear();
        weights.code_fields.extend(units.map(of_unit));
        Ok(())
    }

    /// The field of a teacher `unit` on the code of an `example` which has just been drawn.
    pub fn teacher_field(&self, example: u64, unit: usize) -> f64 {
        let place = example as usize % AT_ONCE * (self.made.0.len() / AT_ONCE) + self.segments;
        self.made.0[place..].as_flattened()[unit].into()
    }
}

impl Survey for RealInputs {
    fn fields(&self, vectors: &Array2<f64>) -> Array2<f64> {
        // The teacher of a latent source has its fields already.
        let (known, width) =
            self.source.as_ref().map_or((0, 1), |it| (it.axes.nrows(), it.width()));
        let mut rounded = vec![[0.0; WIDTH]; (vectors.nrows() - known) * self.segments];
        for (segments, vector) in
            rounded.chunks_mut(self.segments).zip(vectors.outer_iter().skip(known))
        {
            segments
                .as_flattened_mut()
                .iter_mut()
                .zip(vector)
                .for_each(|(entry, &it)| *entry = it as f32);
        }
        let count = self.spectrum.rows().map_or(self.tests.len() / width, |rows| rows.count());
        let (mut fields, mut row) =
            (Vec::with_capacity(count * vectors.nrows()), vec![[0.0; WIDTH]; self.segments]);
        dispatch!(self.level, simd => for index in 0..count {
            let example = match self.spectrum.rows() {
                Some(rows) => {
                    rows.read(index, row.as_flattened_mut());
                    &row
                }
                None => &self.tests[index * width..][..width],
            };
            fields.extend(example[self.segments..].as_flattened()[..known].iter().map(|&field| f64::from(field)));
            for vector in rounded.chunks_exact(self.segments) {
                let mut sums = f32x16::splat(simd, 0.0);
                for (weights, input) in vector.iter().zip(example) {
                    sums += f32x16::load_array_ref(simd, weights) * f32x16::load_array_ref(simd, input);
                }
                fields.push(sums.reduce_sum().into());
            }
        });
        Array2::from_shape_vec((count, vectors.nrows()), fields)
            .expect("each example has every field")
    }
}
