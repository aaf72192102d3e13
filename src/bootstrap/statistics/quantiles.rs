//! The source for built-in quantiles.

use rand_distr::{Beta, Distribution};

use super::ranges::Arm;
use crate::bootstrap::source::{Cost, Member, Source, Variant};
use crate::error::{Error, Result};
use crate::numeric::random::Streams;
use crate::resample::design::{Design, Drawn};
use crate::resample::scheme::Plan;
use crate::resample::summaries::{position, quantile, quantile_of_sorted, require_probability};

pub(super) struct Quantiles {
    design: Design,
    sorted: Vec<f64>,
    probability: f64,
    route: Route,
}

enum Route {
    /// For independent rows: where among n uniform numbers the order statistic falls, and what
    /// share of the way to one the next lies beyond it.
    Ranks([Beta<f64>; 2]),
    /// For any scheme: the unit of each sorted value, which occurs as often as its unit was drawn.
    Counts(Vec<u32>),
}

impl Quantiles {
    /// A quantile that is not alone must draw whole resamples, for other statistics to share.
    pub(super) fn new(
        values: Vec<f64>,
        design: Design,
        probability: f64,
        is_alone: bool,
    ) -> Result<Self> {
        require_probability(probability)?;
        let mut sorted = values;
        let route = if is_alone && design.plan == Plan::Independent {
            sorted.sort_unstable_by(f64::total_cmp);
            let (n, k) = (sorted.len() as f64, position(sorted.len(), probability).0 as f64 + 1.0);
            let beta = |a, b| Beta::new(a, b).map_err(Error::custom);
            Route::Ranks([beta(k, n - k + 1.0)?, beta(1.0, (n - k).max(1.0))?])
        } else {
            let of_unit = |unit| design.rows_of(unit).map(move |row| (row, unit as u32));
            let rows = (0..design.units()).flat_map(of_unit);
            let mut pairs: Vec<_> = rows.map(|(row, unit)| (sorted[row], unit)).collect();
            pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let units;
            (sorted, units) = pairs.into_iter().unzip();
            Route::Counts(units)
        };
        Ok(Self { design, sorted, probability, route })
    }

    /// The quantile when each unit occurs `counts` times.
    fn weighted(&self, units: &[u32], counts: &[u32]) -> f64 {
        /// Values passed in one stride, which spares a test for each.
        const STRIDE: usize = 32;
        let total =
            |units: &[u32]| units.iter().map(|&unit| counts[unit as usize] as usize).sum::<usize>();
        let (mut place, mut passed) = (0, 0);
        quantile(self.design.rows_in(counts), self.probability, |rank| {
            for stride in [STRIDE, 1] {
                for next in units[place..].chunks_exact(stride).map(total) {
                    if passed + next > rank {
                        break;
                    }
                    (place, passed) = (place + stride, passed + next);
                }
            }
            self.sorted[place]
        })
    }

    pub(super) fn arm(&self) -> Arm<'_> {
        let seen = [self.sorted[0], self.sorted[self.sorted.len() - 1]];
        Arm::quantile(&self.design, self.state().value, seen, self.probability)
    }
}

pub(super) struct QuantileState {
    pub(super) value: f64,
    pub(super) counts: Vec<u32>,
    drawn: Drawn,
}

impl Source for Quantiles {
    type State = QuantileState;

    fn members(&self) -> Vec<Member<'_>> {
        if let Route::Counts(_) = self.route {
            return vec![Member::new(&self.design, Cost::Pass)];
        }
        // What matters is only whether the missing row lies below, between or above the two used.
        let len = self.sorted.len();
        let rank = position(len - 1, self.probability).0;
        let kinds = [(rank, rank + 1), (rank + 1, 1), (len - 1, len - rank - 2)];
        let standing = kinds
            .into_iter()
            .filter(|kind| kind.1 > 0)
            .map(|(unit, count)| (unit as u32, count as f64));
        vec![Member::new(&self.design, Cost::Standing(standing.collect()))]
    }

    fn state(&self) -> QuantileState {
        let units = if let Route::Counts(_) = self.route { self.design.units() } else { 0 };
        let value = quantile_of_sorted(&self.sorted, self.probability);
        QuantileState { value, counts: vec![0; units], drawn: Drawn::default() }
    }

    fn restore(&self, state: &mut QuantileState) {
        state.value = quantile_of_sorted(&self.sorted, self.probability);
    }

    fn draw(&self, streams: &[Streams], replicate: usize, state: &mut QuantileState) {
        state.value = match &self.route {
            // A resample's order statistic is the sorted sample read at a uniform order statistic.
            Route::Ranks(steps) => {
                let (sorted, rng) = (&self.sorted, &mut streams[0].get(replicate));
                let (mut uniform, mut steps) = (0.0, steps.iter());
                quantile(sorted.len(), self.probability, |_| {
                    uniform += (1.0 - uniform) * steps.next().map_or(0.0, |step| step.sample(rng));
                    sorted[((sorted.len() as f64 * uniform) as usize).min(sorted.len() - 1)]
                })
            }
            Route::Counts(units) => {
                self.design.draw_counts(
                    (streams[0], replicate),
                    &mut state.drawn,
                    &mut state.counts,
                );
                self.weighted(units, &state.counts)
            }
        };
    }

    fn vary(&self, _member: usize, variant: Variant<'_>, state: &mut QuantileState) {
        match (&self.route, variant) {
            // One row is missing, counted in sorted order.
            (Route::Ranks(_), Variant::Replaced { out, .. }) => {
                let nth = |rank| self.sorted[rank + usize::from(rank >= out[0] as usize)];
                state.value = quantile(self.sorted.len() - 1, self.probability, nth);
            }
            (_, Variant::Replaced { out, into }) => {
                state.counts.fill(1);
                out.iter().for_each(|&unit| state.counts[unit as usize] = 0);
                into.iter().for_each(|&unit| state.counts[unit as usize] = 2);
            }
            (_, Variant::Stretch(rows)) => {
                state.counts.fill(0);
                state.counts[rows].fill(1);
            }
        }
        if let Route::Counts(units) = &self.route {
            state.value = self.weighted(units, &state.counts);
        }
    }
}
