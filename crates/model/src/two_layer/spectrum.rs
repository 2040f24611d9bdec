//! The variances of the input components.

use std::ops::Range;
use std::sync::Arc;

use crate::{Schedule, digest};

/// The eigenvalues of the inputs' covariance, which is diagonal.
#[derive(Debug, Clone, PartialEq)]
pub enum Spectrum {
    /// All are one.
    White,
    /// They are equal within each of a few blocks.
    Blocks(Vec<Block>),
    /// Each of the N components has its own.
    Components(Arc<Components>),
}

/// Consecutive components with one variance.
#[derive(Debug, Clone, PartialEq)]
pub struct Block {
    /// s, its part of the N components. The shares of all blocks add up to one.
    pub share: f64,
    /// t, its part of T, likewise.
    pub teacher_share: f64,
    /// λ.
    pub variance: Schedule,
    /// What ε_g takes in place of λ.
    pub test_variance: Option<Schedule>,
}

/// What an input is drawn for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// To be learnt.
    Training,
    /// To measure the error.
    Test,
}

/// A variance and a share of the teacher for each component.
#[derive(Debug)]
pub struct Components {
    /// λ_i, not all zero.
    pub variances: Vec<f64>,
    /// t_i, which add up to one.
    pub teacher_shares: Vec<f64>,
    /// Whether [`Self::effective_size`] grows with N. It does not if the spectrum is summable, and a
    /// list has only one N.
    pub gains_from_size: bool,
    largest: f64,
    digest: String,
}

static WHOLE: Block = Block {
    share: 1.0,
    teacher_share: 1.0,
    variance: Schedule::Constant(1.0),
    test_variance: None,
};

impl Block {
    /// λ at `alpha`. A formula may turn negative beyond the last α, and counts as zero there.
    pub fn variance_at(&self, alpha: f64, stage: Stage) -> f64 {
        let own = self.test_variance.as_ref().filter(|_| stage == Stage::Test);
        own.unwrap_or(&self.variance).at(alpha).max(0.0)
    }
}

impl Spectrum {
    /// The blocks of the spectrum. Any other spectrum counts as a single block of variance one.
    pub fn blocks(&self) -> &[Block] {
        if let Self::Blocks(blocks) = self { blocks } else { std::slice::from_ref(&WHOLE) }
    }

    /// The components of the spectrum, if it is given by them.
    pub fn components(&self) -> Option<&Components> {
        if let Self::Components(components) = self { Some(components) } else { None }
    }

    /// The components of each of its [`Self::blocks`] at N = `size`.
    pub fn ranges(&self, size: usize) -> Vec<Range<usize>> {
        let (blocks, mut before, mut start) = (self.blocks(), 0.0, 0);
        let range = |(index, block): (usize, &Block)| {
            before += block.share;
            // A half rounds up, even where the sum of the shares has fallen just short of it.
            let nearest = (size as f64 * before * (1.0 + 8.0 * f64::EPSILON)).round() as usize;
            let end = if index + 1 == blocks.len() { size } else { nearest.min(size) };
            std::mem::replace(&mut start, end)..end
        };
        blocks.iter().enumerate().map(range).collect()
    }

    /// The variance of each of `size` components.
    pub fn variances(&self, size: usize, alpha: f64, stage: Stage) -> Vec<f64> {
        if let Some(components) = self.components() {
            return components.variances.clone();
        }
        let of_block = |(block, range): (&Block, Range<usize>)| {
            std::iter::repeat_n(block.variance_at(alpha, stage), range.len())
        };
        self.blocks().iter().zip(self.ranges(size)).flat_map(of_block).collect()
    }

    /// The largest variance in training.
    pub fn largest_variance(&self, alpha: f64) -> f64 {
        let each = self.blocks().iter().map(|block| block.variance_at(alpha, Stage::Training));
        self.components().map_or_else(|| each.fold(0.0, f64::max), |it| it.largest)
    }

    /// τ = Σ λ t. The teacher's fields have the covariance τT.
    pub fn teacher_variance(&self, alpha: f64, stage: Stage) -> f64 {
        match self.components() {
            Some(it) => orderpar_math::linalg::dot(&it.variances, &it.teacher_shares),
            None => {
                self.blocks().iter().map(|it| it.teacher_share * it.variance_at(alpha, stage)).sum()
            }
        }
    }
}

impl Components {
    /// From lists of one length. The teacher's `weights` need not add up to one.
    pub fn new(variances: Vec<f64>, mut weights: Vec<f64>) -> Self {
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        let bytes = variances.iter().chain(&weights).flat_map(|value| value.to_le_bytes());
        Self {
            digest: digest(Vec::from_iter(bytes)),
            largest: variances.iter().copied().fold(0.0, f64::max),
            variances,
            teacher_shares: weights,
            gains_from_size: false,
        }
    }

    /// A short name for its contents.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The number that plays the part of N in the limit: Σλ/max λ. Several `teachers` are orthogonal
    /// under the spectrum only if they are spread over many components too.
    pub fn effective_size(&self, teachers: usize) -> f64 {
        if teachers == 1 {
            self.variances.iter().sum::<f64>() / self.largest
        } else {
            self.fewest_terms()
        }
    }

    /// How many components make up a field, of the teacher or of a student, whichever is less.
    pub fn fewest_terms(&self) -> f64 {
        let participation = |terms: &mut dyn Iterator<Item = f64>| {
            let (sum, squares) = terms.fold((0.0, 0.0), |(a, b), term| (a + term, b + term * term));
            sum * sum / squares
        };
        let shares = || self.teacher_shares.iter().copied();
        let mut weighted = shares().zip(&self.variances).map(|(share, variance)| share * variance);
        self.effective_size(1).min(participation(&mut shares())).min(participation(&mut weighted))
    }
}

impl PartialEq for Components {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}
