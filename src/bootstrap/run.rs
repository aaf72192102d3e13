//! One bootstrap: its estimate, its replicates and its jackknife.

use super::intervals::evidence::Evidence;
use super::intervals::jackknife::Expansion;
use super::intervals::plan::JackknifePlan;
use super::results::distribution::{Distribution, Studentization};
use super::results::output::{Output, estimate_of, record};
use super::settings::Bootstrap;
use super::source::{Member, Reliance, Source};
use crate::Generator;
use crate::error::Result;
use crate::numeric::random::{Purpose, Streams};
use crate::resample::design::Resampling;
use crate::resample::replicates::{Progress, Size};

impl Bootstrap {
    /// Bootstraps a statistic of `source`, with its jackknife.
    pub(super) fn resample<S: Source, O: Output>(
        &self,
        source: &S,
        statistic: impl Fn(&mut S::State) -> O + Sync,
    ) -> Result<Vec<Distribution>> {
        let seed = self.replication.begin()?;
        let streams =
            [Purpose::FirstSample, Purpose::SecondSample].map(|of| Streams::new(seed, of));
        let estimate = estimate_of(statistic(&mut source.state()))?;
        let members = source.members();
        let designs = || members.iter().map(|member| member.design);
        let resampling =
            designs().map(|design| design.resampling()).fold(Resampling::Rows, Ord::max);
        let evidence = Evidence::of_designs(designs());
        let replicate = |state: &mut S::State, replicate| {
            source.draw(&streams, replicate, state);
            statistic(state)
        };
        let mut components = self.replicate(
            &estimate,
            (seed, resampling),
            Some(evidence.rows),
            || source.state(),
            replicate,
        )?;

        let expansion = Expansion::of_designs(designs());
        for (index, component) in components.iter_mut().enumerate() {
            let relies_on_order = |member: &Member<'_>| member.reliance(index) == Reliance::Order;
            let is_off_centre = members.iter().any(relies_on_order);
            component.expansion = Some(expansion);
            component.evidence = Some(Evidence { is_off_centre, ..evidence.clone() });
        }
        if self.with_jackknife && !components[0].provenance.was_stopped {
            // The budget follows the run's end, so the last piece of a split run has the whole's.
            let (first, total) = (self.replication.first, self.replication.resamples);
            let plan = JackknifePlan::new(members, (first + total).div_ceil(10).max(100), seed);
            let asks_to_stop =
                || self.replication.observer.asks_to_stop(Progress { done: total, total });
            let values = plan.evaluate(source, &statistic, estimate.len(), asks_to_stop);
            for (index, component) in components.iter_mut().enumerate() {
                let values =
                    values.as_ref().map(|values| values.column(index)).map_err(String::clone);
                let summarise = |values: Vec<f64>| plan.summarise(index, estimate[index], &values);
                component.set_jackknife(values.and_then(summarise));
            }
        }
        if source.is_rescaled() {
            components.iter_mut().for_each(Distribution::mark_rescaled);
        }
        Ok(components)
    }

    /// Bootstraps a statistic whose replicates `simulate` computes from a generator. There is no
    /// jackknife. `rows` is about how many rows a replicate touches, or `None`.
    pub(crate) fn simulate<S, O: Output>(
        &self,
        estimate: O,
        (resampling, rows): (Resampling, impl Into<Option<usize>>),
        state: impl Fn() -> S + Sync,
        simulate: impl Fn(&mut S, usize, &mut Generator) -> O + Sync,
    ) -> Result<O::Result> {
        let seed = self.replication.begin()?;
        let streams = Streams::new(seed, Purpose::FirstSample);
        let replicate =
            |state: &mut S, replicate| simulate(state, replicate, &mut streams.get(replicate));
        self.replicate(&estimate_of(estimate)?, (seed, resampling), rows.into(), state, replicate)
            .map(O::gather)
    }

    fn replicate<S, O: Output>(
        &self,
        estimate: &[f64],
        origin: (u64, Resampling),
        rows: Option<usize>,
        state: impl Fn() -> S + Sync,
        replicate: impl Fn(&mut S, usize) -> O + Sync,
    ) -> Result<Vec<Distribution>> {
        let width = estimate.len();
        let (all, provenance) = self.replication.run(
            origin,
            Size { width, rows },
            state,
            |state, index, numbers| record(replicate(state, index), Some(width), numbers),
        )?;
        let component = |index: usize| {
            Distribution::new(estimate[index], all.column(index), provenance.clone())
        };
        if O::IS_STUDENTIZED {
            let studentization =
                Some(Studentization { standard_error: estimate[1], of_replicates: all.column(1) });
            return Ok(vec![Distribution { studentization, ..component(0) }]);
        }
        Ok((0..width).map(component).collect())
    }
}
