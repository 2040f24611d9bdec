//! Picks the part of the built-in theory that covers a case.

use ndarray::Array2;
use orderpar_model::two_layer::TwoLayer;
use orderpar_model::{Case, Closure, Feature, Init, Model, Observables, Quantity};
use orderpar_theory::{
    Curve, Fluctuations, PathRequest, Paths, Start, TheoryError, perceptron, training_set,
    two_layer,
};

/// Whether the built-in theory covers the case. It answers at once.
pub(crate) fn availability(case: &Case) -> Result<(), TheoryError> {
    let (dynamics, fast) = (&case.dynamics, case.theory.fast_variables);
    dynamics.supports(Feature::Curve(fast)).map_err(TheoryError::Unavailable)?;
    let network = dynamics.two_layer().filter(|_| dynamics.data.is_fresh());
    network.map_or(Ok(()), |network| two_layer::availability(network, fast))
}

/// The symmetry that only round-off could break, if the built-in theory starts on one.
pub(crate) fn trap(case: &Case) -> Option<String> {
    let is_built_in = case.theory.start_alpha.is_none() && availability(case).is_ok();
    let moves = case.alphas.last().is_some_and(|&last| last > 0.0);
    let network = case.dynamics.two_layer().filter(|_| is_built_in && moves)?;
    two_layer::symmetry_trap(network, case.dynamics.init)
}

pub(crate) fn curve(
    case: &Case,
    alphas: &[f64],
    start: Option<&Start>,
) -> Result<Curve, TheoryError> {
    check_formulas(case)?;
    let mut curve = match &case.dynamics.model {
        _ if case.theory.closure == Closure::Replica => {
            training_set::replica_curve(&case.dynamics, alphas)
        }
        _ if case.dynamics.data.training_set.is_some() => {
            training_set::curve(&case.dynamics, alphas)
        }
        Model::Perceptron(model) => perceptron::curve(model, alphas, start),
        Model::TwoLayer(network) => two_layer::exact_curve(&case.dynamics, alphas).map_or_else(
            || {
                two_layer::curve_on(
                    network,
                    (case.dynamics.data.inputs, case.theory.fast_variables),
                    alphas,
                    start,
                )
            },
            Ok,
        ),
    }?;
    if case.dynamics.data.test_examples > 0 {
        curve
            .rows
            .iter_mut()
            .chain(&mut curve.errors)
            .for_each(|row| row.push(row[Observables::EPS_G]));
    }
    Ok(curve)
}

/// What to know of a theory that is not the limit N → ∞.
pub(crate) fn approximation(case: &Case) -> Option<&'static str> {
    /// At this b/N, Adam's runs lie 2% from its equations.
    const LONGEST_STEP: f64 = 0.05;
    let training = case.dynamics.two_layer().map(|network| &network.training);
    let is_long =
        case.dynamics.batch() as f64 > LONGEST_STEP * case.simulation.largest_size() as f64;
    let reasons = [
        (
            case.theory.closure == Closure::Replica,
            "the replica closure is approximate: good at p/N = 16, rough at 4 and qualitative at 1, so a gap \
             speaks against the closure and not against the simulation",
        ),
        (
            training.is_some_and(|it| it.optimiser.betas().is_some() && it.batch > 1) && is_long,
            "the theory of Adam is approximate for batches beyond N/20: it is off by about 10% at N/4, and by 40% \
             at N",
        ),
    ];
    reasons.into_iter().find(|it| it.0 && case.theory.file.is_none()).map(|it| it.1)
}

/// Whether the curve is the exact mean at the case's N.
pub(crate) fn is_exact_mean(case: &Case) -> bool {
    two_layer::has_exact_curve(&case.dynamics, case.last_alpha())
}

/// Why runs of N = `size` need not follow the curve: their spectrum is too steep, or their starts differ too much.
pub(crate) fn missing_limit(case: &Case, size: usize) -> Option<&'static str> {
    let case = case.at(size);
    if case.dynamics.is_wide(size) && case.dynamics.init == Init::Random {
        return Some(
            "with so few inputs each run starts far from the theory's start; set `student.init = \"shared\"`",
        );
    }
    two_layer::missing_limit(&case.dynamics, size, case.last_alpha())
}

