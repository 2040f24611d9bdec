//! The names of the quantities that runs and theories record.

use std::fmt;

use ndarray::Array2;

/// One column of a recorded row. Units count from zero here and from one when displayed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Quantity {
    /// The generalisation error against the clean teacher.
    EpsG,
    /// The error against the noisy labels, where that does not follow from ε_g.
    EpsP,
    /// ε_g on one task.
    TaskError(usize),
    /// ε_g of the averaged student.
    EpsAvg,
    /// ε_g as measured on fresh examples.
    EpsTest,
    /// The mean loss, or a perceptron's error rate, on the stored labels of a training set.
    EpsT,
    /// A perceptron's R/√Q, and zero at J = 0.
    Rho,
    /// A perceptron's J·J.
    Q,
    /// A perceptron's J·B.
    R,
    /// A perceptron's running rate E of disagreement with the labels.
    Disagreement,
    /// The adaptive estimate Λ.
    AssumedFlipProbability,
    /// The adaptive estimate Ω.
    AssumedWeightOverlap,
    /// J_i·J_k, with i ≤ k.
    StudentOverlap(usize, usize),
    /// J_i·B_n.
    TeacherOverlap(usize, usize),
    /// The part of J_i·J_k, with i ≤ k, in one block.
    BlockStudentOverlap(usize, usize, usize),
    /// The part of J_i·B_n in one block.
    BlockTeacherOverlap(usize, usize, usize),
    /// The second-layer weight w_i, or a scalar of a typed model.
    Weight(usize),
    /// A second-layer weight in the head of one task: the task, then the unit.
    HeadWeight(usize, usize),
    /// The threshold θ_i.
    Threshold(usize),
}

impl Quantity {
    /// Whether it is an error against clean labels on fresh inputs.
    pub fn is_generalization_error(self) -> bool {
        matches!(self, Self::EpsG | Self::TaskError(_) | Self::EpsAvg | Self::EpsTest)
    }

    /// Its value, if it is an overlap within one of the `blocks`, each of which has its Q and R.
    pub fn within(self, blocks: &[(Array2<f64>, Array2<f64>)]) -> Option<f64> {
        match self {
            Self::BlockStudentOverlap(i, k, block) => Some(blocks[block].0[[i, k]]),
            Self::BlockTeacherOverlap(i, n, block) => Some(blocks[block].1[[i, n]]),
            _ => None,
        }
    }

    /// Whether it is a second-layer weight.
    pub fn is_weight(self) -> bool {
        matches!(self, Self::Weight(_) | Self::HeadWeight(..))
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::EpsG => f.write_str("eps_g"),
            Self::EpsP => f.write_str("eps_p"),
            Self::TaskError(task) => write!(f, "eps_g_{}", task + 1),
            Self::EpsAvg => f.write_str("eps_avg"),
            Self::EpsTest => f.write_str("eps_test"),
            Self::EpsT => f.write_str("eps_t"),
            Self::Rho => f.write_str("rho"),
            Self::Q => f.write_str("Q"),
            Self::R => f.write_str("R"),
            Self::Disagreement => f.write_str("disagreement"),
            Self::AssumedFlipProbability => f.write_str("assumed_flip_probability"),
            Self::AssumedWeightOverlap => f.write_str("assumed_weight_overlap"),
            Self::StudentOverlap(i, k) => write!(f, "Q_{}_{}", i + 1, k + 1),
            Self::TeacherOverlap(i, n) => write!(f, "R_{}_{}", i + 1, n + 1),
            Self::BlockStudentOverlap(i, k, b) => write!(f, "Q_{}_{}_{}", i + 1, k + 1, b + 1),
            Self::BlockTeacherOverlap(i, n, b) => write!(f, "R_{}_{}_{}", i + 1, n + 1, b + 1),
            Self::Weight(i) => write!(f, "w_{}", i + 1),
            Self::HeadWeight(head, i) => write!(f, "w_{}_{}", head + 1, i + 1),
            Self::Threshold(i) => write!(f, "theta_{}", i + 1),
        }
    }
}
