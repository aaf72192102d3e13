//! Random indices, and the sums of what they pick. Nothing here knows a scheme.

pub(crate) mod counts;
pub(crate) mod indices;
pub(crate) mod short;
pub(crate) mod sums;
mod wide_generator;
