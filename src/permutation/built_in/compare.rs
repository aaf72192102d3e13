//! Permutation tests of built-in statistics, and the interval that inverts one.

use std::ops::RangeInclusive;

use fearless_simd::{Level, dispatch};

use super::quantile::Room;
use super::studentized::Metric;
use crate::Number;
use crate::bootstrap::statistics::built_in::{FIRST, SECOND};
use crate::bootstrap::statistics::metrics::{as_floats, first_columns, names_and_statistics};
use crate::bootstrap::{Alternative, JointDistribution, Sample, Scheme, Statistic};
use crate::error::{Error, Result, require, require_level};
use crate::permutation::arrangements::Arrangements;
use crate::permutation::joint::{JointTest, Tested};
use crate::permutation::pool::{Pool, rows_of_two};
use crate::permutation::settings::Permutation;
use crate::permutation::splits::{Split, Splits};
use crate::permutation::test::Test;

impl Permutation {
    /// Tests the first sample's statistic less the second's. The difference is divided by its
    /// standard error, as Welch's t is, so that the test keeps its level, the more nearly the larger
    /// the samples, when they differ in size, spread or shape.
    ///
    /// Under strata, means and ratios are compared within each stratum.
    ///
    /// ```
    /// use emboot::bootstrap::{Alternative, Statistic};
    /// use emboot::permutation::Permutation;
    ///
    /// let test = Permutation::new().compare(&[7, 9, 8, 12], &[3, 6, 4, 5], Statistic::Mean)?;
    /// assert_eq!(test.p_value(Alternative::TwoSided), 2.0 / 70.0);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// A value that is not finite; a sample of one row or cluster, or of other columns than the
    /// statistic takes; and as for [`two_samples`](Self::two_samples).
    pub fn compare<A, B>(&self, first: &A, second: &B, statistic: Statistic) -> Result<Test>
    where
        A: Sample<Element: Number> + ?Sized,
        B: Sample<Element: Number> + ?Sized,
    {
        Ok(self.studentized(&self.pool(first, second)?, &[statistic])?.swap_remove(0))
    }

    /// [Compares](Self::compare) several named metrics of two tables, on the same arrangements.
    /// Each metric takes the next column, or the next two if it is a [ratio](Statistic::Ratio).
    ///
    /// # Errors
    /// As for [`compare`](Self::compare).
    pub fn compare_metrics<A, B>(
        &self,
        first: &A,
        second: &B,
        metrics: &[(impl AsRef<str>, Statistic)],
    ) -> Result<JointTest>
    where
        A: Sample<Element: Number> + ?Sized,
        B: Sample<Element: Number> + ?Sized,
    {
        let (names, statistics) = names_and_statistics(metrics);
        let tests = self.studentized(&self.pool(first, second)?, &statistics)?;
        Ok(JointDistribution::gather_tests(tests, names))
    }

