//! The variances of the input components.

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

use super::{Components, FieldCovariance, Latent, Rows};
use crate::Schedule;

/// The eigenvalues of the inputs' covariance, which is diagonal unless the inputs [are real](Self::is_real).
#[derive(Debug, Clone, PartialEq)]
pub enum Spectrum {
    /// All are one.
    White,
    /// They are equal within each of a few blocks.
    Blocks(Vec<Block>),
    /// Each of the N components has its own.
    Components(Arc<Components>),
    /// Those of the rows of a matrix, which are the inputs.
    Rows(Arc<Rows>),
    /// Those of the inputs that a source generates.
    Latent(Arc<Latent>),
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
    /// T, Q and R within it at the start, which are the covariances that it gives the fields at λ = 1. Without them it has
    /// its shares of the plain overlaps. All blocks have them, or none.
    pub overlaps: Option<FieldCovariance>,
}

/// What an input is drawn for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// To be learnt.
    Training,
    /// To measure the error.
    Test,
}

static WHOLE: Block = Block {
    share: 1.0,
    teacher_share: 1.0,
    variance: Schedule::Constant(1.0),
    test_variance: None,
    overlaps: None,
};

impl Block {
    /// The teacher's overlaps within it, where the plain ones are `t`.
    pub fn teacher(&self, t: &Array2<f64>) -> Array2<f64> {
        self.overlaps.as_ref().map_or_else(|| self.teacher_share * t, |own| own.t.clone())
    }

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

    /// The components of the spectrum, if it is given by them or by rows.
    pub fn components(&self) -> Option<&Components> {
        match self {
            Self::Components(components) => Some(components),
            _ => self.rows().map(|rows| &*rows.spectrum),
        }
    }

    /// The rows, if they are the inputs.
    pub fn rows(&self) -> Option<&Rows> {
        if let Self::Rows(rows) = self { Some(rows) } else { None }
    }

    /// The source, if it generates the inputs.
    pub fn latent(&self) -> Option<&Latent> {
        if let Self::Latent(latent) = self { Some(latent) } else { None }
    }

    /// Whether the runs see rows or generated inputs, and the theory Gaussian ones in their place.
    pub fn is_real(&self) -> bool {
        matches!(self, Self::Rows(_) | Self::Latent(_))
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

    /// The variance by which each of `size` components is scaled. Real inputs stay as they come.
    pub fn variances(&self, size: usize, alpha: f64, stage: Stage) -> Vec<f64> {
        if let Self::Components(components) = self {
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
        let own =
            self.components().map(|it| it.largest).or(self.latent().map(Latent::largest_variance));
        own.unwrap_or_else(|| each.fold(0.0, f64::max))
    }

    /// Whether each block has [overlaps](Block::overlaps) of its own.
    pub fn has_own_overlaps(&self) -> bool {
        self.blocks()[0].overlaps.is_some()
    }

    /// The covariance of the fields of a teacher whose plain overlaps are `t`.
    pub fn teacher_covariance(&self, t: &Array2<f64>, alpha: f64, stage: Stage) -> Array2<f64> {
        if !self.has_own_overlaps() {
            return self.teacher_variance(alpha, stage) * t;
        }
        self.blocks().iter().fold(Array2::zeros(t.dim()), |sum, it| {
            sum + it.variance_at(alpha, stage) * it.teacher(t)
        })
    }

    /// τ = Σ λ t, the mean factor between that covariance and T.
    pub fn teacher_variance(&self, alpha: f64, stage: Stage) -> f64 {
        match self.components() {
            Some(it) => orderpar_math::linalg::dot(&it.variances, &it.teacher_shares),
            None => {
                self.blocks().iter().map(|it| it.teacher_share * it.variance_at(alpha, stage)).sum()
            }
        }
    }
}
