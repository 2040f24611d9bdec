//! The parts of a two-layer problem, put together.

use std::sync::Arc;

use orderpar_math::linalg::dot;

use super::typed::TypedRule;
use super::{
    Loss, NonFinite, OrderParameters, Output, Plasticity, Sources, Spectrum, Stage, Teacher,
    Training, Unit, probe,
};
use crate::schedule::all_stops;
use crate::{Quantity, Schedule};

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

    /// ε_g, ε_p unless it follows from that, the error on each task, the upper triangle of Q, R, w
    /// and, if there are thresholds, θ. A tree has only the diagonals of Q and R.
    pub fn recorded(&self) -> Vec<Quantity> {
        let (students, teachers) = (self.students(), self.teachers());
        let wired = |&(i, j): &(usize, usize)| self.architecture == Architecture::Full || i == j;
        let q = (0..students).flat_map(|i| (i..students).map(move |k| (i, k))).filter(wired);
        let r = (0..students).flat_map(|i| (0..teachers).map(move |n| (i, n))).filter(wired);
        let thresholds = if self.has_thresholds() { students } else { 0 };
        let weight = |index: usize| match self.sources.have_separate_heads() {
            true => Quantity::HeadWeight(index / students, index % students),
            false => Quantity::Weight(index),
        };
        std::iter::once(Quantity::EpsG)
            .chain(self.records_prediction_error().then_some(Quantity::EpsP))
            .chain((0..self.sources.tasks().len()).map(Quantity::TaskError))
            .chain(q.map(|(i, k)| Quantity::StudentOverlap(i, k)))
            .chain(r.map(|(i, n)| Quantity::TeacherOverlap(i, n)))
            .chain((0..self.student.w.len()).map(weight))
            .chain((0..thresholds).map(Quantity::Threshold))
            .collect()
    }

    /// Whether ε_p, the error against the noisy labels, takes an average of its own.
    pub fn records_prediction_error(&self) -> bool {
        self.teacher.has_flips() || (self.teacher.has_noise() && self.error.quadratic().is_none())
    }

    /// ε_p where it does not: ε_g + σ²/2 for the square loss.
    pub fn prediction_error(&self, eps_g: f64, alpha: f64) -> f64 {
        let (form, noise) = (self.error.quadratic(), self.teacher.noise_std.at(alpha));
        eps_g + form.map_or(0.0, |form| 0.5 * form.squares * noise * noise)
    }

    /// The size of an order parameter from which a run, or the theory, counts as diverged.
    pub fn divergence_bound(&self) -> f64 {
        let lengths = self.teacher.t.iter().chain(&self.student.q).copied();
        let weights = self.student.w.iter().copied().chain([self.label_scale()]).map(|it| it * it);
        1e12 * lengths.chain(weights).fold(1.0, f64::max)
    }

    /// The α in (0, `end`) where some schedule has a jump, a kink or a bump, in increasing order.
    pub fn breakpoints(&self, end: f64) -> Vec<f64> {
        all_stops(&self.schedules(), [], end)
    }

    /// Whether all of [`Self::schedules`] are constant.
    pub fn is_steady(&self) -> bool {
        self.schedules().iter().all(|(_, schedule)| schedule.constant().is_some())
    }

    /// Every rate, decay and noise level, under the name it has as an observable.
    pub fn schedules(&self) -> Vec<(String, &Schedule)> {
        let training = &self.training;
        let mut schedules = vec![
            ("noise_std".to_owned(), &self.teacher.noise_std),
            ("flip_probability".to_owned(), &self.teacher.flip_probability),
            ("weight_decay".to_owned(), &training.weight_decay),
        ];
        let mut of_weights = training.second_layer.rates();
        if let Some(rule) = &self.typed {
            let names = rule.scalars().iter().map(|scalar| format!("eta_{scalar}"));
            schedules.extend(names.zip(std::mem::take(&mut of_weights)));
        }
        for (name, rates) in [
            ("eta", training.eta.as_slice()),
            ("eta_w", of_weights),
            ("eta_theta", training.thresholds.rates()),
        ] {
            if rates.iter().all(|rate| rate == &rates[0]) {
                schedules.extend(rates.first().map(|rate| (name.to_owned(), rate)));
            } else {
                schedules.extend((1..).zip(rates).map(|(i, rate)| (format!("{name}_{i}"), rate)));
            }
        }
        let entry = |index: usize| {
            format!("L_{}_{}", index / self.teachers() + 1, index % self.teachers() + 1)
        };
        schedules.extend((0..).map(entry).zip(&training.gain));
        schedules.extend(self.data_schedules());
        schedules
    }

    /// The learning rates, the decay, the drift and the levels of noise.
    pub fn rates_mut(&mut self) -> impl Iterator<Item = &mut Schedule> {
        let Self { teacher, training, .. } = self;
        let of_layers = [&mut training.second_layer, &mut training.thresholds]
            .into_iter()
            .flat_map(|it| match it {
                Plasticity::Fixed => &mut [],
                Plasticity::Slow(rates) | Plasticity::Fast(rates) => &mut rates[..],
            });
        [
            &mut teacher.noise_std,
            &mut teacher.flip_probability,
            &mut teacher.drift,
            &mut training.weight_decay,
        ]
        .into_iter()
        .chain(&mut training.eta)
        .chain(of_layers)
    }

    /// The schedules that decide how examples are drawn: the drift, the variances and the shares. Then those
    /// inside a typed model, which have no name.
    pub fn data_schedules(&self) -> Vec<(String, &Schedule)> {
        let mut schedules = vec![("drift".to_owned(), &self.teacher.drift)];
        for (b, block) in (1..).zip(self.spectrum.blocks()) {
            schedules.push((format!("variance_{b}"), &block.variance));
            schedules
                .extend(block.test_variance.iter().map(|it| (format!("test_variance_{b}"), it)));
        }
        schedules
            .extend((1..).zip(self.sources.schedules()).map(|(c, it)| (format!("share_{c}"), it)));
        schedules.extend(
            self.typed.iter().flat_map(|rule| rule.schedules()).map(|it| (String::new(), it)),
        );
        schedules
    }
}
