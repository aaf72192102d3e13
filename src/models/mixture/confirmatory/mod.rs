//! Models that state a theory, and the M-step that honours their constraints.

pub(super) mod models;
mod normals;
mod roles;
pub(super) mod stated;
