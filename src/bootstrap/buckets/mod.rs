//! Data that never fit in memory: rows summed into hashed buckets, which are then resampled.

mod bins;
mod quantiles;
mod resampling;
#[cfg(feature = "serde")]
mod stored;
pub(super) mod table;
pub(super) mod unit;
pub(super) mod view;
