//! What a learner keeps of a student beside its vectors, for some units side by side.

use std::array::from_fn;
use std::ops::Range;

use orderpar_kernels::block::SLOTS;
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_math::lanes::Real;
use orderpar_model::two_layer::TwoLayer;

/// The second layer and the thresholds.
#[derive(Debug, Clone, Copy)]
#[repr(align(64))]
pub(super) struct Layer<const WIDTH: usize> {
    pub w: [f64; WIDTH],
    pub theta: [f64; WIDTH],
}

/// `WIDTH` of the student's units. The last group is filled up with copies whose w stays zero.
#[derive(Debug, Clone)]
pub(super) struct Group<const WIDTH: usize> {
    /// Those that are no copies.
    units: usize,
    pub now: Layer<WIDTH>,
    /// The same with the steps of the current batch so far.
    pub next: Layer<WIDTH>,
    /// The w of both for each head but the first.
    pub others: Vec<[[f64; WIDTH]; 2]>,
    pub feedback: Option<[f64; WIDTH]>,
    /// The fields of each slot that is still to come, and the pushes of each that has been learnt.
    pub fields: [[f64; WIDTH]; SLOTS],
    pub pushes: [[f64; WIDTH]; SLOTS],
    /// g and g′ on the current example.
    pub value: [f64; WIDTH],
    pub slope: [f64; WIDTH],
}

impl<const WIDTH: usize> Group<WIDTH> {
    /// The units from `first` on, as they start.
    pub fn new(model: &TwoLayer, first: usize) -> Self {
        let (start, zeros) = (&model.student, [0.0; WIDTH]);
        let lanes = |values: &[f64], filler: f64| {
            from_fn(|lane| values.get(first + lane).copied().unwrap_or(filler))
        };
        let mut heads = start.w.chunks(model.students()).map(|w| lanes(w, 0.0));
        let now = Layer {
            w: heads.next().unwrap_or(zeros),
            theta: lanes(&start.theta, start.theta[first]),
        };
        Self {
            units: WIDTH.min(model.students() - first),
            now,
            next: now,
            others: heads.map(|w| [w; 2]).collect(),
            feedback: model.training.feedback.as_ref().map(|feedback| lanes(feedback, 0.0)),
            fields: [zeros; SLOTS],
            pushes: [zeros; SLOTS],
            value: zeros,
            slope: zeros,
        }
    }

    /// All of a student's `groups`. The compiler learns that a narrow one is alone, and drops their loops.
    #[inline(always)]
    pub fn all(groups: &mut [Self]) -> &mut [Self] {
        if WIDTH == 4 { &mut groups[..1] } else { groups }
    }

    /// Follows J ← `keep` J + `push` ξ as a bank does, given the `products` of the input in `slot`.
    #[inline(always)]
    pub fn follow<R: Real>(&mut self, slot: usize, keep: f64, push: R, products: &[f64; SLOTS]) {
        for later in slot + 1..SLOTS {
            let kept = R::load(push.token(), &self.fields[later]) * keep;
            push.mul_add(push.constant(products[later]), kept).store(&mut self.fields[later]);
        }
        if keep != 1.0 {
            for earlier in &mut self.pushes[..slot] {
                (R::load(push.token(), earlier) * keep).store(earlier);
            }
        }
    }

    /// The w of a `head`, now and next.
    #[inline(always)]
    pub fn head_mut(&mut self, head: usize) -> [&mut [f64; WIDTH]; 2] {
        match head.checked_sub(1) {
            None => [&mut self.now.w, &mut self.next.w],
            Some(other) => self.others[other].each_mut(),
        }
    }

    /// Lets the steps of a batch take effect in every head.
    pub fn step_heads(&mut self) {
        self.now.w = self.next.w;
        self.others.iter_mut().for_each(|[now, next]| *now = *next);
    }

    /// A saved state holds the units four at a time, whatever the width.
    fn quartets(&self) -> impl Iterator<Item = Range<usize>> + use<WIDTH> {
        (0..self.units).step_by(4).map(|first| first..first + 4)
    }

    /// [`Self::next`] differs between examples only if steps are pooled.
    pub fn save(&self, is_pooled: bool, snapshot: &mut Snapshot) {
        for lanes in self.quartets() {
            let Self { now, next, others, .. } = self;
            let next = [&next.w, &next.theta].into_iter().filter(|_| is_pooled);
            for values in [&now.w, &now.theta].into_iter().chain(others.as_flattened()).chain(next)
            {
                snapshot.add(&values[lanes.clone()]);
            }
        }
    }

    pub fn restore(&mut self, is_pooled: bool, reader: &mut Reader) -> Result<(), BadSnapshot> {
        for lanes in self.quartets() {
            let Self { now, next, others, .. } = self;
            let next = [&mut next.w, &mut next.theta].into_iter().filter(|_| is_pooled);
            let now = [&mut now.w, &mut now.theta].into_iter();
            for values in now.chain(others.as_flattened_mut()).chain(next) {
                reader.read(&mut values[lanes.clone()])?;
            }
        }
        if !is_pooled {
            self.next = self.now;
        }
        Ok(())
    }
}
