//! The nodes of a cubature over all of a problem's fields, each with its output and its label.

use ndarray::{Array2, s};
use orderpar_math::linalg::dot;

use super::gaussian::{Cubature, Integrand, Node, Part, Resolution};
use super::{Formula, Loss, NoiseLevels, NonFinite, TwoLayer, Unit};

/// The share of a loss's mean that may come from outputs that round-off has saturated. For a sigmoid
/// under the cross-entropy, the mean is then at most 0.1% too low.
const MOST_SATURATED: f64 = 0.01;

/// A rule for averages of one loss, or of its slope.
#[derive(Debug, Clone)]
pub struct LabelledCubature {
    net: TwoLayer,
    loss: Loss,
    cubature: Cubature,
    /// Whether the Gaussian noise is one more field, after those of the units.
    has_noise_field: bool,
    is_even: bool,
    target_kinks: Vec<Formula>,
    /// The loss's kinks, each with the sign that the label is given.
    loss_kinks: Vec<(usize, f64)>,
    loss_steepness: f64,
    unit_steepness: f64,
}

/// The noise that a [`LabelledCubature`] puts on its labels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Noise {
    /// The labels are clean.
    None,
    /// They may be flipped, but lack their Gaussian noise, which the caller averages exactly.
    Flips,
    /// The Gaussian noise is one more field.
    All,
}

/// One input with one of its labels.
pub struct Labelled<'a> {
    /// Of the two together.
    pub probability: f64,
    /// The teacher's units come first, then the student's.
    pub node: &'a Node<'a>,
    /// With the [`Noise`] that was asked for.
    pub label: f64,
}

impl LabelledCubature {
    /// For functions of `loss`, on labels with this `noise`. If they are polynomials, `degree`
    /// gives theirs from those of the loss and of the student's unit.
    pub fn new(
        net: &TwoLayer,
        (loss, noise): (&Loss, Noise),
        degree: impl Fn(u32, u32) -> u32,
        resolution: Resolution,
    ) -> Self {
        let (teacher, teachers) = (&net.teacher, net.teachers());
        let has_noise_field = noise == Noise::All && !teacher.noise_std.is_zero();
        let mut units = vec![teacher.unit.clone(); teachers];
        units.resize(teachers + net.students(), net.unit.clone());
        units.extend(has_noise_field.then_some(Unit::Linear));

        let target_kinks: Vec<Formula> = teacher.target.iter().flat_map(Formula::kinks).collect();
        let last_used =
            |it: &Formula| (0..teachers).rfind(|&n| it.expression().uses(n)).unwrap_or(0);
        let mut surfaces: Vec<usize> = target_kinks.iter().map(last_used).collect();
        let mut loss_kinks = Vec::new();
        for &sign in
            if noise != Noise::None && teacher.has_flips() { &[1.0, -1.0][..] } else { &[1.0] }
        {
            for (kink, has_output) in loss.kinks().into_iter().enumerate() {
                loss_kinks.push((kink, sign));
                surfaces
                    .push(if has_output || has_noise_field { units.len() } else { teachers } - 1);
            }
        }

        let degrees = net.unit.degree().zip(teacher.degree()).filter(|_| net.output.is_linear());
        let degree = degrees.and_then(|(unit, label)| {
            let of_loss = loss.degree([unit, label.max(1)])?;
            (of_loss.max(unit) < 1000).then(|| degree(of_loss, unit))
        });
        // Four fields with panels along each take a million nodes. Only ReLUs under the square loss
        // get them, since their closed forms leave the rule little to do.
        let is_rarely_needed =
            loss.is_square() && net.common_unit().and_then(Unit::closed_form).is_some();
        let is_kinked = !net.unit.is_smooth() || loss.kinks().contains(&true);
        let nested_fields = Cubature::NESTED_FIELDS - usize::from(is_kinked && !is_rarely_needed);
        let steepness = net.unit.steepness().max(teacher.steepness());
        let is_singular =
            |it: &Formula| !target_kinks.is_empty() && it.expression().may_be_singular();
        let is_sharp = units.iter().any(Unit::is_sharp) || teacher.target.iter().any(is_singular);
        let is_curved = !surfaces.is_empty() || !units.iter().all(Unit::is_homogeneous);
        let dimensions = units.len();
        let integrand = Integrand {
            units,
            dimensions,
            is_curved,
            steepness,
            is_sharp,
            degree,
            surfaces,
            nested_fields,
        };
        Self {
            net: net.clone(),
            loss: loss.clone(),
            cubature: Cubature::new(integrand, resolution),
            has_noise_field,
            is_even: net.is_odd(),
            target_kinks,
            loss_kinks,
            loss_steepness: loss.steepness(),
            unit_steepness: steepness,
        }
    }

