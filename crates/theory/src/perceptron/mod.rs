//! The theory of the perceptron.
