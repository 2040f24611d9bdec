//! What a problem supports. Every refusal that follows from its form comes from here, before any work.
//!
//! The theory may still decline what would take too long, by the budgets in its own crate.

use crate::perceptron::Perceptron;
use crate::two_layer::{
    Architecture, Beta, Constraint, EtaSquared, LEAST_SQUARES, OWN_GRADIENT, Plasticity, Sources,
    TwoLayer, Unit,
};
use crate::{Dynamics, Engine, FastVariables};

/// Something that can be asked of a problem.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    /// Simulation on this engine.
    Engine(Engine),
    /// The learning curve at N = ∞.
    Curve(FastVariables),
    /// The replica closure of a training set.
    Replica,
    /// The bias and the spread to order 1/N.
    Fluctuations,
    /// The paths of the order parameters at finite N.
    Diffusion,
    /// The behaviour at large α.
    Analysis(FastVariables),
    /// The best schedule.
    Optimize(FastVariables),
}

/// The most hidden units in either network, for a theory with all of the η² term.
pub const MOST_UNITS: usize = 128;

/// The most student units in the theory of a training set, whose cost grows as their cube.
pub const MOST_STUDENTS_ON_A_SET: usize = 16;

/// Each kink lengthens a unit's formula, and roughens the drift that an integrator must follow.
const MOST_KINKS: usize = 32;

/// The lattice that gives the noise of the order parameters loses its accuracy with more fields.
const MOST_FLUCTUATING_UNITS: usize = 12;

/// Nothing, or a phrase that says why not.
type Support = Result<(), String>;

fn require(holds: bool, reason: impl Into<String>) -> Support {
    if holds { Ok(()) } else { Err(reason.into()) }
}

impl Dynamics {
    /// The axes that the reduced engine gives to the vectors on one input. N must exceed them.
    pub fn reduced_axes(&self) -> usize {
        let axes = |net: &TwoLayer| {
            let units = if net.architecture == Architecture::Full {
                [net.students(), net.teachers()]
            } else {
                [1; 2]
            };
            net.training.optimiser.moving_vectors(units[0])
                + net.average.as_ref().map_or(0, |_| units[0])
                + units[1]
        };
        self.two_layer().map_or(0, axes)
    }

    /// Whether N = `size` does so in each block.
    pub fn has_room_to_reduce(&self, size: usize) -> bool {
        self.spectrum().ranges(size).iter().all(|block| block.len() > self.reduced_axes())
    }

    /// Whether `feature` is to be had for this problem, or the reason why not.
    pub fn supports(&self, feature: Feature) -> Support {
        let (is_fresh, is_isotropic) = (self.data.is_fresh(), self.data.inputs.is_isotropic());
        if self.perceptron().is_some_and(Perceptron::estimates_both) {
            require(
                !matches!(feature, Feature::Fluctuations | Feature::Diffusion),
                "the estimates of two noise levels rest on their bounds, where the drift has kinks",
            )?;
            require(
                is_fresh || matches!(feature, Feature::Engine(_)),
                "with `data.training_set`, the theory covers one adaptive noise level only",
            )?;
        }
        match feature {
            Feature::Engine(Engine::Reduced) => {
                require(
                    is_isotropic,
                    "these `data.inputs`: only Gaussian inputs look the same in every direction",
                )?;
                require(
                    is_fresh,
                    "`data.training_set`: an example that comes again is not independent of the weights",
                )?;
                require(
                    self.data.test_examples == 0,
                    "`observe.test_examples`: it has no vectors to show an example to",
                )?;
            }
            Feature::Engine(_) => {}
            Feature::Curve(_) if is_fresh => {}
            Feature::Curve(_) => return self.two_layer().map_or(Ok(()), curve_on_a_set),
            Feature::Replica => {
                require(!is_fresh, "the replica closure is for a `data.training_set`")?;
                self.two_layer().map_or(Ok(()), curve_on_a_set)?;
            }
            Feature::Fluctuations => {
                require(is_fresh && is_isotropic, "it is derived for fresh Gaussian inputs only")?;
            }
            Feature::Diffusion => {
                require(is_fresh, "the diffusion is derived for fresh examples only")?;
                require(
                    !self.perceptron().is_some_and(|it| it.is_oracle() && it.r <= 0.0),
                    "the oracle rule divides by rho, so from rho <= 0 it has no diffusion; start \
                     from student.R > 0 or set training.overlap = \"self\"",
                )?;
            }
            Feature::Analysis(_) => {
                require(is_fresh, "large α is analysed for fresh examples only")?
            }
            Feature::Optimize(_) => {
                require(
                    is_fresh && self.two_layer().is_some(),
                    "schedules are optimised for two layers on fresh examples only",
                )?;
            }
        }
        self.two_layer().map_or(Ok(()), |network| network.supports(feature))
    }
}

