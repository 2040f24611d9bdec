//! The parts of a two-layer problem, put together.

use std::collections::BTreeSet;
use std::sync::Arc;

use orderpar_math::linalg::dot;

use super::typed::TypedRule;
use super::{
    Loss, NonFinite, OrderParameters, Output, Plasticity, Sources, Spectrum, Stage, Teacher,
    Training, Unit, probe,
};
use crate::Schedule;

/// The teacher, the start and the rule.
#[derive(Debug, Clone, PartialEq)]
pub struct TwoLayer {
    /// How hidden units are wired to the inputs.
    pub architecture: Architecture,
    /// The student's g.
    pub unit: Unit,
    /// f, in both networks, unless the teacher has a target.
    pub output: Output,
    /// The network that gives the labels.
    pub teacher: Teacher,
    /// The variances of the inputs.
    pub spectrum: Spectrum,
    /// The clusters or tasks. With tasks, the teacher has the v of the first.
    pub sources: Sources,
    /// The student before its first example.
    pub student: OrderParameters,
    /// How the student learns.
    pub training: Training,
    /// What ε_g is the mean of.
    pub error: Loss,
    /// τ, the window in α of an average of the student, if one is kept.
    pub average: Option<Schedule>,
    /// If present, the only Q_ik beside the diagonal that are recorded.
    pub named_overlaps: Option<BTreeSet<(usize, usize)>>,
    /// Whether the overlaps within each block are recorded too.
    pub records_blocks: bool,
    /// What takes the place of the units, the output, the teacher's second layer, the loss and the error, if the
    /// user has typed the whole model. Those then have their defaults, and w holds the scalars.
    pub typed: Option<Arc<TypedRule>>,
}

/// How hidden units are wired to the inputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// Every unit sees the same N inputs.
    Full,
    /// Unit i of each network sees its own N inputs. K = M, and Q, R and T are diagonal.
    Tree,
}

impl TwoLayer {
    /// K.
    pub fn students(&self) -> usize {
        self.student.theta.len()
    }

    /// M.
    pub fn teachers(&self) -> usize {
        self.teacher.units()
    }

    /// Whether N = `size` leaves no direction outside the span of its vectors.
    pub fn is_wide(&self, size: usize) -> bool {
        self.architecture == Architecture::Full && size <= self.students() + self.teachers()
    }

    /// The size of w in one head.
    pub fn weights_per_head(&self) -> usize {
        self.student.w.len() / self.sources.heads()
    }

    /// L, the inputs of one example.
    pub fn tokens(&self) -> usize {
        self.typed.as_ref().map_or(1, |rule| rule.tokens())
    }

    /// The unit that each push of an example moves, and then each mixing of a typed model.
    pub fn moved_units(&self) -> Vec<usize> {
        self.typed
            .as_ref()
            .map_or_else(|| (0..self.students()).collect(), |rule| rule.moved_units().collect())
    }

    /// Whether it has a spectrum, clusters, tasks or a teacher that drifts.
    pub fn has_structure(&self) -> bool {
        self.spectrum != Spectrum::White
            || self.sources != Sources::Teacher
            || !self.teacher.drift.is_zero()
    }

    /// The largest size of a teacher's second-layer weight, in any task, or of a cluster's label.
    pub fn label_scale(&self) -> f64 {
        let largest = |values: &[f64]| values.iter().fold(0.0, |most: f64, it| most.max(it.abs()));
        match &self.sources {
            Sources::Teacher => largest(&self.teacher.v),
            Sources::Clusters(clusters) => {
                clusters.iter().map(|it| it.label.abs()).fold(0.0, f64::max)
            }
            Sources::Tasks(tasks, _) => tasks.iter().map(|it| largest(&it.v)).fold(0.0, f64::max),
        }
    }

    /// Whether any threshold, of either network, is or can become non-zero.
    pub fn has_thresholds(&self) -> bool {
        self.training.thresholds != Plasticity::Fixed
            || self.teacher.has_thresholds()
            || self.student.theta.iter().any(|&theta| theta != 0.0)
    }

    /// g, if both networks are sums of the same units.
    pub fn common_unit(&self) -> Option<&Unit> {
        (self.sums_units() && self.teacher.unit == self.unit).then_some(&self.unit)
    }

    /// Whether both networks answer with f(Σ w g).
    fn sums_units(&self) -> bool {
        self.teacher.target.is_none() && self.typed.is_none()
    }

    /// Whether the user has typed any of its functions.
    pub fn has_formulas(&self) -> bool {
        let units = [&self.unit, &self.teacher.unit].map(Unit::formula);
        let losses = [&self.training.loss, &self.error].map(Loss::formula);
        !self.sums_units() || units.iter().chain(&losses).any(Option::is_some)
    }

    /// Whether both networks answer with Σ w g itself.
    pub fn has_linear_sums(&self) -> bool {
        self.output.is_linear() && self.sums_units()
    }

    /// Whether ε_g has a closed form on Gaussian inputs.
    pub fn has_closed_error(&self) -> bool {
        let is_sum_of_pairs = |unit: &Unit| self.output.is_linear() || unit.is_linear();
        self.error.quadratic().is_some()
            && self
                .common_unit()
                .is_some_and(|it| it.closed_form().is_some() && is_sum_of_pairs(it))
    }

