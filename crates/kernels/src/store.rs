//! The weights of a bank, each in double or in mixed precision.

use fearless_simd::Simd;

use crate::block::{DEPTH, Past, SLOTS, WIDTH};
use crate::line::Octet;
use crate::loops::Update;
use crate::mixing::Mixing;
use crate::pass::{Pass, Products};
use crate::rack::Rack;
use crate::rounded::Rounded;
use crate::simd::{Level, dispatch};
use crate::snapshot::{BadSnapshot, Reader, Snapshot};
use crate::vectors::{Vector, dot};

/// How a vector changes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    /// Never.
    Fixed,
    /// By learning.
    Moving,
    /// It is overwritten by another now and then.
    Copy,
}

/// Where a vector is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Home {
    Double(usize),
    Rounded(usize),
}

/// The weights of a bank, in either precision.
pub struct Store {
    level: Level,
    /// The octets that N components take. The weights are padded with zeros to whole sheets.
    octets: usize,
    double: Rack<f64>,
    rounded: Rounded,
    /// Every vector, in the order in which they came.
    all: Vec<(Home, Role)>,
    /// Those whose masters a snapshot holds: a fixed vector once, whatever its precisions.
    saved: Vec<Home>,
}

impl Store {
    pub(crate) fn new(level: Level, size: usize) -> Self {
        let sheets = size.div_ceil(WIDTH);
        let (double, rounded) = (Rack::new(sheets), Rounded::new(level, sheets));
        Self {
            level,
            octets: size.div_ceil(8),
            double,
            rounded,
            all: Vec::new(),
            saved: Vec::new(),
        }
    }

    /// Finds or makes a home for `vector`, which may leave out zeros at its end.
    pub(crate) fn add(&mut self, vector: Vector, role: Role, is_rounded: bool) -> Home {
        let is_twin = |it: &&(Home, Role)| {
            (role, it.1) == (Role::Fixed, Role::Fixed) && self.master(it.0) == vector
        };
        let twins = Vec::from_iter(self.all.iter().filter(is_twin).map(|it| it.0));
        if let Some(&home) =
            twins.iter().find(|home| matches!(home, Home::Rounded(_)) == is_rounded)
        {
            return home;
        }
        let (home, master) = if is_rounded {
            let row = self.rounded.add(role == Role::Moving);
            (Home::Rounded(row), self.rounded.master_mut(row))
        } else {
            let row = self.double.add(false);
            (Home::Double(row), self.double.moving.row_mut(row))
        };
        master.as_flattened_mut()[..vector.len()].copy_from_slice(&vector);
        self.all.push((home, role));
        self.saved.extend(twins.is_empty().then_some(home));
        home
    }

    /// Prepares for passes with this `tile`. Until then vectors can only be added, and their masters read.
    pub(crate) fn arrange(&mut self, tile: usize) {
        self.double.arrange(tile);
        self.rounded.arrange(tile);
    }

    /// The vector as of its last fold.
    pub(crate) fn master(&self, home: Home) -> &[Octet] {
        let master = match home {
            Home::Double(row) => self.double.moving.row(row),
            Home::Rounded(row) => self.rounded.master(row),
        };
        &master.as_flattened()[..self.octets]
    }

    pub(crate) fn change<T>(&mut self, home: Home, change: impl FnOnce(&mut [Octet]) -> T) -> T {
        let octets = self.octets;
        let change = |master: &mut [[Octet; 2]]| change(&mut master.as_flattened_mut()[..octets]);
        match home {
            Home::Double(row) => change(self.double.moving.row_mut(row)),
            Home::Rounded(row) => self.rounded.change(row, change),
        }
    }

    pub(crate) fn copy(&mut self, from: Home, to: Home) {
        match (from, to) {
            (Home::Double(from), Home::Double(to)) => {
                let sheets = 0..self.double.moving.length();
                let [from, to] = self.double.moving.pair_mut([from, to], &sheets);
                to.copy_from_slice(from);
            }
            (Home::Rounded(from), Home::Rounded(to)) => self.rounded.copy(from, to),
            _ => unreachable!("a copy has the precision of its original"),
        }
    }

    pub(crate) fn squared_length(&self, home: Home) -> f64 {
        match home {
            Home::Double(_) => dot(self.level, self.master(home), self.master(home)),
            Home::Rounded(row) => self.rounded.squared_length(row),
        }
    }

