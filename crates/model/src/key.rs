//! The names under which work is stored.
//!
//! Every release must find the runs of every earlier one, so no text here may ever change, and none
//! is derived from a name in Rust. A new setting is left out while it has its default.
//! `tests/reference/keys.txt` pins the hashes.

use ndarray::Array2;
use orderpar_math::expression::tree::{Binary, Node, Unary};
use serde_json::{Value, json};

use crate::perceptron::{Assumed, Overlap, Perceptron, PerceptronRule};
use crate::two_layer::{
    Architecture, Beta, Block, Cluster, Constraint, EtaSquared, Fisher, Heads, Loss, Optimiser,
    Plasticity, Sources, Spectrum, Task, Teacher, Training, TwoLayer, Unit,
};
use crate::{
    Controls, Data, Dynamics, Engine, Ensemble, Init, Inputs, Method, Model, Optimize, Precision,
    Schedule, digest,
};

impl Ensemble {
    /// The name under which its runs are stored.
    pub fn key(&self) -> String {
        let Self { dynamics: problem, engine, precision, size, seed, steps } = self;
        let engine = match engine {
            Engine::Microscopic => "Microscopic",
            Engine::Reduced => "Reduced",
            Engine::Plain => "Plain",
        };
        let mut fields = json!({
            "dynamics": dynamics(problem), "engine": engine, "size": size, "seed": seed, "steps": steps,
        });
        set(&mut fields, "precision", (*precision == Precision::Double).then(|| json!("Double")));
        digest(fields.to_string())
    }
}

impl Dynamics {
    /// A name that no other dynamics has.
    pub fn key(&self) -> String {
        // These two concern the theory alone, and so are not in an ensemble's key.
        let training = self.two_layer().map(|network| &network.training);
        let mut parts = vec![dynamics(self), json!(training.map(|it| it.batch_dimension))];
        parts.extend(training.and_then(|it| match it.eta_squared {
            EtaSquared::Full => None,
            EtaSquared::Noise => Some(json!("Noise")),
            EtaSquared::None => Some(json!("None")),
        }));
        digest(json!(parts).to_string())
    }
}

impl Optimize {
    /// The text that tells the directory of this search from another's.
    pub fn key(&self) -> String {
        let Self {
            method,
            controls,
            defined,
            eta_max,
            weight_decay_max,
            cells,
            end,
            eta_w_follows,
            eta_theta_follows,
        } = self;
        let method = match method {
            Method::Global => "Global",
            Method::Local => "Local",
            Method::Constant => "Constant",
        };
        let controls = match controls {
            Controls::Eta => "Eta",
            Controls::EtaPerUnit => "EtaPerUnit",
            Controls::EtaAndDecay => "EtaAndDecay",
            Controls::Rule => "Rule",
            Controls::Defined => "Defined",
        };
        let mut fields = json!({
            "method": method, "controls": controls, "eta_max": eta_max,
            "weight_decay_max": weight_decay_max, "cells": cells, "end": end,
            "eta_w_follows": eta_w_follows, "eta_theta_follows": eta_theta_follows,
        });
        let bounds = defined.iter().map(|it| json!([it.name, it.low, it.high, it.at_end]));
        set(&mut fields, "defined", (!defined.is_empty()).then(|| bounds.collect()));
        fields.to_string()
    }
}

// Each struct is taken apart in full, so that a new field cannot be forgotten.
fn dynamics(Dynamics { model, init, data }: &Dynamics) -> Value {
    let Data { inputs, training_set, test_examples } = data;
    let mut fields = json!({
        "model": match model {
            Model::Perceptron(model) => json!({ "Perceptron": perceptron(model) }),
            Model::TwoLayer(model) => json!({ "TwoLayer": two_layer(model) }),
        },
        "init": match init {
            Init::Exact => "Exact",
            Init::Random => "Random",
        },
        "inputs": match inputs {
            Inputs::Gaussian => "Gaussian",
            Inputs::Binary => "Binary",
            Inputs::Uniform => "Uniform",
        },
    });
    set(&mut fields, "training_set", training_set.map(Value::from));
    set(&mut fields, "test_examples", (*test_examples > 0).then(|| json!(test_examples)));
    fields
}

/// Adds a field that is left out at its default.
fn set(fields: &mut Value, name: &str, value: Option<Value>) {
    if let Some(value) = value {
        fields[name] = value;
    }
}

