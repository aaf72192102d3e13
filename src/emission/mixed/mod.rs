//! Named columns of several kinds, as a product of the other emissions.

pub(crate) mod blend;
pub(crate) mod conditional;
pub(crate) mod parts;
mod product;
mod stretches;
pub(crate) mod table;
