//! What a bootstrap returns: its distributions, their names, and their printed and stored forms.

pub(super) mod distribution;
pub(crate) mod family;
pub(super) mod joint;
pub(crate) mod output;
pub(crate) mod report;
#[cfg(feature = "serde")]
mod stored;
