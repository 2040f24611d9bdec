//! A table whose rows count for themselves, with no α.

use super::cells::{self, canonical, value};
use super::names::{Columns, Names};
use super::{intact_grid, no_number};
use crate::entry::Bounds;
use crate::text::Decoded;

/// The numbers in each of the `wanted` columns that there is. The first must be there, and a single
/// column is taken for it whatever its name.
pub(crate) fn lists<const N: usize>(
    decoded: &Decoded<'_>,
    columns: &Columns,
    wanted: [&str; N],
    bounds: &Bounds,
) -> Result<[Option<Vec<f64>>; N], String> {
    let is_name =
        |name: &str| wanted.contains(&canonical(name).as_str()) || columns.marks_header(name);
    let grid = intact_grid(decoded, is_name)?;
    cells::require_one_decimal_mark(
        grid.rows.iter().flat_map(|(line, row)| row.iter().map(|cell| (*line, cell))),
    )?;
    let names = Names::without_alpha(&grid, columns)?;
    let mut places = names.columns_of(&wanted)?;
    if places.iter().all(Option::is_none) && names.labels().len() == 1 {
        places[0] = Some(0);
    } else if places[0].is_none() {
        return Err(format!(
            "has no column `{0}`; its columns are {1}; name it in a header, or with the key `columns`, \
             as in `columns = {{ {0} = 1 }}`",
            wanted[0],
            names.labels().join(", ")
        ));
    }
    let mut lists = [const { None }; N];
    for ((list, place), name) in lists.iter_mut().zip(places).zip(wanted) {
        let Some(place) = place else { continue };
        let number = |(line, row): &super::Row| {
            let cell = row.get(place).unwrap_or("");
            match value(cell).filter(|number| number.is_finite()) {
                Some(number) if bounds.0.contains(&number) => Ok(number),
                Some(number) => Err(format!(
                    "has {number:?} under `{name}` in line {line}; make it {}",
                    bounds.1
                )),
                None => Err(no_number(cell, name, *line)),
            }
        };
        *list = Some(grid.rows.iter().map(number).collect::<Result<_, _>>()?);
    }
    Ok(lists)
}
