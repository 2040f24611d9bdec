//! Rows of a file, and inputs that a latent source generates.

use ndarray::{Array1, Array2, Axis, s};
use ndarray_rand::RandomExt;
use orderpar_math::linalg::clamped_cholesky;
use orderpar_model::two_layer::{Latent, Spectrum, TwoLayer};
use rand::Rng;
use rand_distr::StandardNormal;

use super::network::orthonormal;
use crate::observed::Survey;

/// The real inputs of one run.
pub(super) struct Real {
    spectrum: Spectrum,
    /// F and B of a latent source.
    features: Array2<f64>,
    teacher: Array2<f64>,
    /// The axes of the teacher's image, if there is one.
    pub axes: Option<Array2<f64>>,
    /// The test examples of a latent source, with the teacher's fields.
    tests: Vec<Input>,
}

/// ξ, and B c if the teacher acts on that.
pub(super) type Input = (Array1<f64>, Option<Array1<f64>>);

impl Real {
    /// None for other inputs.
    pub fn new(model: &TwoLayer, size: usize, random: &mut impl Rng) -> Option<Self> {
        let (features, teacher, axes, tests) = Default::default();
        let mut real = Self { spectrum: model.spectrum.clone(), features, teacher, axes, tests };
        if let Some(latent) = model.spectrum.latent() {
            let mut gaussian = |rows| {
                Array2::<f64>::random_using((rows, latent.dimension(size)), StandardNormal, random)
            };
            let (features, axes) = (gaussian(size), orthonormal(gaussian(model.teachers())));
            real.features =
                &features / &features.pow2().sum_axis(Axis(1)).sqrt().insert_axis(Axis(1));
            real.teacher = clamped_cholesky(&model.teacher.t).dot(&axes);
            real.axes = Some(Latent::image_axes(&axes.dot(&real.features.t())));
            real.tests = (0..latent.tests).map(|_| real.draw(random)).collect();
        }
        model.spectrum.is_real().then_some(real)
    }

    pub fn draw(&self, random: &mut impl Rng) -> Input {
        if let Some(rows) = self.spectrum.rows() {
            return self.row(random.random_range(0..rows.count()));
        }
        let latent = self.spectrum.latent().expect("real inputs are rows or latent");
        let code = Array1::random_using(self.features.ncols(), StandardNormal, random);
        (
            self.features.dot(&code).mapv(|it| latent.map.value(it) - latent.mean),
            Some(self.teacher.dot(&code)),
        )
    }

    fn row(&self, index: usize) -> Input {
        let rows = self.spectrum.rows().expect("there are rows");
        let mut row = vec![0.0; rows.size()];
        rows.read(index, &mut row);
        (row.into_iter().map(f64::from).collect(), None)
    }
}

impl Survey for Real {
    fn fields(&self, vectors: &Array2<f64>) -> Array2<f64> {
        let rows =
            (0..self.spectrum.rows().map_or(0, |rows| rows.count())).map(|index| self.row(index));
        let mut all = Array2::zeros((0, vectors.nrows()));
        for (input, of_teacher) in rows.chain(self.tests.iter().cloned()) {
            let mut fields = vectors.dot(&input);
            of_teacher.iter().for_each(|own| fields.slice_mut(s![..own.len()]).assign(own));
            all.push_row(fields.view()).expect("each vector has a field");
        }
        all
    }
}
