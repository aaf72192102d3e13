//! Bootstraps of a statistic that is a closure.

use std::fmt;
use std::ops::Range;

use super::probe::reliances;
use crate::Generator;
use crate::bootstrap::intervals::jackknife::{self, Jackknife};
use crate::bootstrap::intervals::plan::JackknifePlan;
use crate::bootstrap::results::distribution::Distribution;
use crate::bootstrap::results::output::{Output, estimate_of, named};
use crate::bootstrap::settings::Bootstrap;
use crate::bootstrap::source::{Cost, Member, Reliance, Source, Two, Variant};
use crate::error::{Error, Result, require_size};
use crate::numeric::random::{Purpose, Streams};
use crate::resample::copier::Copier;
use crate::resample::design::Resampling;
use crate::resample::rows::{Resample, Rows, Shown};
use crate::resample::sample::Sample;

/// The source for closures: it copies out the rows that were drawn.
struct Copies<'a, T: Clone> {
    rows: &'a Rows<'a, T>,
    copier: Copier<T>,
    reliances: Vec<Reliance>,
}

impl<T: Clone + Send + Sync> Source for Copies<'_, T> {
    type State = Resample<T>;

    fn members(&self) -> Vec<Member<'_>> {
        vec![Member { reliances: &self.reliances, ..Member::new(&self.rows.design, Cost::Pass) }]
    }

    fn state(&self) -> Resample<T> {
        self.rows.whole()
    }

    fn restore(&self, state: &mut Resample<T>) {
        state.shown = Shown::Stretch(0..self.rows.design.rows);
    }

    #[inline(always)]
    fn draw(&self, streams: &[Streams], replicate: usize, state: &mut Resample<T>) {
        self.copier.draw(self.rows, (streams[0], replicate), state);
    }

    fn vary(&self, _member: usize, variant: Variant<'_>, state: &mut Resample<T>) {
        match variant {
            Variant::Replaced { out, into } => self.rows.replace(out, into, state),
            Variant::Stretch(rows) => state.shown = Shown::Stretch(rows),
        }
    }
}

