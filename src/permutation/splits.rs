//! Splits of units into two groups, as masks of bits.
//!
//! Only a small group is drawn unit by unit. Otherwise each joins a group with about the right probability, 64 at a time, and
//! then random units change sides until the sizes are right. Every step treats units alike, so
//! every split is equally likely.

use std::array::from_fn;
use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::{Level, dispatch};
use rand::{Rng, RngExt};

use super::arrangements::{Arrangements, Shuffles};
use crate::Generator;
use crate::numeric::random::{Streams, binomial};
use crate::resample::design::Design;
use crate::resample::draws::indices::Batches;

/// Masks of up to 128 units are drawn so many at a time, side by side in vectors.
const BATCH: usize = 16;

pub(super) struct Splits {
    shuffles: Shuffles,
    strata: Vec<Stratum>,
    /// Whether each stratum is one unit of each group.
    are_pairs: bool,
}

pub(super) struct Split {
    /// A bit is set for the second group.
    pub(super) mask: Vec<u64>,
    of_stratum: Vec<u64>,
    /// The number of the last batch of short masks, and their low and high words.
    batch: Option<(usize, [[u64; BATCH]; 2])>,
}

struct Stratum {
    first_bit: usize,
    units: usize,
    active: usize,
    /// The size of the smaller group, which is the one drawn.
    wanted: usize,
    /// All ones if that is the first group.
    inversion: u64,
    /// A unit joins it at first with probability `odd` / 2^`digits`. `odd` may also be zero.
    odd: u64,
    digits: u32,
}

impl Stratum {
    fn new(first_bit: usize, labels: &[u32], active: usize) -> Self {
        let (units, second) = (labels.len(), labels.iter().sum::<u32>() as usize);
        let wanted = second.min(units - second);
        // Further digits would change the count by less than chance does.
        let digits = units.ilog2() / 2 + 1;
        let share = (wanted as f64 / units as f64) * f64::from(1 << digits);
        // Members of a small group are slow to find at random, so it had better start too small.
        let share = if share < 4.0 { share } else { share.round() } as u64;
        let spare = share.trailing_zeros().min(digits);
        let inversion = if wanted == second { 0 } else { u64::MAX };
        let (odd, digits) = (share >> spare, digits - spare);
        Self { first_bit, units, active, wanted, inversion, odd, digits }
    }

    /// 64 units, each of which joins the group with about the right probability.
    #[inline(always)]
    fn rough_word(&self, rng: &mut Generator) -> u64 {
        (0..self.digits).fold(0, |word, digit| {
            if self.odd >> digit & 1 == 1 { word | rng.next_u64() } else { word & rng.next_u64() }
        })
    }

    /// The low and the high words of a batch of masks. A few random bits name a unit to move, or one
    /// that does not exist.
    #[inline(always)]
    fn draw_batch(&self, rng: &mut Generator) -> [[u64; BATCH]; 2] {
        let all = u128::MAX >> (128 - self.units);
        let used = [all as u64, (all >> 64) as u64];
        let ([mut low, mut high], [mut moves, mut flips]) = ([[0; BATCH]; 2], [[0; BATCH]; 2]);
        for lane in 0..BATCH {
            let words = [self.rough_word(rng) & used[0], self.rough_word(rng) & used[1]];
            let size = (words[0].count_ones() + words[1].count_ones()) as usize;
            // From here the bits that are set are the units that may move.
            flips[lane] = u64::from(size > self.wanted).wrapping_sub(1);
            [low[lane], high[lane]] = [0, 1].map(|at| (words[at] ^ flips[lane]) & used[at]);
            moves[lane] = size.abs_diff(self.wanted) as u64;
        }
        let digits = self.units.next_power_of_two().ilog2().max(1);
        while moves != [0; BATCH] {
            let mut fair = [0; BATCH];
            fair.fill_with(|| rng.next_u64());
            for _ in 0..64 / digits {
                for lane in 0..BATCH {
                    let unit = fair[lane] & !(u64::MAX << digits);
                    let bit = u64::from(moves[lane] > 0) << (unit % 64);
                    let in_low = (unit / 64).wrapping_sub(1);
                    let moved = [low[lane] & bit & in_low, high[lane] & bit & !in_low];
                    (low[lane], high[lane]) = (low[lane] ^ moved[0], high[lane] ^ moved[1]);
                    moves[lane] = moves[lane].wrapping_sub(u64::from(moved[0] | moved[1] != 0));
                    fair[lane] >>= digits;
                }
            }
        }
        let mask = |words: [u64; BATCH], used| {
            from_fn(|lane| (words[lane] ^ flips[lane] ^ self.inversion) & used)
        };
        [mask(low, used[0]), mask(high, used[1])]
    }

    /// Fills the first `active` bits of `words`, and clears the rest of the last.
    #[inline(always)]
    fn draw(&self, rng: &mut Generator, words: &mut [u64]) {
        if let (..=64, ..=20) = (self.units, self.wanted) {
            // Floyd's way: a unit that is drawn again gives its turn to the newest.
            let mut word = 0u64;
            for newest in self.units - self.wanted..self.units {
                let drawn = 1 << rng.random_range(0..=newest as u64);
                word |= select_unpredictable(word & drawn == 0, drawn, 1 << newest);
            }
            return words[0] = (word ^ self.inversion) & u64::MAX >> (64 - self.units);
        }
        words.fill_with(|| self.rough_word(rng));
        let used = u64::MAX >> (self.active.wrapping_neg() % 64);
        words.last_mut().into_iter().for_each(|last| *last &= used);
        let idle = match self.units - self.active {
            0 => 0,
            idle => binomial(idle as u64, self.odd as f64, f64::from(1 << self.digits), rng),
        };
        match self.units {
            ..=32_768 => self.settle::<4>(rng, words, idle as usize),
            _ => self.settle::<1>(rng, words, idle as usize),
        }
        if self.inversion != 0 {
            words.iter_mut().for_each(|word| *word = !*word);
            words.last_mut().into_iter().for_each(|last| *last &= used);
        }
    }

