//! The rule: what one example asks of each parameter of the student.
//!
//! The fast engines and every numerical average of the theory take it from here, each in its own lanes.
//! They know nothing of targets, tasks, clusters, heads or feedback. The plain engine has a twin.

use orderpar_math::lanes::Real;

use super::{
    Formula, Loss, NoiseLevels, NonFinite, Output, Quadratic, Sources, Training, TwoLayer, Unit,
};

/// What [`TwoLayer::fits_by_least_squares`] asks for.
pub const LEAST_SQUARES: &str = "the square loss and error, one activation for both networks, \
                                 and no target, flips, feedback, batches, sphere, spectrum, mixture, tasks or drift";

/// What [`Training::descends_its_loss`] asks for.
pub(crate) const OWN_GRADIENT: &str = "its own second layer in place of `training.feedback`";

/// The way from an example's fields to its label, and from both to the slopes of the loss.
#[derive(Debug, Clone)]
pub struct Rule {
    teacher_unit: Unit,
    teacher_thresholds: Vec<f64>,
    labels: Labels,
    unit: Unit,
    has_thresholds: bool,
    output: Output,
    loss: Loss,
    feedback: Option<Vec<f64>>,
}

/// The clean label of each source.
#[derive(Debug, Clone)]
enum Labels {
    /// A number for each cluster.
    Given(Vec<f64>),
    /// A formula in the teacher's fields.
    Target(Box<Formula>),
    /// f(Σ v g), with the M weights v of each task in turn.
    Sums(Vec<f64>),
}

/// A caller's way to do [`Unit::on_each`], which decides how the work is spread over vector lanes.
pub trait Kernel<R>: FnOnce(&Unit, &mut [R], &mut [R], &mut [R]) -> Result<(), NonFinite> {}

impl<R, F> Kernel<R> for F where
    F: FnOnce(&Unit, &mut [R], &mut [R], &mut [R]) -> Result<(), NonFinite>
{
}

/// The kernel for a caller that has an example in each lane.
#[inline(always)]
pub fn in_lanes<R: Real>() -> impl Kernel<R> {
    #[inline(always)]
    |unit: &Unit, fields: &mut [R], slopes: &mut [R], scratch: &mut [R]| {
        unit.on_each(fields, slopes, scratch)
    }
}

/// The student's parameters of order one.
#[derive(Clone, Copy)]
pub struct Scalars<'a, R> {
    /// K for each head.
    pub w: &'a [R],
    /// θ.
    pub theta: &'a [R],
}

/// The slopes that the rule finds on one example, and the numbers that it finds them from.
pub struct Slopes<'a, R> {
    /// J·ξ of each student unit. The rule overwrites them.
    pub fields: &'a mut [R],
    /// ψ: a unit's vector is pushed, and its threshold stepped, by its rate times ψ times the error.
    pub by_field: &'a mut [R],
    /// Each w steps by its rate times its entry times the error.
    pub by_weight: &'a mut [R],
    /// [`Rule::scratch_len`] numbers for the kernel.
    pub scratch: &'a mut [R],
}

/// What the student makes of one example.
#[derive(Debug, Clone, Copy)]
pub struct Answer<R> {
    /// f(Σ w g).
    pub output: R,
    /// −∂loss/∂output, the factor that all steps share.
    pub error: R,
}

impl Rule {
    /// Translates the parts of `net`.
    pub fn new(net: &TwoLayer) -> Self {
        let labels = match (&net.sources, &net.teacher.target) {
            (Sources::Clusters(all), _) => Labels::Given(all.iter().map(|it| it.label).collect()),
            (_, Some(target)) => Labels::Target(target.clone().into()),
            (Sources::Tasks(all, _), _) => {
                Labels::Sums(all.iter().flat_map(|it| it.v.clone()).collect())
            }
            (Sources::Teacher, _) => Labels::Sums(net.teacher.v.clone()),
        };
        Self {
            teacher_unit: net.teacher.unit.clone(),
            teacher_thresholds: net.teacher.theta.clone(),
            labels,
            unit: net.unit.clone(),
            has_thresholds: net.has_thresholds(),
            output: net.output,
            loss: net.training.loss.clone(),
            feedback: net.training.feedback.clone(),
        }
    }

    /// The student's g.
    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    /// The scratch values that a target or [`in_lanes`] needs, with so many `students`.
    #[inline]
    pub fn scratch_len(&self, students: usize) -> usize {
        let of_target = usize::from(matches!(self.labels, Labels::Target(_)));
        let of_teacher =
            self.teacher_unit.scratch_len().max(of_target) * self.teacher_thresholds.len();
        of_teacher.max(self.unit.scratch_len() * students)
    }

