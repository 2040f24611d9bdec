//! The curves and the runs of one case at one N, as arrays.

use ndarray::{Array1, Array2, Array3, ArrayD, Axis};
use orderpar_compare::{Runs, Table};
use orderpar_model::two_layer::Architecture;
use orderpar_model::{Case, Quantity};
use orderpar_theory::interruption::heed;
use rayon::prelude::*;

use crate::input::choice::choose;
use crate::{Error, Options, Outcome, Row};

/// The recorded values that one thread takes at a time: 4 MiB, which stay in the last-level cache.
const VALUES_AT_ONCE: usize = 1 << 19;

/// One case of an [`Outcome`] at one N, or in the limit alone.
#[derive(Debug, Clone, Copy)]
pub struct Ensemble<'a> {
    outcome: &'a Outcome,
    /// The place of the case, and of the N among its tables.
    index: usize,
    position: usize,
}

impl Outcome {
    /// The `case` at N = `size`. Either may be left out where there is only one.
    pub fn ensemble(&self, case: Option<&str>, size: Option<usize>) -> Result<Ensemble<'_>, Error> {
        let index = choose("case", case, self.experiment.cases.iter().map(|case| &case.name))?;
        let tables = &self.findings.cases[index].tables;
        let position = match &tables[..] {
            [] => return Err(Error::argument("case", "has no runs; choose one that has")),
            // The limit is that of every N.
            [Table { size: None, .. }] => 0,
            _ => choose("N", size, tables.iter().filter_map(|table| table.size))?,
        };
        Ok(Ensemble { outcome: self, index, position })
    }
}

