//! Reads the names that the user gives to the columns of a table.

use toml::Value;

use crate::entry::Entry;
use crate::error::Parsed;
use crate::table::{Column, Columns};

/// Reads a key `columns`: our names in the order of the columns, or a table that points to them.
pub(crate) fn read(entry: Option<Entry<'_>>) -> Parsed<Columns> {
    let Some(entry) = entry else { return Ok(Columns::default()) };
    let column = |value: &Value| match value {
        Value::String(name) => Ok(Column::Name(name.clone())),
        _ => Ok(Column::Number(entry.part(value).count(1..=u32::MAX.into())? as usize)),
    };
    Ok(Columns(match entry.value.as_ref() {
        Value::Array(_) => {
            entry.list(Entry::text)?.into_iter().zip((1..).map(Column::Number)).collect()
        }
        Value::Table(table) => table
            .iter()
            .map(|(name, value)| Ok((name.clone(), column(value)?)))
            .collect::<Parsed<_>>()?,
        _ => {
            return Err(entry.expected(
                "a list such as [\"alpha\", \"eps_g\"], or a table such as { alpha = 1, eps_g = \"eg\" }",
            ));
        }
    }))
}
