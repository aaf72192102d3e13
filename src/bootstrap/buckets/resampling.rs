//! Bootstraps of buckets, which are drawn as clusters.

use super::quantiles::BinnedQuantile;
use super::table::Buckets;
use super::view::{BucketView, Shown};
use crate::bootstrap::intervals::evidence::Kind;
use crate::bootstrap::results::distribution::Distribution;
use crate::bootstrap::results::output::{Output, named};
use crate::bootstrap::settings::Bootstrap;
use crate::bootstrap::source::{Source, Two};
use crate::bootstrap::statistics::frame::Frame;
use crate::bootstrap::statistics::means::{Means, Sums};
use crate::error::{Error, Result, require};
use crate::resample::design::{Design, Resampling};
use crate::resample::rows::Rows;
use crate::resample::scheme::Scheme;

/// The design that draws among the buckets which hold rows, and the numbers of those.
fn occupied(buckets: &Buckets) -> Result<(Design, Vec<usize>)> {
    let numbers: Vec<usize> =
        (0..buckets.counts.len()).filter(|&bucket| buckets.counts[bucket] > 0).collect();
    let what = "the number of buckets that hold rows";
    require(numbers.len() > 1, what, numbers.len() as f64, "at least 2, from two units or more")?;
    Ok((Design::new(&Scheme::independent(), numbers.len())?, numbers))
}

/// Turns the sums of a resample into the means or totals that a statistic is shown.
struct Reader(Vec<Frame>);

impl Reader {
    /// Both are weighted means over buckets. Totals draw the empty buckets too: otherwise the
    /// number of units would be fixed where they are few and random where they are many.
    fn with_source(BucketView { buckets, shown }: BucketView<'_>) -> Result<(Self, Means)> {
        let (width, all) = (buckets.columns, buckets.counts.len());
        let (mut design, mut numbers) = occupied(buckets)?;
        if shown == Shown::Totals {
            (design, numbers) = (Design::new(&Scheme::independent(), all)?, (0..all).collect());
        }
        let row = |&bucket: &usize| {
            let weight = match shown {
                Shown::Totals => (all as f64).recip(),
                _ => buckets.counts[bucket] as f64,
            };
            buckets.sums[bucket * width..][..width]
                .iter()
                .map(move |sum| sum.over(weight))
                .chain([weight])
        };
        let rows = Rows { cells: numbers.iter().flat_map(row).collect(), width: width + 1, design };
        let frames: Vec<Frame> = (0..width).map(|column| Frame::for_means(&rows, column)).collect();
        let source = Means::new(rows.design, &rows.cells, width + 1, |row, column| {
            frames.get(column).map_or(1.0, |frame| frame.inward(row[column])) * row[width]
        });
        let remoteness = frames.iter().map(|frame| frame.remoteness()).fold(0.0, f64::max);
        Ok((Self(frames), source.remote(remoteness)))
    }

    fn read<'a>(&self, sums: &'a mut Sums) -> &'a [f64] {
        let (Self(frames), weight) = (self, sums.mean(self.0.len()));
        let outward = |column, mean| {
            frames.get(column).map_or(mean, |frame: &Frame| frame.outward(mean / weight))
        };
        &sums.means(outward)[..frames.len()]
    }
}