/// Fails if a unit, a target or a loss is not finite where the first examples will take it.
pub(crate) fn check_formulas(case: &Case) -> Result<(), TheoryError> {
    Ok(case.dynamics.two_layer().map_or(Ok(()), two_layer::check_formulas)?)
}

/// Whether each α that the curve is asked for takes milliseconds.
pub(crate) fn has_costly_rows(case: &Case) -> bool {
    case.theory.file.is_none() && case.dynamics.two_layer().is_some_and(two_layer::has_costly_rows)
}

/// Whether the curve takes a second at most.
pub(crate) fn is_quick(case: &Case) -> bool {
    let network = case.dynamics.two_layer().filter(|_| case.dynamics.data.is_fresh());
    network.is_some_and(|it| two_layer::is_quick(it, case.theory.fast_variables))
}

/// The networks of a case without their average, which changes no training and has no theory at finite N.
fn without_average(network: &TwoLayer) -> TwoLayer {
    TwoLayer { average: None, ..network.clone() }
}

/// For each recorded quantity, its place in the rows of the theories at finite N, if they have it.
fn places_at_finite_size(case: &Case) -> Vec<Option<usize>> {
    let mut places = 0..;
    let place = |quantity: &Quantity| match quantity {
        Quantity::EpsAvg => None,
        // The error on test examples has the mean of ε_g.
        Quantity::EpsTest => Some(Observables::EPS_G),
        _ => places.next(),
    };
    case.observables.recorded().iter().map(place).collect()
}

/// The order 1/N that the case would have on fresh Gaussian inputs.
pub(crate) fn fluctuations(case: &Case, alphas: &[f64]) -> Result<Fluctuations, TheoryError> {
    let mut orders = match &case.dynamics.model {
        Model::Perceptron(model) => perceptron::fluctuations(model, case.dynamics.init, alphas),
        Model::TwoLayer(network) => {
            two_layer::fluctuations(&without_average(network), case.dynamics.init, alphas)
        }
    }?;
    let places = places_at_finite_size(case);
    for order in orders.iter_mut().flatten() {
        let entry = |(i, k): (usize, usize)| {
            places[i].zip(places[k]).map_or(0.0, |it| order.covariance[it])
        };
        order.covariance = Array2::from_shape_fn((places.len(), places.len()), entry);
        order.bias =
            places.iter().map(|place| place.map_or(f64::NAN, |it| order.bias[it])).collect();
    }
    Ok(orders)
}

/// The paths of the diffusion.
pub(crate) fn paths(case: &Case, request: &PathRequest<'_>) -> Result<Paths, TheoryError> {
    let mut paths = match &case.dynamics.model {
        Model::Perceptron(model) => perceptron::paths(model, request),
        Model::TwoLayer(network) => two_layer::paths(&without_average(network), request),
    }?;
    let places = places_at_finite_size(case);
    let width = places.iter().flatten().max().map_or(1, |last| last + 1);
    for values in [&mut paths.values, &mut paths.coarse] {
        let rows = values.chunks_exact(width);
        *values = rows
            .flat_map(|row| places.iter().map(|place| place.map_or(f64::NAN, |it| row[it])))
            .collect();
    }
    Ok(paths)
}

/// ε_g on the plateau that the runs leave in their escape, and its unstable rate.
pub(crate) fn plateau(case: &Case) -> Option<(f64, f64)> {
    let escape = case.escape.filter(|it| it.observable == Observables::EPS_G);
    let level = escape.map_or(f64::NEG_INFINITY, |it| it.level);
    let network = case
        .dynamics
        .two_layer()
        .filter(|_| case.dynamics.data.is_fresh() && case.by_size.is_empty())?;
    let found = two_layer::plateau(network, case.theory.fast_variables, level).ok()??;
    Some((found.eps_g, found.lambda_u))
}
