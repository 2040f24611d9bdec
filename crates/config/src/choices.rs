//! The words that a key may choose among, each beside its meaning.

use orderpar_model::perceptron::Overlap;
use orderpar_model::two_layer::{
    Architecture, Constraint, EtaSquared, Fisher, Heads, Loss, Output, Unit,
};
use orderpar_model::{
    Closure, Controls, Engine, FastVariables, FluctuationTheory, Init, Inputs, Method, Precision,
    Shown, Statistic,
};

type Choices<T> = &'static [(&'static str, T)];

/// The kinds of model.
#[derive(Clone, Copy)]
pub(crate) enum Family {
    Perceptron,
    TwoLayer,
    Custom,
}

/// How w or θ learns, before its rates are read.
#[derive(Clone, Copy)]
pub(crate) enum Pace {
    Fixed,
    Slow,
    Fast,
}

/// An optimiser, before its settings are read.
#[derive(Clone, Copy)]
pub(crate) enum OptimiserName {
    Backprop,
    Momentum,
    Adam,
    Sign,
    NaturalGradient,
    MatrixMomentum,
    Optimal,
}

/// A perceptron's rule, before its settings are read.
#[derive(Clone, Copy)]
pub(crate) enum RuleName {
    Hebb,
    Rosenblatt,
    AdaTron,
    Optimal,
    Custom,
}

pub(crate) const MODEL: Choices<Family> = &[
    ("perceptron", Family::Perceptron),
    ("two-layer", Family::TwoLayer),
    ("custom", Family::Custom),
];
pub(crate) const ARCHITECTURE: Choices<Architecture> =
    &[("full", Architecture::Full), ("tree", Architecture::Tree)];
pub(crate) const OUTPUT: Choices<Output> = &[("linear", Output::Linear), ("erf", Output::Erf)];
/// A shared start is drawn once, and is then exact.
pub(crate) const INIT: Choices<Option<Init>> =
    &[("exact", Some(Init::Exact)), ("random", Some(Init::Random)), ("shared", None)];
pub(crate) const ETA_SQUARED: Choices<EtaSquared> =
    &[("full", EtaSquared::Full), ("noise", EtaSquared::Noise), ("none", EtaSquared::None)];
pub(crate) const PLASTICITY: Choices<Pace> =
    &[("fixed", Pace::Fixed), ("slow", Pace::Slow), ("fast", Pace::Fast)];
pub(crate) const CONSTRAINT: Choices<Constraint> =
    &[("none", Constraint::None), ("sphere", Constraint::Sphere)];
pub(crate) const ERROR: Choices<Loss> = &[
    ("square", Loss::Square),
    ("logistic", Loss::Logistic),
    ("hinge", Loss::Hinge),
    ("correlation", Loss::Correlation),
    ("class", Loss::Class),
];
/// All but the last, which has no slope.
pub(crate) const LOSS: Choices<Loss> = ERROR.split_at(ERROR.len() - 1).0;
pub(crate) const HEADS: Choices<Heads> =
    &[("shared", Heads::Shared), ("separate", Heads::Separate)];
pub(crate) const FISHER: Choices<Fisher> = &[("exact", Fisher::Exact), ("single", Fisher::Single)];
pub(crate) const OVERLAP: Choices<Overlap> =
    &[("self", Overlap::SelfEstimated), ("oracle", Overlap::Oracle)];
pub(crate) const INPUTS: Choices<Inputs> =
    &[("gaussian", Inputs::Gaussian), ("binary", Inputs::Binary), ("uniform", Inputs::Uniform)];
/// In this list and the like of it, "auto" stands beside what a case starts with.
pub(crate) const ENGINE: Choices<Engine> = &[
    ("auto", Engine::Microscopic),
    ("microscopic", Engine::Microscopic),
    ("reduced", Engine::Reduced),
    ("plain", Engine::Plain),
];
pub(crate) const PRECISION: Choices<Precision> =
    &[("auto", Precision::Auto), ("double", Precision::Double)];
pub(crate) const FAST_VARIABLES: Choices<FastVariables> =
    &[("exact", FastVariables::Exact), ("mean-field", FastVariables::AtMinimum)];
pub(crate) const CLOSURE: Choices<Closure> =
    &[("mean-field", Closure::MeanField), ("replica", Closure::Replica)];
pub(crate) const FLUCTUATIONS: Choices<FluctuationTheory> = &[
    ("auto", FluctuationTheory::Linear),
    ("linear", FluctuationTheory::Linear),
    ("diffusion", FluctuationTheory::Diffusion),
    ("none", FluctuationTheory::None),
];
pub(crate) const STATISTIC: Choices<Statistic> =
    &[("auto", Statistic::Mean), ("mean", Statistic::Mean), ("median", Statistic::Median)];
pub(crate) const METHOD: Choices<Method> =
    &[("global", Method::Global), ("local", Method::Local), ("constant", Method::Constant)];
pub(crate) const CONTROLS: Choices<Controls> = &[
    ("eta", Controls::Eta),
    ("eta-per-unit", Controls::EtaPerUnit),
    ("eta-and-decay", Controls::EtaAndDecay),
    ("rule", Controls::Rule),
];
pub(crate) const SHOWN: Choices<Shown> = &[
    ("mean", Shown::Mean),
    ("median", Shown::Median),
    ("std", Shown::Std),
    ("collapse", Shown::Collapse),
    ("bias", Shown::Bias),
    ("runs", Shown::Runs),
];
pub(crate) const OPTIMISER: Choices<OptimiserName> = &[
    ("backprop", OptimiserName::Backprop),
    ("momentum", OptimiserName::Momentum),
    ("adam", OptimiserName::Adam),
    ("sign", OptimiserName::Sign),
    ("natural-gradient", OptimiserName::NaturalGradient),
    ("matrix-momentum", OptimiserName::MatrixMomentum),
    ("optimal", OptimiserName::Optimal),
];
pub(crate) const TYPED_OPTIMISER: Choices<OptimiserName> =
    &[OPTIMISER[0], OPTIMISER[2], OPTIMISER[3]];
pub(crate) const PERCEPTRON_RULE: Choices<RuleName> = &[
    ("hebb", RuleName::Hebb),
    ("rosenblatt", RuleName::Rosenblatt),
    ("adatron", RuleName::AdaTron),
    ("optimal", RuleName::Optimal),
    ("custom", RuleName::Custom),
];
pub(crate) const IS_LOGARITHMIC: Choices<bool> = &[("linear", false), ("log", true)];

pub(crate) fn units() -> Vec<(&'static str, Unit)> {
    Unit::ALL.iter().map(|unit| (unit.name(), unit.clone())).collect()
}

/// The words alone, for the schema.
pub(crate) fn words<'a, T>(choices: &[(&'a str, T)]) -> Vec<&'a str> {
    choices.iter().map(|choice| choice.0).collect()
}

/// The words of `training.rule`, in both models.
pub(crate) fn rule_words() -> Vec<&'static str> {
    let mut all = words(OPTIMISER);
    all.extend(words(PERCEPTRON_RULE).into_iter().filter(|word| !words(OPTIMISER).contains(word)));
    all
}