    /// The shifts that [`compare`](Self::compare) does not reject, on two sides at 1 - `level`,
    /// once they are taken from the first sample. It takes about thirty tests, or seventy if they
    /// are exact.
    ///
    /// ```
    /// use emboot::{bootstrap::Statistic, permutation::Permutation};
    ///
    /// let (a, b) = ([7, 9, 8, 12], [3, 6, 4, 5]);
    /// let shift = Permutation::new().shift_interval(&a, &b, Statistic::Mean, 0.95)?;
    /// assert!((shift.start() - 1.0).abs() < 1e-6 && (shift.end() - 9.0).abs() < 1e-6);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// A statistic other than a mean or a quantile; a level that is not between 0 and 1, or at
    /// which there are too few arrangements to reject any shift; and as for
    /// [`compare`](Self::compare).
    pub fn shift_interval<A, B>(
        &self,
        first: &A,
        second: &B,
        statistic: Statistic,
        level: f64,
    ) -> Result<RangeInclusive<f64>>
    where
        A: Sample<Element: Number> + ?Sized,
        B: Sample<Element: Number> + ?Sized,
    {
        const WHAT: &str = "an interval for a shift";
        require_level(level)?;
        if matches!(statistic, Statistic::Variance | Statistic::Ratio) {
            return Err(Error::unavailable(WHAT, "the statistic must be a mean or a quantile"));
        }
        let seeded = self.clone().seed(self.replication.begin()?);
        let mut pool = self.pool(first, second)?;
        let (cells, moved) = (pool.rows.cells.to_vec(), first.cell_count());
        let is_exact = std::cell::Cell::new(false);
        // Whether a shift is too low, for the lower end, or too high, for the upper.
        let mut rejects = |shift: f64, end: usize| {
            let shifted = pool.rows.cells.to_mut()[..moved].iter_mut().zip(&cells);
            shifted.for_each(|(shifted, cell)| *shifted = cell - shift);
            let test = seeded.studentized(&pool, &[statistic])?.swap_remove(0);
            is_exact.set(test.is_exact());
            let is_on_this_side =
                test.p_value([Alternative::Greater, Alternative::Less][end]) <= 0.5;
            if test.provenance().was_stopped {
                Err(Error::Stopped)
            } else {
                Ok(is_on_this_side && test.p_value(Alternative::TwoSided) <= 1.0 - level + 1e-12)
            }
        };

        let span = cells.iter().fold(f64::MIN, |a, &b| a.max(b))
            - cells.iter().fold(f64::MAX, |a, &b| a.min(b));
        // By then the samples lie far apart, and a further shift changes nothing. Halving a round
        // number would give shifts so short that the data passed for `f32`, and tied more widely.
        let far = 63.7 * if span > 0.0 { span } else { cells[0].abs().max(1.0) };
        require((2.0 * far).is_finite(), "the range of the data", span, "below 1e306")?;
        let (mut outer, mut inner) = ([-far, far], [far, -far]);
        if !(rejects(-far, 0)? && rejects(far, 1)?) {
            let reason = "there are too few arrangements to reject any shift at this level";
            return Err(Error::unavailable(WHAT, reason));
        }
        // The first shift tried is zero, so the interval agrees with the test of no shift.
        let precision = if is_exact.get() { 1e-9 } else { 1e-3 };
        for _ in 0..128 {
            for end in 0..2 {
                let middle = outer[end].midpoint(inner[end]);
                (if rejects(middle, end)? { &mut outer } else { &mut inner })[end] = middle;
            }
            if (inner[0] - outer[0]) <= precision * (outer[1] - outer[0]) {
                break;
            }
        }
        // Both ends were rejected, which matters only if one is zero. They may be neighbours.
        let [low, high] = [outer[0].next_up(), outer[1].next_down()];
        Ok(low.min(high)..=low.max(high))
    }

    fn pool<A, B>(&self, first: &A, second: &B) -> Result<Pool<'static, f64>>
    where
        A: Sample<Element: Number> + ?Sized,
        B: Sample<Element: Number> + ?Sized,
    {
        let (a, b) = rows_of_two(first, second, &Scheme::independent())?;
        let pool = Pool::new(&[as_floats(a, FIRST)?, as_floats(b, SECOND)?], &self.scheme)?;
        let first = pool.first_units();
        for (units, sample) in [(first, FIRST), (pool.labels.len() - first, SECOND)] {
            let what = format!("the number of rows or clusters in {sample}");
            require(units >= 2, &what, units as f64, "at least 2 to show its variance")?;
        }
        Ok(pool)
    }

    fn studentized(&self, pool: &Pool<'_, f64>, statistics: &[Statistic]) -> Result<Vec<Test>> {
        let columns = first_columns(statistics, pool.rows.width, "the samples")?;
        let (pool, idle) = pool.ordered_for(statistics);
        let metric = |(&statistic, first)| Metric::new(&pool, statistic, first);
        let metrics: Vec<Metric> =
            statistics.iter().zip(columns).map(metric).collect::<Result<_>>()?;
        let splits = Splits::new(&pool.rows.design, pool.labels.clone(), idle);

        let (level, design) = (Level::new(), &pool.rows.design);
        let pivots = |split: &Split, room: &mut Room, numbers: &mut Vec<f64>| {
            dispatch!(level, simd => for metric in &metrics {
                numbers.push(metric.pivot(simd, &split.mask, room));
            })
        };
        let mut observed = Vec::new();
        pivots(&splits.original(), &mut Room::default(), &mut observed);
        let mut tests =
            self.run((design, &splits), &observed, Room::default, |split, room, numbers| {
                pivots(split, room, numbers);
                Ok(())
            })?;
        for (test, metric) in tests.iter_mut().zip(&metrics) {
            test.is_folded = metric.is_centred(design);
            test.tolerance = (1e-10 + metric.rounding) * (1.0 + test.statistic().abs());
        }
        Ok(tests)
    }
}