fn perceptron(model: &Perceptron) -> Value {
    let Perceptron { flip_probability, weight_overlap, drift, q, r, rule, weight_decay, queries } =
        model;
    let assumed = |level: &Assumed| match level {
        Assumed::Given(given) => json!({ "Given": schedule(given) }),
        Assumed::Adaptive => json!("Adaptive"),
        Assumed::AdaptiveFast => json!("AdaptiveFast"),
    };
    let rule = match rule {
        PerceptronRule::Hebb(eta) => json!({ "Hebb": schedule(eta) }),
        PerceptronRule::Rosenblatt(eta) => json!({ "Rosenblatt": schedule(eta) }),
        PerceptronRule::AdaTron(eta) => json!({ "AdaTron": schedule(eta) }),
        PerceptronRule::Custom(modulation) => json!({ "Custom": formula(modulation.tree()) }),
        PerceptronRule::Optimal(rule) => json!({ "Optimal": {
            "overlap": match rule.overlap {
                Overlap::SelfEstimated => "SelfEstimated",
                Overlap::Oracle => "Oracle",
            },
            "flip_probability": assumed(&rule.flip_probability),
            "weight_overlap": assumed(&rule.weight_overlap),
            "estimator_rate": schedule(&rule.estimator_rate),
            "estimator_start": rule.estimator_start,
        }}),
    };
    json!({
        "flip_probability": schedule(flip_probability), "weight_overlap": schedule(weight_overlap),
        "drift": schedule(drift), "q": q, "r": r, "rule": rule,
        "weight_decay": schedule(weight_decay), "queries": queries,
    })
}

fn two_layer(model: &TwoLayer) -> Value {
    let TwoLayer {
        architecture,
        unit,
        output,
        teacher,
        spectrum: variances,
        sources: origins,
        student,
        training: settings,
        error,
        average,
        named_overlaps,
        records_blocks,
        typed,
    } = model;
    let Teacher { t, v, theta, unit: teacher_unit, target, noise_std, flip_probability, drift } =
        teacher;
    let mut fields = json!({
        "architecture": match architecture {
            Architecture::Full => "Full",
            Architecture::Tree => "Tree",
        },
        "activation": activation(unit),
        "output": activation(output.unit()),
        "teacher": { "t": matrix(t), "v": v, "theta": theta, "noise_std": schedule(noise_std) },
        "student": { "q": matrix(&student.q), "r": matrix(&student.r), "w": student.w, "theta": student.theta },
        "training": training(settings),
    });
    set(&mut fields, "error", (*error != settings.loss).then(|| loss(error)));
    set(&mut fields, "typed", typed.as_ref().map(|rule| json!(rule.source())));
    set(&mut fields, "average", average.as_ref().map(schedule));
    set(&mut fields, "overlaps", named_overlaps.as_ref().map(|named| json!(named)));
    set(&mut fields, "blocks", records_blocks.then(|| json!(true)));
    set(&mut fields, "spectrum", spectrum(variances));
    set(&mut fields, "sources", sources(origins));
    let teacher = &mut fields["teacher"];
    set(teacher, "activation", (teacher_unit != unit).then(|| activation(teacher_unit)));
    set(teacher, "target", target.as_ref().map(|target| formula(target.expression().tree())));
    set(teacher, "flips", (!flip_probability.is_zero()).then(|| schedule(flip_probability)));
    set(teacher, "drift", (!drift.is_zero()).then(|| schedule(drift)));
    fields
}

fn spectrum(spectrum: &Spectrum) -> Option<Value> {
    let block = |Block { share, teacher_share, variance, test_variance, overlaps }: &Block| {
        let parts = [
            json!(share),
            json!(teacher_share),
            schedule(variance),
            json!(test_variance.as_ref().map(schedule)),
        ];
        Value::from_iter(
            parts.into_iter().chain(overlaps.iter().map(|own| own.gram().into_iter().collect())),
        )
    };
    match spectrum {
        Spectrum::White => None,
        Spectrum::Blocks(blocks) => Some(blocks.iter().map(block).collect()),
        Spectrum::Components(components) => Some(json!(components.digest())),
        Spectrum::Rows(rows) => Some(json!({ "Rows": rows.digest() })),
        Spectrum::Latent(it) => {
            Some(json!({ "Latent": [activation(&it.map), it.ratio, it.tests] }))
        }
    }
}

fn sources(sources: &Sources) -> Option<Value> {
    let cluster = |Cluster { mean, label, share }: &Cluster| json!([mean, label, schedule(share)]);
    let task = |Task { v, share }: &Task| json!([v, schedule(share)]);
    match sources {
        Sources::Teacher => None,
        Sources::Clusters(clusters) => {
            Some(json!({ "Clusters": clusters.iter().map(cluster).collect::<Value>() }))
        }
        Sources::Tasks(tasks, heads) => Some(json!({
            "Tasks": tasks.iter().map(task).collect::<Value>(), "separate": *heads == Heads::Separate,
        })),
    }
}

fn activation(unit: &Unit) -> Value {
    match unit.formula() {
        Some(typed) => formula(typed.expression().tree()),
        None => json!(unit.name()[..1].to_uppercase() + &unit.name()[1..]),
    }
}

fn loss(loss: &Loss) -> Value {
    match loss {
        Loss::Square => json!("Square"),
        Loss::Logistic => json!("Logistic"),
        Loss::Hinge => json!("Hinge"),
        Loss::Correlation => json!("Correlation"),
        Loss::Class => json!("Class"),
        Loss::Typed(_) => json!(loss.formula().map(|typed| formula(typed.expression().tree()))),
    }
}

