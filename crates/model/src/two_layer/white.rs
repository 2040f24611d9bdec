//! Each source as a white problem: one with inputs of unit variance and a single fixed teacher.
//!
//! A spectrum changes only the covariance of the fields, and a cluster's mean only shifts them, as a
//! threshold does. So every average of one source is that of a white problem with the same fields.

use ndarray::{Array2, array};
use orderpar_math::expression::Expression;
use orderpar_math::linalg::dot;

use super::{Formula, OrderParameters, Plasticity, Sources, Spectrum, Teacher, TwoLayer, Unit};
use crate::Schedule;

impl TwoLayer {
    /// The white problem of `source`, where the teacher's fields have the covariance `t`. Its student
    /// has the right shape, and [`Self::white_student`] gives the values.
    pub fn white(&self, source: usize, t: &Array2<f64>) -> Self {
        let mut white =
            Self { spectrum: Spectrum::White, sources: Sources::Teacher, ..self.clone() };
        (white.teacher.t, white.teacher.drift) = (t.clone(), Schedule::Constant(0.0));
        white.student.w.truncate(self.weights_per_head());
        if let Some(task) = self.sources.tasks().get(source) {
            white.teacher.v.clone_from(&task.v);
        }
        if let Some(cluster) = self.sources.clusters().get(source) {
            white.teacher = self.constant_teacher(cluster.label, white.teacher);
            white.student.r = Array2::zeros((self.students(), 1));
            // The shifts move with R, so no average may take the thresholds for zero.
            white.training.thresholds =
                Plasticity::Slow(vec![Schedule::Constant(0.0); self.students()]);
        }
        white
    }

    /// One unit without a field, whose threshold makes it answer `label`. It is of the student's
    /// kind where that gives closed forms.
    fn constant_teacher(&self, label: f64, rest: Teacher) -> Teacher {
        let teacher = Teacher {
            t: array![[0.0]],
            v: vec![1.0],
            theta: vec![label],
            unit: Unit::Linear,
            ..rest
        };
        if !self.output.is_linear() {
            let identity = Expression::parse("y", &["y"]).expect("a variable is an expression");
            Teacher { target: Some(Formula::new("data.mixture", &["y"], identity)), ..teacher }
        } else if self.unit.closed_form().is_some() {
            let (v, unit) = (vec![label / self.unit.value(1.0)], self.unit.clone());
            Teacher { v, theta: vec![1.0], unit, ..teacher }
        } else {
            teacher
        }
    }

    /// What `student` is in the white problem of `source`, if its fields have the covariances `q` and `r`.
    pub fn white_student(
        &self,
        source: usize,
        student: &OrderParameters,
        (q, r): (&Array2<f64>, &Array2<f64>),
    ) -> OrderParameters {
        let (units, weights) = (self.students(), self.weights_per_head());
        let w = student.w[self.sources.head(source) * weights..][..weights].to_vec();
        let Some(cluster) = self.sources.clusters().get(source) else {
            return OrderParameters { q: q.clone(), r: r.clone(), w, theta: student.theta.clone() };
        };
        let shifted = |(theta, overlaps)| theta + dot(overlaps, &cluster.mean);
        let theta = student.theta.iter().zip(student.r.rows()).map(shifted).collect();
        OrderParameters { q: q.clone(), r: Array2::zeros((units, 1)), w, theta }
    }
}
