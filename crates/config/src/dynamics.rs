//! Reads how the networks of a case learn.

use orderpar_model::{Data, Dynamics, Init, Model};

use crate::bounds::POSITIVE;
use crate::choices::Family;
use crate::error::Parsed;
use crate::premises::Premises;
use crate::reader::Reader;
use crate::{choices, custom, perceptron, real_inputs, two_layer};

/// As many as the largest training set that can be simulated.
const MAX_TEST_EXAMPLES: u64 = 10_000_000_000_000;

pub(crate) fn read(reader: &Reader<'_>, premises: &Premises) -> Parsed<Dynamics> {
    let missing = || {
        reader
            .error("model", "is missing; write `model = \"perceptron\"`, `model = \"two-layer\"` or `model = \"custom\"`")
    };
    let mut dynamics = Dynamics {
        model: match reader.written("model").ok_or_else(missing)?.choice(choices::MODEL)? {
            Family::Perceptron => Model::Perceptron(perceptron::read(reader, premises)?),
            Family::TwoLayer => Model::TwoLayer(two_layer::read(reader, premises)?),
            Family::Custom => Model::TwoLayer(custom::read(reader, premises)?),
        },
        init: reader.get("student.init").choice(choices::INIT)?.unwrap_or(Init::Exact),
        data: Data {
            inputs: reader.get("data.inputs").choice(choices::INPUTS)?,
            training_set: reader.optional_number("data.training_set", &POSITIVE)?,
            test_examples: reader
                .get_or("observe.test_examples", 0)
                .count(0..=MAX_TEST_EXAMPLES)?,
        },
    };
    if dynamics.spectrum().is_real() {
        real_inputs::check(reader, &dynamics)?;
        // Those of a latent source give ε_g itself.
        dynamics.data.test_examples = 0;
    }
    if dynamics.data.training_set.is_some() {
        check_training_set(reader, &dynamics)?;
    }
    Ok(dynamics)
}

/// Inputs and labels are fixed once, so nothing about them may change during learning.
fn check_training_set(reader: &Reader<'_>, dynamics: &Dynamics) -> Parsed<()> {
    let is_noise = |name: &str| matches!(name, "noise_std" | "flip_probability" | "weight_overlap");
    let changing = dynamics
        .schedules()
        .into_iter()
        .find(|(name, level)| is_noise(name) && level.constant().is_none());
    let data = dynamics.two_layer().into_iter().flat_map(|network| network.data_schedules());
    let mut drawn = data.filter(|(name, it)| !name.starts_with("test") && it.constant().is_none());
    let obstacle = match (&dynamics.model, changing, drawn.next()) {
        _ if dynamics.typed().is_some() => {
            return Err(reader.error(
                "data.training_set",
                "is not for `model = \"custom\"`, whose examples are always fresh; remove it",
            ));
        }
        (_, Some((name, _)), _) => format!("a schedule for `teacher.{name}`"),
        (Model::Perceptron(model), ..) if model.queries => "`data.queries`".to_owned(),
        _ if dynamics.has_drift() => "`teacher.drift`".to_owned(),
        (.., Some(_)) => "a schedule for `variances` or `shares`".to_owned(),
        _ => return Ok(()),
    };
    let problem = format!(
        "cannot go with {obstacle}, since its examples are fixed at the start; remove one of the two"
    );
    Err(reader.error("data.training_set", problem))
}