    /// This rule for averages of the loss alone, which may fold wherever the thresholds are zero.
    pub(super) fn for_values(self) -> Self {
        Self { is_even: self.net.is_odd_without_thresholds(), ..self }
    }

    /// The problem that it is for.
    pub fn net(&self) -> &TwoLayer {
        &self.net
    }

    /// The rule itself.
    pub fn cubature(&self) -> &Cubature {
        &self.cubature
    }

    /// Whether the negative of an input has the same effect, so that it may be left out.
    pub fn is_even(&self) -> bool {
        self.is_even
    }

    /// Visits each input and label of one `part`. `vectors` is lower triangular, with the teachers' rows first.
    pub fn for_each(
        &self,
        part: Part,
        vectors: &Array2<f64>,
        (w, theta): (&[f64], &[f64]),
        noise: NoiseLevels,
        mut visit: impl FnMut(&Labelled),
    ) {
        let (net, teachers, units) = (&self.net, self.net.teachers(), vectors.nrows());
        let mut means = [net.teacher.theta.as_slice(), theta].concat();
        means.extend(self.has_noise_field.then_some(0.0));
        let mut factor = Array2::from_diag_elem(means.len(), noise.std);
        factor.slice_mut(s![..units, ..units]).assign(vectors);

        let label = |values: &[f64]| {
            let clean = net.clean_label(&values[..teachers]);
            values.get(units).map_or(clean, |noise| clean + noise)
        };
        let surfaces =
            |index: usize, &Node { values, .. }: &Node| match self.target_kinks.get(index) {
                Some(kink) => kink.value(&values[..teachers]),
                None => {
                    let (kink, sign) = self.loss_kinks[index - self.target_kinks.len()];
                    self.loss.across_kink(kink, self.output(w, values), sign * label(values))
                }
            };
        let (gain, even) = (self.gain(w), self.is_even && means.iter().all(|&mean| mean == 0.0));
        self.cubature.for_each_in(part, &surfaces, (&factor, &means), gain, even, |node| {
            let label = label(node.values);
            for (chance, sign) in noise.signs() {
                let probability = chance * node.weight;
                visit(&Labelled { probability, node, label: sign * label });
            }
        });
    }

    /// The output of a student with the second layer `w`, at a node with these `values`.
    #[inline]
    pub(super) fn output(&self, w: &[f64], values: &[f64]) -> f64 {
        self.net.output.unit().value(dot(w, &values[self.net.teachers()..]))
    }

    /// How much steeper than one unit the integrand is, through the output or through the loss.
    fn gain(&self, w: &[f64]) -> f64 {
        /// The mean squared slope of a typical unit.
        const PER_SQUARED_WEIGHT: f64 = 0.25;
        let v = &self.net.teacher.v;
        let of_loss = PER_SQUARED_WEIGHT * (dot(v, v) + dot(w, w)) * self.loss_steepness;
        self.net.output.gain(v, w).max((of_loss / self.unit_steepness).sqrt())
    }

    /// The first formula that is not finite at some node, in its value or, if it is to be
    /// descended, in its slope.
    pub fn fault(
        &self,
        vectors: &Array2<f64>,
        student @ (w, _): (&[f64], &[f64]),
        noise: NoiseLevels,
        with_slopes: bool,
    ) -> Option<NonFinite> {
        let (net, mut fault) = (&self.net, None);
        let check = |&Labelled { node, label, .. }: &Labelled| {
            let (teacher, student) = node.fields[..vectors.nrows()].split_at(net.teachers());
            net.check_teacher(teacher)?;
            student.iter().try_for_each(|&field| net.unit.check(field, with_slopes))?;
            self.loss.check(self.output(w, node.values), label, with_slopes)
        };
        // The node nearest to the centre shows the fault at the most ordinary argument.
        let mut nearest = f64::INFINITY;
        // The mean size of a typed loss, the part of it that is saturated, and arguments in that part.
        let (mut whole, mut saturated, mut sample) = (0.0, 0.0, [0.0; 2]);
        self.for_each(Part::WHOLE, vectors, student, noise, |example| {
            let distance = dot(example.node.normals, example.node.normals);
            if distance < nearest
                && let Err(found) = check(example)
            {
                (nearest, fault) = (distance, Some(found));
            }
            if let Some(loss) = self.loss.formula() {
                let arguments = [self.output(w, example.node.values), example.label];
                let size = example.probability * loss.value(&arguments).abs();
                whole += size;
                if loss.is_saturated(&arguments) {
                    (saturated, sample) = (saturated + size, arguments);
                }
            }
        });
        let loss = self.loss.formula().filter(|_| saturated > MOST_SATURATED * whole);
        fault.or_else(|| Some(loss?.saturation_fault(&sample)))
    }
}
