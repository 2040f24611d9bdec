//! The step or the error of a typed model, on single examples.

use std::sync::OnceLock;

use orderpar_math::expression::{Id, Ridges, System};
use orderpar_math::lanes::{MOST_LANES, Real};

use super::{Argument, Expansion};
use crate::two_layer::NonFinite;
use crate::two_layer::formula::has_run_away;

/// Discrete variables are averaged value by value if they have up to so many combinations, each of which takes a
/// whole cubature. Otherwise they are axes of a lattice.
const MOST_COMBINATIONS: usize = 64;

/// Formulas that know the key they were written under.
#[derive(Debug)]
pub struct Formulas {
    key: String,
    arguments: Vec<Argument>,
    /// Of the arguments. The normals of random variables have none.
    names: Vec<Option<String>>,
    /// The random variables that an average takes value by value.
    pub(super) enumerated: Vec<usize>,
    system: System,
    ridges: OnceLock<Ridges>,
}

impl Formulas {
    pub(super) fn new(expansion: &Expansion, key: &str, results: &[Id]) -> Self {
        let variables = expansion.graph.variables_of(results);
        let arguments = Vec::from_iter(variables.iter().map(|id| expansion.arguments[id]));
        let values = |index: usize| expansion.random[index].1.len();
        let is_discrete =
            |&index: &usize| values(index) > 0 && arguments.contains(&Argument::Normal(index));
        let mut enumerated = Vec::from_iter((0..expansion.random.len()).filter(is_discrete));
        if enumerated.iter().map(|&index| values(index)).fold(1, usize::saturating_mul)
            > MOST_COMBINATIONS
        {
            enumerated.clear();
        }
        Self {
            key: key.to_owned(),
            names: variables.iter().map(|id| expansion.names.get(id).cloned()).collect(),
            system: System::new(&expansion.graph, &variables, results),
            arguments,
            enumerated,
            ridges: OnceLock::new(),
        }
    }

    /// Those that they name.
    pub fn arguments(&self) -> &[Argument] {
        &self.arguments
    }

    /// Whether they name an overlap.
    pub fn read_overlaps(&self) -> bool {
        self.arguments.iter().any(|argument| matches!(argument, Argument::Overlap(..)))
    }

    /// As they were compiled.
    pub fn system(&self) -> &System {
        &self.system
    }

    /// Whether an average runs over this `argument` as a Gaussian.
    pub(super) fn is_gaussian(&self, argument: Argument) -> bool {
        match argument {
            Argument::Field(..) => true,
            Argument::Normal(index) => !self.enumerated.contains(&index),
            _ => false,
        }
    }

    /// How they depend on the Gaussian arguments.
    pub fn ridges(&self) -> &Ridges {
        let is_gaussian = || Vec::from_iter(self.arguments.iter().map(|&it| self.is_gaussian(it)));
        self.ridges.get_or_init(|| Ridges::new(&self.system, &is_gaussian()))
    }

    /// By scalar `libm`. A result may be infinite or NaN only in a run that has diverged.
    pub fn at(&self, value: impl Fn(Argument) -> f64) -> Result<Vec<f64>, NonFinite> {
        self.checked_at(&Vec::from_iter(self.arguments.iter().map(|&it| value(it))))
    }

    fn checked_at(&self, arguments: &[f64]) -> Result<Vec<f64>, NonFinite> {
        let results = self.system.mended_at(arguments);
        match results.iter().find(|result| !result.is_finite()) {
            Some(result) if !has_run_away(arguments, || self.system.at(arguments).1) => {
                let named =
                    self.names.iter().zip(arguments).filter_map(|it| Some((it.0.as_ref()?, it.1)));
                let what = if self.key == "observe.error" { "value" } else { "value or step" };
                Err(NonFinite::new(&self.key, &format!("{what} is {result}"), named, ""))
            }
            _ => Ok(results),
        }
    }

    /// By the fast kernels. It fills both lists of `results` in turn, and needs the `room` of its system.
    #[inline(always)]
    pub fn in_lanes<R: Real>(
        &self,
        value: impl Fn(Argument) -> R,
        room: &mut [R],
        [first, second]: [&mut [R]; 2],
    ) -> Result<(), NonFinite> {
        // Zero times a number is below one just where that number is finite.
        let mut given = room[0].constant(0.0);
        for (register, &argument) in room.iter_mut().zip(&self.arguments) {
            *register = value(argument);
            given = given + *register * 0.0;
        }
        self.system.run(room, 1);
        let mut found = given.constant(0.0);
        for (index, result) in first.iter_mut().chain(&mut *second).enumerate() {
            *result = self.system.result(index, room);
            found = found + *result * 0.0;
        }
        let is_sound = found.only(given.below(1.0)).below(1.0);
        if R::any(found.constant(1.0).unless(is_sound).above(0.0)) {
            return self.mend_lanes(&room[..self.arguments.len()], [first, second]);
        }
        Ok(())
    }

    /// Takes each lane of the `results` that is not finite again, by the scalar evaluation.
    #[cold]
    #[inline(never)]
    fn mend_lanes<R: Real>(
        &self,
        arguments: &[R],
        results: [&mut [R]; 2],
    ) -> Result<(), NonFinite> {
        let lanes = |vector: &R| {
            let mut lanes = [0.0; MOST_LANES];
            vector.store(&mut lanes);
            lanes
        };
        let mut found = Vec::from_iter(results.iter().flat_map(|list| list.iter().map(lanes)));
        for lane in 0..R::LANES {
            if found.iter().any(|result| !result[lane].is_finite()) {
                let mended =
                    self.checked_at(&Vec::from_iter(arguments.iter().map(|it| lanes(it)[lane])))?;
                found.iter_mut().zip(mended).for_each(|(result, value)| result[lane] = value);
            }
        }
        for (result, lanes) in results.into_iter().flatten().zip(&found) {
            *result = R::load(result.token(), lanes);
        }
        Ok(())
    }
}
