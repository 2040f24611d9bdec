//! A table whose rows count for themselves, with no α.

use super::cells::{self, canonical, value};
use super::names::{Columns, Names};
use super::{Read, intact_grid, no_number};
use crate::bounds::{Bounds, without_round_off};
use crate::text::Decoded;

/// The numbers in each of the `wanted` columns that there is. The first must be there, and a single
/// column is taken for it whatever its name.
pub(crate) fn lists<const N: usize>(
    decoded: &Decoded<'_>,
    columns: &Columns,
    wanted: [&str; N],
    bounds: &Bounds,
) -> Result<Read<[Option<Vec<f64>>; N]>, String> {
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
    let unread = names.unread(places.iter().flatten().copied()).into_iter().next();
    let unread = unread.filter(|_| columns.0.is_empty()).map(|name| {
        format!(
            "has a column `{name}` that is not read; name it {}, remove it, or pick the columns with \
             the key `columns`, as in `columns = {{ {} = {} }}`",
            wanted.join(" or "),
            wanted[0],
            places[0].unwrap_or(0) + 1
        )
    });
    let mut lists = [const { None }; N];
    for ((list, place), name) in lists.iter_mut().zip(places).zip(wanted) {
        let Some(place) = place else { continue };
        let number = |(line, row): &super::Row| {
            let cell = row.get(place).unwrap_or("");
            value(cell)
                .filter(|number| number.is_finite())
                .ok_or_else(|| no_number(cell, name, *line))
        };
        let numbers = without_round_off(grid.rows.iter().map(number).collect::<Result<_, _>>()?);
        if let Some((number, (line, _))) =
            numbers.iter().zip(&grid.rows).find(|it| !bounds.0.contains(it.0))
        {
            return Err(format!(
                "has {number:?} under `{name}` in line {line}; make it {}",
                bounds.1
            ));
        }
        *list = Some(numbers);
    }
    Ok((lists, unread.or(grid.unread_row)))
}
