//! All that is random in a run. Each draw has a generator of its own, seeded by its number, so there
//! is no generator to save and no training set to store.

use ndarray::{Array1, Array2, Axis, s};
use ndarray_rand::RandomExt;
use orderpar_model::{Ensemble, Init, Inputs};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::network::{Example, Start, orthonormal};
use super::real::Real;
use crate::SimError;
use crate::start::{components, coordinates, random_scale, weigh_components};
use crate::wiring::Wiring;

pub(super) struct Chance {
    ensemble: Ensemble,
    wiring: Wiring,
    run: u64,
    pub real: Option<Real>,
}

#[derive(Clone, Copy)]
pub(super) enum Stream {
    Start,
    Examples,
    Picks,
    /// The test examples of the record after so many steps.
    Tests(u64),
}

impl Chance {
    pub fn new(ensemble: &Ensemble, run: u64) -> Self {
        let chance = Self {
            ensemble: ensemble.clone(),
            wiring: Wiring::of(&ensemble.dynamics),
            run,
            real: None,
        };
        // Real inputs have one part, so the start of a second is free for them.
        let real = |model| Real::new(model, ensemble.size, &mut chance.generator(Stream::Start, 1));
        Self { real: ensemble.dynamics.two_layer().and_then(real), ..chance }
    }

    fn generator(&self, stream: Stream, number: u64) -> ChaCha8Rng {
        let words = [self.ensemble.seed, self.ensemble.size as u64, self.run, number];
        let bytes = words.map(u64::to_le_bytes);
        let mut generator = ChaCha8Rng::from_seed(std::array::from_fn(|i| bytes[i / 8][i % 8]));
        generator.set_stream(match stream {
            Stream::Start => 0,
            Stream::Examples => 1,
            Stream::Picks => 2,
            Stream::Tests(steps) => 3 + steps,
        });
        generator
    }

    /// The example with this number, in the run, its training set or a test.
    pub fn example(&self, stream: Stream, number: u64) -> Example {
        let (random, size) = (&mut self.generator(stream, number), self.ensemble.size);
        let dynamics = &self.ensemble.dynamics;
        let (real, teacher_fields) = self.real.as_ref().map(|real| real.draw(random)).unzip();
        let component = || match dynamics.data.inputs {
            Inputs::Gaussian => random.sample(StandardNormal),
            Inputs::Binary => 2.0 * f64::from(random.random::<bool>()) - 1.0,
            Inputs::Uniform => 3.0_f64.sqrt() * random.random_range(-1.0..1.0),
        };
        Example {
            inputs: match real {
                Some(input) => input.insert_axis(Axis(0)),
                None => Array2::from_shape_simple_fn(
                    (self.wiring.branches * self.wiring.tokens, size),
                    component,
                ),
            },
            teacher_fields: teacher_fields.flatten(),
            noise: random.sample(StandardNormal),
            chance: random.random(),
            drift: Array1::random_using(
                if dynamics.has_drift() { self.wiring.teachers * size } else { 0 },
                StandardNormal,
                random,
            ),
            pick: random.random(),
            normals: Array1::random_using(
                dynamics.typed().map_or(0, |it| it.normals()),
                StandardNormal,
                random,
            ),
        }
    }

    /// Which of the `count` examples of a training set is learnt at `step`.
    pub fn pick(&self, step: u64, count: u64) -> u64 {
        self.generator(Stream::Picks, step).random_range(0..count)
    }

    /// The teacher's and the student's vectors, with the given overlaps and a random orientation.
    pub fn start(&self) -> Result<Start, SimError> {
        let (Ensemble { dynamics, size, .. }, wiring) = (&self.ensemble, self.wiring);
        let Wiring { branches, teachers, students, .. } = wiring;
        let [teacher, student, axes] = [branches * teachers, branches * students, teachers]
            .map(|rows| Array2::zeros((rows, *size)));
        let mut start = Start { teacher, student, axes };
        for part in 0..wiring.parts() {
            let (own, random) =
                (components(&self.ensemble, part), &mut self.generator(Stream::Start, part as u64));
            let mut gaussian =
                Array2::random_using((wiring.vectors(), own.len()), StandardNormal, random);
            (0..teachers).for_each(|axis| weigh_components(dynamics, axis, gaussian.row_mut(axis)));
            if let Some(axes) = self.real.as_ref().and_then(|real| real.axes.as_ref()) {
                gaussian.slice_mut(s![..teachers, ..]).assign(axes);
            }
            let given = coordinates(&self.ensemble, part)?;
            let exact = if dynamics.init == Init::Exact { given.ncols() } else { teachers };
            let basis = orthonormal(gaussian.slice(s![..exact, ..]).to_owned());
            let mut vectors = given.slice(s![.., ..exact]).dot(&basis);
            for unit in (teachers..wiring.vectors()).filter(|_| dynamics.init == Init::Random) {
                let drawn = gaussian.row(unit);
                let scale = random_scale(dynamics, *size, given[[unit, unit]], drawn.dot(&drawn));
                vectors.row_mut(unit).assign(&(scale * &drawn));
            }
            if let Some(rows) = dynamics.spectrum().rows() {
                vectors = vectors.dot(&rows.modes);
            }
            let of_branch = |units: usize| {
                s![part / wiring.blocks * units..(part / wiring.blocks + 1) * units, own.clone()]
            };
            start.teacher.slice_mut(of_branch(teachers)).assign(&vectors.slice(s![..teachers, ..]));
            start.student.slice_mut(of_branch(students)).assign(&vectors.slice(s![teachers.., ..]));
            start.axes.slice_mut(s![.., own]).assign(&basis.slice(s![..teachers, ..]));
        }
        Ok(start)
    }
}
