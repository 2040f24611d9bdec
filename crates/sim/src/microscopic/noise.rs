//! The noise on the labels.

use crate::random::CHUNK;

/// What makes the labels of the latest [`CHUNK`] examples noisy, by example number modulo that.
#[derive(Default)]
pub(super) struct LabelNoise {
    pub normals: [f64; CHUNK],
    pub chances: [f64; CHUNK],
}
