//! Reads how the networks of a case learn.

use super::entry::POSITIVE;
use super::reader::{Parsed, Reader};
use super::{perceptron, two_layer};
use crate::{Dynamics, Init, Inputs, Model};

/// What the keys of a model are read against.
pub(super) struct Frame {
    /// The seed of drawn values.
    pub seed: u64,
    pub init: Init,
    /// The last α.
    pub end: f64,
}

pub(super) fn read(reader: &Reader<'_>, frame: &Frame) -> Parsed<Dynamics> {
    let missing = || {
        reader
            .error("model", "is missing; write `model = \"perceptron\"` or `model = \"two-layer\"`")
    };
    let is_two_layer = reader.written("model").ok_or_else(missing)?.choice(&[false, true])?;
    let dynamics = Dynamics {
        model: if is_two_layer {
            Model::TwoLayer(two_layer::read(reader, frame)?)
        } else {
            Model::Perceptron(perceptron::read(reader, frame)?)
        },
        init: frame.init,
        inputs: reader.get("data.inputs").choice(&[
            Inputs::Gaussian,
            Inputs::Binary,
            Inputs::Uniform,
        ])?,
        training_set: reader.optional_number("data.training_set", &POSITIVE)?,
    };
    if dynamics.training_set.is_some() {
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
    let obstacle = match (&dynamics.model, changing) {
        (_, Some((name, _))) => format!("a schedule for `teacher.{name}`"),
        (Model::Perceptron(model), _) if model.queries => "`data.queries`".to_owned(),
        (Model::Perceptron(model), _) if !model.drift.is_zero() => "`teacher.drift`".to_owned(),
        _ => return Ok(()),
    };
    let problem = format!(
        "cannot go with {obstacle}, since its examples are fixed at the start; remove one of the two"
    );
    Err(reader.error("data.training_set", problem))
}
