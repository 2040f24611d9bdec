//! A whole block of free steps for up to four units, whose numbers all fit in registers.
//!
//! Each example waits for the one before it, and at small N that chain is a third of the time. The bits are those of
//! the general steps.

use fearless_simd::Simd;
use orderpar_kernels::bank::Bank;
use orderpar_kernels::block::SLOTS;
use orderpar_math::lanes::Real;
use orderpar_model::two_layer::NonFinite;

use super::TwoLayerLearner;
use super::labels::Labels;
use super::lanes::{Four, fields_by_slot, hand_over_block, total};
use crate::rules::two_layer::{self as rule, Demand};

impl<const WIDTH: usize> TwoLayerLearner<WIDTH> {
    /// The block begins with example number `first`.
    #[inline(always)]
    pub(super) fn learn_narrow_block<S: Simd>(
        &mut self,
        simd: S,
        first: u64,
        bank: &mut Bank,
        labels: Labels,
    ) -> Result<(), NonFinite> {
        let Self { model, rates, groups, places, .. } = self;
        let (group, places) = (&mut groups[0], &places.students[..]);
        let (products, mut kept) = (bank.products(places[0].row), 1.0);
        let mut theta = Four::load(simd, &group.now.theta);
        // Both move down by one with each example, since registers cannot be indexed.
        let mut fields = fields_by_slot(simd, std::slice::from_ref(bank), places, 0);
        let mut pushes = [Four::splat(simd, 0.0); SLOTS];
        for (slot, number) in (0..SLOTS).zip(first..) {
            rates.move_to(model, number);
            let label = Four::splat(simd, labels.of(number, rates.noise));
            let response = model.unit.in_lanes(fields[0] + theta, true)?;
            let head = model.sources.head(bank.sources[slot]);
            let w = Four::load(simd, group.head_mut(head)[0]);
            let answer = model.output.in_lanes(total(w * response.value, places.len()));
            let error = rule::error(&model.training.loss, answer, label)?;
            let back = match &group.feedback {
                Some(feedback) => Four::load(simd, feedback),
                None => w,
            };
            let demand = Demand::new(back, response, error);
            let push = demand.push(Four::load(simd, &rates.first_layer));
            for later in 1..SLOTS {
                let product = push.constant(products[slot][(slot + later) % SLOTS]);
                fields[later - 1] = push.mul_add(product, fields[later] * rates.keep);
                pushes[later - 1] = pushes[later] * rates.keep;
            }
            (pushes[SLOTS - 1], kept) = (push, kept * rates.keep);
            theta = demand.step_threshold(Four::load(simd, &rates.thresholds), theta);
            let w = demand.step_weight(Four::load(simd, &rates.second_layer), w);
            for head in group.head_mut(head) {
                w.store(head);
            }
        }
        theta.store(&mut group.now.theta);
        theta.store(&mut group.next.theta);
        hand_over_block(bank, places, kept, pushes);
        Ok(())
    }
}