    /// Applies `mixing` to the vectors from `first` on. Rounded ones are a unit and its momentum, of
    /// which the second only decays: that factor is returned, and left to the caller.
    pub(crate) fn mix(&mut self, mixing: &mut Mixing, first: Home) -> Option<f64> {
        match first {
            Home::Double(first) => {
                let vectors = self.double.moving.rows_mut(first..first + mixing.rows.len());
                dispatch!(self.level, simd => mixing.apply(simd, vectors));
                None
            }
            Home::Rounded(first) => {
                let &[keep, share, _, decay] = mixing.take() else {
                    unreachable!("only a heavy ball mixes rounded vectors");
                };
                self.rounded.mix_in(first, keep, share, first + 1);
                Some(decay)
            }
        }
    }

    /// Takes on an update from the later of the `old` blocks, which will be that `block` of the next pass.
    #[inline(always)]
    pub(crate) fn take<S: Simd>(
        &mut self,
        simd: S,
        (home, block): (Home, usize),
        update: Update<f64>,
        old: &Past,
    ) {
        match home {
            Home::Double(row) => self.double.take(row, block, update),
            Home::Rounded(row) => self.rounded.take(simd, (row, block), update, old),
        }
    }

    /// Asks the next pass for the fields of so many `blocks`.
    #[inline(always)]
    pub(crate) fn ask(&mut self, home: Home, blocks: usize) {
        match home {
            Home::Double(row) => self.double.ask(row, blocks),
            Home::Rounded(row) => self.rounded.singles.ask(row, blocks),
        }
    }

    #[inline(always)]
    pub(crate) fn pass(
        &mut self,
        pass: Pass,
        products: Option<(&mut Products<f64>, &mut Products<f32>)>,
    ) {
        let ((double, single), singles) = (products.unzip(), &mut self.rounded.singles);
        let (double_rows, single_rows) = (0..self.double.rows(), 0..singles.rows());
        pass.run(&mut self.double, double_rows, double);
        pass.run(singles, single_rows, single);
    }

    /// The fields that the last pass took.
    #[inline(always)]
    pub(crate) fn fields<S: Simd>(&self, simd: S, home: Home) -> [[f64; SLOTS]; DEPTH] {
        match home {
            Home::Double(row) => self.double.entries[row].fields,
            Home::Rounded(row) => self.rounded.fields(simd, row),
        }
    }

    /// Applies the updates of some vectors that came one after another.
    pub(crate) fn flush(&mut self, homes: impl Iterator<Item = Home>, pass: Pass) {
        let [mut double, mut rounded] = [None, None];
        for home in homes {
            match home {
                Home::Double(row) => double.get_or_insert(row..row).end = row + 1,
                Home::Rounded(row) => rounded.get_or_insert(row..row).end = row + 1,
            }
        }
        pass.run(&mut self.double, double.unwrap_or_default(), None);
        pass.run(&mut self.rounded.singles, rounded.unwrap_or_default(), None);
    }

    pub(crate) fn has_rounded(&self) -> bool {
        self.rounded.singles.rows() > 0
    }

    /// No update may be waiting, here or in what follows.
    pub(crate) fn fold(&mut self, home: Home) {
        if let Home::Rounded(row) = home {
            self.rounded.fold(row);
        }
    }

    /// Saves the vectors in double precision.
    pub fn save_masters(&self, snapshot: &mut Snapshot) {
        self.saved
            .iter()
            .flat_map(|&home| self.master(home))
            .for_each(|octet| snapshot.add(&octet.0));
    }

    /// Undoes [`Self::save_masters`].
    pub fn restore_masters(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        self.saved.clone().into_iter().try_for_each(|home| {
            self.change(home, |master| {
                reader.read(master.iter_mut().flat_map(|octet| &mut octet.0))
            })
        })
    }

    /// The rows of the rounded vectors that can differ from their masters.
    fn unsettled(&self) -> Vec<usize> {
        let row = |&(home, role): &(Home, Role)| match home {
            Home::Rounded(row) if role != Role::Fixed => Some(row),
            _ => None,
        };
        self.all.iter().filter_map(row).collect()
    }

    /// Saves what the rounded vectors have learnt since their masters were set.
    pub fn save_steps(&self, snapshot: &mut Snapshot) {
        self.unsettled().into_iter().for_each(|row| self.rounded.save(row, snapshot));
    }

    /// Undoes [`Self::save_steps`].
    pub fn restore_steps(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        self.unsettled().into_iter().try_for_each(|row| self.rounded.restore(row, reader))
    }
}
