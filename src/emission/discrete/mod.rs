//! Items that each take one of a few values, and the look-up kernel for tables of nothing else.

pub(crate) mod answers;
pub(crate) mod encoding;
pub(crate) mod items;
pub(crate) mod kernel;
mod lanes;
mod look_up;
mod probabilities;
pub(crate) mod reading;