fn training(settings: &Training) -> Value {
    let Training {
        eta,
        second_layer,
        thresholds,
        weight_decay,
        weight_decay_w,
        optimiser,
        gain,
        loss: descended,
        feedback,
        batch,
        // The ensemble has its N, and the runs take no other.
        batch_dimension: _,
        constraint,
        eta_squared: _,
    } = settings;
    let each = |rates: &[Schedule]| rates.iter().map(schedule).collect::<Value>();
    let plasticity = |layer: &Plasticity| match layer {
        Plasticity::Fixed => json!("Fixed"),
        Plasticity::Slow(rates) => json!({ "Slow": each(rates) }),
        Plasticity::Fast(rates) => json!({ "Fast": each(rates) }),
    };
    let mut fields = json!({
        "eta": each(eta), "second_layer": plasticity(second_layer),
        "thresholds": plasticity(thresholds), "weight_decay": schedule(weight_decay),
    });
    set(&mut fields, "loss", (*descended != Loss::Square).then(|| loss(descended)));
    set(
        &mut fields,
        "weight_decay_w",
        (!weight_decay_w.is_zero()).then(|| schedule(weight_decay_w)),
    );
    set(&mut fields, "feedback", feedback.as_ref().map(|feedback| json!(feedback)));
    set(&mut fields, "gain", (!gain.is_empty()).then(|| each(gain)));
    set(&mut fields, "batch", (*batch > 1).then(|| json!(batch)));
    set(&mut fields, "constraint", (*constraint == Constraint::Sphere).then(|| json!("Sphere")));
    fields["rule"] = match optimiser {
        Optimiser::Backprop => return fields,
        Optimiser::Momentum { momentum } => json!({ "Momentum": { "momentum": momentum } }),
        Optimiser::Adam { betas } => json!({ "Adam": betas.map(|beta| match beta {
            Beta::Fixed(beta) => json!({ "Fixed": beta }),
            Beta::Slow(rate) => json!({ "Slow": rate }),
        })}),
        Optimiser::NaturalGradient { ridge } => json!({ "NaturalGradient": { "ridge": ridge } }),
        Optimiser::MatrixMomentum { momentum, fisher } => {
            let fisher = match fisher {
                Fisher::Exact => "Exact",
                Fisher::Single => "Single",
            };
            json!({ "MatrixMomentum": { "momentum": momentum, "fisher": fisher } })
        }
        Optimiser::Optimal => json!("Optimal"),
    };
    fields
}

fn matrix(entries: &Array2<f64>) -> Value {
    json!({ "v": 1, "dim": entries.shape(), "data": Vec::from_iter(entries) })
}

fn schedule(schedule: &Schedule) -> Value {
    match schedule {
        Schedule::Constant(value) => json!({ "Constant": value }),
        Schedule::Formula(expression) => json!({ "Formula": formula(expression.tree()) }),
        Schedule::Steps(steps) => json!({ "Steps": **steps }),
    }
}

/// Built without `json!`, which would copy each branch once for every level above it.
fn formula(node: &Node) -> Value {
    let each = |nodes: &[Node]| nodes.iter().map(formula).collect::<Value>();
    let named = |name: &str, operands| Value::Array(vec![name.into(), operands]);
    let (kind, contents) = match node {
        Node::Number(value) => ("Number", Value::from(*value)),
        Node::Variable(index) => ("Variable", Value::from(*index)),
        Node::Unary(operation, operand) => ("Unary", named(&unary(*operation), formula(operand))),
        Node::Binary(operation, operands) => {
            ("Binary", named(binary(*operation), each(&**operands)))
        }
        Node::If(parts) => ("If", each(&**parts)),
    };
    Value::from_iter([(kind, contents)])
}

fn unary(operation: Unary) -> String {
    let name = match operation {
        Unary::Negate => "Negate",
        Unary::Square => "Square",
        Unary::Sqrt => "Sqrt",
        Unary::Exp => "Exp",
        Unary::Ln => "Ln",
        Unary::Abs => "Abs",
        Unary::Sign => "Sign",
        Unary::Sin => "Sin",
        Unary::Cos => "Cos",
        Unary::Tanh => "Tanh",
        Unary::Erf => "Erf",
        Unary::Erfc => "Erfc",
        Unary::Erfcx => "Erfcx",
        Unary::Asin => "Asin",
        Unary::Acos => "Acos",
        Unary::Atan => "Atan",
        Unary::Hermite(degree) => return format!("Hermite{degree}"),
    };
    name.to_owned()
}

fn binary(operation: Binary) -> &'static str {
    match operation {
        Binary::Add => "Add",
        Binary::Subtract => "Subtract",
        Binary::Multiply => "Multiply",
        Binary::Divide => "Divide",
        Binary::Power => "Power",
        Binary::Min => "Min",
        Binary::Max => "Max",
        Binary::Less => "Less",
        Binary::LessOrEqual => "LessOrEqual",
        Binary::Equal => "Equal",
        Binary::NotEqual => "NotEqual",
    }
}
