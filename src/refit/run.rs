//! Fitting a model again to each version of its data.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::abilities::{Habits, Reweight, Simulate};
use super::bounds::{reached, room};
use super::refits::{Refit, Refits};
use super::supply::{Build, Supply};
use crate::bootstrap::Bootstrap;
use crate::bootstrap::weighing::Version;
use crate::em::{Run, names_of, numbers_of};
use crate::error::{Error, Result, require_each, require_size};
use crate::report::observer::Observer;
use crate::{Caveat, Em, EmModel, Fit};

impl<M: EmModel<Params: Send + Sync> + Sync> Fit<M> {
    /// Redraws the rows, refits each resample from the estimate with the settings that made this
    /// fit, and matches its labels to the estimate's.
    ///
    /// `boot` gives the number of resamples, the seed, the observer, and any scheme over the rows.
    /// A fit under a [`Survey`](crate::Survey) is refitted with
    /// [replicate weights](Bootstrap::survey). Refits that fail are left out and counted.
    ///
    /// ```
    /// use emboot::{Em, bootstrap::Bootstrap, models::BinomialMixture};
    ///
    /// let model = BinomialMixture::from_counts(0..=6, [6; 7], [120, 130, 70, 45, 70, 90, 45], 2)?;
    /// let fit = Em::new().fit(model)?;
    /// let refits = fit.bootstrap(&Bootstrap::new().resamples(500).seed(1))?;
    /// let ratio = refits.standard_errors().weights()[0] / fit.standard_errors()?.weights()[0];
    /// assert!((ratio - 1.0).abs() < 0.15);
    ///
    /// let gap = refits.statistic(|params| params.probabilities()[1] - params.probabilities()[0])?;
    /// assert!(gap.confidence_interval(0.95)?.lower > 0.5);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// Fractional counts; a fit that has not converged, or of which the data determine nothing; a
    /// scheme that does not fit the rows, or one beside a survey; fewer than two refits; a size
    /// past the [`limits`](crate::limits).
    pub fn bootstrap(&self, boot: &Bootstrap) -> Result<Refits<M>>
    where
        M: Reweight,
    {
        let supply = Supply::of_rows(self.model(), boot)?;
        self.refit_all(boot, supply, M::habits(), M::match_labels)
    }

    /// As [`bootstrap`](Self::bootstrap), on data simulated from the estimate. It trusts the
    /// model, and needs no independent rows. Its intervals are bias-corrected.
    ///
    /// # Errors
    /// A scheme in `boot`; a model that cannot simulate; and as for [`bootstrap`](Self::bootstrap).
    pub fn parametric_bootstrap(&self, boot: &Bootstrap) -> Result<Refits<M>>
    where
        M: Simulate,
    {
        let supply = Supply::of_simulations(self.model(), self.params(), boot)?;
        self.refit_all(boot, supply, M::habits(), M::match_labels)
    }

    fn refit_all(
        &self,
        boot: &Bootstrap,
        supply: Supply<M>,
        habits: Habits<M>,
        match_labels: fn(&M, &mut M::Params, &M::Params),
    ) -> Result<Refits<M>> {
        boot.validate()?;
        self.require_converged()?;
        let (model, estimate, em) = (self.model(), self.params(), self.refit_settings());
        let (numbers, derived) = (numbers_of(estimate), model.derived(estimate));
        let mut caveats = self.caveats(numbers.len() + derived.len(), boot.resample_count())?;
        let (start, space) = ((habits.start)(model, estimate)?, model.space().unwrap_or_default());
        let (limit_of, room_of_estimate) = (habits.limit, room(&space, &numbers));

        let examine = |model: &M, mut run: Run<M::Params>| {
            let mut figures = numbers_of(&run.params);
            let on_bound = reached(&room_of_estimate, &room(&space, &figures));
            figures.extend(model.derived(&run.params).iter().map(|derived| derived.value));
            let (infinite, limit) = limit_of(model, &run.params).unzip();
            run.trace = vec![run.log_likelihood];
            (Refit { run, on_bound, infinite: infinite.unwrap_or_default(), limit }, figures)
        };
        let refit = |version: &Version, data: Build<'_, M>| {
            if *version == Version::Original {
                return Ok(examine(model, self.run.clone()));
            }
            let data = data()?;
            let mut run = em.run_from(&data, start.clone())?;
            match_labels(&data, &mut run.params, estimate);
            let (refit, figures) = examine(&data, run);
            require_each("derived number", &figures[numbers.len()..], "finite", f64::is_finite)?;
            require_size("the count of numbers in a refit", figures.len(), caveats.len())?;
            Ok((refit, figures))
        };
        let all = Mutex::new(FxHashMap::default());
        let lenient = boot.clone().skip_failures();
        let replicates = supply.resample((lenient, None), |version, data| {
            let (kept, figures) = match refit(version, data) {
                Ok((refit, figures)) => (Ok(refit), Ok(figures)),
                Err(error) => (Err(Error::clone(&error)), Err(error)),
            };
            all.lock().map(|mut all| all.insert(version.clone(), kept)).ok();
            figures
        })?;
        let all = all.into_inner().unwrap_or_default();

        for &index in all[&Version::Original].iter().flat_map(|fit| &fit.infinite) {
            caveats[index].get_or_insert(Caveat::OnBoundary);
        }
        let mut ranges = space.ends();
        ranges.resize(numbers.len(), (f64::NEG_INFINITY, f64::INFINITY));
        ranges.extend(derived.iter().map(|derived| derived.range));
        let (estimate, names, boot) =
            (estimate.clone(), names_of(estimate, caveats.len()), boot.clone());
        let mut refits =
            Refits { estimate, replicates, names, caveats, ranges, all, supply, habits, boot, em };
        let infinite: Vec<_> = refits.drawn().map(|refit| refit.infinite.clone()).collect();
        for (place, infinite) in infinite.iter().enumerate() {
            refits.replicates.mark_infinite(place, infinite);
            for &index in infinite {
                refits.caveats[index].get_or_insert(Caveat::InfiniteInRefits);
            }
        }
        Ok(refits)
    }

    /// This fit's settings, but a refit that has not converged is a failure, and none is watched.
    pub(crate) fn refit_settings(&self) -> Em {
        let mut em = self.settings.clone();
        (em.observer, em.keep_unconverged) = (Observer::NONE, false);
        em
    }

    /// Why each figure can have no error. The information is asked unless it costs more than the refits.
    fn caveats(&self, figures: usize, resamples: usize) -> Result<Vec<Option<Caveat>>> {
        let mut caveats = vec![None; figures];
        let Some(space) = self.model().space() else { return Ok(caveats) };
        let free = space.free_parameters();
        if self.is_quick_to_infer() || free * free <= 10 * resamples.min(100_000) {
            self.standard_errors()?;
            let table = self.estimates(0.95)?;
            let lacks_error =
                table.rows().iter().map(|row| row.caveat.filter(|_| row.standard_error.is_none()));
            return Ok(lacks_error.collect());
        }
        let pinned = (0..figures).filter(|&index| space.pins(index));
        space.fixed_numbers().chain(pinned).for_each(|index| caveats[index] = Some(Caveat::Fixed));
        self.on_boundary()?.into_iter().for_each(|index| caveats[index] = Some(Caveat::OnBoundary));
        Ok(caveats)
    }
}
