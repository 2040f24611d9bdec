//! Reads the `optimize` table.

use orderpar_model::{Controls, Dynamics, Optimize};

use crate::bounds::POSITIVE;
use crate::choices;
use crate::error::Parsed;
use crate::reader::Reader;

const MAX_CELLS: u64 = 100_000;

/// Nothing unless the case has two layers and fresh examples.
pub(crate) fn read(reader: &Reader<'_>, dynamics: &Dynamics, end: f64) -> Parsed<Option<Optimize>> {
    // Whether the theory reaches this network is for the search to say; the keys are not at fault.
    if dynamics.two_layer().is_none() || !dynamics.data.is_fresh() {
        return Ok(None);
    }
    let controls = reader.get("optimize.controls").choice(choices::CONTROLS)?;
    let has_decay = controls == Controls::EtaAndDecay;
    let cells =
        reader.written("optimize.cells").map(|entry| entry.count(1..=MAX_CELLS)).transpose()?;
    Ok(Some(Optimize {
        method: reader.get("optimize.method").choice(choices::METHOD)?,
        controls,
        eta_max: reader.optional_number("optimize.eta_max", &POSITIVE)?,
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
