//! Judging a fit.

pub(super) mod criteria;
mod dependence;
pub(super) mod goodness;
pub(super) mod identifiability;
pub(super) mod rank;
pub(super) mod residuals;
pub(super) mod selection;
pub(super) mod strata;
