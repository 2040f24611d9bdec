//! The spectrum at student = teacher, and the critical and the optimal rate.

use orderpar_math::work;
use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::two_layer::{
    Fisher, LEAST_SQUARES, NoiseLevels, Optimiser, Plasticity, TwoLayer,
};
use orderpar_model::{FastVariables, Schedule};

use super::blocks::PerfectStudent;
use super::modes::Modes;
use super::summary::Analysis;
use crate::two_layer::availability::available_equations;
use crate::two_layer::equations::Equations;
use crate::two_layer::layout::Layout;
use crate::two_layer::linalg::largest;
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;
use crate::{TheoryError, budget};

const NOT_FINITE: Refusal = Refusal("the Jacobian is not finite");

/// The `momentum` above which the one-example form is unstable at the solution, which for K ≠ M is
/// taken to have the overlaps Q of the start. The exact form has no such bound.
///
/// The momentum then relaxes as P does under backpropagation, so the bound is that rule's η_c.
pub fn largest_stable_momentum(net: &TwoLayer) -> Option<f64> {
    let Optimiser::MatrixMomentum { fisher: Fisher::Single, .. } = net.training.optimiser else {
        return None;
    };
    let mut plain = net.clone();
    plain.training.optimiser = Optimiser::Backprop;
    plain.error = plain.training.loss.clone();
    plain.training.eta.fill(Schedule::Constant(1.0));
    if net.students() != net.teachers() {
        plain.teacher.t = net.student.q.clone();
        plain.student.r = net.student.q.clone();
    }
    (plain.teacher.v, plain.teacher.theta) = (net.student.w.clone(), net.student.theta.clone());
    analyze(&plain, FastVariables::Exact).ok()?.eta_c
}

/// The linear stability of student = teacher.
pub fn analyze(net: &TwoLayer, fast: FastVariables) -> Result<Analysis, TheoryError> {
    let equations = available_equations(net, fast)?;
    // The spread of a fast variable is of second order in a deviation inside the teacher's span.
    let at_minimum = Equations::new(net, FastVariables::AtMinimum, Resolution::Fine);
    let mut analysis = Analysis::default();
    let rates =
        Rates { noise: NoiseLevels::default(), decay: 0.0, decay_w: 0.0, ..Rates::at(net, 0.0) };
    let layout = Layout::full(net, &equations.basis);
    // The spectrum takes three drifts for each pair of units, and then the eigenvalues.
    let (size, limit) = (layout.slots().len() as f64, budget::SPECTRUM);
    let is_too_long = || {
        let drifts = 3.0 * layout.pairs().len() as f64;
        drifts * equations.cost(&layout, limit / drifts) + 0.5 * work::PRODUCT * size.powi(3)
            > limit
    };
    if net.typed.is_some() {
        analysis.remark("eta_c and eta_opt are for two layers; `--fixed-points` gives the eigenvalues of a typed model");
    } else if !net.training.optimiser.is_backprop() {
        analysis.remark("the spectrum at student = teacher is for backpropagation only");
    } else if !net.fits_by_least_squares() {
        analysis.remark(&format!("the spectrum at student = teacher needs {LEAST_SQUARES}"));
    } else if net.students() != net.teachers() {
        analysis.remark("the spectrum at student = teacher needs as many student as teacher units");
    } else if largest(&rates.eta) == 0.0 {
        analysis.remark("the spectrum needs `training.eta` above zero at alpha = 0");
    } else if is_too_long() {
        analysis.remark("the spectrum would take too long for so many hidden units of this kind");
    } else {
        let point = PerfectStudent::new(&equations, &rates);
        let modes = point.inside(&at_minimum).and_then(|inside| {
            Modes::new(&inside, point.outside(&equations)?, &net.unit).ok_or(NOT_FINITE)
        });
        match modes.and_then(|modes| describe(&modes, net, &rates).ok_or(NOT_FINITE)) {
            Ok(described) => analysis = described,
            Err(refusal) => analysis.remark(&format!("at student = teacher, {refusal}")),
        }
    }
    Ok(analysis)
}

fn describe(modes: &Modes, net: &TwoLayer, rates: &Rates) -> Option<Analysis> {
    let eta = largest(&rates.eta);
    let critical = modes.critical_factor();
    let mut analysis = Analysis {
        eta_c: critical.map(|factor| factor * eta),
        eta_opt: critical.map(|factor| modes.optimal_factor(factor) * eta),
        ..Analysis::default()
    };
    let training = &net.training;
    let schedules = [&training.eta, training.second_layer.rates(), training.thresholds.rates()];
    if schedules.into_iter().flatten().all(|rate| rate.constant().is_some()) {
        let mut eigenvalues = modes.outside(1.0)?;
        analysis.lambda_1 = eigenvalues.last().copied();
        analysis.lambda_2 = modes.inside.first().map(|rate| -rate);
        analysis.eps_g_exponent = modes.exponent(1.0);
        eigenvalues.extend(modes.inside.iter().map(|rate| -rate));
        eigenvalues.extend(&modes.idle);
        eigenvalues.sort_by(|a, b| b.total_cmp(a));
        analysis.eigenvalues = eigenvalues;
    } else {
        analysis.remark(
            "a scheduled rate has no eigenvalues; eta_c and eta_opt keep the ratios at alpha = 0",
        );
    }
    assumptions(modes, net, rates).for_each(|remark| analysis.remark(remark));
    Some(analysis)
}

/// Where the fixed point that was analysed is not the one that this student reaches.
fn assumptions(modes: &Modes, net: &TwoLayer, rates: &Rates) -> impl Iterator<Item = &'static str> {
    let (training, eta) = (&net.training, largest(&rates.eta));
    let is_disturbed = !net.teacher.noise_std.is_zero() || training.decays();
    let remarks = [
        (
            rates.eta.iter().any(|&rate| rate != eta),
            "eta_c and eta_opt are for the largest rate, with the others in proportion",
        ),
        (
            is_disturbed,
            "noise and weight decay keep eps_g above zero; the spectrum, eta_c and eta_opt are those \
             without them, and `orderpar optimize` finds the best rate with them",
        ),
        (
            training.second_layer == Plasticity::Fixed && net.student.w != net.teacher.v,
            "the spectrum takes the fixed second layer at w = v, which differs from `student.w`",
        ),
        (
            training.thresholds == Plasticity::Fixed && net.student.theta != net.teacher.theta,
            "the spectrum takes the fixed thresholds at the teacher's, not at `student.theta`",
        ),
        (
            net.unit.is_homogeneous() && training.second_layer != Plasticity::Fixed,
            "a run may end at another ratio of w to the length of J, with other rates; these are for w = v",
        ),
        (
            !modes.idle.is_empty(),
            "lambda_1 and lambda_2 skip the modes that eps_g does not depend on",
        ),
    ];
    remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark))
}
