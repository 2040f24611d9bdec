//! A function that the user has typed: a unit, a target or a loss.

use std::sync::{Arc, OnceLock};

use orderpar_math::expression::{Expression, Function};
use orderpar_math::lanes::{MOST_LANES, Real, Response};

/// An overflow at an argument beyond this is put down to a run that has diverged, and not to the
/// formula. Fields and outputs of a sound run are of order one.
const RUNAWAY: f64 = 100.0;

/// An expression that knows the key it was written under.
#[derive(Debug, Clone)]
pub struct Formula {
    key: String,
    variables: Vec<String>,
    expression: Expression,
    value: Function,
    with_slope: Function,
    /// Whether its arguments are results of other functions, and so may have been rounded to 0 or ±1.
    takes_saturated: bool,
    steepness: Arc<OnceLock<f64>>,
}

/// A formula gave infinity or NaN.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.problem)]
// Boxed, since a wider error would share its place in a `Result` with a vector, and the compiler would
// then move that vector through memory in pieces.
pub struct NonFinite(Box<Fault>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Fault {
    key: String,
    problem: String,
}

/// Whether a result that is not finite at these `arguments` is the fault of the run.
pub(super) fn has_run_away(arguments: &[f64], meets_infinity: impl FnOnce() -> bool) -> bool {
    !arguments.iter().all(|argument| argument.is_finite())
        || (arguments.iter().any(|argument| argument.abs() > RUNAWAY) && meets_infinity())
}

impl NonFinite {
    /// The formula under `key` has this `result` at these `arguments`.
    pub(super) fn new<'a>(
        key: &str,
        result: &str,
        arguments: impl Iterator<Item = (&'a String, &'a f64)>,
        remedy: &str,
    ) -> Self {
        const MOST_SHOWN: usize = 24;
        let shown =
            Vec::from_iter(arguments.take(MOST_SHOWN).map(|(name, it)| format!("{name} = {it:?}")));
        let place = if shown.is_empty() { "some example".to_owned() } else { shown.join(", ") };
        Self(Box::new(Fault {
            key: key.to_owned(),
            problem: format!("its {result} at {place}{remedy}"),
        }))
    }

    /// The key that holds the formula.
    pub fn key(&self) -> &str {
        &self.0.key
    }
}

impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        self.expression == other.expression
    }
}

impl Formula {
    /// `expression`, which was parsed in these `variables`.
    pub fn new(key: &str, variables: &[impl AsRef<str>], expression: Expression) -> Self {
        Self {
            key: key.to_owned(),
            variables: variables.iter().map(|name| name.as_ref().to_owned()).collect(),
            value: Function::without_slope(&expression, variables.len()),
            with_slope: Function::with_slope(&expression, variables.len()),
            expression,
            takes_saturated: false,
            steepness: Arc::default(),
        }
    }

    /// This formula as a loss. A sigmoid's output is never 1, but it is rounded to 1, where the
    /// cross-entropy has no value. Such arguments are then taken one step of round-off further in.
    pub(super) fn taking_saturated(self) -> Self {
        Self { takes_saturated: true, ..self }
    }

    /// The result of `measure`, which is called for the first question alone.
    pub(super) fn steepness(&self, measure: impl FnOnce() -> f64) -> f64 {
        *self.steepness.get_or_init(measure)
    }

    /// As it was parsed.
    pub fn expression(&self) -> &Expression {
        &self.expression
    }

    /// The functions at whose zeros it has a kink or a jump.
    pub(super) fn kinks(&self) -> Vec<Self> {
        let kinks = self.expression.kinks().into_iter();
        kinks.map(|kink| Self::new(&self.key, &self.variables, kink)).collect()
    }

    /// Evaluates with scalar `libm`, and may return infinity or NaN.
    pub fn value(&self, arguments: &[f64]) -> f64 {
        self.at(arguments, false).value
    }

    /// The value and the slope in the first argument, by scalar `libm`.
    pub fn respond(&self, arguments: &[f64]) -> Response<f64> {
        self.at(arguments, true)
    }

    #[inline]
    fn at(&self, arguments: &[f64], with_slope: bool) -> Response<f64> {
        let function = self.function(with_slope);
        let found = function.mended_at(arguments);
        if found.value.is_finite() || !self.takes_saturated {
            return found;
        }
        let inward = |&argument: &f64| match argument {
            0.0 => f64::MIN_POSITIVE.sqrt(),
            1.0 | -1.0 => argument * 1.0_f64.next_down(),
            other => other,
        };
        let inside = function.at(&Vec::from_iter(arguments.iter().map(inward)));
        if inside.value.is_finite() { inside } else { found }
    }

    /// Whether its value at these `arguments` rests on [`Self::taking_saturated`].
    pub(super) fn is_saturated(&self, arguments: &[f64]) -> bool {
        !self.value.mended_at(arguments).value.is_finite()
    }

