//! Which rows are drawn.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use super::block_length::block_lengths;
use super::draws::indices::Ranges;
use crate::Number;
use crate::error::{Error, Result, require, require_size};
use crate::numeric::random::scramble;

/// How the rows of a resample are drawn. It works with every sample and every statistic.
///
/// Labels are anything hashable; map floats by `f64::to_bits`. Two samples with labels of their own
/// take [`Bootstrap::schemes`](crate::bootstrap::Bootstrap::schemes).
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
pub struct Scheme(pub(crate) Plan);

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Plan {
    #[default]
    Independent,
    Grouped(Arc<Grouping>),
    Blocks(BlockStyle, f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum BlockStyle {
    Moving,
    Circular,
    Stationary,
}

/// Rows sorted into *units*, which are drawn whole, and units into strata.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Grouping {
    pub(crate) rows: Vec<usize>,
    /// Where each unit begins in `rows`, and where the last ends.
    pub(crate) units: Vec<usize>,
    /// Where each stratum begins among the units, and where the last ends.
    pub(crate) strata: Vec<usize>,
    /// The first row of each stratum that has one unit, and was not declared certain.
    pub(crate) lone_rows: Vec<usize>,
    /// For each place of a resample, the units that may take it. Empty without strata.
    pub(super) ranges: Vec<Ranges>,
    hash: u64,
}

impl Plan {
    /// Tells plans apart in stored results, so it must stay as it is.
    pub(crate) fn fingerprint(&self) -> u64 {
        match *self {
            Self::Independent => 0,
            Self::Grouped(ref grouping) => grouping.hash,
            Self::Blocks(style, length) => scramble(scramble(length.to_bits()) ^ style as u64),
        }
    }
}

impl Grouping {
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
        let lone = strata.windows(2).filter(|ends| ends[1] - ends[0] == 1);
        let lone_rows = lone.map(|ends| rows[units[ends[0]]]).collect();
        Self { rows, units, strata, lone_rows, ranges: Vec::new(), hash: 0 }.into_scheme()
    }

    fn into_scheme(self) -> Scheme {
        let words = self.rows.iter().chain(&self.units).chain(&self.strata);
        let hash = words.fold(1, |hash, &word| scramble(hash ^ word as u64));
        let mut ranges = vec![0..0; if self.strata.len() > 2 { self.units.len() - 1 } else { 0 }];
        for ends in self.strata.windows(2).take(ranges.len()) {
            let stratum = ends[0] as u32..ends[1] as u32;
            (ends[0]..ends[1]).for_each(|unit| ranges[self.place_of(unit)] = stratum.clone());
        }
        Scheme(Plan::Grouped(Arc::new(Self { ranges: Ranges::of(&ranges), hash, ..self })))
    }

    /// Where a resample has the unit that was drawn for this one. Single rows keep their places.
    pub(super) fn place_of(&self, unit: usize) -> usize {
        if self.is_clustered() { unit } else { self.rows[unit] }
    }

    pub(crate) fn is_clustered(&self) -> bool {
        self.units.len() <= self.rows.len()
    }

    pub(crate) fn rows_of(&self, unit: usize) -> &[usize] {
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
    /// their positions. A stratum needs two rows, unless it is [certain](Self::with_certainty).
    pub fn strata(labels: impl IntoIterator<Item: Hash + Eq>) -> Self {
        Grouping::scheme(numbered(labels).zip(0..).collect())
    }

    /// Rows with the same label are drawn together. Resamples vary in length if clusters do.
    pub fn clusters(labels: impl IntoIterator<Item: Hash + Eq>) -> Self {
        Grouping::scheme(numbered(labels).map(|cluster| (0, cluster)).collect())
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
        Ok(Grouping::scheme(strata.into_iter().zip(clusters).collect()))
    }

    /// Declares that the strata which hold these rows were taken whole, with certainty. They are
    /// the same in every resample, and add no variance.
    ///
    /// ```
    /// use emboot::bootstrap::{Bootstrap, Scheme};
    ///
    /// let (sales, sizes) = ([3, 5, 4, 900], ["small", "small", "small", "giant"]);
    /// let scheme = Scheme::strata(sizes).with_certainty([3])?;
    /// assert!(Bootstrap::new().seed(1).scheme(scheme).mean(&sales)?.standard_error() < 1.0);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// The scheme has no labels, or no such row.
    pub fn with_certainty(self, rows: impl IntoIterator<Item = usize>) -> Result<Self> {
        let Plan::Grouped(grouping) = self.0 else {
            return Err(Error::unavailable("certainty", "the scheme has no strata"));
        };
        let mut grouping = Arc::unwrap_or_clone(grouping);
        let mut is_named = vec![false; grouping.rows.len()];
        for row in rows {
            require(
                row < is_named.len(),
                "a certain row",
                row as f64,
                "below the number of labels",
            )?;
            is_named[row] = true;
        }
        // Each unit of a certain stratum becomes a stratum, from which only it can be drawn.
        let mut strata = vec![0];
        for ends in grouping.strata.windows(2) {
            let rows = &grouping.rows[grouping.units[ends[0]]..grouping.units[ends[1]]];
            let is_certain = rows.iter().any(|&row| is_named[row]);
            is_named[rows[0]] = is_certain;
            strata.extend(if is_certain { ends[0] + 1 } else { ends[1] }..=ends[1]);
        }
        grouping.lone_rows.retain(|&row| !is_named[row]);
        Ok(Grouping { strata, ..grouping }.into_scheme())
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