impl<'a> Ensemble<'a> {
    /// The α of each point.
    pub fn alphas(&self) -> &'a [f64] {
        &self.table().alphas
    }

    /// The rows of `observable`, one for each point.
    pub fn rows(&self, observable: &str) -> Result<Vec<Row<'a>>, Error> {
        let (case, table, place) = (self.case(), self.table(), self.place_of(observable)?);
        let name = &case.observables.names()[place];
        let rows = table.rows.iter().enumerate();
        Ok(rows.map(|(point, cells)| Row::new(case, table, point, name, &cells[place])).collect())
    }

    /// One `column` of those rows, such as `|row| row.mean`, with NaN where it has no value.
    pub fn curve(
        &self,
        observable: &str,
        column: impl Fn(&Row<'_>) -> Option<f64>,
    ) -> Result<Array1<f64>, Error> {
        Ok(self.rows(observable)?.iter().map(|row| column(row).unwrap_or(f64::NAN)).collect())
    }

    /// `observable` by run and point, with NaN from where a run has diverged.
    pub fn runs(&self, observable: &str, options: &Options) -> Result<Array2<f64>, Error> {
        Ok(self.traces(&[self.place_of(observable)?], options)?.remove_axis(Axis(1)))
    }

    /// Like [`Self::runs`]. For `Q`, `R`, `w` or `theta` of a network, further axes are its units, and before those
    /// of `w` any separate heads. An overlap that is not recorded is NaN.
    pub fn array(&self, name: &str, options: &Options) -> Result<ArrayD<f64>, Error> {
        let observables = &self.case().observables;
        let members = observables.recorded().iter().enumerate().filter_map(|(index, &quantity)| {
            let (_, units) = place_in_array(quantity).filter(|it| it.0 == name)?;
            Some((observables.of_recorded(index), units))
        });
        let (places, units): (Vec<_>, Vec<_>) = members.unzip();
        let Some(last) = units.last().filter(|_| observables.index(name).is_none()) else {
            return Ok(self.runs(name, options)?.into_dyn());
        };
        let traces = self.traces(&places, options)?;
        let shape =
            [traces.dim().0, traces.dim().2].into_iter().chain(last.iter().map(|it| it + 1));
        // The branches of a tree have no inputs in common.
        let network = self.case().dynamics.two_layer();
        let is_tree = network.is_some_and(|it| it.architecture == Architecture::Tree);
        let mut array =
            ArrayD::from_elem(Vec::from_iter(shape), if is_tree { 0.0 } else { f64::NAN });
        for (trace, units) in traces.axis_iter(Axis(1)).zip(&units) {
            let mirrored = (name == "Q").then(|| vec![units[1], units[0]]);
            for units in mirrored.iter().chain([units]) {
                let entry = units
                    .iter()
                    .fold(array.view_mut(), |it, &unit| it.index_axis_move(Axis(2), unit));
                trace.assign_to(entry.into_dimensionality().expect("runs and points are left"));
            }
        }
        Ok(array)
    }

    /// By run, place and point: the observables at these `places`, all of one kind.
    fn traces(&self, places: &[usize], options: &Options) -> Result<Array3<f64>, Error> {
        let size = self.size_of_runs()?;
        let (case, store) = (self.case().at(size), self.outcome.runs.store()?);
        let (points, ensembles) = (self.alphas().len(), Vec::from_iter(case.ensembles(size)));
        let (count, per_run) = (self.table().runs as usize, places.len() * points);
        let mut values = vec![0.0; count * per_run];
        // A partial merge lacks some runs, so each range takes the room of those that it has.
        let (mut room, mut parts) = (&mut values[..], Vec::new());
        for (ensemble, asked) in &ensembles {
            let (key, at_once) = (ensemble.key(), VALUES_AT_ONCE.div_ceil(ensemble.run_length()));
            for first in (0..*asked).step_by(at_once) {
                let range = first..(first + at_once as u64).min(*asked);
                let missing: u64 =
                    store.gaps(&key, range.clone()).iter().map(|it| it.end - it.start).sum();
                let length = (range.end - range.start - missing) as usize * per_run;
                let values =
                    room.split_off_mut(..length).expect("the table has counted the same runs");
                parts.push((ensemble, range, values));
            }
        }
        options.call(|_| {
            parts.into_par_iter().try_for_each(|(ensemble, range, values)| {
                heed();
                let records = store.load_part(ensemble, range).map_err(Error::batch)?;
                let runs = Runs::part_of(case, self.table(), records, places[0]);
                for (index, trace) in values.chunks_mut(points).enumerate() {
                    runs.trace(index / places.len(), places[index % places.len()], trace);
                }
                Ok(())
            })
        })?;
        Ok(Array3::from_shape_vec((count, places.len(), points), values)
            .expect("the values were counted"))
    }

    /// The α at which each run first crosses the level of `observe.escape`, or NaN if it never does.
    pub fn escape_times(&self) -> Result<Array1<f64>, Error> {
        let size = self.size_of_runs()?;
        let study = self.outcome.findings.cases[self.index].escape.iter();
        let Some(times) = study.flat_map(|study| &study.sizes).find(|it| it.size == size) else {
            let problem =
                "times of escape need this key, and runs beside a theory: set it, and use `run`";
            return Err(Error::input(
                self.outcome.experiment.error("observe.escape.level", problem),
            ));
        };
        Ok(times.measured.times.iter().map(|time| time.unwrap_or(f64::NAN)).collect())
    }

    fn case(&self) -> &'a Case {
        &self.outcome.experiment.cases[self.index]
    }

    fn table(&self) -> &'a Table {
        &self.outcome.findings.cases[self.index].tables[self.position]
    }

    fn place_of(&self, observable: &str) -> Result<usize, Error> {
        choose("observable", Some(observable), self.case().observables.names())
    }

    fn size_of_runs(&self) -> Result<usize, Error> {
        self.table().size.filter(|_| self.table().runs > 0).ok_or_else(|| {
            let problem = format!(
                "this result has no runs of case `{}`; `run` or `simulate` it with some",
                self.case().name
            );
            Error::input(self.outcome.experiment.error("simulation.runs", problem))
        })
    }
}

/// The array that a `quantity` is an entry of, and its indices there.
fn place_in_array(quantity: Quantity) -> Option<(&'static str, Vec<usize>)> {
    Some(match quantity {
        Quantity::StudentOverlap(i, k) => ("Q", vec![i, k]),
        Quantity::TeacherOverlap(i, n) => ("R", vec![i, n]),
        Quantity::Weight(i) => ("w", vec![i]),
        Quantity::HeadWeight(head, i) => ("w", vec![head, i]),
        Quantity::Threshold(i) => ("theta", vec![i]),
        _ => return None,
    })
}
