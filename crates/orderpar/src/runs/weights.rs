//! The weights of one run, which is trained again from its seed since no job keeps them.

use std::slice::from_ref;

use ndarray::{ArrayD, Axis, arr1};
use orderpar_batch::{BatchError, Job};
use orderpar_model::two_layer::TwoLayer;
use orderpar_model::{Case, Engine, Ensemble, Precision};
use orderpar_sim::{Networks, Task};
use orderpar_theory::interruption::heed;

use crate::decide::further_engine;
use crate::input::choice::choose;
use crate::input::options::Call;
use crate::runs::memory::{Keeping, require_memory};
use crate::{Error, Event, Experiment, Options};

/// The training between two looks at the stop flag.
const SLICE_SECONDS: f64 = 0.02;

/// Arrays by their names.
type Named = Vec<(String, ArrayD<f64>)>;

impl Experiment {
    /// The weights of `run`, which counts from zero, at `alpha` or else at the end. The case and the N may each be
    /// left out where there is only one.
    ///
    /// `J` and `B` have a row for each unit, or are a perceptron's vectors. Two layers add `w`, `theta`, `v` and
    /// `teacher_theta`, and a typed model its scalars as `w`. An average adds `J_avg` and so on.
    pub fn weights(
        &self,
        (case, size): (Option<&str>, Option<usize>),
        run: u64,
        alpha: Option<f64>,
        options: &Options,
    ) -> Result<Named, Error> {
        let experiment = &self.inner;
        experiment.require_time().map_err(Error::input)?;
        let case = &experiment.cases[choose("case", case, self.cases())?];
        let size = case.simulation.sizes[choose("N", size, &case.simulation.sizes)?];
        let is_further = run >= case.simulation.runs && case.auto.runs;
        if Engine::Reduced == if is_further { further_engine(case) } else { case.simulation.engine }
        {
            let problem = format!(
                "run {run} is the reduced engine's, which has overlaps alone; set it to \"microscopic\""
            );
            return Err(Error::input(experiment.error("simulation.engine", problem)));
        }
        let mut alone = case.at(size).clone();
        (alone.simulation.sizes, alone.simulation.runs) = (vec![size], 1);
        let (end, alpha) = (alone.last_alpha(), alpha.unwrap_or(alone.last_alpha()));
        if !(0.0..=end).contains(&alpha) {
            return Err(Error::argument("alpha", format!("must be from 0 to {end}, not {alpha}")));
        }
        require_memory(experiment, &Job::new([&alone]), Keeping::InMemory)?;
        let networks = options.call(|call| {
            train(&shortened(&alone, alpha), run, call)
                .map_err(|it| Error::training(experiment, it))
        })?;
        let lost = || {
            Error::argument("alpha", format!("lies beyond the divergence of run {run}; lower it"))
        };
        Ok(named(networks.ok_or_else(lost)?, alone.dynamics.two_layer()))
    }
}

/// The ensemble of `case` up to `alpha`. It keeps the earlier records and the precision, which decide the round-off.
fn shortened(case: &Case, alpha: f64) -> Ensemble {
    let size = case.simulation.largest_size();
    let mut ensemble = case.ensemble(size);
    if orderpar_sim::round_off(&ensemble) == 0.0 {
        ensemble.precision = Precision::Double;
    }
    let last = Case { alphas: vec![alpha], ..case.clone() }.reported_steps(size)[0];
    ensemble.steps.retain(|&steps| steps < last);
    ensemble.steps.push(last);
    ensemble
}

fn train(ensemble: &Ensemble, run: u64, call: &Call<'_>) -> Result<Option<Networks>, BatchError> {
    let slice = SLICE_SECONDS / orderpar_sim::cost(ensemble).seconds_per_example;
    let mut task = Task::start(from_ref(ensemble), run..run.saturating_add(1), call.simd)?;
    while !task.is_finished() {
        heed();
        call.tell(Event::Training(task.share_done()));
        task.advance(slice as u64)?;
    }
    call.tell(Event::TrainingEnded);
    Ok(task.networks())
}

fn named(Networks { teacher, mut students }: Networks, network: Option<&TwoLayer>) -> Named {
    let Some(network) = network else {
        let vectors = [("J", students.swap_remove(0).0), ("B", teacher)];
        return vectors
            .map(|(name, it)| (name.to_owned(), it.remove_axis(Axis(0)).into_dyn()))
            .into();
    };
    let (vector, is_typed) = (|it: &[f64]| arr1(it).into_dyn(), network.typed.is_some());
    let mut arrays = Named::new();
    for ((vectors, scalars), suffix) in students.into_iter().zip(["", "_avg"]) {
        let (w, theta) = scalars.split_at(network.student.w.len());
        let w = match network.sources.heads() {
            1 => vector(w),
            heads => {
                vector(w).into_shape_with_order(vec![heads, theta.len()]).expect("K in each head")
            }
        };
        arrays.extend([(format!("J{suffix}"), vectors.into_dyn()), (format!("w{suffix}"), w)]);
        arrays.extend((!is_typed).then(|| (format!("theta{suffix}"), vector(theta))));
    }
    arrays.push(("B".to_owned(), teacher.into_dyn()));
    if !is_typed {
        arrays.push(("v".to_owned(), vector(&network.teacher.v)));
        arrays.push(("teacher_theta".to_owned(), vector(&network.teacher.theta)));
    }
    arrays
}
