//! Reads the `optimize` table.

use super::entry::POSITIVE;
use super::reader::{Parsed, Reader};
use crate::{Controls, Dynamics, Method, Optimize};

const MAX_CELLS: u64 = 100_000;

/// Nothing unless the case is backpropagation on fresh examples.
pub(super) fn read(reader: &Reader<'_>, dynamics: &Dynamics, end: f64) -> Parsed<Option<Optimize>> {
    if dynamics.training_set.is_some()
        || !dynamics.two_layer().is_some_and(|network| network.training.rule.is_backprop())
    {
        return Ok(None);
    }
    let controls = reader.get("optimize.controls").choice(&[
        Controls::Eta,
        Controls::EtaPerUnit,
        Controls::EtaAndDecay,
    ])?;
    let has_decay = controls == Controls::EtaAndDecay;
    let cells =
        reader.written("optimize.cells").map(|entry| entry.count(1..=MAX_CELLS)).transpose()?;
    Ok(Some(Optimize {
        method: reader.get("optimize.method").choice(&[
            Method::Global,
            Method::Local,
            Method::Constant,
        ])?,
        controls,
        eta_max: reader.get("optimize.eta_max").number(&POSITIVE)?,
        weight_decay_max: if has_decay {
            reader.get("optimize.weight_decay_max").number(&POSITIVE)?
        } else {
            0.0
        },
        cells: cells.map(|cells| cells as usize),
        end,
        eta_w_follows: reader.layer_of("training.eta_w").is_none(),
        eta_theta_follows: reader.layer_of("training.eta_theta").is_none(),
    }))
}