    /// Moves random units until the group has its size. It also holds `idle` units, and since
    /// those are alike it may as well be the first of them.
    #[inline(always)]
    fn settle<const K: usize>(&self, rng: &mut Generator, words: &mut [u64], mut idle: usize) {
        let size = idle + words.iter().map(|word| word.count_ones() as usize).sum::<usize>();
        let (is_large, mut moves) = (size > self.wanted, size.abs_diff(self.wanted));
        let (units, members) =
            (Batches::<K>::below(self.units), u64::from(is_large).wrapping_sub(1));
        while moves > 0 {
            for unit in units.draw(rng) {
                let goes_on = u64::from(moves > 0);
                if unit < self.active {
                    let word = &mut words[unit / 64];
                    let moved = (*word ^ members) >> (unit % 64) & goes_on;
                    *word ^= moved << (unit % 64);
                    moves -= moved as usize;
                } else {
                    let moved =
                        usize::from((unit - self.active < idle) == is_large) & goes_on as usize;
                    idle = select_unpredictable(is_large, idle.wrapping_sub(moved), idle + moved);
                    moves -= moved;
                }
            }
        }
    }
}

impl Splits {
    /// `labels` holds each unit's group, 0 or 1. The last `idle` units of a design without strata
    /// make no difference to the statistic, given the groups of the others, and are only counted.
    pub(super) fn new(design: &Design, labels: Vec<u32>, idle: usize) -> Self {
        let stratum = |units: Range<usize>| {
            Stratum::new(units.start, &labels[units.clone()], units.len() - idle)
        };
        let strata: Vec<_> = design.strata().map(stratum).collect();
        let are_pairs = strata.iter().all(|stratum| (stratum.units, stratum.wanted) == (2, 1));
        Self { strata, are_pairs, shuffles: Shuffles::new(design, labels) }
    }
}

impl Split {
    fn set(&mut self, unit: usize, label: u32) {
        let word = &mut self.mask[unit / 64];
        *word = *word & !(1 << (unit % 64)) | u64::from(label) << (unit % 64);
    }
}

impl Arrangements for Splits {
    type Room = Split;

    fn count(&self) -> u64 {
        self.shuffles.count()
    }

    fn original(&self) -> Split {
        // A spare word takes what a shifted stratum spills.
        let words = vec![0; self.shuffles.labels.len() / 64 + 2];
        let mut split = Split { mask: words.clone(), of_stratum: words, batch: None };
        (0..).zip(&self.shuffles.labels).for_each(|(unit, &label)| split.set(unit, label));
        split
    }

    fn nth(&self, index: u64, split: &mut Split) {
        self.shuffles.unrank(index, |unit, label| split.set(unit, label));
    }

    #[inline(always)]
    fn draw(&self, streams: Streams, index: usize, Split { mask, of_stratum, batch }: &mut Split) {
        if let [only @ Stratum { units: ..=128, .. }] = &self.strata[..] {
            let number = index / BATCH;
            batch.take_if(|(last, _)| *last != number);
            let (_, [low, high]) = batch.get_or_insert_with(|| {
                (
                    number,
                    dispatch!(Level::new(), _simd => only.draw_batch(&mut streams.get(number))),
                )
            });
            return mask[..2].copy_from_slice(&[low[index % BATCH], high[index % BATCH]]);
        }
        let rng = &mut streams.get(index);
        if let [only] = &self.strata[..] {
            return only.draw(rng, &mut mask[..only.active.div_ceil(64)]);
        }
        mask.fill(0);
        if self.are_pairs {
            const FIRSTS: u64 = 0x5555_5555_5555_5555;
            for (word, pairs) in mask.iter_mut().zip(self.strata.chunks(32)) {
                let firsts = FIRSTS >> (64 - 2 * pairs.len());
                // Adding the bit of a pair's first unit to itself carries it to the second.
                *word = firsts + (firsts & rng.next_u64());
            }
            return;
        }
        for stratum in &self.strata {
            let words = &mut of_stratum[..stratum.active.div_ceil(64)];
            stratum.draw(rng, words);
            for (&word, place) in words.iter().zip(stratum.first_bit / 64..) {
                let shifted = u128::from(word) << (stratum.first_bit % 64);
                mask[place] |= shifted as u64;
                mask[place + 1] |= (shifted >> 64) as u64;
            }
        }
    }
}

/// Copies `items` to `sorted`: in order, the `first` whose bits are not set, and then the others.
#[inline]
pub(super) fn partition<T: Clone>(items: &[T], mask: &[u64], first: usize, sorted: &mut [T]) {
    let (front, back) = sorted.split_at_mut(first);
    let (mut front, mut back) = (front, back);
    for (items, &word) in items.chunks(64).zip(mask) {
        let count = word.count_ones() as usize;
        for (rest, mut bits, count) in
            [(&mut front, !word, items.len() - count), (&mut back, word, count)]
        {
            for place in rest.split_off_mut(..count).into_iter().flatten() {
                place.clone_from(&items[bits.trailing_zeros() as usize]);
                bits &= bits - 1;
            }
        }
    }
}
