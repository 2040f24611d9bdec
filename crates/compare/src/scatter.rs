//! How far apart runs are, on the scale of their order parameters.

use orderpar_model::{Case, Quantity};

/// The largest spread of a slow order parameter, over the size that such a parameter has.
pub(crate) fn scatter(case: &Case, recorded: &[f64], spreads: &[f64]) -> f64 {
    let quantities = case.observables.recorded();
    let Some(network) = case.dynamics.two_layer() else {
        let rho = quantities.iter().position(|&quantity| quantity == Quantity::Rho);
        return rho.map_or(0.0, |rho| spreads[rho]);
    };
    let mut state = network.student.clone();
    state.read(quantities, recorded);
    // A unit that is small or pruned is measured against the smallest teacher unit.
    let lengths = network.teacher.t.diag();
    let least =
        lengths.iter().copied().filter(|&length| length > 0.0).reduce(f64::min).unwrap_or(1.0);
    // A short unit matters as much as a long one if a large weight, of either sign, makes up for it.
    let mut widths = network.student.clone();
    widths.read(quantities, spreads);
    let teacher_weight = network.label_scale();
    let student = |unit: usize| {
        let in_heads = state.w.iter().zip(&widths.w).skip(unit).step_by(network.students());
        let gain = in_heads
            .filter(|_| network.typed.is_none())
            .map(|(w, width)| w.hypot(*width) / teacher_weight)
            .fold(1.0, f64::max);
        state.q[[unit, unit]].max(least / (gain * gain)).max(1e-6 * least).sqrt()
    };
    let weight = state
        .w
        .iter()
        .chain([&teacher_weight])
        .fold(f64::MIN_POSITIVE, |most, weight| most.max(weight.abs()));
    let training = &network.training;
    let relative = quantities.iter().zip(spreads).map(|(&quantity, spread)| match quantity {
        Quantity::StudentOverlap(i, k) => spread / (student(i) * student(k)),
        Quantity::TeacherOverlap(i, n) => spread / (student(i) * lengths[n].max(least).sqrt()),
        Quantity::Weight(_) | Quantity::HeadWeight(..) if !training.second_layer.is_fast() => {
            spread / weight
        }
        Quantity::Threshold(_) if !training.thresholds.is_fast() => *spread,
        _ => 0.0,
    });
    relative.fold(0.0, f64::max)
}

/// The size against which the round-off of each `recorded` order parameter is measured, and nothing for
/// the errors.
pub(crate) fn magnitudes(case: &Case, recorded: &[f64]) -> Vec<Option<f64>> {
    let quantities = case.observables.recorded();
    let network = case.dynamics.two_layer();
    let mut state = network.map(|network| network.student.clone());
    state.iter_mut().for_each(|state| state.read(quantities, recorded));
    let student = |unit: usize| state.as_ref().map_or(1.0, |it| it.q[[unit, unit]].abs().sqrt());
    let length = quantities.iter().position(|&it| it == Quantity::Q).map(|at| recorded[at].abs());
    let of = |&quantity: &Quantity| match quantity {
        Quantity::StudentOverlap(i, k) => Some(student(i) * student(k)),
        Quantity::TeacherOverlap(i, n) => Some(student(i) * network?.teacher.t[[n, n]].sqrt()),
        Quantity::Q => length,
        Quantity::R => length.map(f64::sqrt),
        Quantity::EpsP | Quantity::EpsT => None,
        error if error.is_generalization_error() => None,
        weight if weight.is_weight() => Some(network?.label_scale()),
        _ => Some(1.0),
    };
    quantities.iter().map(of).collect()
}
