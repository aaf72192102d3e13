//! How rows are assigned to classes before their answers are seen.

pub(super) mod basis;
pub(super) mod covariates;
pub(super) mod kinds;
pub(super) mod logit;
pub(super) mod penalty;
mod sums;
