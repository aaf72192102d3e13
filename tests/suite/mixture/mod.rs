//! Mixtures.

mod diagnostics;
mod fits;
mod input;
mod one_class;
mod properties;
mod reports;
mod robustness;
mod search;
mod seeds;
#[cfg(feature = "serde")]
mod storage;
mod tables;
