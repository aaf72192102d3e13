//! The ways to rearrange units: counted, listed and drawn.

use std::ops::Range;

use rand::{Rng, RngExt};

use crate::numeric::random::Streams;
use crate::resample::design::Design;

/// A set of arrangements that are equally likely under the null.
pub(super) trait Arrangements: Sync {
    /// One arrangement, in room that is used again and again.
    type Room;

    /// How many there are, or `u64::MAX` if that many or more.
    fn count(&self) -> u64;

    /// The one that was observed.
    fn original(&self) -> Self::Room;

    /// Each comes once as `index` runs up to a count that is within the limit on resamples.
    fn nth(&self, index: u64, room: &mut Self::Room);

    /// A random one, which depends on the streams and `index` alone.
    fn draw(&self, streams: Streams, index: usize, room: &mut Self::Room);
}

/// Whether a bit of a mask is set.
#[inline(always)]
pub(super) fn is_set(mask: &[u64], bit: usize) -> bool {
    mask[bit / 64] >> (bit % 64) & 1 == 1
}

/// So many units, each of which is swapped or not: a bit for each.
pub(super) struct Swaps(pub(super) usize);

impl Arrangements for Swaps {
    type Room = Vec<u64>;

    fn count(&self) -> u64 {
        2u64.saturating_pow(self.0 as u32)
    }

    fn original(&self) -> Vec<u64> {
        vec![0; self.0.div_ceil(64)]
    }

    fn nth(&self, index: u64, mask: &mut Vec<u64>) {
        mask[0] = index;
    }

    fn draw(&self, streams: Streams, index: usize, mask: &mut Vec<u64>) {
        let mut rng = streams.get(index);
        mask.fill_with(|| rng.next_u64());
    }
}

/// A label for each unit, in any order within strata.
pub(super) struct Shuffles {
    pub(super) labels: Vec<u32>,
    /// Those that hold more than one label.
    strata: Vec<Stratum>,
}

struct Stratum {
    units: Range<usize>,
    /// Each label, and how often it occurs.
    tally: Vec<(u32, u64)>,
    orders: u64,
}

impl Stratum {
    fn new(units: Range<usize>, labels: &[u32]) -> Self {
        let mut sorted = labels[units.clone()].to_vec();
        sorted.sort_unstable();
        let tally: Vec<_> =
            sorted.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as u64)).collect();
        // The multinomial coefficient, built up one unit at a time so that it stays whole.
        let mut steps = tally.iter().flat_map(|&(_, count)| 1..=count).zip(1u64..);
        let orders = steps
            .try_fold(1u64, |orders, (alike, all)| Some(orders.checked_mul(all)? / alike))
            .unwrap_or(u64::MAX);
        Self { units, tally, orders }
    }

    /// Tells `place` each unit's label in the order that comes at `index` in a dictionary.
    fn unrank(&self, mut index: u64, place: &mut impl FnMut(usize, u32)) {
        let (mut tally, mut orders) = (self.tally.clone(), self.orders);
        for unit in self.units.clone() {
            for (label, count) in &mut tally {
                let beginning_so = orders * *count / (self.units.end - unit) as u64;
                if index < beginning_so {
                    (orders, *count) = (beginning_so, *count - 1);
                    place(unit, *label);
                    break;
                }
                index -= beginning_so;
            }
        }
    }
}

impl Shuffles {
    pub(super) fn new(design: &Design, labels: Vec<u32>) -> Self {
        let strata = design.strata().map(|units| Stratum::new(units, &labels));
        Self { strata: strata.filter(|stratum| stratum.orders > 1).collect(), labels }
    }

    /// Tells `place` the label that each unit which can move has in one arrangement.
    pub(super) fn unrank(&self, mut index: u64, mut place: impl FnMut(usize, u32)) {
        for stratum in &self.strata {
            stratum.unrank(index % stratum.orders, &mut place);
            index /= stratum.orders;
        }
    }
}

impl Arrangements for Shuffles {
    type Room = Vec<u32>;

    fn count(&self) -> u64 {
        self.strata.iter().fold(1, |count, stratum| count.saturating_mul(stratum.orders))
    }

    fn original(&self) -> Vec<u32> {
        self.labels.clone()
    }

    fn nth(&self, index: u64, labels: &mut Vec<u32>) {
        self.unrank(index, |unit, label| labels[unit] = label);
    }

    fn draw(&self, streams: Streams, index: usize, labels: &mut Vec<u32>) {
        let mut rng = streams.get(index);
        for Stratum { units, .. } in &self.strata {
            let labels = &mut labels[units.clone()];
            for (place, &label) in self.labels[units.clone()].iter().enumerate() {
                let other = rng.random_range(0..=place as u64) as usize;
                (labels[place], labels[other]) = (labels[other], label);
            }
        }
    }
}
