//! Which variants of the samples a jackknife evaluates, and what it makes of their values.

use std::ops::Range;

use rand::seq::SliceRandom;

use super::jackknife::{Influence, Jackknife, Share, Stratum};
use super::series::Cuts;
use crate::bootstrap::results::output::{Output, record};
use crate::bootstrap::source::{Cost, Member, Reliance, Source, Variant};
use crate::limits;
use crate::numeric::random::{Purpose, Streams};
use crate::resample::replicates::{Evaluations, Size};
use crate::resample::summaries::unit_scale;

/// Fewer groups than this say little about a stratum's skewness.
const FEWEST_GROUPS: usize = 8;
/// Calls of a closure that were spent on learning what it relies on.
const PROBES: usize = 12;

pub(crate) struct JackknifePlan<'a> {
    members: Vec<Member<'a>>,
    parts: Vec<Part>,
    /// The units of every part, group after group.
    units: Vec<u32>,
}

/// The evaluations that belong to one stratum or series.
struct Part {
    member: usize,
    evaluations: Range<usize>,
    first_unit: usize,
    way: Way,
}

enum Way {
    /// Each group is left out in turn.
    Deletion(Stratum),
    /// The sample keeps its length, and each stratum its weight. Each group takes the place of the
    /// next, and the next takes its place. Half the difference of the two values is the difference
    /// of the groups' influences, free of curvature, and their sum is curvature alone.
    Exchange(Stratum),
    Series(Cuts),
}

impl Part {
    /// How far leaving out each group of a stratum moves the statistic, in units of `scale`.
    fn shifts(&self, estimate: f64, values: &[f64], scale: f64, shifts: &mut Vec<f64>) {
        let shift = |value: &f64| value * scale.recip() - estimate * scale.recip();
        let values = &values[self.evaluations.clone()];
        shifts.clear();
        let Way::Exchange(stratum) = &self.way else {
            return shifts.extend(values.iter().map(shift));
        };
        let (mut level, mut curvature) = (0.0, 0.0);
        shifts.push(level);
        shifts.extend(values.as_chunks().0.iter().map(|[forward, back]| {
            level += (shift(back) - shift(forward)) / 2.0;
            curvature += shift(back) + shift(forward);
            level
        }));
        let offset = curvature / (2 * values.len()) as f64
            - ndarray::aview1(shifts).sum() / shifts.len() as f64;
        let makes_up = stratum.units as f64 / (stratum.units - stratum.group) as f64;
        shifts.iter_mut().for_each(|shift| *shift = makes_up * (*shift + offset));
    }
}

impl<'a> JackknifePlan<'a> {
    /// Members that are costly to vary share about `budget` evaluations.
    pub(crate) fn new(members: Vec<Member<'a>>, budget: usize, seed: u64) -> Self {
        let mut plan = Self { members: Vec::new(), parts: Vec::new(), units: Vec::new() };
        let all_units: usize = members.iter().map(|member| member.design.units()).sum();
        let spare = budget.saturating_sub(PROBES * members.len());
        let rate = (all_units > budget).then_some(spare as f64 / all_units as f64);
        for (index, member) in members.iter().enumerate() {
            let least_demanding =
                member.reliances.iter().min().copied().unwrap_or(Reliance::Values);
            match &member.cost {
                _ if least_demanding == Reliance::Order => {}
                _ if member.design.is_series() => {
                    if member.reliances.iter().all(|&reliance| reliance <= Reliance::Total) {
                        let cuts = Cuts::new(member.design.rows, budget);
                        plan.add(index, cuts.count(), Way::Series(cuts));
                        plan.units.extend(0..member.design.rows as u32);
                    }
                }
                Cost::Standing(standing) => {
                    let multiplicities = standing.iter().map(|&(_, count)| count).collect();
                    let stratum =
                        Stratum { multiplicities, ..Stratum::whole(member.design.units()) };
                    plan.add(index, standing.len(), Way::Deletion(stratum));
                    plan.units.extend(standing.iter().map(|&(unit, _)| unit));
                }
                Cost::Free => plan.add_strata(index, member, None, seed),
                Cost::Pass => plan.add_strata(index, member, rate, seed),
            }
        }
        Self { members, ..plan }
    }

    fn count(&self) -> usize {
        self.parts.last().map_or(0, |part| part.evaluations.end)
    }

    fn add(&mut self, member: usize, evaluations: usize, way: Way) {
        let evaluations = self.count()..self.count() + evaluations;
        self.parts.push(Part { member, evaluations, first_unit: self.units.len(), way });
    }

