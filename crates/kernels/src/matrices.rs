//! Where the weight vectors lie: in one matrix for double precision, and one for mixed.

use fearless_simd::Simd;

use crate::block::{DEPTH, Past, SLOTS, WIDTH};
use crate::line::Octet;
use crate::loops::Update;
use crate::matrix::Matrix;
use crate::mixing::Mixing;
use crate::pass::{Pass, Products};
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
pub(crate) enum Location {
    Double(usize),
    Rounded(usize),
}

impl Location {
    /// Its row, which the caller has put in double precision.
    #[inline(always)]
    fn double(self) -> usize {
        let Self::Double(row) = self else {
            unreachable!("the vector was added in double precision")
        };
        row
    }
}

/// The matrices of both precisions.
pub struct Matrices {
    level: Level,
    /// The octets that N components take. The weights are padded with zeros to whole segments.
    octets: usize,
    double: Matrix<f64>,
    rounded: Rounded,
    /// Every vector, in the order in which they came.
    all: Vec<(Location, Role)>,
    /// The vectors whose masters a snapshot holds: a fixed vector once, whatever its precisions.
    saved: Vec<Location>,
}

impl Matrices {
    pub(crate) fn new(level: Level, size: usize) -> Self {
        let segments = size.div_ceil(WIDTH);
        let (double, rounded) = (Matrix::new(segments), Rounded::new(level, segments));
        Self {
            level,
            octets: size.div_ceil(8),
            double,
            rounded,
            all: Vec::new(),
            saved: Vec::new(),
        }
    }

    /// Finds or makes a location for `vector`, which may leave out zeros at its end.
    pub(crate) fn add(&mut self, vector: Vector, role: Role, is_rounded: bool) -> Location {
        let is_twin = |it: &&(Location, Role)| {
            (role, it.1) == (Role::Fixed, Role::Fixed) && self.master(it.0) == vector
        };
        let twins = Vec::from_iter(self.all.iter().filter(is_twin).map(|it| it.0));
        if let Some(&location) =
            twins.iter().find(|location| matches!(location, Location::Rounded(_)) == is_rounded)
        {
            return location;
        }
        let (location, master) = if is_rounded {
            let row = self.rounded.add(role == Role::Moving);
            (Location::Rounded(row), self.rounded.master_mut(row))
        } else {
            let row = self.double.add(false);
            (Location::Double(row), self.double.moving.row_mut(row))
        };
        master.as_flattened_mut()[..vector.len()].copy_from_slice(&vector);
        self.all.push((location, role));
        self.saved.extend(twins.is_empty().then_some(location));
        location
    }

    /// Prepares for passes with this `tile`. Until then vectors can only be added, and their masters read.
    pub(crate) fn arrange(&mut self, tile: usize) {
        self.double.arrange(tile);
        self.rounded.arrange(tile);
    }

    /// The vector as of its last fold.
    pub(crate) fn master(&self, location: Location) -> &[Octet] {
        let master = match location {
            Location::Double(row) => self.double.moving.row(row),
            Location::Rounded(row) => self.rounded.master(row),
        };
        &master.as_flattened()[..self.octets]
    }

    pub(crate) fn change<T>(
        &mut self,
        location: Location,
        change: impl FnOnce(&mut [Octet]) -> T,
    ) -> T {
        let octets = self.octets;
        let change = |master: &mut [[Octet; 2]]| change(&mut master.as_flattened_mut()[..octets]);
        match location {
            Location::Double(row) => change(self.double.moving.row_mut(row)),
            Location::Rounded(row) => self.rounded.change(row, change),
        }
    }

    #[inline(always)]
    pub(crate) fn double_mut(&mut self, location: Location) -> &mut [[Octet; 2]] {
        self.double.moving.row_mut(location.double())
    }

    pub(crate) fn doubles_mut(&mut self, locations: [Location; 2]) -> [&mut [[Octet; 2]]; 2] {
        let segments = 0..self.double.moving.length();
        self.double.moving.pair_mut(locations.map(Location::double), &segments)
    }

    pub(crate) fn copy(&mut self, from: Location, to: Location) {
        match (from, to) {
            (Location::Rounded(from), Location::Rounded(to)) => self.rounded.copy(from, to),
            _ => {
                let [from, to] = self.doubles_mut([from, to]);
                to.copy_from_slice(from);
            }
        }
    }

    pub(crate) fn squared_length(&self, location: Location) -> f64 {
        match location {
            Location::Double(_) => dot(self.level, self.master(location), self.master(location)),
            Location::Rounded(row) => self.rounded.squared_length(row),
        }
    }

    /// Applies `mixing` to the vectors from `first` on. Rounded ones are a unit and its momentum, of
    /// which the second only decays: that factor is returned, and left to the caller.
    pub(crate) fn mix(&mut self, mixing: &mut Mixing, first: Location) -> Option<f64> {
        match first {
            Location::Double(first) => {
                let vectors = self.double.moving.rows_mut(first..first + mixing.rows.len());
                dispatch!(self.level, simd => mixing.apply(simd, vectors));
                None
            }
            Location::Rounded(first) => {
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
        (location, block): (Location, usize),
        update: Update<f64>,
        old: &Past,
    ) {
        match location {
            Location::Double(row) => self.double.take(row, block, update),
            Location::Rounded(row) => self.rounded.take(simd, (row, block), update, old),
        }
    }

    /// Asks the next pass for the fields of so many `blocks`.
    #[inline(always)]
    pub(crate) fn ask(&mut self, location: Location, blocks: usize) {
        match location {
            Location::Double(row) => self.double.ask(row, blocks),
            Location::Rounded(row) => self.rounded.singles.ask(row, blocks),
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
    pub(crate) fn fields<S: Simd>(&self, simd: S, location: Location) -> [[f64; SLOTS]; DEPTH] {
        match location {
            Location::Double(row) => self.double.entries[row].fields,
            Location::Rounded(row) => self.rounded.fields(simd, row),
        }
    }

    /// Applies the updates of some vectors that came one after another.
    pub(crate) fn flush(&mut self, locations: impl Iterator<Item = Location>, pass: Pass) {
        let [mut double, mut rounded] = [None, None];
        for location in locations {
            match location {
                Location::Double(row) => double.get_or_insert(row..row).end = row + 1,
                Location::Rounded(row) => rounded.get_or_insert(row..row).end = row + 1,
            }
        }
        pass.run(&mut self.double, double.unwrap_or_default(), None);
        pass.run(&mut self.rounded.singles, rounded.unwrap_or_default(), None);
    }

    pub(crate) fn has_rounded(&self) -> bool {
        self.rounded.singles.rows() > 0
    }

    /// No update may be waiting, here or in what follows.
    pub(crate) fn fold(&mut self, location: Location) {
        if let Location::Rounded(row) = location {
            self.rounded.fold(row);
        }
    }

    /// Saves the vectors in double precision.
    pub fn save_masters(&self, snapshot: &mut Snapshot) {
        self.saved
            .iter()
            .flat_map(|&location| self.master(location))
            .for_each(|octet| snapshot.add(&octet.0));
    }

    /// Undoes [`Self::save_masters`].
    pub fn restore_masters(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        self.saved.clone().into_iter().try_for_each(|location| {
            self.change(location, |master| {
                reader.read(master.iter_mut().flat_map(|octet| &mut octet.0))
            })
        })
    }

    /// The rows of the rounded vectors that can differ from their masters.
    fn unsettled(&self) -> Vec<usize> {
        let row = |&(location, role): &(Location, Role)| match location {
            Location::Rounded(row) if role != Role::Fixed => Some(row),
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
