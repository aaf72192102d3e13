//! Schemes, draws and the replicate loop. Nothing here knows what replicates are for.

pub(crate) mod block_length;
pub(crate) mod copier;
pub(crate) mod design;
pub(crate) mod draws;
pub(crate) mod replicates;
pub(crate) mod rows;
pub(crate) mod sample;
pub(crate) mod scheme;
pub(crate) mod summaries;
