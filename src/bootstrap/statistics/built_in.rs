//! Statistics with a faster way to their replicates than copying rows.
//!
//! They have the distribution that a closure would give, but not the same draws.

use super::frame::{Frame, spread};
use super::means::{Means, Sums};
use super::metrics::as_floats;
use super::quantiles::Quantiles;
use super::ranges::{Arm, two_levels};
use crate::Number;
use crate::bootstrap::results::distribution::Distribution;
use crate::bootstrap::results::output::{Output, Studentized, named};
use crate::bootstrap::settings::Bootstrap;
use crate::bootstrap::source::Source;
use crate::error::{Result, require_size};
use crate::resample::rows::Rows;
use crate::resample::sample::Sample;
use crate::resample::scheme::{Plan, Scheme};

pub(super) fn numbers<S: Sample<Element: Number> + ?Sized>(
    sample: &S,
    scheme: &Scheme,
    what: &str,
) -> Result<Rows<'static, f64>> {
    as_floats(Rows::of(sample, scheme)?, what)
}

fn column<S: Sample<Element: Number> + ?Sized>(
    sample: &S,
    scheme: &Scheme,
    what: &str,
) -> Result<Rows<'static, f64>> {
    let rows = numbers(sample, scheme, what)?;
    require_size(&format!("the number of columns of {what}"), rows.width, 1).map(|()| rows)
}

fn side_by_side<A, B>(first: &A, second: &B, scheme: &Scheme) -> Result<Rows<'static, f64>>
where
    A: Sample<Element: Number> + ?Sized,
    B: Sample<Element: Number> + ?Sized,
{
    require_size("the length of the second sample", second.row_count(), first.row_count())?;
    let (first, second) = (column(first, scheme, FIRST)?, column(second, scheme, SECOND)?);
    let cells = first.cells.iter().zip(&*second.cells).flat_map(|(&a, &b)| [a, b]).collect();
    Ok(Rows { cells, width: 2, design: first.design })
}

const ONLY: &str = "the sample";
pub(crate) const FIRST: &str = "the first sample";
pub(crate) const SECOND: &str = "the second sample";

impl Bootstrap {
    /// Bootstraps a smooth function of the means of a sample's columns.
    ///
    /// Like all built-ins it takes floats, integers and `bool`, and has the distribution that
    /// [`run`](Self::run) would give, though not the same draws. Its jackknife leaves out every
    /// row, in linear time.
    ///
    /// ```
    /// use emboot::{bootstrap::Bootstrap, ndarray::array};
    ///
    /// let visits = array![[3, 1], [5, 0], [8, 2], [2, 1], [7, 1]]; // pages, purchases
    /// let rate = Bootstrap::new().seed(1).of_means(&visits, |means| means[1] / means[0])?;
    /// assert!((rate.estimate() - 0.2).abs() < 1e-15);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// A value that is not finite, and as for [`run`](Self::run).
    pub fn of_means<S: Sample<Element: Number> + ?Sized, O: Output>(
        &self,
        sample: &S,
        statistic: impl Fn(&[f64]) -> O + Sync,
    ) -> Result<O::Result> {
        self.of_column_means(numbers(sample, &self.scheme, ONLY)?, statistic)
    }

    fn of_column_means<O: Output>(
        &self,
        rows: Rows<'_, f64>,
        statistic: impl Fn(&[f64]) -> O + Sync,
    ) -> Result<O::Result> {
        let frames: Vec<Frame> =
            (0..rows.width).map(|column| Frame::for_means(&rows, column)).collect();
        let source = Means::new(rows.design, &rows.cells, rows.width, |row, column| {
            frames[column].inward(row[column])
        })
        .remote(frames.iter().map(|frame| frame.remoteness()).fold(0.0, f64::max));
        let of_sums =
            |sums: &mut Sums| statistic(sums.means(|column, mean| frames[column].outward(mean)));
        Ok(named(O::gather(self.resample(&source, of_sums)?), || of_sums(&mut source.state())))
    }

