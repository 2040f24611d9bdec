//! A function that the user has typed: a unit, a target or a loss.

use orderpar_math::expression::{Expression, Function};
use orderpar_math::lanes::{Real, Response};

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

impl NonFinite {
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
        }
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

    /// Plainly, and finite or not.
    pub fn value(&self, arguments: &[f64]) -> f64 {
        self.value.at(arguments).value
    }

    /// The same, with the slope in the first argument.
    pub fn respond(&self, arguments: &[f64]) -> Response<f64> {
        self.with_slope.at(arguments)
    }

    /// Fails if the value, or if so asked the slope, is not finite through the formula's own fault.
    pub fn check(&self, arguments: &[f64], with_slope: bool) -> Result<(), NonFinite> {
        let function = self.function(with_slope);
        let Response { value, slope } = function.at(arguments);
        let has_run_away = || {
            let is_far = arguments.iter().any(|argument| argument.abs() > RUNAWAY);
            !arguments.iter().all(|argument| argument.is_finite())
                || (is_far && function.meets_infinity(arguments))
        };
        if (value.is_finite() && slope.is_finite()) || has_run_away() {
            return Ok(());
        }
        let result = if value.is_finite() {
            format!("slope is {slope}")
        } else {
            format!("value is {value}")
        };
        let named =
            self.variables.iter().zip(arguments).map(|(name, it)| format!("{name} = {it:?}"));
        let problem = format!("its {result} at {}", named.collect::<Vec<_>>().join(", "));
        Err(NonFinite(Box::new(Fault { key: self.key.clone(), problem })))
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

    /// The numbers of room that [`Self::on_each`] needs for each field.
    pub(super) fn room(&self) -> usize {
        self.with_slope.room().max(self.value.room())
    }

    /// The same in place for each of `fields`, with its slope if there are `slopes`.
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
                    *field = self.checked(&[*field], response, with_slope)?.value;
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
            self.check_lanes(arguments, with_slope)?;
        }
        Ok(response)
    }

    #[cold]
    #[inline(never)]
    fn check_lanes<R: Real>(&self, arguments: &[R], with_slope: bool) -> Result<(), NonFinite> {
        let mut values = vec![0.0; arguments.len() * R::LANES];
        arguments.iter().zip(values.chunks_mut(R::LANES)).for_each(|(it, lanes)| it.store(lanes));
        (0..R::LANES).try_for_each(|lane| {
            let in_lane: Vec<f64> = values[lane..].iter().step_by(R::LANES).copied().collect();
            self.check(&in_lane, with_slope)
        })
    }
}
