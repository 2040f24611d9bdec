//! Several formulas in the same arguments, prepared for many evaluations.

use std::sync::Arc;

use fearless_simd::{Level, dispatch, f64x8};
use ndarray::Array2;

use super::graph::{Graph, Id};
use super::program::{Kernels, Plain, Program};
use crate::lanes::{Pack, Real};

/// The results share what work they can.
#[derive(Debug, Clone)]
pub struct System {
    pub(super) program: Program,
    /// The graph that the program comes from, and the terms of it that are the results.
    pub(super) graph: Arc<Graph>,
    pub(super) results: Vec<Id>,
}

impl System {
    /// These `results` of a `graph`, as functions of the terms that are their `arguments`.
    pub fn new(graph: &Graph, arguments: &[Id], results: &[Id]) -> Self {
        let (graph, results) = graph.part(arguments, results);
        Self::of_whole(graph, arguments.len(), results)
    }

    /// For a `graph` whose variables are the `arguments` already.
    pub(super) fn of_whole(graph: Graph, arguments: usize, results: Vec<Id>) -> Self {
        Self { program: Program::new(&graph, arguments, &results), graph: graph.into(), results }
    }

    /// The places of the arguments that result number `index` names.
    pub fn arguments_of(&self, index: usize) -> impl Iterator<Item = usize> {
        let variables = self.graph.variables_of(&self.results[index..=index]);
        variables.into_iter().filter_map(|id| self.graph.index_of(id))
    }

    /// The steps of one evaluation.
    pub fn operations(&self) -> usize {
        self.program.operations()
    }

    /// The numbers that [`Self::run`] needs for each set of arguments.
    pub fn room(&self) -> usize {
        self.program.registers()
    }

    /// By the functions of `libm`. Also tells whether any step on the way gives an infinity.
    pub fn at(&self, arguments: &[f64]) -> (Vec<f64>, bool) {
        let (mut room, mut plain) = (arguments.to_vec(), Plain::default());
        room.resize(self.room(), 0.0);
        self.program.run(&mut room, 1, &mut plain);
        let results = (0..self.results.len()).map(|index| self.result(index, &room));
        (results.collect(), plain.has_met_infinity)
    }

    /// By the fast kernels, with the same bits in any number of lanes. The `room` begins with `count` values of
    /// each argument in turn, and keeps them.
    #[inline(never)]
    pub fn run<R: Real>(&self, room: &mut [R], count: usize) {
        R::with_instructions(
            room[0].token(),
            #[inline(always)]
            // A single number needs no loop around each operation, which would cost more than the operation.
            || match (R::LANES, count) {
                (1, 1) => self.program.run(room, 1, &mut Kernels),
                _ => self.program.run(room, count, &mut Kernels),
            },
        );
    }

    /// Result number `index` of a [`Self::run`] on one set of arguments.
    #[inline(always)]
    pub fn result<R: Real>(&self, index: usize, room: &[R]) -> R {
        self.program.result(index, room, 1, 0)
    }

    /// The results for each column of `arguments`, by the fast kernels and [mended](Self::mended_at).
    pub fn on_columns(&self, arguments: &Array2<f64>) -> Array2<f64> {
        const LANES: usize = 8;
        let (columns, count) = (arguments.ncols(), arguments.ncols().div_ceil(LANES));
        let mut results = Array2::zeros((self.results.len(), columns));
        let given = arguments.as_slice().expect("arguments are stored by rows");
        let found = results.as_slice_mut().expect("results are stored by rows");
        dispatch!(Level::new(), simd => {
            let mut room = vec![Pack::<f64x8<_>>::splat(simd, 0.0); self.room() * count];
            for (registers, row) in room.chunks_mut(count).zip(given.chunks(columns)) {
                let (whole, rest) = row.as_chunks::<LANES>();
                let last = std::array::from_fn(|lane| *rest.get(lane).unwrap_or(&row[0]));
                for (register, lanes) in registers.iter_mut().zip(whole.iter().chain([&last])) {
                    *register = Real::load(simd, lanes);
                }
            }
            self.run(&mut room, count);
            for (index, row) in found.chunks_mut(columns).enumerate() {
                let (whole, rest) = row.as_chunks_mut::<LANES>();
                let mut last = [0.0; LANES];
                for (place, lanes) in (0..count).zip(whole.iter_mut().chain([&mut last])) {
                    self.program.result(index, &room, count, place).store(lanes);
                }
                rest.copy_from_slice(&last[..rest.len()]);
            }
        });
        if !results.sum().is_finite() {
            for (mut found, given) in results.columns_mut().into_iter().zip(arguments.columns()) {
                if !found.sum().is_finite() {
                    found.assign(&ndarray::aview1(&self.mended_at(&given.to_vec())));
                }
            }
        }
        results
    }
}
