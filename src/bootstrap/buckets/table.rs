//! Filling and merging buckets.

use std::borrow::Borrow;
use std::fmt;

use super::bins::Bins;
use super::unit::Unit;
use crate::error::{Error, Result, require, require_at_most, require_size};
use crate::numeric::sum::Sum;
use crate::{Number, limits};

/// No value is larger, so no sum overflows, in a bucket or in a resample.
pub(super) const LARGEST: f64 = 1e280;
const EXPECTED: &str = "finite, and at most 1e280 in size";
/// Counts up to this are exact as floats.
pub(super) const MOST_ROWS: u64 = 1 << 53;

/// Rows of any number, reduced in one pass to the count and the sums of each bucket of units.
///
/// A [hash](Unit) of its unit sends each row to a bucket, so buckets are independent where units
/// are, and [`Bootstrap::of_buckets`](crate::bootstrap::Bootstrap::of_buckets) resamples them as
/// clusters (Chamandy and others, 2012). Memory does not grow with the rows. A call that fails
/// changes nothing. The [guide](crate::guide::large_data) has more.
///
/// ```
/// use emboot::bootstrap::{Bootstrap, Buckets};
///
/// let (mut monday, mut tuesday) = (Buckets::new(2)?, Buckets::new(2)?);
/// for user in 0..1_000 {
///     monday.push(user, &[user % 2, 4])?; // clicks, views
///     tuesday.push(user, &[user % 4, 6])?;
/// }
/// let both = monday.merge(tuesday)?;
/// let rate = Bootstrap::new().seed(1).of_buckets(&both, |means| means[0] / means[1])?;
/// assert!((rate.estimate() - 0.2).abs() < 1e-15);
/// # Ok::<(), emboot::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Buckets {
    /// Whether [`Unit`]'s hash chose the buckets, and not a database's.
    pub(super) has_own_hash: bool,
    pub(super) columns: usize,
    pub(super) counts: Vec<u64>,
    /// Bucket after bucket.
    pub(super) sums: Vec<Sum>,
    /// In order of their columns.
    pub(super) bins: Vec<Bins>,
}

#[inline]
fn is_summable(value: &impl Number) -> bool {
    value.value().abs() <= LARGEST
}

impl Buckets {
    /// Empty buckets for rows of `columns` numbers: 4,096 of them, which give a standard error to
    /// about 1.1%.
    ///
    /// # Errors
    /// No columns, or more than 4,096.
    pub fn new(columns: usize) -> Result<Self> {
        Self::with_size(columns, 4_096)
    }

    /// The same with G `buckets`. A standard error is then off by about 1 / √(2G) of itself.
    ///
    /// # Errors
    /// No columns, fewer than two buckets, or more than [`limits::BUCKET_SUMS`] sums.
    pub fn with_size(columns: usize, buckets: usize) -> Result<Self> {
        require(columns > 0, "the number of columns", 0.0, "at least 1")?;
        require(buckets > 1, "the number of buckets", buckets as f64, "at least 2")?;
        let sums = columns.saturating_mul(buckets);
        require_at_most("buckets times columns", sums, limits::BUCKET_SUMS)?;
        let (counts, sums) = (vec![0; buckets], vec![Sum::default(); sums]);
        Ok(Self { has_own_hash: true, columns, counts, sums, bins: Vec::new() })
    }

    /// Also counts a column's values in bins, for its [quantiles](Self::quantile), which are then
    /// within a share `accuracy` of their exact values. At 0.01 a factor of ten takes 425 bins, of
    /// up to 8 bytes a bucket each.
    ///
    /// # Errors
    /// No such column, an accuracy outside 0.0001 to 0.5, or rows that are already there.
    pub fn with_quantiles(mut self, column: usize, accuracy: f64) -> Result<Self> {
        self.require_column(column)?;
        if self.rows() > 0 {
            return Err(Error::unavailable("`with_quantiles`", "it must come before the rows"));
        }
        self.bins.retain(|bins| bins.column != column);
        self.bins.push(Bins::new(column, accuracy, self.counts.len())?);
        self.bins.sort_by_key(|bins| bins.column);
        Ok(self)
    }

