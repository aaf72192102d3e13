//! Schemes, draws and the replicate loop. Nothing here knows what replicates are for.

pub(crate) mod block_length;
pub(crate) mod copier;
pub(crate) mod counts;
pub(crate) mod design;
pub(crate) mod indices;
pub(crate) mod replicates;
pub(crate) mod rows;
pub(crate) mod sample;
pub(crate) mod scheme;
pub(crate) mod short;
pub(crate) mod summaries;
pub(crate) mod sums;
mod wide_generator;