impl TwoLayer {
    /// The part of [`Dynamics::supports`] that does not depend on the data.
    pub fn supports(&self, feature: Feature) -> Support {
        let optimiser = self.training.optimiser;
        if !matches!(feature, Feature::Engine(_) | Feature::Curve(_)) {
            has_more_than_a_curve(self, feature)?;
        }
        match feature {
            Feature::Engine(Engine::Reduced) => {
                require(
                    optimiser.betas().is_none(),
                    "this `training.rule`, which steps each component by itself",
                )?;
                require(
                    !self.spectrum.is_real(),
                    "`data.file` or `data.latent`, whose inputs are not Gaussian",
                )?;
                require(
                    self.spectrum.components().is_none(),
                    "a `data.spectrum` by component, which has as many variables as the vectors",
                )?;
                fits_its_optimiser(self)
            }
            Feature::Engine(_) => fits_its_optimiser(self),
            Feature::Curve(fast) => {
                few_units(self)?;
                optimiser.betas().map_or(Ok(()), |betas| curve_of_adam(self, betas))?;
                require(
                    self.average.is_none()
                        || (optimiser.follows_gradient() && !self.has_fast_variables()),
                    "the theory of `observe.average` needs slow variables and a rule that follows the gradient; remove it",
                )?;
                require(
                    self.unit.unlisted_kinks().max(self.teacher.unit.unlisted_kinks()) < MOST_KINKS,
                    format!(
                        "the averages would take too long for a unit with over {MOST_KINKS} kinks"
                    ),
                )?;
                require(
                    !self.has_fast_variables()
                        || (self.fits_by_least_squares() && optimiser.is_backprop()),
                    format!("the theory of a fast variable needs backpropagation, {LEAST_SQUARES}"),
                )?;
                if fast == FastVariables::Exact { stationary_law(self) } else { Ok(()) }
            }
            Feature::Fluctuations => {
                require(
                    !optimiser.is_told_overlaps(),
                    "the 1/N expansion does not cover the optimal rule",
                )?;
                require(
                    !self.has_fast_variables(),
                    "the 1/N expansion does not hold for fast variables",
                )?;
                require(
                    self.spectrum.components().is_none(),
                    "the 1/N expansion covers a spectrum in blocks only",
                )?;
                require(
                    self.teacher.drift.is_zero() || self.training.batch == 1,
                    "the 1/N expansion covers a drift without batches only",
                )?;
                require(
                    self.students() + self.teachers() <= MOST_FLUCTUATING_UNITS,
                    format!(
                        "the 1/N expansion covers at most {MOST_FLUCTUATING_UNITS} hidden units in all"
                    ),
                )
            }
            Feature::Replica => require(
                self.students() <= 4
                    && self.teachers() <= 3
                    && self.architecture == Architecture::Full,
                "the replica closure covers fully connected networks of up to 4 student and 3 teacher units",
            ),
            Feature::Diffusion => {
                require(
                    !self.has_fast_variables(),
                    "the diffusion does not hold for fast variables",
                )?;
                self.supports(Feature::Curve(FastVariables::Exact))
            }
            Feature::Analysis(fast) => {
                require(
                    !optimiser.is_told_overlaps(),
                    "the optimal rule has no rate, and no step on a plateau",
                )?;
                require(self.training.batch == 1, "large α is analysed without batches only")?;
                require(
                    !self.has_structure(),
                    "large α is analysed without a spectrum, mixture, tasks or drift only",
                )?;
                self.supports(Feature::Curve(fast))
            }
            Feature::Optimize(fast) => {
                fits_its_optimiser(self).map_err(|reason| format!("the optimal rule {reason}"))?;
                self.supports(Feature::Curve(fast))
            }
        }
    }
}

fn few_units(net: &TwoLayer) -> Support {
    require(
        net.students().max(net.teachers()) <= MOST_UNITS
            || net.training.eta_squared != EtaSquared::Full,
        format!(
            "the theory covers at most {MOST_UNITS} hidden units with all of its η² term; set \
             `theory.eta_squared = \"noise\"`"
        ),
    )
}

/// Refuses the other theories where only the learning curve has been derived.
fn has_more_than_a_curve(net: &TwoLayer, feature: Feature) -> Support {
    let is_finite_size = matches!(feature, Feature::Fluctuations | Feature::Diffusion);
    let obstacles = [
        (net.training.optimiser.betas().is_some(), "Adam and signSGD"),
        (
            net.training.eta_squared != EtaSquared::Full,
            "a `theory.eta_squared` other than \"full\"",
        ),
        (net.spectrum.is_real(), "`data.file` and `data.latent`"),
        (net.average.is_some() && !is_finite_size, "a case with `observe.average`"),
    ];
    obstacles.into_iter().try_for_each(|(applies, what)| {
        require(!applies, format!("for {what}, the theory gives the learning curve only"))
    })
}

