//! The weights of a bank, each in double or in mixed precision.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::block::{Block, DEPTH, SLOTS, WIDTH};
use super::kernels::Update;
use super::line::Octet;
use super::mixing::Mixing;
use super::pass::{Pass, Products};
use super::rounded::Rounded;
use super::vectors::{Vector, dot};
use super::weights::Weights;
use crate::SimError;
use crate::simd::{Level, dispatch};
use crate::snapshot::{Reader, Snapshot};

/// How a vector changes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Role {
    Fixed,
    Moving,
    /// It is overwritten by another now and then.
    Copy,
}

/// Where a vector is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Home {
    Double(usize),
    Rounded(usize),
}

pub(super) struct Store {
    level: Level,
    /// The octets that N components take. The weights are padded with zeros to whole sheets.
    octets: usize,
    double: Vec<Weights<f64>>,
    rounded: Vec<Rounded>,
    /// Every vector, in the order in which they came.
    all: Vec<(Home, Role)>,
    /// Those whose masters a snapshot holds: a fixed vector once, whatever its precisions.
    saved: Vec<Home>,
}

impl Store {
    pub fn new(level: Level, size: usize) -> Self {
        let (double, rounded, all, saved) = Default::default();
        Self { level, octets: size.div_ceil(8), double, rounded, all, saved }
    }

    /// Finds or makes a home for `vector`, which may leave out zeros at its end.
    pub fn add(&mut self, mut vector: Vector, role: Role, is_rounded: bool) -> Home {
        let is_twin = |it: &&(Home, Role)| {
            (role, it.1) == (Role::Fixed, Role::Fixed) && self.master(it.0) == vector
        };
        let twins = Vec::from_iter(self.all.iter().filter(is_twin).map(|it| it.0));
        if let Some(&home) =
            twins.iter().find(|home| matches!(home, Home::Rounded(_)) == is_rounded)
        {
            return home;
        }
        vector.resize(self.octets.next_multiple_of(WIDTH / 8), Octet::default());
        let strips = vector.as_chunks().0.to_vec();
        let home = if is_rounded {
            self.rounded.push(Rounded::new(strips, role == Role::Moving, self.level));
            Home::Rounded(self.rounded.len() - 1)
        } else {
            self.double.push(Weights::new(strips, Vec::new()));
            Home::Double(self.double.len() - 1)
        };
        self.all.push((home, role));
        self.saved.extend(twins.is_empty().then_some(home));
        home
    }

    pub fn has_rounded(&self) -> bool {
        !self.rounded.is_empty()
    }

    /// The vector as of its last fold.
    pub fn master(&self, home: Home) -> &[Octet] {
        let master = match home {
            Home::Double(index) => &self.double[index],
            Home::Rounded(index) => &self.rounded[index].master,
        };
        &master.moving.as_flattened()[..self.octets]
    }

    pub fn change<T>(&mut self, home: Home, change: impl FnOnce(&mut [Octet]) -> T) -> T {
        let octets = self.octets;
        let change =
            |master: &mut Weights<f64>| change(&mut master.moving.as_flattened_mut()[..octets]);
        match home {
            Home::Double(index) => change(&mut self.double[index]),
            Home::Rounded(index) => self.rounded[index].change(change),
        }
    }

    pub fn copy(&mut self, from: Home, to: Home) {
        match (from, to) {
            (Home::Double(from), Home::Double(to)) => {
                let [from, to] = self.double.get_disjoint_mut([from, to]).expect("they differ");
                to.moving.copy_from_slice(&from.moving);
            }
            (Home::Rounded(from), Home::Rounded(to)) => {
                let [from, to] = self.rounded.get_disjoint_mut([from, to]).expect("they differ");
                to.copy_from(from);
            }
            _ => unreachable!("a copy has the precision of its original"),
        }
    }

    pub fn squared_length(&self, home: Home) -> f64 {
        match home {
            Home::Double(_) => dot(self.level, self.master(home), self.master(home)),
            Home::Rounded(index) => self.rounded[index].squared_length(),
        }
    }

