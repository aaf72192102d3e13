//! Arithmetic that knows no statistical model.

pub(crate) mod algebra;
pub(crate) mod curvature;
pub(crate) mod parallel;
pub(crate) mod random;
pub(crate) mod special;
pub(crate) mod sum;
pub(crate) mod tiles;
pub(crate) mod triangle;
pub(crate) mod vector;
