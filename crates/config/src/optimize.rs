//! Reads the `optimize` table.

use orderpar_model::{Controls, DefinedControl, Dynamics, Optimize};

use crate::arrays::MODERATE;
use crate::bounds::POSITIVE;
use crate::choices;
use crate::entry::Entry;
use crate::error::Parsed;
use crate::reader::Reader;

const MAX_CELLS: u64 = 100_000;

/// Nothing unless the case has two layers and fresh examples.
pub(crate) fn read(reader: &Reader<'_>, dynamics: &Dynamics, end: f64) -> Parsed<Option<Optimize>> {
    // Whether the theory reaches this network is for the search to say; the keys are not at fault.
    if dynamics.two_layer().is_none() || !dynamics.data.is_fresh() {
        return Ok(None);
    }
    let entry = reader.get("optimize.controls");
    let (controls, defined) = match entry.value.as_table() {
        Some(table) if !table.is_empty() => {
            let each =
                table.iter().map(|(name, bounds)| defined_control(&entry.part(bounds), name));
            (Controls::Defined, each.collect::<Parsed<_>>()?)
        }
        _ => (entry.choice(choices::CONTROLS)?, Vec::new()),
    };
    let has_decay = controls == Controls::EtaAndDecay;
    let cells =
        reader.written("optimize.cells").map(|entry| entry.count(1..=MAX_CELLS)).transpose()?;
    Ok(Some(Optimize {
        method: reader.get("optimize.method").choice(choices::METHOD)?,
        controls,
        eta_max: if defined.is_empty() {
            reader.optional_number("optimize.eta_max", &POSITIVE)?
        } else {
            None
        },
        defined,
        weight_decay_max: if has_decay {
            reader.get("optimize.weight_decay_max").number(&POSITIVE)?
        } else {
            0.0
        },
        cells: cells.map(|cells| cells as usize),
        end,
        eta_w_follows: reader.layer_of("training.eta_w").is_none() && dynamics.typed().is_none(),
        eta_theta_follows: reader.layer_of("training.eta_theta").is_none(),
    }))
}

/// The constant of this `name`, between the `bounds`.
fn defined_control(bounds: &Entry<'_>, name: &str) -> Parsed<DefinedControl> {
    let value = bounds.definitions.peek(name).and_then(|value| bounds.part(value).peek_number());
    let Some((at_end, _)) = value else {
        return Err(bounds.error(format!(
            "names `{name}`, which is no defined constant; give `define.{name}` a number"
        )));
    };
    match bounds.list(|item| item.number(&MODERATE))?[..] {
        [low, high] if low < high => {
            Ok(DefinedControl { name: name.to_owned(), low, high, at_end })
        }
        _ => Err(bounds.expected(format!("two bounds for `{name}`, the lower first"))),
    }
}
