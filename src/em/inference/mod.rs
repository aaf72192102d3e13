//! What a maximum says about its parameters.

mod active_set;
mod analysis;
pub(super) mod check;
pub(super) mod estimates;
mod printing;
pub(super) mod quantity;
mod rank;
mod tangent;
pub(super) mod wald;
