//! Where the data of refits come from.

use super::abilities::{Reweigh, Reweight, Simulate};
use crate::bootstrap::weighing::{Version, Weighing, require_whole};
use crate::bootstrap::{Bootstrap, Output, Resampling};
use crate::error::{Result, require_each};
use crate::numeric::random::{Purpose, Streams};
use crate::{EmModel, Generator};

/// A model, and a way to make it again for any version of its data.
#[derive(Clone, Debug)]
pub(super) struct Supply<M: EmModel, P = <M as EmModel>::Params> {
    model: M,
    way: Way<M, P>,
}

#[derive(Clone, Debug)]
enum Way<M, P> {
    Weighed { weighing: Weighing, reweighted: Reweigh<M>, is_pooled: bool },
    Simulated { from: P, simulated: fn(&M, &P, &mut Generator) -> Result<M>, copy: fn(&M) -> M },
}

/// Makes the model of one version of the data. A statistic that needs no data does not call it.
pub(super) type Build<'a, M> = &'a mut dyn FnMut() -> Result<M>;

impl<M: Reweight> Supply<M> {
    pub(super) fn of_rows(model: &M, boot: &Bootstrap) -> Result<Self> {
        let (frequencies, pooling) = (model.frequencies(), model.pooling());
        let is_valid = |count| (0.0..f64::INFINITY).contains(&count);
        require_each("the count of row", &frequencies, "finite and not negative", is_valid)?;
        let own: Reweigh<M> = |model, weights, _| model.reweighted(weights);
        let (mut reweighted, mut is_pooled) =
            (pooling.as_ref().map_or(own, |it| it.by_rows), false);
        let weighing = match (pooling.as_ref().and_then(|it| it.survey), boot.own_scheme()) {
            (Some(survey), _) => {
                boot.require_no_scheme("the bootstrap of a survey")?;
                Weighing::of_survey(survey, &survey.weights)?
            }
            (None, Some(scheme)) => Weighing::of_rows(scheme, &frequencies)?,
            (None, None) => {
                require_whole(&frequencies)?;
                is_pooled = pooling.is_some();
                reweighted = pooling.as_ref().map_or(own, |it| it.by_cells);
                Weighing::of_subjects(pooling.map_or(frequencies, |it| it.frequencies.to_vec()))?
            }
        };
        let model = reweighted(model, weighing.original(), None)?;
        Ok(Self { model, way: Way::Weighed { weighing, reweighted, is_pooled } })
    }
}

impl<M: Simulate> Supply<M> {
    pub(super) fn of_simulations(model: &M, from: &M::Params, boot: &Bootstrap) -> Result<Self> {
        require_simulation(model, from, boot)?;
        let way = Way::Simulated { from: from.clone(), simulated: M::simulated, copy: M::clone };
        Ok(Self { model: model.clone(), way })
    }
}

impl<M: EmModel<Params: Sync> + Sync> Supply<M> {
    pub(super) fn original(&self) -> Result<M> {
        match &self.way {
            Way::Weighed { weighing, reweighted, .. } => {
                reweighted(&self.model, weighing.original(), None)
            }
            Way::Simulated { copy, .. } => Ok(copy(&self.model)),
        }
    }

    /// Bootstraps a statistic of each version. The same seed shows it the same versions.
    ///
    /// A statistic that may tell equal rows apart gives a `seed_of_rows`, by which pooled rows get
    /// counts of their own. It has no jackknife then, since one subject stood for each pool.
    pub(super) fn resample<O: Output>(
        &self,
        (boot, seed_of_rows): (Bootstrap, Option<u64>),
        statistic: impl Fn(&Version, Build<'_, M>) -> O + Sync,
    ) -> Result<O::Result> {
        let model = &self.model;
        match &self.way {
            Way::Weighed { weighing, reweighted, is_pooled } => {
                let seed = seed_of_rows.filter(|_| *is_pooled);
                let streams = seed.map(|seed| Streams::new(seed, Purpose::SecondSample));
                let boot = if seed.is_some() { boot.without_jackknife() } else { boot };
                boot.weigh(weighing, |shown| {
                    let version = shown.version.clone();
                    let rng = match version {
                        Version::Drawn(replicate) => streams.map(|all| all.get(replicate)),
                        _ => None,
                    };
                    statistic(&version, &mut || {
                        reweighted(model, weighing.weights(shown), rng.clone().as_mut())
                    })
                })
            }
            Way::Simulated { from, simulated, .. } => boot.simulate(
                statistic(&Version::Original, &mut || self.original()),
                (Resampling::Parametric, None),
                || (),
                |(), replicate, rng| {
                    let build = &mut || simulated(model, from, &mut rng.clone());
                    statistic(&Version::Drawn(replicate), build)
                },
            ),
        }
    }
}

/// Lets a model that can never simulate say so itself, and not as the failure of every replicate.
pub(super) fn require_simulation<M: Simulate>(
    model: &M,
    from: &M::Params,
    boot: &Bootstrap,
) -> Result<()> {
    boot.require_no_scheme("a parametric bootstrap")?;
    let streams = Streams::new(0, Purpose::FirstSample);
    let trial = |number| model.simulated(from, &mut streams.get(number)).map(drop);
    (1..10).fold(trial(0), |so_far, number| so_far.or_else(|_| trial(number)))
}
