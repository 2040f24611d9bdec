//! The warning about a start whose symmetry keeps the theory from ever learning the teacher.

use orderpar_model::Init;
use orderpar_model::two_layer::{Architecture, Plasticity, TwoLayer};

use super::groups::Groups;
use super::symmetry::{Symmetry, symmetries};

/// The symmetry that the start has and a perfect student lacks, with the seed that breaks it.
pub fn symmetry_trap(net: &TwoLayer, init: Init) -> Option<String> {
    let found = symmetries(net, &net.student);
    // The axes of a mixture are no units that the student would have to find.
    let of_teacher = || {
        silent_students(net, &found)
            .or_else(|| unsigned_teachers(net, &found))
            .or_else(|| twin_teachers(net, &found))
    };
    let cause = net
        .sources
        .clusters()
        .is_empty()
        .then(of_teacher)
        .flatten()
        .or_else(|| twin_students(net, &found))?;
    let overlaps = match net.architecture {
        Architecture::Full => "R = { normal = 1e-3 }",
        Architecture::Tree => "R = 1e-3",
    };
    let start = match init {
        Init::Exact => format!("`student.{overlaps}`"),
        Init::Random => format!("`{overlaps}` in `student`, with `init = \"exact\"`"),
    };
    let room = if net.student.q.diag().iter().any(|&length| length == 0.0) {
        " with `student.Q` above zero"
    } else {
        ""
    };
    Some(format!(
        "{cause}, a symmetry that the theory keeps for ever and only fluctuations break; \
         break it with {start}{room}"
    ))
}

/// Units with R = 0 whose w is zero, or fast and so zero on average, never start to learn.
fn silent_students(net: &TwoLayer, found: &[Symmetry]) -> Option<String> {
    let flips = found.iter().filter(|symmetry| symmetry.students.exchanged().is_none());
    let silent: Vec<usize> = flips.flat_map(|symmetry| symmetry.students.moved()).collect();
    let additive = net.unit.is_linear() && net.architecture == Architecture::Full;
    let needed = if additive { 1 } else { net.teacher.v.iter().filter(|&&v| v != 0.0).count() };
    let needed = net
        .typed
        .as_ref()
        .map_or(needed, |rule| (0..net.teachers()).filter(|&n| rule.involves(n)).count());
    let weight = match net.training.second_layer {
        _ if net.typed.is_some() => "",
        Plasticity::Fixed => return None,
        Plasticity::Slow(_) => " and w = 0",
        Plasticity::Fast(_) => " and a fast w",
    };
    let unit = silent.first().filter(|_| net.students() - silent.len() < needed)? + 1;
    Some(format!("student unit {unit} starts with R = 0{weight}, so its sign is undecided"))
}

/// A teacher unit that could point either way is never found from R = 0.
fn unsigned_teachers(net: &TwoLayer, found: &[Symmetry]) -> Option<String> {
    let flips = found.iter().filter(|symmetry| symmetry.teachers.exchanged().is_none());
    let is_used = |&n: &usize| {
        net.teacher.target.iter().all(|target| target.expression().uses(n))
            && net.typed.iter().all(|rule| rule.involves(n))
    };
    let unit = flips.flat_map(|symmetry| symmetry.teachers.moved()).find(is_used)? + 1;
    Some(format!(
        "the examples do not show the sign of teacher unit {unit}, and R starts at 0 there"
    ))
}

fn can_specialise(net: &TwoLayer) -> bool {
    !net.unit.is_linear() && net.students() > 1
}

fn twin_teachers(net: &TwoLayer, found: &[Symmetry]) -> Option<String> {
    let teacher = &net.teacher;
    let (n, m) = found
        .iter()
        .filter(|symmetry| can_specialise(net) && symmetry.students.exchanged().is_none())
        .filter_map(|symmetry| symmetry.teachers.exchanged())
        .find(|&(n, m)| teacher.v[n] != 0.0 && teacher.t[[n, m]].abs() < teacher.t[[n, n]])?;
    Some(format!("teacher units {} and {} are interchangeable at the start", n + 1, m + 1))
}

fn twin_students(net: &TwoLayer, found: &[Symmetry]) -> Option<String> {
    let mut groups = Groups::new(net.students());
    for symmetry in found.iter().filter(|symmetry| symmetry.teachers.exchanged().is_none()) {
        groups.join_exchanged(symmetry.students.exchanged());
    }
    let groups = groups.members();
    // Twins can share the work of one teacher unit if their weights, or their lengths, can adjust.
    let can_share = net.training.second_layer != Plasticity::Fixed || net.unit.is_homogeneous();
    let useful = groups.iter().filter(|group| can_share || group.len() == 1).count();
    let twins = groups.iter().find(|group| group.len() > 1)?;
    (can_specialise(net) && useful < net.teachers()).then(|| {
        format!("student units {} and {} start with the same overlaps", twins[0] + 1, twins[1] + 1)
    })
}
