//! The ways in which people and programs write a cell.

/// A cell without the blanks and quotes around it.
pub(super) fn bare(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || "\"'\u{200B}\u{FEFF}".contains(c))
}

/// A column's name without the ways in which people vary it.
pub(super) fn canonical(name: &str) -> String {
    let spellings =
        [("α", "alpha"), ("η", "eta"), ("ε", "eps"), ("ρ", "rho"), (" ", "_"), ("-", "_")];
    spellings.iter().fold(bare(name).to_lowercase(), |name, (from, to)| name.replace(from, to))
}

/// The number in a cell, in the notation of C, Fortran or Mathematica and with either decimal mark.
/// A cell that says it has none gives NaN, and any other text gives nothing.
pub(super) fn value(cell: &str) -> Option<f64> {
    const MISSING: [&str; 8] =
        ["", "na", "n/a", "#n/a", "null", "none", "missing", "indeterminate"];
    let cell = bare(cell.split(" #").next().unwrap_or(cell)).to_lowercase();
    let plain = cell.replace('−', "-").replace("*^", "e").replace('d', "e").replace(',', ".");
    match plain.parse::<f64>() {
        Ok(number) => Some(if number.is_finite() { number + 0.0 } else { f64::NAN }),
        Err(_) => MISSING.contains(&cell.as_str()).then_some(f64::NAN),
    }
}

pub(super) fn is_number(cell: &str) -> bool {
    value(cell).is_some_and(f64::is_finite)
}

/// Refuses to guess where a comma or a point could separate thousands. `cells` come with their line.
pub(super) fn require_one_decimal_mark<'a>(
    cells: impl Iterator<Item = (usize, &'a str)> + Clone,
) -> Result<(), String> {
    let with = |mark| cells.clone().filter(move |it| it.1.contains(mark) && is_number(it.1));
    let Some((line, cell)) = with(',').next() else { return Ok(()) };
    let could_be_thousands = |(_, cell): (usize, &str)| {
        let (whole, rest) = bare(cell).trim_start_matches('-').split_once(',').unwrap_or_default();
        let is_group = rest.len() == 3 && rest.bytes().all(|byte| byte.is_ascii_digit());
        is_group && (1..=3).contains(&whole.len()) && !whole.starts_with('0')
    };
    let doubt = match with('.').next() {
        Some((line, other)) => format!(" and `{other}` in line {line}; use one decimal mark"),
        None if with(',').all(could_be_thousands) => {
            ", where the comma may mark decimals or thousands; write decimals with a point".into()
        }
        None => return Ok(()),
    };
    Err(format!("has `{cell}` in line {line}{doubt}, and nothing between thousands"))
}
