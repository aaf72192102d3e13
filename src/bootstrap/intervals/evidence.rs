//! What a result keeps, beside its replicates, for the recommended interval.

use crate::numeric::random::scramble;
use crate::resample::design::Design;

/// This is stored, so a change here is a new format.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Evidence {
    /// A fingerprint of the samples' schemes and sizes.
    pub(crate) scheme: Option<u64>,
    /// Of all samples; zero if not known.
    pub(crate) rows: usize,
    pub(crate) is_stratified: bool,
    /// Resampling breaks something that the statistic relies on, such as the order of rows, so the
    /// replicates show its spread but not its position.
    pub(crate) is_off_centre: bool,
    pub(crate) spread: Option<Spread>,
    pub(crate) kind: Kind,
    /// The least and greatest value that the statistic can take, where there is one and it is known.
    pub(crate) range: [Option<f64>; 2],
    /// The places, in order, of replicates that are only as far out as a refit went on its way to
    /// infinity. They keep their ranks, but have no part in any moment.
    #[cfg_attr(feature = "serde", serde(default))]
    pub(crate) infinite: Vec<usize>,
}

/// A standard error that does not come from the replicates.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Spread {
    pub(crate) standard_error: f64,
    pub(crate) degrees_of_freedom: f64,
}

/// What is known about a statistic.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub(crate) enum Kind {
    /// Nothing, so the replicates are the only sign of what values it can take.
    #[default]
    Unknown,
    /// It can take any value in its range.
    KnownRange,
    /// A weighted sum of independent proportions.
    Proportions(Vec<Proportion>),
    /// It depends on quantiles of independent rows, whose jackknife says nothing of their spread.
    Quantile,
    /// It depends on a quantile beyond which less than one cluster's worth of rows lies.
    QuantileOfFewClusters,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Proportion {
    pub(crate) share: f64,
    /// The change in the statistic as the share goes from 0 to 1.
    pub(crate) weight: f64,
    pub(crate) rows: f64,
    /// How many independent units those rows are sure to be worth.
    pub(crate) units: f64,
}

impl Evidence {
    pub(crate) fn of_designs<'a>(designs: impl Iterator<Item = &'a Design>) -> Self {
        designs.fold(Self::default(), |so_far, design| {
            let own = scramble(design.plan.fingerprint() ^ design.rows as u64);
            Self {
                scheme: Some(scramble(so_far.scheme.unwrap_or(0)) ^ own),
                rows: so_far.rows + design.rows,
                is_stratified: so_far.is_stratified || design.is_stratified(),
                ..so_far
            }
        })
    }
}