    /// Bootstraps the mean. With independent rows it also allows the studentized interval. Data of
    /// 0 and 1, or ten or more rows with just two values, are taken to be a proportion.
    ///
    /// # Errors
    /// More than one column, and as for [`of_means`](Self::of_means).
    pub fn mean<S: Sample<Element: Number> + ?Sized>(&self, sample: &S) -> Result<Distribution> {
        let rows = column(sample, &self.scheme, ONLY)?;
        let frame = Frame::for_means(&rows, 0);
        let levels = two_levels(&[&rows.cells], frame.seen);
        // The origin is added last, so that the jackknife keeps its digits however far out that is.
        let value = move |sums: &mut Sums| sums.mean(0) * frame.scale;
        let (source, components);
        if rows.design.plan == Plan::Independent {
            let of_mean = frame.scale / (rows.design.rows as f64 - 1.0).sqrt();
            source = frame.moments(rows);
            components = self.resample(&source, move |sums| Studentized {
                value: value(sums),
                standard_error: spread(sums, 0).sqrt() * of_mean,
            });
        } else {
            source = Means::new(rows.design, &rows.cells, 1, |row, _| frame.inward(row[0]));
            components = self.resample(&source, value);
        }
        let mut result = f64::gather(components?);
        let origin = frame.outward(0.0);
        result.replicates.iter_mut().chain([&mut result.estimate]).for_each(|mean| *mean += origin);
        Ok(Arm::mean(&source.design, result.estimate, frame.seen, levels).describe(result))
    }

    /// Bootstraps the variance, with divisor n - 1.
    ///
    /// # Errors
    /// As for [`mean`](Self::mean).
    pub fn variance<S: Sample<Element: Number> + ?Sized>(
        &self,
        sample: &S,
    ) -> Result<Distribution> {
        let rows = column(sample, &self.scheme, ONLY)?;
        let frame = Frame::for_spreads(&rows, 0);
        let source = frame.moments(rows);
        let result = f64::gather(self.resample(&source, |sums| frame.variance(sums))?);
        Ok(Arm::variance(&source.design, result.estimate).describe(result))
    }

    /// Bootstraps the ratio of the means of two paired columns.
    ///
    /// # Errors
    /// Columns of different lengths, and as for [`mean`](Self::mean).
    pub fn ratio<A, B>(&self, numerators: &A, denominators: &B) -> Result<Distribution>
    where
        A: Sample<Element: Number> + ?Sized,
        B: Sample<Element: Number> + ?Sized,
    {
        let rows = side_by_side(numerators, denominators, &self.scheme)?;
        let least = rows.cells.iter().all(|&cell| cell >= 0.0).then_some(0.0);
        let mut result = self.of_column_means(rows, |means| means[0] / means[1])?;
        result.evidence.get_or_insert_default().range[0] = least;
        Ok(result)
    }

    /// Bootstraps Pearson's correlation of two paired columns.
    ///
    /// # Errors
    /// A column that is constant, in the data or in a resample, and as for [`ratio`](Self::ratio).
    pub fn correlation<A, B>(&self, first: &A, second: &B) -> Result<Distribution>
    where
        A: Sample<Element: Number> + ?Sized,
        B: Sample<Element: Number> + ?Sized,
    {
        let rows = side_by_side(first, second, &self.scheme)?;
        let frames = [0, 1].map(|column| Frame::for_spreads(&rows, column));
        let source = Means::new(rows.design, &rows.cells, 5, |row, column| {
            let (x, y) = (frames[0].inward(row[0]), frames[1].inward(row[1]));
            [x, x * x, y, y * y, x * y][column]
        });
        let components =
            self.resample(&source, |sums| match spread(sums, 0).sqrt() * spread(sums, 2).sqrt() {
                0.0 => Err("a column is constant"),
                spreads => {
                    Ok(((sums.mean(4) - sums.mean(0) * sums.mean(2)) / spreads).clamp(-1.0, 1.0))
                }
            });
        let mut result = f64::gather(components?);
        result.evidence.get_or_insert_default().range = [Some(-1.0), Some(1.0)];
        Ok(result)
    }

    /// Bootstraps the median. With independent rows a replicate takes constant time.
    ///
    /// # Errors
    /// As for [`mean`](Self::mean).
    pub fn median<S: Sample<Element: Number> + ?Sized>(&self, sample: &S) -> Result<Distribution> {
        self.quantile(sample, 0.5)
    }

    /// Bootstraps a quantile: Hyndman and Fan's type 7, the default of R and NumPy.
    ///
    /// # Errors
    /// A probability outside 0 to 1, and as for [`mean`](Self::mean).
    pub fn quantile<S: Sample<Element: Number> + ?Sized>(
        &self,
        sample: &S,
        probability: f64,
    ) -> Result<Distribution> {
        let Rows { cells, design, .. } = column(sample, &self.scheme, ONLY)?;
        let source = Quantiles::new(cells.into_owned(), design, probability, true)?;
        let result = f64::gather(self.resample(&source, |state| state.value)?);
        Ok(source.arm().describe(result))
    }
}
