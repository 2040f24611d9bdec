//! What the averages yield.

use ndarray::{Array1, Array2, s};

/// All that the equations of motion need to know of the examples.
#[derive(Debug, Clone)]
pub struct Moments {
    /// ⟨δ_i z_n⟩.
    pub inside: Array2<f64>,
    /// ⟨δ_i p_k⟩, for every vector k of the state.
    pub outside: Array2<f64>,
    /// ⟨∂δ_i/∂x_k⟩, as far as the residuals vary in that direction.
    pub response: Array2<f64>,
    /// ⟨δ_i δ_k⟩, at least for the pairs i ≤ k asked for.
    pub square: Array2<f64>,
    /// ⟨∂loss/∂w_i⟩.
    pub weight: Array1<f64>,
    /// ⟨δ_i⟩.
    pub threshold: Array1<f64>,
    /// The moments of the pushes alone, if `inside` and `outside` include the mixing of a typed model.
    pub unmixed: Option<Box<Moments>>,
}

impl Moments {
    pub fn zeros(students: usize, teachers: usize) -> Self {
        Self {
            inside: Array2::zeros((students, teachers)),
            outside: Array2::zeros((students, students)),
            response: Array2::zeros((students, students)),
            square: Array2::zeros((students, students)),
            weight: Array1::zeros(students),
            threshold: Array1::zeros(students),
            unmixed: None,
        }
    }

    /// The sum of one or more `terms`.
    pub fn sum(terms: impl IntoIterator<Item = Self>) -> Self {
        let add = |mut sum: Self, term: Self| {
            sum.scaled_add(1.0, &term);
            sum
        };
        terms.into_iter().reduce(add).expect("a sum has terms")
    }

    pub fn scaled(mut self, factor: f64) -> Self {
        if factor != 1.0 {
            let matrices =
                [&mut self.inside, &mut self.outside, &mut self.response, &mut self.square]
                    .into_iter()
                    .flatten();
            matrices
                .chain(&mut self.weight)
                .chain(&mut self.threshold)
                .for_each(|it| *it *= factor);
        }
        self
    }

    /// ⟨δ uᵀ⟩ for orthogonal combinations u of the students' p, and the variance of each. That may be
    /// negative, so that what follows is analytic a little beyond P ≥ 0.
    pub fn along_residuals(&self, outside: &Array2<f64>) -> (Array2<f64>, Array1<f64>) {
        let units = self.outside.nrows();
        let mut means = self.outside.slice(s![.., ..units]).to_owned();
        let mut rest = outside.slice(s![..units, ..units]).to_owned();
        for j in 0..units {
            if rest[[j, j]].abs() <= 8.0 * f64::EPSILON * outside[[j, j]].abs() {
                rest[[j, j]] = 1.0;
                means.column_mut(j).fill(0.0);
                continue;
            }
            let (mean, row) = (means.column(j).to_owned(), rest.row(j).to_owned());
            for k in j + 1..units {
                means.column_mut(k).scaled_add(-row[k] / row[j], &mean);
                rest.row_mut(k).scaled_add(-row[k] / row[j], &row);
            }
        }
        (means, rest.into_diag())
    }

    /// The overlaps that the mean steps of the units have outside the teacher's span: ⟨δ pᵀ⟩ P⁻¹ ⟨p δᵀ⟩.
    pub fn outside_square(&self, outside: &Array2<f64>) -> Array2<f64> {
        let (means, variances) = self.along_residuals(outside);
        (&means / &variances).dot(&means.t())
    }

    /// All the overlaps of the mean pushes, which a batch lacks where an example would meet itself.
    pub fn own_meetings(&self, outside: &Array2<f64>) -> Array2<f64> {
        let pushes = self.unmixed.as_deref().unwrap_or(self);
        pushes.outside_square(outside) + pushes.inside.dot(&pushes.inside.t())
    }

    pub fn scaled_add(&mut self, share: f64, other: &Self) {
        self.inside.scaled_add(share, &other.inside);
        self.outside.scaled_add(share, &other.outside);
        self.response.scaled_add(share, &other.response);
        self.square.scaled_add(share, &other.square);
        self.weight.scaled_add(share, &other.weight);
        self.threshold.scaled_add(share, &other.threshold);
    }
}