    /// From a database's `GROUP BY` on a hash of the unit. Each of `groups` is the number of a
    /// bucket, below `buckets`, its count of rows, and its sum of each column. A bucket may be
    /// absent or repeated.
    ///
    /// The hash is not ours, so the result takes no further rows, and merges only with others made
    /// this way, which must come from the same hash.
    ///
    /// ```
    /// use emboot::bootstrap::{Bootstrap, Buckets};
    ///
    /// let buckets = Buckets::from_sums(4_096, [(7, 2, [3.0]), (90, 1, [4.0]), (811, 2, [8.0])])?;
    /// assert_eq!(Bootstrap::new().of_buckets(&buckets, |means| means[0])?.estimate(), 3.0);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// No groups, or groups of unequal width; a bucket out of range; a sum that is not finite, or
    /// not zero without rows; and as for [`with_size`](Self::with_size).
    pub fn from_sums(
        buckets: usize,
        groups: impl IntoIterator<Item = (usize, u64, impl AsRef<[f64]>)>,
    ) -> Result<Self> {
        let mut groups = groups.into_iter().peekable();
        let first = groups.peek().ok_or(Error::Empty { what: "the list of sums" })?;
        let mut all =
            Self { has_own_hash: false, ..Self::with_size(first.2.as_ref().len(), buckets)? };
        for (bucket, count, sums) in groups {
            all.add_sums(bucket, count, sums.as_ref().iter().map(|&sum| Sum(sum, 0.0)))?;
        }
        all.counted()
    }

    pub(super) fn add_sums(
        &mut self,
        bucket: usize,
        count: u64,
        sums: impl ExactSizeIterator<Item = Sum>,
    ) -> Result<()> {
        let buckets = self.counts.len();
        if bucket >= buckets {
            return Err(Error::invalid(
                "a bucket's number",
                bucket as f64,
                format!("below {buckets}"),
            ));
        }
        require_size("the number of sums of a bucket", sums.len(), self.columns)?;
        for (column, sum) in sums.enumerate() {
            // Twice the bound leaves room for rounding.
            let is_possible = sum.0.abs() + sum.1.abs() <= 2.0 * LARGEST * count as f64;
            if !is_possible {
                let expected = if count == 0 { "0, as it has no rows" } else { EXPECTED };
                return Err(Error::invalid(
                    format!("sum {column} of bucket {bucket}"),
                    sum.0 + sum.1,
                    expected,
                ));
            }
            self.sums[bucket * self.columns + column].merge(sum);
        }
        self.counts[bucket] = self.counts[bucket].saturating_add(count);
        Ok(())
    }

    pub(super) fn counted(self) -> Result<Self> {
        match self.rows() {
            ..=MOST_ROWS => Ok(self),
            size => Err(Error::TooLarge { what: "the number of rows", size, limit: MOST_ROWS }),
        }
    }

    /// Adds one row of a unit. Rows may come in any order.
    ///
    /// # Errors
    /// A row of the wrong width; a value that is NaN, infinite or larger than 1e280; or buckets
    /// [from sums](Self::from_sums).
    #[inline]
    pub fn push(&mut self, unit: impl Unit, row: &[impl Number]) -> Result<()> {
        if !(self.has_own_hash && row.len() == self.columns && row.iter().all(is_summable)) {
            // The slow way to say what is wrong.
            self.require_columns(1, &row.chunks(1).collect::<Vec<_>>())?;
        }
        let bucket = self.count(&unit);
        for (sum, value) in self.sums[bucket * row.len()..][..row.len()].iter_mut().zip(row) {
            sum.add(value.value());
        }
        for bins in &mut self.bins {
            bins.push(bucket, row[bins.column].value());
        }
        Ok(())
    }

