//! The experiment files that come with the program. They have no code path of their own.

use orderpar_math::suggest::nearest;

use crate::Error;

macro_rules! presets {
    ($($name:literal),* $(,)?) => {
        &[$(Preset { name: $name, text: include_str!(concat!("../../presets/", $name, ".toml")) }),*]
    };
}

const PRESETS: &[Preset] = presets![
    "riegler-2.1",
    "riegler-2.2",
    "riegler-2.3",
    "riegler-2.5",
    "riegler-2.6",
    "riegler-2.8",
    "riegler-2.9",
    "riegler-2.10",
    "riegler-2.11",
    "riegler-2.12",
    "riegler-2.13",
    "riegler-3.2",
    "riegler-3.3",
    "riegler-3.4",
    "riegler-3.5",
    "riegler-3.6",
    "riegler-3.7",
    "riegler-3.8",
    "riegler-3.9",
    "riegler-3.10",
    "riegler-3.11",
    "saad-1",
    "plateau-length",
    "optimal-rate",
    "optimal-replay",
    "natural-gradient",
    "matrix-momentum",
    "overfitting",
    "trapping-time",
    "optimal-trapping-time",
    "optimal-rule",
    "replica-closure",
    "information-exponent",
    "phase-retrieval",
    "batch-size",
    "over-parameterised",
    "staircase",
    "feedback-alignment",
    "spectrum-plateau",
    "power-law",
    "forgetting",
    "xor-mixture",
    "concept-drift",
    "plateau-diffusion",
    "autoencoder",
    "online-pca",
    "gan",
    "softmax",
    "dropout",
    "attention",
    "rl-perceptron",
    "adagrad",
    "adam",
    "weight-averaging",
    "hidden-manifold",
    "wide-network",
    "two-noises",
];

/// The presets from this one on are studies of later years, which the gallery shows too.
const FIRST_STUDY: &str = "information-exponent";

/// An experiment file that comes with the program.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Preset {
    name: &'static str,
    text: &'static str,
}

impl Preset {
    /// The preset of this name.
    pub fn named(name: &str) -> Result<Self, Error> {
        find(name).map_err(|remedy| Error::bad_input(format!("{name}: no such preset; {remedy}")))
    }

    /// What [`Experiment::load`](crate::Experiment::load) knows it by.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it shows.
    pub fn title(&self) -> &'static str {
        self.text
            .lines()
            .find_map(|line| line.strip_prefix("title = \"")?.strip_suffix('"'))
            .unwrap_or(self.name)
    }

    /// The file itself, with its comments.
    pub fn text(&self) -> &'static str {
        self.text
    }
}

/// All presets.
pub fn presets() -> &'static [Preset] {
    PRESETS
}

/// The presets that show results of later years.
pub(crate) fn studies() -> impl Iterator<Item = Preset> {
    PRESETS.iter().copied().skip_while(|preset| preset.name != FIRST_STUDY)
}

/// The preset, or what to try in its place.
pub(crate) fn find(name: &str) -> Result<Preset, String> {
    PRESETS.iter().copied().find(|preset| preset.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let hint = nearest(name, PRESETS.iter().map(|preset| preset.name))
            .map(|near| format!("did you mean `{near}`? "));
        format!("{}`orderpar presets` lists the presets", hint.unwrap_or_default())
    })
}
