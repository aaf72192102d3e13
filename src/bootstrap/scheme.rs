//! Which rows are drawn.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use super::block_lengths;
use crate::Number;
use crate::error::{Result, require_size};

/// How the rows of a resample are drawn. It works with every sample and every statistic.
///
/// Labels are anything hashable; map floats by `f64::to_bits`. Two samples with labels of their own
/// take [`Bootstrap::schemes`](super::Bootstrap::schemes).
///
/// ```
/// use emboot::bootstrap::{Bootstrap, Scheme};
///
/// let scores = [61, 64, 62, 80, 83, 71, 70, 74];
/// let schools = ["a", "a", "a", "b", "b", "c", "c", "c"];
/// let by_pupil = Bootstrap::new().seed(1).mean(&scores)?;
/// let by_school = Bootstrap::new().seed(1).scheme(Scheme::clusters(schools)).mean(&scores)?;
/// assert!(by_school.standard_error() > 1.5 * by_pupil.standard_error());
/// # Ok::<(), emboot::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scheme(pub(super) Plan);

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Plan {
    #[default]
    Independent,
    Grouped(Arc<Groups>),
    Blocks(BlockStyle, f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum BlockStyle {
    Moving,
    Circular,
    Stationary,
}

/// Rows sorted into *units*, which are drawn whole, and units into strata.
#[derive(Debug, PartialEq)]
pub(super) struct Groups {
    pub(super) rows: Vec<usize>,
    /// Where each unit begins in `rows`, and where the last ends.
    pub(super) units: Vec<usize>,
    /// Where each stratum begins among the units, and where the last ends.
    pub(super) strata: Vec<usize>,
}

impl Groups {
    /// `keys` holds each row's stratum and unit.
    fn scheme(keys: Vec<(usize, usize)>) -> Scheme {
        let mut rows: Vec<usize> = (0..keys.len()).collect();
        rows.sort_by_key(|&row| keys[row]);
        let (mut units, mut strata) = (Vec::new(), Vec::new());
        for (place, &row) in rows.iter().enumerate() {
            let before = place.checked_sub(1).map(|before| keys[rows[before]]);
            strata
                .extend(before.is_none_or(|before| before.0 != keys[row].0).then_some(units.len()));
            units.extend((before != Some(keys[row])).then_some(place));
        }
        strata.push(units.len());
        units.push(rows.len());
        Scheme(Plan::Grouped(Arc::new(Self { rows, units, strata })))
    }

    pub(super) fn is_clustered(&self) -> bool {
        self.units.len() <= self.rows.len()
    }

    pub(super) fn rows_of(&self, unit: usize) -> &[usize] {
        &self.rows[self.units[unit]..self.units[unit + 1]]
    }
}

/// Numbers labels as they first appear, so that their names do not affect the draws.
fn numbered(labels: impl IntoIterator<Item: Hash + Eq>) -> impl Iterator<Item = usize> {
    let mut numbers = HashMap::new();
    labels.into_iter().map(move |label| {
        let next = numbers.len();
        *numbers.entry(label).or_insert(next)
    })
}

impl Scheme {
    /// Rows are drawn independently, with replacement. This is the default.
    pub fn independent() -> Self {
        Self::default()
    }

    /// Each row is replaced by a random row with the same label, so strata keep their sizes and
    /// their positions.
    pub fn strata(labels: impl IntoIterator<Item: Hash + Eq>) -> Self {
        Groups::scheme(numbered(labels).zip(0..).collect())
    }

    /// Rows with the same label are drawn together. Resamples vary in length if clusters do.
    pub fn clusters(labels: impl IntoIterator<Item: Hash + Eq>) -> Self {
        Groups::scheme(numbered(labels).map(|cluster| (0, cluster)).collect())
    }

    /// Clusters are drawn within each stratum. Equal cluster labels in different strata are
    /// different clusters.
    ///
    /// # Errors
    /// The two lists differ in length.
    pub fn clusters_within_strata(
        clusters: impl IntoIterator<Item: Hash + Eq>,
        strata: impl IntoIterator<Item: Hash + Eq>,
    ) -> Result<Self> {
        let (strata, clusters): (Vec<_>, Vec<_>) =
            (numbered(strata).collect(), numbered(clusters).collect());
        require_size("the number of cluster labels", clusters.len(), strata.len())?;
        Ok(Groups::scheme(strata.into_iter().zip(clusters).collect()))
    }

    /// For a time series: blocks of `length` consecutive rows, beginning wherever they fit.
    pub fn moving_blocks(length: usize) -> Self {
        Self(Plan::Blocks(BlockStyle::Moving, length as f64))
    }

    /// For a time series: blocks of `length` rows that wrap around its end, so that every row is
    /// equally likely.
    pub fn circular_blocks(length: usize) -> Self {
        Self(Plan::Blocks(BlockStyle::Circular, length as f64))
    }

    /// For a time series: circular blocks whose lengths are geometric with this mean.
    pub fn stationary_blocks(mean_length: f64) -> Self {
        Self(Plan::Blocks(BlockStyle::Stationary, mean_length))
    }

    /// [Moving blocks](Self::moving_blocks) of the length that suits `series`.
    ///
    /// # Errors
    /// As for [`block_lengths`].
    pub fn moving_blocks_for(series: impl IntoIterator<Item: Number>) -> Result<Self> {
        Ok(Self::moving_blocks(block_lengths(series)?.circular.round().max(1.0) as usize))
    }

    /// [Circular blocks](Self::circular_blocks) of the length that suits `series`.
    ///
    /// # Errors
    /// As for [`block_lengths`].
    pub fn circular_blocks_for(series: impl IntoIterator<Item: Number>) -> Result<Self> {
        Ok(Self::circular_blocks(block_lengths(series)?.circular.round().max(1.0) as usize))
    }

    /// [Stationary blocks](Self::stationary_blocks) of the mean length that suits `series`.
    ///
    /// # Errors
    /// As for [`block_lengths`].
    pub fn stationary_blocks_for(series: impl IntoIterator<Item: Number>) -> Result<Self> {
        Ok(Self::stationary_blocks(block_lengths(series)?.stationary.max(1.0)))
    }
}
