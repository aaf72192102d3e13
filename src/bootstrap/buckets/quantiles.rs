//! The source for a quantile of buckets.

use super::bins::{Bin, weighted};
use super::table::{Buckets, MOST_ROWS};
use crate::bootstrap::source::{Cost, Member, Source, Variant};
use crate::error::{Error, Result, require_at_most};
use crate::numeric::random::Streams;
use crate::resample::design::{Design, Drawn};
use crate::resample::summaries::{position, quantile, require_probability};

/// A resample's quantile lies near the estimate, so the search for it begins at the estimate's bin.
pub(super) struct BinnedQuantile<'a> {
    /// Of the buckets that hold rows, whose numbers are `occupied`.
    design: Design,
    occupied: Vec<usize>,
    probability: f64,
    counts: &'a [u64],
    bins: Vec<&'a Bin>,
    /// The estimate's bin.
    home: usize,
    /// Each bucket's rows in the bins before it.
    below: Vec<u64>,
}

/// How often each bucket occurs.
pub(super) struct Draw {
    times: Vec<u32>,
    drawn: Drawn,
    pub(super) value: [f64; 1],
}

impl<'a> BinnedQuantile<'a> {
    pub(super) fn new(
        buckets: &'a Buckets,
        (design, occupied): (Design, Vec<usize>),
        column: usize,
        probability: f64,
    ) -> Result<Self> {
        /// A bin with a quarter of the rows, and at least this many, hides their distribution.
        const CROWD: u64 = 30;
        const WHAT: &str = "a quantile of this column";
        require_probability(probability)?;
        buckets.require_column(column)?;
        let rows = usize::try_from(buckets.rows()).unwrap_or(usize::MAX);
        // The ranks of a resample, which may be much longer, must be exact as floats and as sizes.
        let most = usize::try_from(MOST_ROWS).unwrap_or(usize::MAX) / 64;
        require_at_most("the number of rows of a quantile", rows, most)?;
        let bins = buckets.bins.iter().find(|bins| bins.column == column);
        let bins = bins
            .ok_or_else(|| {
                Error::unavailable(WHAT, "ask for it with `with_quantiles`, before the rows")
            })?
            .sorted();

        let once = vec![1; buckets.counts.len()];
        let (mut home, mut below, mut rank) =
            (0, vec![0; once.len()], position(rows, probability).0 as u64);
        while let Some(further) = rank.checked_sub(bins[home].rows(&once)) {
            bins[home].entries().for_each(|(bucket, count)| below[bucket] += count);
            (home, rank) = (home + 1, further);
        }
        let [least, most] = bins[home].seen;
        if least < most && bins[home].rows(&once) >= CROWD.max(rows as u64 / 4) {
            let reason = format!(
                "a quarter of the rows or more share one bin, from {least:?} to {most:?}; \
                 subtract their offset, or ask `with_quantiles` for a finer accuracy"
            );
            return Err(Error::unavailable(WHAT, reason));
        }
        Ok(Self { design, occupied, probability, counts: &buckets.counts, bins, home, below })
    }

    fn evaluate(&self, Draw { times, value, .. }: &mut Draw) {
        let (mut place, mut passed) = (self.home, weighted(&self.below, times));
        let mut within = self.bins[place].rows(times);
        let nth = |rank: usize| {
            let rank = rank as u64;
            while rank < passed {
                place -= 1;
                within = self.bins[place].rows(times);
                passed -= within;
            }
            while rank >= passed + within {
                (place, passed) = (place + 1, passed + within);
                within = self.bins[place].rows(times);
            }
            let [least, most] = self.bins[place].seen;
            let share = if within > 1 { (rank - passed) as f64 / (within - 1) as f64 } else { 0.5 };
            least + share * (most - least)
        };
        *value = [quantile(weighted(self.counts, times) as usize, self.probability, nth)];
    }
}

impl Source for BinnedQuantile<'_> {
    type State = Draw;

    fn members(&self) -> Vec<Member<'_>> {
        vec![Member::new(&self.design, Cost::Pass)]
    }

    fn state(&self) -> Draw {
        let mut state =
            Draw { times: vec![1; self.counts.len()], drawn: Drawn::default(), value: [0.0] };
        self.evaluate(&mut state);
        state
    }

    fn restore(&self, state: &mut Draw) {
        self.vary(0, Variant::Replaced { out: &[], into: &[] }, state);
    }

    fn draw(&self, streams: &[Streams], replicate: usize, state: &mut Draw) {
        let drawn = self.design.draw_units((streams[0], replicate), &mut state.drawn);
        state.times.fill(0);
        drawn.iter().for_each(|&unit| state.times[self.occupied[unit as usize]] += 1);
        self.evaluate(state);
    }

    fn vary(&self, _member: usize, variant: Variant<'_>, state: &mut Draw) {
        state.times.fill(1);
        // Buckets are no series, so there is no other variant.
        if let Variant::Replaced { out, into } = variant {
            out.iter().for_each(|&unit| state.times[self.occupied[unit as usize]] = 0);
            into.iter().for_each(|&unit| state.times[self.occupied[unit as usize]] = 2);
        }
        self.evaluate(state);
    }
}
