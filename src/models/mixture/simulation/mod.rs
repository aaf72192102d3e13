//! New data from a mixture, and the refits and tests that rest on them.

mod draws;
pub(super) mod fit_tests;
pub(super) mod gaps;
pub(super) mod resampling;
mod saturated;

pub use draws::Simulated;
pub(super) use draws::draw_classes;