    /// Adds many rows, held as columns. The result is that of [`push`](Self::push) on each.
    ///
    /// ```
    /// let mut buckets = emboot::bootstrap::Buckets::new(2)?;
    /// buckets.push_columns(&["ann", "bo", "ann"], &[[0, 1, 1], [3, 2, 5]])?;
    /// assert_eq!(buckets.rows(), 3);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// A column that is not as long as `units`, and as for [`push`](Self::push).
    pub fn push_columns<T: Number>(
        &mut self,
        units: &[impl Unit],
        columns: &[impl AsRef<[T]>],
    ) -> Result<()> {
        /// Rows whose buckets are kept while each column is added.
        const BATCH: usize = 512;
        self.require_columns(units.len(), columns)?;
        let mut buckets = [0; BATCH];
        for (first, units) in (0..).step_by(BATCH).zip(units.chunks(BATCH)) {
            buckets.iter_mut().zip(units).for_each(|(bucket, unit)| *bucket = self.count(unit));
            let cells = |column: usize| {
                buckets
                    .iter()
                    .zip(columns[column].as_ref()[first..][..units.len()].iter().map(T::value))
            };
            for column in 0..self.columns {
                let (sums, width) = (&mut self.sums[column..], self.columns);
                cells(column).for_each(|(bucket, value)| sums[bucket * width].add(value));
            }
            for bins in &mut self.bins {
                cells(bins.column).for_each(|(&bucket, value)| bins.push(bucket, value));
            }
        }
        Ok(())
    }

    /// Counts a row of `unit`, and returns its bucket.
    #[inline]
    fn count(&mut self, unit: &impl Unit) -> usize {
        let bucket = ((u128::from(unit.stable_hash()) * self.counts.len() as u128) >> 64) as usize;
        self.counts[bucket] += 1;
        bucket
    }

    fn require_columns<T: Number>(&self, rows: usize, columns: &[impl AsRef<[T]>]) -> Result<()> {
        if !self.has_own_hash {
            return Err(Error::unavailable(
                "pushing rows",
                "a database's hash filled these buckets",
            ));
        }
        require_size("the number of columns", columns.len(), self.columns)?;
        for (index, column) in columns.iter().map(AsRef::as_ref).enumerate() {
            require_size("the length of a column", column.len(), rows)?;
            // Without an early exit, the search is made with vectors.
            if column.iter().fold(true, |so_far, value| so_far & is_summable(value)) {
                continue;
            }
            let row = column.iter().take_while(is_summable).count();
            let place = match rows {
                1 => format!("column {index}"),
                _ => format!("row {row} of column {index}"),
            };
            return Err(Error::invalid(place, column[row].value(), EXPECTED));
        }
        Ok(())
    }

    pub(super) fn require_column(&self, column: usize) -> Result<()> {
        require(
            column < self.columns,
            "the column",
            column as f64,
            &format!("below {}", self.columns),
        )
    }

    /// The buckets of both sets of rows, which may share units. The order of merges changes
    /// nothing but the last bit of a sum.
    ///
    /// # Errors
    /// The two differ in their columns, their number of buckets, their quantiles or their hash.
    pub fn merge(&self, other: impl Borrow<Self>) -> Result<Self> {
        let other = other.borrow();
        require_size("the number of columns to merge", other.columns, self.columns)?;
        require_size("the number of buckets to merge", other.counts.len(), self.counts.len())?;
        if self.has_own_hash != other.has_own_hash {
            return Err(Error::unavailable("merging", "different hashes filled the buckets"));
        }
        if !self.bins.iter().map(Bins::layout).eq(other.bins.iter().map(Bins::layout)) {
            return Err(Error::unavailable("merging", "the buckets keep different quantiles"));
        }
        let mut both = self.clone();
        both.counts.iter_mut().zip(&other.counts).for_each(|(count, more)| *count += more);
        both.sums.iter_mut().zip(&other.sums).for_each(|(sum, &more)| sum.merge(more));
        both.bins.iter_mut().zip(&other.bins).for_each(|(bins, more)| bins.merge(more));
        both.counted()
    }

    /// The number of rows so far.
    pub fn rows(&self) -> u64 {
        self.counts.iter().fold(0, |rows, &count| rows.saturating_add(count))
    }

    /// The number of rows in each bucket.
    pub fn counts(&self) -> &[u64] {
        &self.counts
    }

    /// About how many bytes the buckets take.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.counts)
            + size_of_val(&*self.sums)
            + self.bins.iter().map(Bins::bytes).sum::<usize>()
    }
}

impl fmt::Debug for Buckets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buckets")
            .field("buckets", &self.counts.len())
            .field("columns", &self.columns)
            .field("rows", &self.rows())
            .finish_non_exhaustive()
    }
}
