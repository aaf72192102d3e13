//! The one quantile function, and the source for built-in quantiles.

use rand_distr::{Beta, Distribution};

use super::design::Design;
use super::rows::{Resample, Rows};
use super::scheme::Plan;
use super::source::{Deletion, Source};
use crate::error::{Result, require};
use crate::random::Streams;

/// The order statistic at or below a quantile, and how far the quantile lies towards the next.
fn position(len: usize, probability: f64) -> (usize, f64) {
    let place = (len - 1) as f64 * probability;
    (place as usize, place.fract())
}

/// Hyndman and Fan's type 7. `nth` is asked for one order statistic and then perhaps the next.
pub(super) fn quantile(len: usize, probability: f64, mut nth: impl FnMut(usize) -> f64) -> f64 {
    let (rank, fraction) = position(len, probability);
    let low = nth(rank);
    let high = if fraction > 0.0 { nth(rank + 1) } else { low };
    if low == high { low } else { ((1.0 - fraction) * low + fraction * high).max(low).min(high) }
}

pub(super) fn quantile_of_sorted(sorted: &[f64], probability: f64) -> f64 {
    quantile(sorted.len(), probability, |rank| sorted[rank])
}

pub(super) fn quantile_by_selection(values: &mut [f64], probability: f64) -> f64 {
    // The second selection needs only what the first left above its rank.
    let mut settled = 0;
    quantile(values.len(), probability, |rank| {
        let value = *values[settled..].select_nth_unstable_by(rank - settled, f64::total_cmp).1;
        settled = rank + 1;
        value
    })
}

pub(super) fn require_probability(probability: f64) -> Result<()> {
    require(
        (0.0..=1.0).contains(&probability),
        "the probability of a quantile",
        probability,
        "from 0 to 1",
    )
}

pub(super) struct Quantiles {
    rows: Rows<'static, f64>,
    probability: f64,
    /// For independent rows, which are then sorted: where among n uniform numbers the order
    /// statistic falls, and what share of the way to one the next lies beyond it.
    shortcut: Option<[Beta<f64>; 2]>,
}

impl Quantiles {
    pub(super) fn new(mut rows: Rows<'static, f64>, probability: f64) -> Result<Self> {
        require_probability(probability)?;
        let mut shortcut = None;
        if rows.design.plan == Plan::Independent {
            rows.cells.to_mut().sort_unstable_by(f64::total_cmp);
            let (n, k) =
                (rows.cells.len() as f64, position(rows.cells.len(), probability).0 as f64 + 1.0);
            let (order, gap) = (Beta::new(k, n - k + 1.0), Beta::new(1.0, (n - k).max(1.0)));
            shortcut = order.ok().zip(gap.ok()).map(<[_; 2]>::from);
        }
        Ok(Self { rows, probability, shortcut })
    }

    /// Whether fewer than five observations lie beyond the quantile.
    pub(super) fn has_thin_tail(&self) -> bool {
        self.rows.design.rows as f64 * self.probability.min(1.0 - self.probability) < 5.0 - 1e-9
    }
}

pub(super) struct QuantileState {
    pub(super) value: f64,
    original: Option<f64>,
    resample: Resample<f64>,
}

impl Source for Quantiles {
    type State = QuantileState;

    fn samples(&self) -> Vec<(&Design, Deletion)> {
        if self.shortcut.is_none() {
            return self.rows.samples();
        }
        // What matters is only whether the missing row lies below, between or above the two used.
        let len = self.rows.cells.len();
        let rank = position(len - 1, self.probability).0;
        let kinds = [(rank, rank + 1), (rank + 1, 1), (len - 1, len - rank - 2)];
        let standing = kinds
            .into_iter()
            .filter(|kind| kind.1 > 0)
            .map(|(unit, count)| (unit as u32, count as f64));
        vec![(&self.rows.design, Deletion::Standing(standing.collect()))]
    }

    fn state(&self) -> QuantileState {
        QuantileState { value: 0.0, original: None, resample: self.rows.state() }
    }

    fn whole(&self, state: &mut QuantileState) {
        state.value = *state.original.get_or_insert_with(|| match self.shortcut {
            Some(_) => quantile_of_sorted(&self.rows.cells, self.probability),
            None => quantile_by_selection(&mut self.rows.cells.to_vec(), self.probability),
        });
    }

    fn draw(&self, streams: &[Streams], replicate: usize, state: &mut QuantileState) {
        let Some(shortcut) = &self.shortcut else {
            self.rows.draw(streams, replicate, &mut state.resample);
            state.value = quantile_by_selection(&mut state.resample.cells, self.probability);
            return;
        };
        // A resample's order statistic is the sorted sample read at a uniform order statistic.
        let (sorted, mut rng) = (&self.rows.cells, streams[0].get(replicate));
        let (mut uniform, mut steps) = (0.0, shortcut.iter());
        state.value = quantile(sorted.len(), self.probability, |_| {
            uniform += (1.0 - uniform) * steps.next().map_or(0.0, |step| step.sample(&mut rng));
            sorted[((sorted.len() as f64 * uniform) as usize).min(sorted.len() - 1)]
        });
    }

    fn without(&self, sample: usize, units: &[u32], state: &mut QuantileState) {
        state.value = if let (Some(_), &[missing]) = (&self.shortcut, units) {
            let nth = |rank: usize| self.rows.cells[rank + usize::from(rank >= missing as usize)];
            quantile(self.rows.cells.len() - 1, self.probability, nth)
        } else {
            self.rows.without(sample, units, &mut state.resample);
            quantile_by_selection(&mut state.resample.cells, self.probability)
        };
    }
}