    /// The fault of a loss whose mean rests on saturated arguments, such as these.
    pub(super) fn saturation_fault(&self, arguments: &[f64]) -> NonFinite {
        let remedy = "if that is a sigmoid which round-off has taken to its end, use a linear unit \
                      and write the loss in its logit";
        let value = self.value.at(arguments).value;
        self.fault(&format!("value is {value}"), arguments, &format!("; {remedy}"))
    }

    fn fault(&self, result: &str, arguments: &[f64], remedy: &str) -> NonFinite {
        NonFinite::new(&self.key, result, self.variables.iter().zip(arguments), remedy)
    }

    /// Fails if the value, or if so asked the slope, is not finite through the formula's own fault.
    pub fn check(&self, arguments: &[f64], with_slope: bool) -> Result<(), NonFinite> {
        self.checked_at(arguments, with_slope).map(drop)
    }

    fn checked_at(&self, arguments: &[f64], with_slope: bool) -> Result<Response<f64>, NonFinite> {
        let function = self.function(with_slope);
        let found @ Response { value, slope } = self.at(arguments, with_slope);
        let is_finite = value.is_finite() && slope.is_finite();
        if is_finite || has_run_away(arguments, || function.meets_infinity(arguments)) {
            return Ok(found);
        }
        let result = if value.is_finite() {
            format!("slope is {slope}")
        } else {
            format!("value is {value}")
        };
        Err(self.fault(&result, arguments, ""))
    }

    #[inline(always)]
    fn function(&self, with_slope: bool) -> &Function {
        if with_slope { &self.with_slope } else { &self.value }
    }

    /// By the fast kernels. Unless it is `with_slope`, the slope means nothing.
    #[inline(never)]
    pub fn in_lanes<R: Real>(
        &self,
        arguments: &[R],
        with_slope: bool,
    ) -> Result<Response<R>, NonFinite> {
        R::with_instructions(
            arguments[0].token(),
            #[inline(always)]
            || self.checked(arguments, self.function(with_slope).in_lanes(arguments), with_slope),
        )
    }

    /// The scratch values that [`Self::on_each`] needs for each field.
    pub(super) fn scratch_len(&self) -> usize {
        self.with_slope.scratch_len().max(self.value.scratch_len())
    }

    /// Replaces each of `fields` by the formula's value there, and writes its slope if there are `slopes`.
    #[inline(never)]
    pub(super) fn on_each<R: Real>(
        &self,
        fields: &mut [R],
        slopes: &mut [R],
        room: &mut [R],
    ) -> Result<(), NonFinite> {
        R::with_instructions(
            fields[0].token(),
            #[inline(always)]
            || {
                let with_slope = !slopes.is_empty();
                let mut responses = self.function(with_slope).on_each(fields, room);
                for (place, field) in fields.iter_mut().enumerate() {
                    let Some(response) = responses.next() else { break };
                    let response = self.checked(&[*field], response, with_slope)?;
                    *field = response.value;
                    if with_slope {
                        slopes[place] = response.slope;
                    }
                }
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn checked<R: Real>(
        &self,
        arguments: &[R],
        response: Response<R>,
        with_slope: bool,
    ) -> Result<Response<R>, NonFinite> {
        // Zero times a number is below one just where that number is finite.
        let mut given = arguments[0] * 0.0;
        for &argument in &arguments[1..] {
            given = given + argument * 0.0;
        }
        let found = ((response.value + response.slope) * 0.0).only(given.below(1.0));
        if R::any(found.constant(1.0).unless(found.below(1.0)).above(0.0)) {
            return self.mend_lanes(arguments, response, with_slope);
        }
        Ok(response)
    }

    /// Takes each lane of `response` that is not finite again, by the scalar evaluation.
    #[cold]
    #[inline(never)]
    fn mend_lanes<R: Real>(
        &self,
        arguments: &[R],
        response: Response<R>,
        with_slope: bool,
    ) -> Result<Response<R>, NonFinite> {
        let lanes = |vector: &R| {
            let mut lanes = [0.0; MOST_LANES];
            vector.store(&mut lanes);
            lanes
        };
        let (mut values, mut slopes) = (lanes(&response.value), lanes(&response.slope));
        for lane in 0..R::LANES {
            if !(values[lane] + slopes[lane]).is_finite() {
                let in_lane = Vec::from_iter(arguments.iter().map(|it| lanes(it)[lane]));
                let found = self.checked_at(&in_lane, with_slope)?;
                (values[lane], slopes[lane]) = (found.value, found.slope);
            }
        }
        let token = response.value.token();
        Ok(Response { value: R::load(token, &values), slope: R::load(token, &slopes) })
    }
}
