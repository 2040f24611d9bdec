//! What a student keeps of its past: Adam's running means, and its own average.

use ndarray::{Array1, Array2, ArrayView2};
use orderpar_kernels::vectors::drop_negligible;
use orderpar_model::two_layer::TwoLayer;

/// The parts that the model does not have are empty.
pub(super) struct Memory {
    /// m and v.
    means: [Array2<f64>; 2],
    /// The average of J, and that of the parameters of order one.
    pub average: (Array2<f64>, Array1<f64>),
}

impl Memory {
    pub fn new(model: &TwoLayer, student: ArrayView2<f64>, scalars: &[f64]) -> Self {
        let rows = model.training.optimiser.betas().map_or(0, |_| student.nrows());
        let average = model.average.as_ref().map(|_| (student.to_owned(), scalars.to_vec().into()));
        Self {
            means: [(); 2].map(|()| Array2::zeros((rows, student.ncols()))),
            average: average.unwrap_or_default(),
        }
    }

    /// The `student` with its `scalars`, and then any average of them.
    pub fn students(
        &self,
        student: Array2<f64>,
        scalars: Vec<f64>,
    ) -> Vec<(Array2<f64>, Vec<f64>)> {
        let (vectors, averaged) = &self.average;
        let average = (!vectors.is_empty()).then(|| (vectors.clone(), averaged.to_vec()));
        std::iter::once((student, scalars)).chain(average).collect()
    }

    /// The factor on the push of a `unit` at `alpha`. Adam applies its rate afterwards.
    pub fn rate_of_push(model: &TwoLayer, unit: usize, alpha: f64) -> f64 {
        model.training.optimiser.betas().map_or_else(|| model.training.eta[unit].at(alpha), |_| 1.0)
    }

    /// N times the step of J that Adam makes of the `descent` of the batch that ends after so many `examples`. Any
    /// other rule gets its descent back.
    pub fn adapt(&mut self, model: &TwoLayer, descent: Array2<f64>, examples: u64) -> Array2<f64> {
        let (training, size) = (&model.training, descent.ncols() as f64);
        let Some(betas) = training.optimiser.betas() else { return descent };
        let [first, second] = betas.map(|beta| beta.at(training.batch as f64 / size));
        let [mean, square] = &mut self.means;
        mean.zip_mut_with(&descent, |m, g| *m = drop_negligible(first * *m + (1.0 - first) * g));
        square.zip_mut_with(&descent, |v, g| {
            *v = drop_negligible(second * *v + (1.0 - second) * g * g)
        });
        let [first, second] =
            [first, second].map(|beta| 1.0 - beta.powf((examples / training.batch) as f64));
        let rates = Vec::from_iter(
            training.eta.iter().map(|eta| eta.at((examples - training.batch) as f64 / size)),
        );
        Array2::from_shape_fn(descent.dim(), |place| match square[place] {
            0.0 => 0.0,
            square => rates[place.0] * (mean[place] / first) / (square / second).sqrt(),
        })
    }

    /// Follows the step that has ended after so many `examples`.
    pub fn follow(
        &mut self,
        model: &TwoLayer,
        (student, scalars): (ArrayView2<f64>, &[f64]),
        examples: u64,
    ) {
        let share = model.averaged_share(examples, student.ncols() as f64);
        let pairs =
            self.average.0.iter_mut().zip(student).chain(self.average.1.iter_mut().zip(scalars));
        pairs.for_each(|(average, value)| *average += share * (value - *average));
    }

    pub fn numbers(&self) -> impl Iterator<Item = &f64> {
        self.means.iter().flatten().chain(&self.average.0).chain(&self.average.1)
    }

    pub fn numbers_mut(&mut self) -> impl Iterator<Item = &mut f64> {
        self.means.iter_mut().flatten().chain(&mut self.average.0).chain(&mut self.average.1)
    }
}
