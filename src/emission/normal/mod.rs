//! Normal columns, whose numbers and cells are in the data's own units.
//!
//! Every sum is taken about its class's own mean, so neither an offset nor the distance between
//! classes costs digits.

mod derivatives;
mod distribution;
mod emission;
mod estimation;
mod evident;
mod kernels;
mod partition;
mod shape;
mod starts;

pub use shape::Covariance;
pub(crate) use shape::Normal;
