//! What the learners know of one weight vector.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use crate::block::SLOTS;
use crate::loops::Update;
use crate::matrices::Location;

/// One weight vector. The arrays come first, to be aligned for vector loads.
#[repr(C, align(32))]
pub(super) struct Row {
    /// The vector's products with the inputs of the current block, for the slots still to come.
    pub fields: [f64; SLOTS],
    /// The vector's products with the block ahead, without what is pending.
    pub fields_ahead: [f64; SLOTS],
    /// What has been learnt from the current block and is not yet in the weights.
    pub pending: Update<f64>,
    pub location: Location,
    /// The live learners that use it.
    pub users: u32,
    /// Whether it takes two blocks to a pass when a block has been drawn ahead.
    pub is_deep: bool,
    /// Whether anyone will ask for its fields in the next block.
    pub is_watched: bool,
}

impl Row {
    #[inline(always)]
    pub fn take_pending<S: Simd>(&mut self, simd: S) -> Option<Update<f64>> {
        if self.pending.is_none(simd) {
            return None;
        }
        Some(std::mem::replace(&mut self.pending, Update::NONE))
    }

    /// Moves the fields ahead with an `update`, given the products `across` the two blocks.
    #[inline(always)]
    pub fn follow_ahead<S: Simd>(
        &mut self,
        simd: S,
        update: &Update<f64>,
        across: &[[f64; SLOTS]; SLOTS],
    ) {
        let mut fields = f64x4::load_array(simd, self.fields_ahead) * update.keep;
        for slot in 0..SLOTS {
            fields += f64x4::load_array(simd, across[slot]) * update.along[slot];
        }
        self.fields_ahead = *fields;
    }
}
