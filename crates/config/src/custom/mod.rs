//! Reads a model that the user has typed whole.

mod declarations;
mod expander;
mod members;
mod names;

use std::sync::Arc;

use orderpar_math::expression::tree::Unary;
use orderpar_math::expression::{Gradient, Id};
use orderpar_model::two_layer::typed::{Argument, Expansion, TypedRule};
use orderpar_model::two_layer::{Plasticity, TwoLayer};

use crate::bounds::ANY;
use crate::entry::Entry;
use crate::error::Parsed;
use crate::premises::Premises;
use crate::reader::Reader;
use crate::schedules::per_unit;
use crate::{choices, training, two_layer};
use expander::{Expander, Variable};

/// Each is one more input for every example, and 2K more fields for the averages.
const MAX_TOKENS: u64 = 1024;

/// The keys and tables that a typed model has in common with two layers.
const SHARED_KEYS: [&str; 17] = [
    "teacher.hidden",
    "teacher.T",
    "student.hidden",
    "student.Q",
    "student.R",
    "student.init",
    "training.weight_decay",
    "training.batch",
    "training.constraint",
    "data.spectrum",
    "data.file",
    "data.latent",
    "observe.average",
    "observe.blocks",
    "observe.test_examples",
    "simulation",
    "time",
];

pub(crate) fn read(reader: &Reader<'_>, premises: &Premises) -> Parsed<TwoLayer> {
    let mut net = reader.limited_to(&SHARED_KEYS, || two_layer::read(reader, premises))?;
    net.training.eta = per_unit(&reader.get("training.eta"), net.students(), &ANY, premises.end)?;
    net.training.optimiser = training::optimiser(reader, choices::TYPED_OPTIMISER)?;
    if net.training.optimiser.betas().is_some() {
        net.training.batch_dimension = 0;
    }
    let tokens = reader.written("data.tokens").map(|it| it.count(1..=MAX_TOKENS)).transpose()?;
    let mut expander = Expander::new(reader, &net, tokens.map(|it| it as usize), premises.end)?;

    let (step, loss) = match (reader.written("training.loss"), reader.written("training.update")) {
        (Some(loss), None) => {
            let term = expander.scalar(&loss, &[])?;
            (loss, Some(term))
        }
        (None, Some(update)) => (update, None),
        (Some(_), Some(update)) => {
            return Err(update.error("cannot go with `training.loss`; remove one of the two"));
        }
        (None, None) => {
            let problem = "is missing; type the loss of one example, such as \"(x_1 - y_1)^2/2\", or give `training.update`";
            return Err(reader.error("training.loss", problem));
        }
    };
    let descent = loss.map(|loss| {
        let gain = expander.expansion.graph.unary(Unary::Negate, loss);
        expander.gradient(&step, gain)
    });
    let descent = descent.transpose()?;
    let mut terms = first_layer(&mut expander, &step, descent.as_ref())?;
    expander.expansion.error = match (reader.written("observe.error"), loss) {
        (Some(error), _) => (error.key.to_owned(), expander.scalar(&error, &[])?),
        (None, Some(loss)) => (step.key.to_owned(), loss),
        (None, None) => {
            let problem = "is missing; with `training.update` there is no loss, so type what eps_g is the mean of, such as \"1 - R_1_1^2/Q_1_1\"";
            return Err(reader.error("observe.error", problem));
        }
    };
    let scalars = expander.scalars(descent.as_ref())?;
    terms.extend(scalars.iter().map(|it| it.step));
    let expansion = Expansion { step: (step.key.to_owned(), terms), ..expander.finish(&scalars) };
    net.student.w = scalars.iter().map(|it| it.start).collect();
    if !scalars.is_empty() {
        net.training.second_layer =
            Plasticity::Slow(scalars.into_iter().map(|it| it.rate).collect());
    }
    net.typed = Some(Arc::new(TypedRule::new(
        expansion,
        &net.teacher.t,
        &net.student,
        net.training.constraint,
    )));
    Ok(net)
}

/// The pushes and then the mixings: from the `descent` of a loss, or else from the update that `step` holds.
fn first_layer(
    expander: &mut Expander<'_>,
    step: &Entry<'_>,
    descent: Option<&Gradient>,
) -> Parsed<Vec<Id>> {
    let (units, teachers, tokens) = (expander.students, expander.teachers(), expander.tokens());
    let zero = expander.expansion.graph.number(0.0);
    let (mut pushes, mut mixings) = (vec![zero; tokens * units], Vec::new());
    for unit in 0..units {
        let own = teachers + unit;
        let update = match descent {
            Some(_) => None,
            None => Some(expander.vector(step, unit).and_then(|it| expander.gradient(step, it))?),
        };
        let gradient = descent.or(update.as_ref()).expect("there is a loss or an update");
        // An update is linear in its vectors, so its slopes in them are their coefficients.
        let slope = |expander: &Expander<'_>, of_loss: Argument, of_update: Variable| {
            expander.slope(
                gradient,
                if descent.is_some() { Variable::Argument(of_loss) } else { of_update },
            )
        };
        for token in 0..tokens {
            let push = slope(expander, Argument::Field(own, token), Variable::Input(token));
            pushes[token * units + unit] = push.unwrap_or(zero);
        }
        for vector in 0..teachers + units {
            let overlap = Argument::Overlap(own.max(vector), own.min(vector));
            if let Some(mixing) = slope(expander, overlap, Variable::Vector(vector)) {
                // Q_ii holds J_i twice.
                let factor = if descent.is_some() && vector == own { 2.0 } else { 1.0 };
                mixings.push(expander.expansion.graph.scaled(factor, mixing));
                expander.expansion.mixings.push((unit, vector));
            }
        }
    }
    Ok([pushes, mixings].concat())
}
