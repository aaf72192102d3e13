//! The result of bootstrapping a fit, and statistics of it.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::abilities::Habits;
use super::supply::{Build, Supply};
use crate::bootstrap::weighing::Version;
use crate::bootstrap::{Bootstrap, JointDistribution, Output, Provenance, named, record};
use crate::em::Run;
use crate::error::{Error, Result};
use crate::{Caveat, Em, EmModel, Fit, Search};

/// A model's parameters, refitted on resamples or on simulated data. Printing it gives a table.
///
/// An estimate that is on a boundary or undetermined gets no error or interval, since its refits
/// say nothing reliable about it. The [guide](crate::guide::refits) has the rest.
#[derive(Clone, Debug)]
pub struct Refits<M: EmModel, P = <M as EmModel>::Params> {
    pub(super) estimate: P,
    /// Of the flattened numbers and then the derived ones, as are the next three lists.
    pub(super) replicates: JointDistribution,
    pub(super) names: Vec<String>,
    pub(super) caveats: Vec<Option<Caveat>>,
    pub(super) ranges: Vec<(f64, f64)>,
    /// The fit itself, its refits, and those of the jackknife.
    pub(super) all: FxHashMap<Version, Result<Refit<P>>>,
    pub(super) supply: Supply<M, P>,
    pub(super) habits: Habits<M, P>,
    pub(super) boot: Bootstrap,
    pub(super) em: Em,
}

#[derive(Clone, Debug)]
pub(super) struct Refit<P> {
    pub(super) run: Run<P>,
    pub(super) on_bound: Vec<usize>,
    pub(super) infinite: Vec<usize>,
    /// If any figure is infinite, the parameters that the run was heading for.
    pub(super) limit: Option<P>,
}

/// How many refits took one estimate to a bound of its range, or to infinity.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct BoundReached {
    /// Its name in the table of [`estimates`](Refits::estimates).
    pub name: String,
    /// The number of refits.
    pub refits: usize,
    /// Whether the bound is infinite, as when covariates separate a mixture's classes.
    pub is_infinite: bool,
}

impl<M: EmModel> Refits<M> {
    /// How many refits succeeded.
    pub fn refits(&self) -> usize {
        self.replicates[0].replicates().len()
    }

    /// The seed, and how many refits failed and why.
    pub fn provenance(&self) -> &Provenance {
        self.replicates[0].provenance()
    }

    /// The estimates that some refits took to a bound, in the table's order.
    pub fn bounds_reached(&self) -> Vec<BoundReached> {
        let mut counts = vec![[0; 2]; self.names.len()];
        for Refit { on_bound, infinite, .. } in self.drawn() {
            on_bound.iter().for_each(|&index| counts[index][0] += 1);
            infinite.iter().for_each(|&index| counts[index][1] += 1);
        }
        let reached = |(index, [finite, infinite]): (usize, [usize; 2])| {
            (finite + infinite > 0 && self.has_error(index)).then(|| BoundReached {
                name: self.names[index].clone(),
                refits: finite + infinite,
                is_infinite: infinite > 0,
            })
        };
        counts.into_iter().enumerate().filter_map(reached).collect()
    }

    pub(super) fn has_error(&self, index: usize) -> bool {
        matches!(self.caveats[index], None | Some(Caveat::InfiniteInRefits))
    }

    /// The refits behind the replicates, in their order.
    pub(super) fn drawn(&self) -> impl Iterator<Item = &Refit<M::Params>> {
        let Provenance { first, failures, .. } = *self.provenance();
        (first..first + failures + self.refits())
            .filter_map(|replicate| self.all.get(&Version::Drawn(replicate))?.as_ref().ok())
    }
}

impl<M: EmModel<Params: Sync> + Sync> Refits<M> {
    /// The bootstrap distribution of any function of the parameters, without refitting.
    ///
    /// A coefficient that separation sent off in a refit is infinite there. Where the function is
    /// then infinite too, its standard error leaves that refit out, but its interval counts it, and
    /// may have an infinite end. Its replicate is the value at which the refit stopped.
    ///
    /// # Errors
    /// The function fails or is not finite on the estimate, or, unless the bootstrap was to
    /// [skip failures](Bootstrap::skip_failures), on a refit.
    pub fn statistic<O: Output>(
        &self,
        statistic: impl Fn(&M::Params) -> O + Sync,
    ) -> Result<O::Result> {
        self.replay(None, |params, _, _| Ok(statistic(params)))
    }