    /// Whether the error is a polynomial in the fields, which a quadrature averages exactly.
    pub fn has_polynomial_error(&self) -> bool {
        if let Some(rule) = &self.typed {
            return rule.has_polynomial_error();
        }
        let degrees = self.unit.degree().zip(self.teacher.degree());
        self.output.is_linear()
            && self.error.quadratic().is_some()
            && self.teacher.target.is_none()
            && degrees.is_some_and(|(unit, label)| unit.max(label) <= 16)
    }

    /// Whether a few rare examples can make up all of ε_g, as the mistakes of a good classifier do.
    pub fn has_rare_errors(&self) -> bool {
        let formulas =
            [self.unit.formula(), self.teacher.unit.formula(), self.teacher.target.as_ref()];
        !self.error.kinks().is_empty()
            || self.typed.iter().any(|rule| rule.error.ridges().are_kinked())
            || formulas.into_iter().flatten().any(|it| !it.expression().kinks().is_empty())
    }

    /// Whether zero is the floor of ε_g, so that a mean near zero is small in earnest.
    pub fn has_error_floor(&self) -> bool {
        self.typed
            .as_ref()
            .map_or_else(|| self.error.is_never_negative(), |rule| rule.is_never_negative())
    }

    /// Whether no step has a kink or a jump in the student's fields.
    pub fn has_smooth_steps(&self) -> bool {
        self.typed
            .as_ref()
            .map_or_else(|| self.unit.is_smooth(), |rule| !rule.step.ridges().are_kinked())
    }

    /// The typical size of the error of a student that answers zero, or of the initial student if the
    /// teacher does too. It is good to a factor of a few, as a floor needs.
    pub fn error_scale(&self) -> f64 {
        if let Some(rule) = &self.typed {
            return rule.error_scale();
        }
        let variance = self.spectrum.teacher_variance(0.0, Stage::Test);
        let of_source = |source: usize| {
            let white = self.white(source, &(&self.teacher.t * variance));
            let (teacher, student) = (&white.teacher, &self.student);
            let respond = |unit: &Unit, (at, (square, theta)): (&f64, (&f64, &f64))| {
                unit.value(theta + at * square.sqrt())
            };
            let label = |at: Vec<f64>| {
                let fields = at.iter().zip(teacher.t.diag().into_iter().zip(&teacher.theta));
                white.clean_label(&Vec::from_iter(fields.map(|it| respond(&teacher.unit, it))))
            };
            let output = |at: Vec<f64>| {
                let fields = at.iter().zip(student.q.diag().into_iter().zip(&student.theta));
                fields.zip(&student.w).map(|(it, w)| w * respond(&self.unit, it)).sum::<f64>()
            };
            let of_labels =
                probe::points(white.teachers()).map(|at| self.error.value(0.0, label(at)));
            let of_outputs =
                probe::points(self.students()).map(|at| self.error.value(output(at), 0.0));
            probe::typical(of_labels).or_else(|| probe::typical(of_outputs))
        };
        (0..self.sources.count()).filter_map(of_source).reduce(f64::max).unwrap_or(1.0)
    }

    /// Whether the student descends ε_g itself, which is its squared distance from a network of its
    /// own kind, one white example at a time and with no constraint.
    pub fn fits_by_least_squares(&self) -> bool {
        let training = &self.training;
        self.common_unit().is_some()
            && !self.has_structure()
            && training.loss.is_square()
            && self.error.is_square()
            && !self.teacher.has_flips()
            && training.descends_its_loss()
            && training.steps_freely()
    }

    /// The teacher's output, where its units have these `values` of g.
    #[inline]
    pub fn clean_label(&self, values: &[f64]) -> f64 {
        match &self.teacher.target {
            Some(target) => target.value(values),
            None => self.output.unit().value(dot(&self.teacher.v, values)),
        }
    }

    /// Fails if a formula of the teacher is not finite at these `fields`.
    pub fn check_teacher(&self, fields: &[f64]) -> Result<(), NonFinite> {
        self.teacher.target.iter().try_for_each(|target| target.check(fields, false))?;
        fields.iter().try_for_each(|&field| self.teacher.unit.check(field, false))
    }

    /// Whether both networks' outputs change sign with the input, and ξ and −ξ teach the same.
    pub fn is_odd(&self) -> bool {
        !self.has_thresholds() && self.is_odd_without_thresholds()
    }

    /// Whether that holds wherever the thresholds are zero.
    pub(super) fn is_odd_without_thresholds(&self) -> bool {
        let negated = |fields: &[f64]| fields.iter().map(|field| -field).collect();
        self.typed.is_none()
            && self.unit.is_odd()
            && self.teacher.unit.is_odd()
            && self.teacher.target_turns(-1.0, negated)
            && self.training.loss.is_even()
            && self.error.is_even()
    }

    /// Whether the student acts as the single linear unit Σ w J, whatever its size.
    pub fn is_one_linear_map(&self) -> bool {
        self.common_unit().is_some_and(Unit::is_linear)
            && self.output.is_linear()
            && self.architecture == Architecture::Full
            && self.training.second_layer == Plasticity::Fixed
            && !self.has_thresholds()
    }

    /// Whether w or θ has steps of order one.
    pub fn has_fast_variables(&self) -> bool {
        self.training.second_layer.is_fast() || self.training.thresholds.is_fast()
    }

    /// The size of an order parameter from which a run, or the theory, counts as diverged.
    pub fn divergence_bound(&self) -> f64 {
        let lengths = self.teacher.t.iter().chain(&self.student.q).copied();
        let weights = self.student.w.iter().copied().chain([self.label_scale()]).map(|it| it * it);
        1e12 * lengths.chain(weights).fold(1.0, f64::max)
    }
}