    /// The label without noise, from the number of the `source` and the teacher's `fields`, which it overwrites.
    #[inline(always)]
    pub fn clean_label<R: Real>(
        &self,
        source: R,
        (fields, scratch): (&mut [R], &mut [R]),
        kernel: impl Kernel<R>,
    ) -> Result<R, NonFinite> {
        let units = fields.len();
        let v = match &self.labels {
            Labels::Given(labels) => return Ok(of_source(source, labels, 1)),
            Labels::Target(target) => {
                // A copy goes to the call, so that the caller's own numbers can stay in registers.
                scratch[..units].copy_from_slice(fields);
                return Ok(target.in_lanes(&scratch[..units], false)?.value);
            }
            Labels::Sums(v) => v,
        };
        for (field, &threshold) in fields.iter_mut().zip(&self.teacher_thresholds[..units]) {
            *field = *field + threshold;
        }
        kernel(&self.teacher_unit, fields, &mut [], scratch)?;
        // Adding to −0 changes no number, so the compiler drops that step.
        let mut sum = source.constant(-0.0);
        for (n, &value) in fields.iter().enumerate() {
            sum = sum + value * of_source(source, &v[n..], units);
        }
        Ok(self.output.in_lanes(sum).value)
    }

    /// The student's output and its slope in Σ w g. It leaves g in the fields of `slopes`, and g′ in `by_field`.
    #[inline(always)]
    pub fn forward<R: Real>(
        &self,
        source: R,
        Scalars { w, theta }: Scalars<'_, R>,
        slopes: &mut Slopes<'_, R>,
        kernel: impl Kernel<R>,
    ) -> Result<(R, R), NonFinite> {
        let units = slopes.fields.len();
        if self.has_thresholds {
            for (field, &threshold) in slopes.fields.iter_mut().zip(theta) {
                *field = *field + threshold;
            }
        }
        kernel(&self.unit, slopes.fields, slopes.by_field, slopes.scratch)?;
        let mut sum = source.constant(-0.0);
        for (i, &value) in slopes.fields.iter().enumerate() {
            sum = sum + value * of_head(source, w, i, units);
        }
        let output = self.output.in_lanes(sum);
        Ok((output.value, output.slope))
    }

    /// Fills the `slopes` for an example with this `label`, all from the old weights.
    #[inline(always)]
    pub fn apply<R: Real>(
        &self,
        (source, label): (R, R),
        scalars: Scalars<'_, R>,
        slopes: &mut Slopes<'_, R>,
        kernel: impl Kernel<R>,
    ) -> Result<Answer<R>, NonFinite> {
        let (output, slope) = self.forward(source, scalars, slopes, kernel)?;
        let (units, w) = (slopes.fields.len(), scalars.w);
        for (by_weight, &value) in slopes.by_weight.iter_mut().zip(&*slopes.fields) {
            *by_weight = slope * value;
        }
        // A loop for each case, so that the usual one has no branch and takes vector instructions.
        let by_field = slopes.by_field[..units].iter_mut();
        match &self.feedback {
            Some(back) => {
                for (it, &back) in by_field.zip(back) {
                    *it = slope * back * *it;
                }
            }
            None if w.len() == units => {
                for (it, &w) in by_field.zip(w) {
                    *it = slope * w * *it;
                }
            }
            None => {
                for (i, it) in by_field.enumerate() {
                    *it = slope * of_head(source, w, i, units) * *it;
                }
            }
        }
        // Only the head that has answered learns. The first comes last, as the others read its place.
        if w.len() > units {
            for index in (0..w.len()).rev() {
                slopes.by_weight[index] =
                    only_in(source, index / units, slopes.by_weight[index % units]);
            }
        }
        Ok(Answer { output, error: self.loss.descent_in_lanes(output, label)? })
    }
}

impl<'a, R> Slopes<'a, R> {
    /// How many `numbers` [`Self::within`] takes before its scratch values.
    pub const fn size(units: usize, weights: usize) -> usize {
        2 * units + weights
    }

    /// Lays out the slopes of so many `units` and `weights`.
    #[inline(always)]
    pub fn within(numbers: &'a mut [R], units: usize, weights: usize) -> Self {
        let (fields, rest) = numbers.split_at_mut(units);
        let (by_field, rest) = rest.split_at_mut(units);
        let (by_weight, scratch) = rest.split_at_mut(weights);
        Self { fields, by_field, by_weight, scratch }
    }
}