    /// As [`statistic`](Self::statistic), for a function of the whole refit: its data, its
    /// log-likelihood, its own standard errors. Each is rebuilt from the seed, without its trace.
    /// A resample keeps the rows in their places, and counts each as often as it was drawn.
    ///
    /// # Errors
    /// As for [`statistic`](Self::statistic).
    pub fn statistic_of_fits<O: Output>(
        &self,
        statistic: impl Fn(&Fit<M>) -> O + Sync,
    ) -> Result<O::Result> {
        self.replay(self.provenance().seed, |params, run, model| {
            let (search, mut run) = (Search::of_one(run.objective), run.clone());
            run.params.clone_from(params);
            Ok(statistic(&Fit::new(model()?, run, search, self.em.clone())))
        })
    }

    fn replay<O: Output>(
        &self,
        seed_of_rows: Option<u64>,
        statistic: impl Fn(&M::Params, &Run<M::Params>, Build<'_, M>) -> Result<O> + Sync,
    ) -> Result<O::Result> {
        let boot = self.boot.repeating(self.provenance(), self.refits());
        // For each refit that succeeded, the statistic's infinite components, or why it failed.
        let (outcomes, width) = (Mutex::new(BTreeMap::new()), OnceLock::new());
        let mut all = self.supply.resample((boot, seed_of_rows), |version, model| {
            let refit = self.all.get(version).unwrap_or(&Err(Error::Stopped));
            let refit = refit.as_ref().map_err(Error::to_string)?;
            let found = refit.numbers(version, |params| statistic(params, &refit.run, model));
            let mut numbers = Vec::new();
            let outcome = found.and_then(|(found, infinite)| {
                let width = *width.get_or_init(|| found.len());
                record(found, Some(width), &mut numbers).map(|()| infinite)
            });
            if let (Version::Drawn(replicate), Ok(mut outcomes)) = (version, outcomes.lock()) {
                outcomes.insert(*replicate, outcome.clone());
            }
            outcome.map(|_| numbers)
        })?;
        let outcomes = outcomes.into_inner().unwrap_or_default();
        let failure = outcomes.iter().find_map(|(&first, it)| Some((first, it.clone().err()?)));
        if let Some((first, cause)) = failure.filter(|_| !self.boot.skips_failures()) {
            let (total, kept) = (self.refits(), all[0].replicates().len());
            return Err(Error::ReplicatesFailed { failed: total - kept, total, first, cause });
        }
        outcomes.values().flatten().enumerate().for_each(|(at, it)| all.mark_infinite(at, it));
        let components = match all.components() {
            [value, error] if O::IS_STUDENTIZED => {
                let errors = error.replicates().to_vec();
                vec![value.clone().with_standard_errors(error.estimate(), errors)?]
            }
            components => components.to_vec(),
        };
        let original = self.all[&Version::Original].as_ref().map_err(Error::clone)?;
        let example = || statistic(&self.estimate, &original.run, &mut || self.supply.original());
        Ok(named(O::gather(components), example))
    }
}

impl<P> Refit<P> {
    /// A statistic's numbers, and which of them are infinite. Those, and any that infinities turn
    /// into NaN, are taken where the run stopped. The estimate has no such excuse.
    fn numbers<O: Output>(
        &self,
        version: &Version,
        mut statistic: impl FnMut(&P) -> O,
    ) -> std::result::Result<(Vec<f64>, Vec<usize>), String> {
        let mut at = |params| {
            let mut numbers = Vec::new();
            statistic(params).write(&mut numbers).map(|()| numbers)
        };
        let limits = at(self.limit.as_ref().unwrap_or(&self.run.params));
        if self.limit.is_none() || *version == Version::Original {
            return Ok((limits?, Vec::new()));
        }
        let (mut numbers, mut infinite) = (at(&self.run.params)?, Vec::new());
        for (index, (number, &limit)) in numbers.iter_mut().zip(limits.iter().flatten()).enumerate()
        {
            if limit.is_infinite() {
                infinite.push(index);
                *number = number.clamp(-1e300, 1e300);
            } else if limit.is_finite() {
                *number = limit;
            }
        }
        Ok((numbers, infinite))
    }
}
