//! Reads `data.file` and `data.latent`.

use std::sync::Arc;

use orderpar_model::two_layer::{Latent, Rows, Spectrum};
use orderpar_model::{Dynamics, Inputs};

use crate::bounds::Bounds;
use crate::error::Parsed;
use crate::formulas;
use crate::reader::Reader;

/// They measure ε_g of one run to about 2%.
const TEST_EXAMPLES: i64 = 4000;

/// Each run holds F and its test examples, of which either may take 4 GiB.
const MOST_ENTRIES: f64 = (1 << 30) as f64;

/// The rows of `data.file`, if there is one.
pub(crate) fn rows(reader: &Reader<'_>) -> Parsed<Option<Arc<Rows>>> {
    let is_perceptron = reader
        .peek("model")
        .and_then(|it| it.as_str())
        .is_some_and(|it| it.eq_ignore_ascii_case("perceptron"));
    let Some(entry) = (!is_perceptron).then(|| reader.written("data.file")).flatten() else {
        return Ok(None);
    };
    let path = entry.text()?;
    let rows = reader.context.attachments.rows(&path);
    rows.map(Some).map_err(|problem| entry.error(format!("names {path}, which {problem}")))
}

/// None unless the inputs are real.
pub(crate) fn read(reader: &Reader<'_>) -> Parsed<Option<Spectrum>> {
    let [map, ratio] = ["data.latent.map", "data.latent.ratio"].map(|key| reader.written(key));
    let (map, ratio) = match (rows(reader)?, map, ratio) {
        (rows, None, None) => return Ok(rows.map(Spectrum::Rows)),
        (None, Some(map), Some(ratio)) => (map, ratio),
        (Some(_), ..) => {
            return Err(
                reader.error("data.file", "cannot go with `data.latent`; remove one of the two")
            );
        }
        (None, Some(given), _) | (None, _, Some(given)) => {
            return Err(given.error("needs both keys of its table, as in `data.latent = { map = \"sign(x)\", ratio = 0.25 }`"));
        }
    };
    let tests = reader.get_or("observe.test_examples", TEST_EXAMPLES).count(1..=1 << 30)?;
    let ratio = ratio.number(&Bounds(1e-9..=1e6, "from 1e-9 to 1e6"))?;
    let latent = Latent::new(formulas::unit(&map)?, ratio, tests).ok_or_else(|| {
        map.error(
            "must have a finite variance above zero where x is a standard normal; try \"tanh(x)\"",
        )
    });
    Ok(Some(Spectrum::Latent(Arc::new(latent?))))
}

/// Refuses what real inputs cannot go with.
pub(crate) fn check(reader: &Reader<'_>, dynamics: &Dynamics) -> Parsed<()> {
    let Some(network) = dynamics.two_layer() else { return Ok(()) };
    let is_file = network.spectrum.rows().is_some();
    let obstacles = [
        (dynamics.data.inputs != Inputs::Gaussian, "data.inputs"),
        (!reader.keys_in("data.spectrum").is_empty(), "data.spectrum"),
        (!network.sources.clusters().is_empty(), "data.mixture"),
        (dynamics.has_drift(), "teacher.drift"),
        (network.tokens() > 1, "data.tokens"),
        (!dynamics.data.is_fresh(), "data.training_set"),
        (is_file && dynamics.data.test_examples > 0, "observe.test_examples"),
    ];
    obstacles.into_iter().find(|obstacle| obstacle.0).map_or(Ok(()), |(_, other)| {
        let key = if is_file { "data.file" } else { "data.latent.map" };
        Err(reader.error(key, format!("cannot go with `{other}`; remove one of the two")))
    })
}

/// Refuses an N at which the `latent` source has no room for so many `teachers`, or does not fit in memory.
pub(crate) fn check_size(
    reader: &Reader<'_>,
    latent: &Latent,
    teachers: usize,
    size: usize,
) -> Parsed<()> {
    let dimension = latent.dimension(size);
    if dimension < teachers {
        let problem = format!(
            "gives D = {dimension} at N = {size}, where the teacher needs {teachers}; raise it, or `simulation.N`"
        );
        return Err(reader.error("data.latent.ratio", problem));
    } else if size as f64 * (dimension as f64).max(latent.tests as f64) > MOST_ENTRIES {
        let problem =
            "times D, or times `observe.test_examples`, exceeds 2^30 under `data.latent`; lower it";
        return Err(reader.error("simulation.N", problem));
    }
    Ok(())
}
