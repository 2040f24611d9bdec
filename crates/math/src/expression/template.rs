//! A formula whose names are still to be looked up, and whose sums are still to be written out.

use std::ops::Range;

use super::tree::{Binary, Node};

/// A tree whose variables stand for its mentions.
#[derive(Debug, Clone)]
pub struct Template {
    /// The whole formula.
    pub root: Node,
    /// What each variable of the tree, or of another mention, stands for.
    pub mentions: Vec<Mention>,
}

/// A part of a formula that only its reader can give a value.
#[derive(Debug, Clone)]
pub struct Mention {
    /// What it is.
    pub meaning: Meaning,
    /// Where it stands in the text, in bytes.
    pub span: Range<usize>,
}

/// The kinds of [`Mention`].
#[derive(Debug, Clone)]
pub enum Meaning {
    /// Such as `Q_1_(k+1)`: the part before the first underscore, and the subscripts.
    Name(String, Vec<Node>),
    /// `sum` or `prod`: the operation, the index, and then its last value and the body.
    Series(Binary, String, [Node; 2]),
    /// `stop(f)`.
    Stop(Node),
    /// `diff(f, v)`.
    Diff([Node; 2]),
    /// `hermite(n, x)`, whose degree may rest on names.
    Hermite([Node; 2]),
}