impl NoiseLevels {
    /// A `clean` label with this noise, from a standard `normal` and a uniform `chance`.
    #[inline(always)]
    pub fn spoil<R: Real>(self, clean: R, normal: R, chance: R) -> R {
        let noisy = clean + normal * self.std;
        if self.flip_probability > 0.0 {
            R::select(chance.below(self.flip_probability), -noisy, noisy)
        } else {
            noisy
        }
    }
}

/// What the closed forms, the symmetries and the other optimisers need to know of the rule.
impl Training {
    /// Whether the pushes are minus the gradient of the loss.
    pub fn descends_its_loss(&self) -> bool {
        self.feedback.is_none()
    }

    /// The form of the loss, if each push is ψ times an error that is linear in the label and the output.
    pub fn quadratic(&self) -> Option<Quadratic> {
        self.loss.quadratic()
    }

    /// What carries the error back to the units of a student with the second layer `w`.
    pub fn backward_weights<'a>(&'a self, w: &'a [f64]) -> &'a [f64] {
        self.feedback.as_deref().unwrap_or(w)
    }

    /// The rule's own constants, in lists that have an entry for each unit and change sign with it.
    pub fn unit_constants(&self) -> impl Iterator<Item = &Vec<f64>> {
        self.feedback.iter()
    }
}

/// `value` in the lanes whose `source` has this `number`, and zero in the others.
#[inline(always)]
fn only_in<R: Real>(source: R, number: usize, value: R) -> R {
    value.only((source - number as f64).abs().below(0.5))
}

/// In each lane, its source's entry of a `table` whose entries lie `stride` apart.
#[inline(always)]
pub fn of_source<R: Real>(source: R, table: &[f64], stride: usize) -> R {
    let mut value = source.constant(table[0]);
    let mut number = 1;
    while let Some(&entry) = table.get(number * stride) {
        value = R::select(source.above(number as f64 - 0.5), source.constant(entry), value);
        number += 1;
    }
    value
}

/// In each lane, the w of a `unit` in the head that answers for its source.
#[inline(always)]
fn of_head<R: Real>(source: R, w: &[R], unit: usize, units: usize) -> R {
    let (mut value, mut head) = (w[unit], 1);
    while head * units < w.len() {
        value = R::select(source.above(head as f64 - 0.5), w[head * units + unit], value);
        head += 1;
    }
    value
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::Schedule;
    use crate::two_layer::generalization::tests::network;
    use crate::two_layer::{Heads, Task};

    #[test]
    fn the_slopes_are_minus_the_gradient_of_the_loss_in_the_head_that_answers() {
        let task = |v: [f64; 2]| Task { v: v.to_vec(), share: Schedule::Constant(1.0) };
        let sources = Sources::Tasks(vec![task([1.0, 0.0]), task([0.5, -1.5])], Heads::Separate);
        // The student's two fields, and then the w of both heads.
        let (at, y, theta) = ([0.4, -0.3, 0.7, 0.2, -0.6, 1.1], [0.9, -0.2], [0.1, 0.2]);
        for unit in Unit::ALL {
            let (unit, sources) = (unit.clone(), sources.clone());
            let net =
                TwoLayer { unit, sources, output: Output::Erf, ..network(&Array2::eye(4), 2, 0.3) };
            let of_teacher = |n: usize| Unit::Erf.value(y[n] + net.teacher.theta[n]);
            let label = Unit::Erf.value(0.5 * of_teacher(0) - 1.5 * of_teacher(1));
            let loss = |index: usize, shift: f64| {
                let mut at = at;
                at[index] += shift;
                let sum = (0..2).map(|i| at[4 + i] * net.unit.value(at[i] + theta[i])).sum();
                Loss::Square.value(Unit::Erf.value(sum), label)
            };

            let (rule, mut numbers) = (Rule::new(&net), [0.0; 20]);
            let found = rule.clean_label(1.0, (&mut y.clone(), &mut []), in_lanes()).unwrap();
            assert!((found - label).abs() < 1e-13);
            let slopes = &mut Slopes::within(&mut numbers, 2, 4);
            slopes.fields.copy_from_slice(&at[..2]);
            let scalars = Scalars { w: &at[2..], theta: &theta };
            let error = rule.apply((1.0, label), scalars, slopes, in_lanes()).unwrap().error;
            for (index, slope) in slopes.by_field.iter().chain(&*slopes.by_weight).enumerate() {
                let descent = (loss(index, -1e-6) - loss(index, 1e-6)) / 2e-6;
                assert!((error * slope - descent).abs() < 1e-9, "{:?} in {index}", net.unit);
            }
        }
    }
}