    /// Tries every unit, or spends about `rate` evaluations on each. Deviations must be taken within
    /// a stratum, so where strata are too many for each to have its own groups, a regular sample of
    /// the small ones stands for the rest.
    fn add_strata(&mut self, index: usize, member: &Member<'_>, rate: Option<f64>, seed: u64) {
        const LEAST_BUDGET: f64 = 400.0;
        let design = member.design;
        let exchanges = design.is_stratified()
            || member.reliances.iter().any(|&reliance| reliance != Reliance::Values);
        let evaluations = |groups: usize| if exchanges { 2 * (groups - 1) } else { groups };
        // Groups are of one size, or a statistic that grows with its sample would seem skewed.
        let fair_group =
            rate.map_or(1, |rate| (if exchanges { 2.0 } else { 1.0 } / rate).ceil() as usize);
        let group_for = |units: usize| fair_group.min(units / FEWEST_GROUPS).max(1);
        let is_small = |units: usize| group_for(units) < fair_group;
        let strata = || design.strata().filter(|stratum| stratum.len() > 1);
        let small = || strata().map(|stratum| stratum.len()).filter(|&units| is_small(units));
        let wanted: usize = small().map(|units| evaluations(units / group_for(units))).sum();
        let allowed = (rate.unwrap_or(0.0) * design.units() as f64).max(LEAST_BUDGET);
        let every = (wanted as f64 / allowed).ceil().max(1.0) as usize;
        let stands_for = small().count() as f64 / small().count().div_ceil(every) as f64;

        // A whole jackknife does not depend on the seed.
        let mut rng = Streams::new(rate.map_or(0, |_| seed), Purpose::Jackknife).get(index);
        let mut small_so_far = 0;
        for range in strata() {
            let (units, group) = (range.len(), group_for(range.len()));
            small_so_far += usize::from(is_small(units));
            if is_small(units) && (small_so_far - 1) % every != 0 {
                continue;
            }
            let stratum = Stratum {
                effective_units: design.effective_units(range.clone()),
                group,
                weight: if is_small(units) { stands_for } else { 1.0 },
                ..Stratum::whole(units)
            };
            let way = if exchanges { Way::Exchange(stratum) } else { Way::Deletion(stratum) };
            self.add(index, evaluations(units / group), way);
            let first = self.units.len();
            self.units.extend(range.start as u32..range.end as u32);
            if group > 1 || exchanges && units > 2 {
                self.units[first..].shuffle(&mut rng);
            }
        }
    }

    #[inline]
    fn variant(&self, part: &Part, number: usize) -> Variant<'_> {
        let group = |stratum: &Stratum, group: usize| {
            &self.units[part.first_unit + group * stratum.group..][..stratum.group]
        };
        match &part.way {
            Way::Deletion(stratum) => Variant::Replaced { out: group(stratum, number), into: &[] },
            Way::Exchange(stratum) => Variant::Replaced {
                out: group(stratum, number.div_ceil(2)),
                into: group(stratum, (number ^ 1).div_ceil(2)),
            },
            Way::Series(cuts) => cuts.variant(number, &self.units[part.first_unit..]),
        }
    }

    /// The statistic's numbers for each variant, or why they cannot be had.
    pub(crate) fn evaluate<S: Source, O: Output>(
        &self,
        source: &S,
        statistic: impl Fn(&mut S::State) -> O + Sync,
        width: usize,
        asks_to_stop: impl Fn() -> bool + Sync,
    ) -> Result<Evaluations, String> {
        if self.count().saturating_mul(width) > limits::STORED_NUMBERS {
            return Err("the jackknife is too large to store".into());
        }
        let costly = self.members.iter().filter(|member| matches!(member.cost, Cost::Pass));
        let rows = Some(8 + costly.map(|member| member.design.rows).sum::<usize>());
        let evaluate =
            |(state, place): &mut (S::State, usize), index: usize, numbers: &mut Vec<f64>| {
                // Each thread meets its evaluations in rising order.
                while self.parts[*place].evaluations.end <= index {
                    *place += 1;
                }
                let part = &self.parts[*place];
                source.vary(part.member, self.variant(part, index - part.evaluations.start), state);
                record(statistic(state), Some(width), numbers)
            };
        let state = || (source.state(), 0);
        let all = Evaluations::of(self.count(), Size { width, rows }, state, evaluate, |_| {
            asks_to_stop()
        });
        match &all.first_failure {
            Some((_, cause)) => Err(format!("the statistic failed in the jackknife: {cause}")),
            None if all.attempted < self.count() => {
                Err("the observer stopped the jackknife".into())
            }
            None => Ok(all),
        }
    }

    /// What the `values` of one number of the statistic show.
    pub(crate) fn summarise(
        &self,
        component: usize,
        estimate: f64,
        values: &[f64],
    ) -> Result<Influence, String> {
        let is_tried =
            |member| self.parts.binary_search_by_key(&member, |part| part.member).is_ok();
        for (index, member) in self.members.iter().enumerate() {
            if member.reliance(component) == Reliance::Order || !is_tried(index) {
                return Err("the statistic depends on which row is where, so no row has an influence of its own".into());
            }
        }
        // Rescaled, so that powers neither overflow nor vanish.
        let scale = unit_scale(values.iter().copied().chain([estimate]));
        let mut room = Vec::new();
        let share = |part: &Part| match &part.way {
            Way::Series(cuts) => {
                let values: Vec<f64> =
                    values[part.evaluations.clone()].iter().map(|value| value / scale).collect();
                let is_total = self.members[part.member].reliance(component) == Reliance::Total;
                cuts.share(estimate / scale, &values, is_total)
            }
            Way::Deletion(stratum) | Way::Exchange(stratum) => {
                part.shifts(estimate, values, scale, &mut room);
                Share::of_stratum(stratum, &room).shrunk(self.members[part.member].magnification)
            }
        };
        Influence::new(&self.parts.iter().map(share).collect::<Vec<_>>(), scale)
    }

    /// The whole jackknife of a statistic of one number.
    pub(crate) fn jackknife(&self, estimate: f64, values: Vec<f64>) -> crate::Result<Jackknife> {
        let (mut by_unit, mut shifts) = (Vec::new(), Vec::new());
        for part in &self.parts {
            let mut own = &values[part.evaluations.clone()];
            if let Way::Exchange(_) = part.way {
                part.shifts(estimate, &values, 1.0, &mut shifts);
                shifts.iter_mut().for_each(|shift| *shift += estimate);
                own = &shifts;
            }
            by_unit.extend(self.units[part.first_unit..].iter().zip(own.iter().copied()));
        }
        by_unit.sort_by_key(|&(unit, _)| unit);
        let influence = self.summarise(0, estimate, &values);
        Jackknife::new(influence, by_unit.into_iter().map(|(_, value)| value).collect())
    }
}