    /// Applies `mixing` to the vectors from `first` on. Rounded ones are a unit and its momentum, of
    /// which the second only decays: that factor is returned, and left to the caller.
    pub fn mix(&mut self, mixing: &mut Mixing, first: Home) -> Option<f64> {
        match first {
            Home::Double(first) => {
                let vectors = &mut self.double[first..][..mixing.rows.len()];
                dispatch!(self.level, simd => mixing.apply(simd, vectors));
                None
            }
            Home::Rounded(first) => {
                let (&[keep, share, _, decay], [unit, momentum, ..]) =
                    (mixing.take(), &mut self.rounded[first..])
                else {
                    unreachable!("only a heavy ball mixes rounded vectors");
                };
                unit.mix_in(keep, share, momentum);
                Some(decay)
            }
        }
    }

    /// Takes on an update from the later of the `old` blocks, for the next pass or flush.
    #[inline(always)]
    pub fn take<S: Simd>(
        &mut self,
        simd: S,
        home: Home,
        update: Update<f64>,
        old: [&Block; DEPTH],
    ) {
        match home {
            Home::Double(index) => self.double[index].updates[DEPTH - 1] = Some(update),
            Home::Rounded(index) => self.rounded[index].take(simd, update, old),
        }
    }

    /// Asks the next pass for the fields of so many `blocks`. A vector that `sits_out` keeps its
    /// update for the pass after that.
    #[inline(always)]
    pub fn ask(&mut self, home: Home, blocks: usize, sits_out: bool) {
        match home {
            Home::Double(index) => self.double[index].ask(blocks, sits_out),
            Home::Rounded(index) => self.rounded[index].single.ask(blocks, sits_out),
        }
    }

    #[inline(always)]
    pub fn pass(&mut self, pass: Pass, products: Option<(&mut Products<f64>, &mut Products<f32>)>) {
        let (double, single) = products.unzip();
        pass.run(&mut self.double, double);
        pass.run(&mut self.rounded, single);
    }

    /// The same if every vector is rounded and sits out.
    pub fn skip_pass(&mut self) {
        self.rounded.iter_mut().for_each(|it| it.single.postpone());
    }

    /// The fields that the last pass took.
    #[inline(always)]
    pub fn fields<S: Simd>(&self, simd: S, home: Home) -> [[f64; SLOTS]; DEPTH] {
        match home {
            Home::Double(index) => self.double[index].fields,
            Home::Rounded(index) => {
                let ([first, second], scale) =
                    (self.rounded[index].single.fields, self.rounded[index].scale());
                [
                    *(f64x4::load_array(simd, first) * scale),
                    *(f64x4::load_array(simd, second) * scale),
                ]
            }
        }
    }

    /// Applies the updates of some vectors that came one after another.
    pub fn flush(&mut self, homes: impl Iterator<Item = Home>, pass: Pass) {
        let [mut double, mut rounded] = [None, None];
        for home in homes {
            self.ask(home, 0, false);
            match home {
                Home::Double(index) => double.get_or_insert(index..index).end = index + 1,
                Home::Rounded(index) => rounded.get_or_insert(index..index).end = index + 1,
            }
        }
        pass.run(&mut self.double[double.unwrap_or_default()], None);
        pass.run(&mut self.rounded[rounded.unwrap_or_default()], None);
    }

    /// No update may be waiting, here or in what follows.
    pub fn fold(&mut self) {
        self.rounded.iter_mut().for_each(Rounded::fold);
    }

    pub fn save_masters(&self, snapshot: &mut Snapshot) {
        self.saved
            .iter()
            .flat_map(|&home| self.master(home))
            .for_each(|octet| snapshot.add(&octet.0));
    }

    pub fn restore_masters(&mut self, reader: &mut Reader) -> Result<(), SimError> {
        self.saved.clone().into_iter().try_for_each(|home| {
            self.change(home, |master| {
                reader.read(master.iter_mut().flat_map(|octet| &mut octet.0))
            })
        })
    }

    /// The indices of the rounded vectors that can differ from their masters.
    fn unsettled(&self) -> Vec<usize> {
        let index = |&(home, role): &(Home, Role)| match home {
            Home::Rounded(index) if role != Role::Fixed => Some(index),
            _ => None,
        };
        self.all.iter().filter_map(index).collect()
    }

    pub fn save_steps(&self, snapshot: &mut Snapshot) {
        self.unsettled().into_iter().for_each(|index| self.rounded[index].save(snapshot));
    }

    pub fn restore_steps(&mut self, reader: &mut Reader) -> Result<(), SimError> {
        self.unsettled().into_iter().try_for_each(|index| self.rounded[index].restore(reader))
    }
}