fn quantile_source(view: BucketView<'_>) -> Result<Option<BinnedQuantile<'_>>> {
    let Shown::Quantile { column, probability } = view.shown else { return Ok(None) };
    BinnedQuantile::new(view.buckets, occupied(view.buckets)?, column, probability).map(Some)
}

/// Tells the results what a design of rows cannot: that buckets are clusters, and of what sizes.
fn describe(mut components: Vec<Distribution>, arms: &[BucketView<'_>]) -> Vec<Distribution> {
    let (mut freedom, mut has_thin_tail, mut lacks_clusters) = (0.0, false, false);
    for &BucketView { buckets, shown } in arms {
        let sizes = buckets.counts.iter().filter(|&&count| count > 0).map(|&count| count as f64);
        let (rows, clusters) = (buckets.rows() as f64, sizes.clone().count() as f64);
        // Kish's count of clusters of unequal sizes.
        freedom += (rows * rows / sizes.map(|size| size * size).sum::<f64>() - 1.0).max(2.0);
        if let Shown::Quantile { probability, .. } = shown {
            let tail = probability.min(1.0 - probability) + 1e-15;
            has_thin_tail |= rows * tail < 5.0;
            // Units may far outnumber buckets, which then fill the more evenly the more there are.
            let even = rows / buckets.counts.len() as f64;
            let squares = buckets.counts.iter().map(|&count| (count as f64 - even).powi(2));
            let units = (rows * rows / squares.sum::<f64>()).clamp(clusters, rows);
            lacks_clusters |= clusters < rows && units * tail < 1.0;
        }
    }
    for component in &mut components {
        component.provenance.resampling = Resampling::Clusters;
        component.has_thin_tail = has_thin_tail;
        let evidence = component.evidence.get_or_insert_default();
        if let Some(spread) = &mut evidence.spread {
            spread.degrees_of_freedom = spread.degrees_of_freedom.min(freedom);
        }
        if lacks_clusters {
            evidence.kind = Kind::QuantileOfFewClusters;
        }
    }
    components
}

impl Bootstrap {
    /// Bootstraps a function of the column means of [`Buckets`], or of their
    /// [`totals`](Buckets::totals) or a [`quantile`](Buckets::quantile). The result stands for that
    /// of a cluster bootstrap of the units, and its cost does not depend on the number of rows.
    ///
    /// # Errors
    /// A scheme was set; fewer than two buckets hold rows; a quantile was not asked for beforehand,
    /// or its bin holds a quarter of the rows; and as for [`run`](Self::run).
    pub fn of_buckets<'a, O: Output>(
        &self,
        buckets: impl Into<BucketView<'a>>,
        statistic: impl Fn(&[f64]) -> O + Sync,
    ) -> Result<O::Result> {
        self.require_no_scheme("a bootstrap of buckets")?;
        let view = buckets.into();
        match quantile_source(view)? {
            Some(source) => self.of_arms(&[view], source, |draw| statistic(&draw.value)),
            None => {
                let (reader, source) = Reader::with_source(view)?;
                self.of_arms(&[view], source, |sums| statistic(reader.read(sums)))
            }
        }
    }

    /// Bootstraps a contrast between two arms of different units, each resampled by itself. Where
    /// the same units are in both, give each arm its own columns of one [`Buckets`] instead.
    ///
    /// ```
    /// use emboot::bootstrap::{Bootstrap, Buckets};
    ///
    /// let (mut treated, mut control) = (Buckets::new(1)?, Buckets::new(1)?);
    /// for user in 0..20_000 {
    ///     treated.push(user, &[user % 20 == 0])?;
    ///     control.push(20_000 + user, &[user % 25 == 0])?;
    /// }
    /// let lift = Bootstrap::new().seed(1).compare_buckets(&treated, &control, |a, b| a[0] / b[0] - 1.0)?;
    /// assert!(lift.confidence_interval(0.95)?.contains(0.25));
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// A quantile in only one arm, and as for [`of_buckets`](Self::of_buckets).
    pub fn compare_buckets<'a, O: Output>(
        &self,
        first: impl Into<BucketView<'a>>,
        second: impl Into<BucketView<'a>>,
        contrast: impl Fn(&[f64], &[f64]) -> O + Sync,
    ) -> Result<O::Result> {
        const WHAT: &str = "a comparison of buckets";
        self.clone().scheme(self.second_scheme()?.clone()).require_no_scheme(WHAT)?;
        self.require_no_scheme(WHAT)?;
        let arms = [first.into(), second.into()];
        match (quantile_source(arms[0])?, quantile_source(arms[1])?) {
            (Some(a), Some(b)) => {
                self.of_arms(&arms, independent(a, b), |(a, b)| contrast(&a.value, &b.value))
            }
            (None, None) => {
                let ((of_a, a), (of_b, b)) =
                    (Reader::with_source(arms[0])?, Reader::with_source(arms[1])?);
                self.of_arms(&arms, independent(a, b), |(a, b)| {
                    contrast(of_a.read(a), of_b.read(b))
                })
            }
            _ => Err(Error::unavailable(WHAT, "only one arm shows a quantile")),
        }
    }

    fn of_arms<S: Source, O: Output>(
        &self,
        arms: &[BucketView<'_>],
        source: S,
        statistic: impl Fn(&mut S::State) -> O + Sync,
    ) -> Result<O::Result> {
        let components = describe(self.resample(&source, &statistic)?, arms);
        Ok(named(O::gather(components), || statistic(&mut source.state())))
    }
}

fn independent<S: Source>(first: S, second: S) -> Two<S, S> {
    Two { first, second, is_paired: false }
}