/// Its equations need components that are independent, and all alike within a block.
fn curve_of_adam(net: &TwoLayer, betas: [Beta; 2]) -> Support {
    let obstacles = [
        (net.typed.is_some(), "a typed model"),
        (net.spectrum.is_real(), "`data.file` or `data.latent`, whose components are correlated"),
        (net.sources != Sources::Teacher, "`data.mixture` or `tasks`"),
        (!net.teacher.drift.is_zero(), "`teacher.drift`"),
        (net.training.constraint == Constraint::Sphere, "`training.constraint`"),
        (
            match betas {
                [Beta::Fixed(first), Beta::Fixed(second)] => first > 0.0 && first * first >= second,
                [Beta::Slow(_), Beta::Fixed(second)] => second == 0.0,
                [_, Beta::Slow(_)] => false,
            },
            "β₁² ≥ β₂ in `training.betas`, where the steps have no finite variance",
        ),
    ];
    obstacles.into_iter().try_for_each(|(applies, what)| {
        require(!applies, format!("Adam and signSGD have no theory with {what}"))
    })
}

/// The Fisher matrix and the posterior have closed forms for the soft committee machine only.
fn fits_its_optimiser(net: &TwoLayer) -> Support {
    let training = &net.training;
    let needs = [
        (
            !training.optimiser.is_told_overlaps() || net.teachers() <= 2,
            "`teacher.hidden` of 1 or 2",
        ),
        (net.typed.is_none(), "`model = \"two-layer\"`"),
        (!net.has_structure(), "white inputs, and no `data.mixture`, `tasks` or `teacher.drift`"),
        (net.architecture == Architecture::Full, "`network.architecture = \"full\"`"),
        (
            net.common_unit().is_some_and(Unit::is_standard_erf),
            "`network.activation = \"erf\"` in both networks",
        ),
        (training.loss.is_square(), "`training.loss = \"square\"`"),
        (!net.teacher.has_flips(), "`teacher.flip_probability = 0`"),
        (training.descends_its_loss(), OWN_GRADIENT),
        (training.steps_freely(), "`training.batch = 1` and `training.constraint = \"none\"`"),
        (net.output.is_linear(), "`network.output = \"linear\"`"),
        (training.second_layer == Plasticity::Fixed, "`training.second_layer = \"fixed\"`"),
        (!net.has_thresholds(), "thresholds that are fixed at zero"),
        (
            training.eta.iter().all(|rate| *rate == training.eta[0]),
            "one `training.eta` for all units",
        ),
    ];
    needs.into_iter().try_for_each(|(holds, need)| {
        require(
            holds || training.optimiser.follows_gradient(),
            format!("needs {need}; change that, or use \"backprop\""),
        )
    })
}

/// The law of a fast w comes from its moments, and that of a fast θ from a grid.
fn stationary_law(net: &TwoLayer) -> Support {
    let (weights, thresholds) =
        (net.training.second_layer.is_fast(), net.training.thresholds.is_fast());
    let obstacles = [
        (weights && thresholds, "a fast second layer with fast thresholds"),
        (weights && !net.output.is_linear(), "a fast second layer under a nonlinear output"),
        (
            weights && (net.students() > 3 || net.teachers() > 4),
            "a fast second layer beyond 3 student or 4 teacher units",
        ),
        (thresholds && !net.unit.is_smooth(), "a fast threshold on a unit with a kink"),
        (
            thresholds && (net.students() > 1 || net.teachers() > 2),
            "fast thresholds beyond 1 student or 2 teacher units",
        ),
    ];
    obstacles.into_iter().try_for_each(|(applies, what)| {
        let remedy = "`theory.fast_variables = \"mean-field\"` gives an approximation";
        require(!applies, format!("there is no exact theory for {what}; {remedy}"))
    })
}

fn curve_on_a_set(net: &TwoLayer) -> Support {
    few_units(net)?;
    let training = &net.training;
    let mut rates = training.eta.iter().chain([&training.weight_decay]);
    let is_solvable = net.is_one_linear_map() && rates.all(|rate| rate.constant().is_some());
    let covers = |holds, what: &str| {
        require(holds, format!("with `data.training_set`, the theory covers {what}"))
    };
    covers(training.optimiser.is_backprop(), "only `training.rule = \"backprop\"`")?;
    covers(net.average.is_none(), "no `observe.average`")?;
    covers(net.fits_by_least_squares(), &format!("only {LEAST_SQUARES}"))?;
    covers(!net.has_fast_variables(), "no fast `training.second_layer` or `training.thresholds`")?;
    covers(
        is_solvable || net.students() <= MOST_STUDENTS_ON_A_SET,
        &format!("`student.hidden` up to {MOST_STUDENTS_ON_A_SET}"),
    )
}