impl Bootstrap {
    /// Prepares `rows` for a closure, which is also told the units that it is shown, unless they
    /// are the original's.
    fn copies<'a, T: Clone + Send + Sync, O: Output>(
        &self,
        rows: &'a Rows<'a, T>,
        mut statistic: impl FnMut(&[T], Option<&[u32]>) -> O,
    ) -> Result<Copies<'a, T>> {
        self.validate()?;
        let mut room = rows.whole();
        let on = |units: Option<&[u32]>| statistic(rows.arranged(units, &mut room), units);
        let reliances = if self.with_jackknife { reliances(&rows.design, on)? } else { Vec::new() };
        Ok(Copies { rows, copier: Copier::new(rows), reliances })
    }

    /// Bootstraps any statistic of one sample. It gets each resample's rows in random order, and,
    /// unless [switched off](Self::without_jackknife), the variants of the sample that
    /// the jackknife needs. It may depend on its sample's length, or index into it.
    ///
    /// ```
    /// use emboot::{bootstrap::Bootstrap, ndarray::array};
    ///
    /// let cities = array![[143., 138.], [104., 93.], [69., 61.], [260., 179.], [75., 48.], [63., 37.]];
    /// let growth = Bootstrap::new().seed(1).run(&cities, |rows| rows.column(0).sum() / rows.column(1).sum())?;
    /// assert!(growth.confidence_interval(0.95)?.lower > 1.0);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// Fewer than two rows or resamples; a scheme that does not fit the sample; a statistic that
    /// fails or is not finite, on the data or on a resample; a size past the
    /// [`limits`](crate::limits).
    pub fn run<S: Sample + ?Sized, O: Output>(
        &self,
        sample: &S,
        statistic: impl Fn(&S::View) -> O + Sync,
    ) -> Result<O::Result> {
        let rows = Rows::of(sample, &self.scheme)?;
        let source = self.copies(&rows, |cells, _| sample.lend(cells, &statistic))?;
        let components =
            self.resample(&source, |state| sample.lend(rows.cells(state), &statistic))?;
        Ok(named(O::gather(components), || sample.lend(&rows.cells, &statistic)))
    }

    /// Bootstraps a statistic of whole clusters. It gets each drawn cluster's rows as a group of
    /// their own, so one that was drawn twice counts twice.
    ///
    /// ```
    /// use emboot::bootstrap::{Bootstrap, Scheme};
    ///
    /// let (scores, schools) = ([61.0, 64.0, 80.0, 83.0, 71.0, 70.0], ["a", "a", "b", "b", "c", "c"]);
    /// let boot = Bootstrap::new().seed(1).scheme(Scheme::clusters(schools));
    /// let mean_best = boot.by_cluster(&scores, |schools| {
    ///     let best = schools.iter().map(|scores| scores.iter().copied().fold(0.0, f64::max));
    ///     best.sum::<f64>() / schools.len() as f64
    /// })?;
    /// assert!((mean_best.estimate() - 218.0 / 3.0).abs() < 1e-12);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// The scheme has no labels, and as for [`run`](Self::run).
    pub fn by_cluster<S: Sample<Owned: Sync> + ?Sized, O: Output>(
        &self,
        sample: &S,
        statistic: impl Fn(&[&S::Owned]) -> O + Sync,
    ) -> Result<O::Result> {
        let (rows, reason) = (Rows::of(sample, &self.scheme)?, "set `Scheme::clusters` first");
        let grouping =
            rows.design.grouping().ok_or_else(|| Error::unavailable("`by_cluster`", reason))?;
        let own = |unit| {
            let cells = grouping.rows_of(unit).iter().flat_map(|&row| rows.stretch(row..row + 1));
            sample.own(cells.cloned().collect())
        };
        let clusters: Vec<S::Owned> = (0..rows.design.units()).map(own).collect();
        // A cluster's first row stands for it.
        let mut heads = vec![None; rows.design.rows];
        for (unit, cluster) in clusters.iter().enumerate() {
            heads[grouping.rows_of(unit)[0]] = Some(cluster);
        }
        self.run(&heads, |heads| statistic(&heads.iter().flatten().copied().collect::<Vec<_>>()))
    }

    /// Bootstraps a statistic of two independent samples, each resampled at its own size.
    ///
    /// # Errors
    /// One scheme of labels for both samples, and as for [`run`](Self::run).
    pub fn two_samples<A: Sample + ?Sized, B: Sample + ?Sized, O: Output>(
        &self,
        first: &A,
        second: &B,
        statistic: impl Fn(&A::View, &B::View) -> O + Sync,
    ) -> Result<O::Result> {
        self.run_two((first, second), false, statistic)
    }

    /// Bootstraps a statistic of two samples whose rows belong together, such as before and after.
    ///
    /// # Errors
    /// Samples of different lengths, and as for [`run`](Self::run).
    pub fn paired<A: Sample + ?Sized, B: Sample + ?Sized, O: Output>(
        &self,
        first: &A,
        second: &B,
        statistic: impl Fn(&A::View, &B::View) -> O + Sync,
    ) -> Result<O::Result> {
        require_size("the length of the second sample", second.row_count(), first.row_count())?;
        self.run_two((first, second), true, statistic)
    }

    fn run_two<A: Sample + ?Sized, B: Sample + ?Sized, O: Output>(
        &self,
        (a, b): (&A, &B),
        is_paired: bool,
        statistic: impl Fn(&A::View, &B::View) -> O + Sync,
    ) -> Result<O::Result> {
        let scheme = if is_paired { &self.scheme } else { self.second_scheme()? };
        let (of_a, of_b) = (Rows::of(a, &self.scheme)?, Rows::of(b, scheme)?);
        let both =
            |x: &[A::Element], y: &[B::Element]| a.lend(x, |a| b.lend(y, |b| statistic(a, b)));
        let mut room = of_b.whole();
        let first = self.copies(&of_a, |x, units| {
            both(x, of_b.arranged(units.filter(|_| is_paired), &mut room))
        })?;
        let second = match is_paired {
            true => Copies { rows: &of_b, copier: Copier::new(&of_b), reliances: Vec::new() },
            false => self.copies(&of_b, |y, _| both(&of_a.cells, y))?,
        };
        drop(room);
        self.resample(&Two { first, second, is_paired }, |(x, y)| {
            both(of_a.cells(x), of_b.cells(y))
        })
        .map(|components| named(O::gather(components), || both(&of_a.cells, &of_b.cells)))
    }

    /// The parametric bootstrap: `simulate` draws new data from a fitted model. Residual and wild
    /// resampling are simulators too.
    ///
    /// ```
    /// use emboot::{bootstrap::Bootstrap, rand::RngExt};
    ///
    /// let rate = |x: &[bool]| x.iter().filter(|&&heads| heads).count() as f64 / x.len() as f64;
    /// let tosses: Vec<bool> = (0..100).map(|toss| toss < 20).collect();
    /// let fitted = rate(&tosses);
    /// let simulate = |rng: &mut emboot::Generator| (0..100).map(|_| rng.random_bool(fitted)).collect::<Vec<_>>();
    /// let result = Bootstrap::new().seed(1).parametric(&tosses, simulate, rate)?;
    /// assert!((result.standard_error() - 0.04).abs() < 0.001);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// A scheme was set, and as for [`run`](Self::run).
    pub fn parametric<S: Sample + ?Sized, D: Sample<View = S::View>, O: Output>(
        &self,
        sample: &S,
        simulate: impl Fn(&mut Generator) -> D + Sync,
        statistic: impl Fn(&S::View) -> O + Sync,
    ) -> Result<O::Result> {
        self.require_no_scheme("a parametric bootstrap")?;
        if sample.row_count() == 0 {
            return Err(Error::Empty { what: "the sample" });
        }
        let replicate = |(): &mut (), _, rng: &mut Generator| {
            let data = simulate(rng);
            data.lend(&data.cells(), &statistic)
        };
        let (estimate, rows) = (|| sample.lend(&sample.cells(), &statistic), sample.row_count());
        Ok(named(
            self.simulate(estimate(), (Resampling::Parametric, rows), || (), replicate)?,
            estimate,
        ))
    }

    /// Rubin's Bayesian bootstrap: the statistic gets the sample as it is, and a Dirichlet weight
    /// for each row. Weights sum to one. A cluster's rows get equal ones, and strata keep their
    /// share.
    ///
    /// ```
    /// use emboot::bootstrap::Bootstrap;
    ///
    /// let weighted_mean = |x: &[f64], w: &[f64]| x.iter().zip(w).map(|(x, w)| x * w).sum::<f64>();
    /// let posterior = Bootstrap::new().seed(1).bayesian(&[0.0, 1.0], weighted_mean)?;
    /// assert!((posterior.quantile(0.25)? - 0.25).abs() < 0.02); // uniform
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// A scheme of blocks, and as for [`run`](Self::run).
    pub fn bayesian<S: Sample + ?Sized, O: Output>(
        &self,
        sample: &S,
        statistic: impl Fn(&S::View, &[f64]) -> O + Sync,
    ) -> Result<O::Result> {
        let Rows { cells, design, .. } =
            self.independent_units(sample, "the Bayesian bootstrap")?;
        let equal = || vec![1.0 / design.rows as f64; design.rows];
        let weighted = |weights: &[f64]| sample.lend(&cells, |view| statistic(view, weights));
        let replicate = |weights: &mut Vec<f64>, _, rng: &mut Generator| {
            design.draw_weights(rng, weights);
            weighted(weights)
        };
        let estimate = || weighted(&equal());
        Ok(named(
            self.simulate(estimate(), (Resampling::Bayesian, design.rows), equal, replicate)?,
            estimate,
        ))
    }

    /// The jackknife alone, leaving out every row or cluster in turn however many there are.
    ///
    /// # Errors
    /// A scheme of blocks; a statistic that depends on which row is where, within strata; and as
    /// for [`run`](Self::run).
    pub fn jackknife<S: Sample + ?Sized, O: Output<Result = Distribution>>(
        &self,
        sample: &S,
        statistic: impl Fn(&S::View) -> O + Sync,
    ) -> Result<Jackknife> {
        let rows = self.independent_units(sample, "the jackknife")?;
        let estimate = estimate_of(sample.lend(&rows.cells, &statistic))?;
        let source = Self::new().copies(&rows, |cells, _| sample.lend(cells, &statistic))?;
        let plan = JackknifePlan::new(source.members(), usize::MAX, 0);
        let statistic = |state: &mut Resample<_>| sample.lend(rows.cells(state), &statistic);
        let values = plan.evaluate(&source, statistic, estimate.len(), || false);
        plan.jackknife(estimate[0], values.map_err(jackknife::unavailable)?.column(0))
    }

    fn independent_units<'a, S: Sample + ?Sized>(
        &self,
        sample: &'a S,
        what: &'static str,
    ) -> Result<Rows<'a, S::Element>> {
        let rows = Rows::of(sample, &self.scheme)?;
        if rows.design.is_series() {
            Err(Error::unavailable(what, jackknife::NOT_FOR_BLOCKS))
        } else {
            Ok(rows)
        }
    }

    /// The resamples that [`run`](Self::run) would draw, for a statistic that is stateful or not
    /// `Sync`. [`Distribution::from_replicates`] takes what you compute from them.
    ///
    /// ```
    /// use emboot::bootstrap::{Bootstrap, Distribution};
    ///
    /// let (boot, data) = (Bootstrap::new().seed(5), [2.0, 3.0, 5.0, 7.0]);
    /// let replicates = boot.resamples_of(&data)?.map(|resample| resample.iter().sum()).collect();
    /// let result = Distribution::from_replicates(17.0, replicates)?;
    /// assert_eq!(result.replicates(), boot.run(&data, |x| x.iter().sum::<f64>())?.replicates());
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// Fewer than two rows or resamples, or a scheme that does not fit the sample.
    pub fn resamples_of<'a, S: Sample + ?Sized>(&self, sample: &'a S) -> Result<Resamples<'a, S>> {
        let (rows, seed) = (Rows::of(sample, &self.scheme)?, self.replication.begin()?);
        let first = self.replication.first;
        let remaining = first..first + self.replication.resamples;
        Ok(Resamples {
            sample,
            copier: Copier::new(&rows),
            room: rows.whole(),
            rows,
            seed,
            remaining,
        })
    }
}

/// An iterator over resamples, from [`Bootstrap::resamples_of`].
pub struct Resamples<'a, S: Sample + ?Sized> {
    sample: &'a S,
    rows: Rows<'a, S::Element>,
    copier: Copier<S::Element>,
    room: Resample<S::Element>,
    seed: u64,
    remaining: Range<usize>,
}

impl<S: Sample + ?Sized> Resamples<'_, S> {
    /// The seed that repeats these resamples.
    pub fn seed(&self) -> u64 {
        self.seed
    }
}

impl<S: Sample + ?Sized> Iterator for Resamples<'_, S> {
    type Item = S::Owned;

    fn next(&mut self) -> Option<S::Owned> {
        let streams = Streams::new(self.seed, Purpose::FirstSample);
        self.copier.draw(&self.rows, (streams, self.remaining.next()?), &mut self.room);
        Some(self.sample.own(self.rows.cells(&self.room).to_vec()))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.remaining.size_hint()
    }
}

impl<S: Sample + ?Sized> ExactSizeIterator for Resamples<'_, S> {}

impl<S: Sample + ?Sized> fmt::Debug for Resamples<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resamples")
            .field("seed", &self.seed)
            .field("remaining", &self.remaining)
            .finish_non_exhaustive()
    }
}
