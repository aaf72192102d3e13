//! The sum of a long sample's resample, from how often each row occurs.
//!
//! Independent Poisson counts are multinomial given their total, and a vector draws 32 at once.
//! Their mean is set a little low, and single draws make up the total. That is exactly the
//! distribution of drawing every row singly, but the rows are read in order.

use fearless_simd::{Level, dispatch, f64x8, i16x32, prelude::*, u8x64, u32x16};
use rand::{Rng, RngExt};

use super::indices::Batches;
use super::sums::{Pair, add, total};
use super::wide_generator::WideGenerator;
use crate::Generator;
use crate::numeric::random::binomial;

/// Below this many rows, setting up the counts costs more than they save.
pub(crate) const FEWEST_COUNTED: usize = 1_200;
const ROWS_AT_ONCE: usize = 32;
/// Counts below this are read off 16 random bits.
const COMMON: usize = 7;
const WORDS: f64 = 65_536.0;

/// The sum of a resample of `pairs`.
pub(crate) fn draw_sum(pairs: &[Pair], rng: &mut Generator) -> Pair {
    if pairs.len() < FEWEST_COUNTED {
        return sum_singly(pairs, pairs.len(), rng);
    }
    let (chunks, rest) = pairs.as_chunks::<ROWS_AT_ONCE>();
    let of_rest = binomial(pairs.len() as u64, rest.len() as f64, pairs.len() as f64, rng) as usize;
    let of_chunks = pairs.len() - of_rest;
    let mut sum = dispatch!(Level::new(), simd => sum_by_counts(simd, chunks, of_chunks, rng));
    add(&mut sum, &sum_singly(rest, of_rest, rng));
    sum
}

#[inline(never)]
fn sum_singly(pairs: &[Pair], draws: usize, rng: &mut Generator) -> Pair {
    // A local generator stays in registers.
    let (mut local, batches, mut lanes) =
        (rng.clone(), Batches::<2>::below(pairs.len()), [[0.0; 2]; 2]);
    for _ in 0..draws / 2 {
        lanes.iter_mut().zip(batches.draw(&mut local)).for_each(|(sum, row)| add(sum, &pairs[row]));
    }
    if draws % 2 == 1 {
        batches.draw(&mut local).take(1).for_each(|row| add(&mut lanes[0], &pairs[row]));
    }
    *rng = local;
    total(&lanes)
}

/// A Poisson distribution whose probabilities are rounded down to whole 16-bit words. The words
/// left over, about one in 7,000, stand for all that rounding took.
struct PoissonTable {
    mean: f64,
    /// The last word of each count.
    lasts: [i16; COMMON],
}

impl PoissonTable {
    fn new(mean: f64) -> Self {
        let (mut lasts, mut taken) = ([0; COMMON], i16::MAX);
        for (last, share) in lasts.iter_mut().zip(Self::shares(mean)) {
            taken = taken.wrapping_add_unsigned(share as u16);
            *last = taken;
        }
        Self { mean, lasts }
    }

    /// The probability of each count, in words.
    fn shares(mean: f64) -> impl Iterator<Item = f64> {
        (1..=32).scan(WORDS * libm::exp(-mean), move |share, next| {
            Some(std::mem::replace(share, *share * mean / f64::from(next)))
        })
    }

    /// A count for each word. A word that is left over gets zero, and its lane and its true count
    /// are told to `take`.
    #[inline(always)]
    fn draw<S: Simd>(
        &self,
        words: i16x32<S>,
        rng: &mut Generator,
        take: impl FnMut(usize, usize),
    ) -> i16x32<S> {
        let (zeros, ones) = (i16x32::splat(words.simd, 0), i16x32::splat(words.simd, 1));
        let mut counts = zeros;
        for &last in &self.lasts[..COMMON - 1] {
            counts += words.simd_gt(last).select(ones, zeros);
        }
        let is_left_over = words.simd_gt(self.lasts[COMMON - 1]);
        if is_left_over.any_true() {
            self.draw_left_over(is_left_over.to_bitmask(), rng, take);
            counts = is_left_over.select(zeros, counts);
        }
        counts
    }

    #[cold]
    fn draw_left_over(&self, lanes: u64, rng: &mut Generator, mut take: impl FnMut(usize, usize)) {
        for lane in (0..ROWS_AT_ONCE).filter(|lane| lanes >> lane & 1 == 1) {
            let mut remaining = rng.random::<f64>() * f64::from(i16::MAX - self.lasts[COMMON - 1]);
            let is_reached = |(count, share): (usize, f64)| {
                remaining -= if count < COMMON { share.fract() } else { share };
                remaining < 0.0
            };
            take(lane, Self::shares(self.mean).enumerate().position(is_reached).unwrap_or(COMMON));
        }
    }
}

/// The top two bytes of each count below eight as a float, the lower ones first. The rest are zero.
const FLOAT_BYTES: [u8; 64] = {
    let (mut bytes, mut at) = ([0; 64], 0);
    while at < 64 {
        bytes[at] = ((at % 8) as f64).to_le_bytes()[6 + at / 8 % 2];
        at += 1;
    }
    bytes
};

/// For each of the four 32-bit lanes in 128 bits, the shuffle that makes its low half the top of a
/// pair of floats, and fills them from its high half.
const SPREADS: [[u8; 64]; 4] = {
    let (mut shuffles, mut at) = ([[0; 64]; 4], 0);
    while at < 4 * 64 {
        shuffles[at / 64][at % 64] = (4 * (at / 64)) as u8 + [2, 2, 2, 2, 2, 2, 0, 1][at % 8];
        at += 1;
    }
    shuffles
};

/// The sum of `draws` rows drawn from `chunks`, which hold about as many.
#[inline(always)]
fn sum_by_counts<S: Simd>(
    simd: S,
    chunks: &[[Pair; ROWS_AT_ONCE]],
    draws: usize,
    rng: &mut Generator,
) -> Pair {
    let rows = chunks.as_flattened();
    // Two standard deviations low, so that one try in forty overshoots and is redrawn.
    let table = PoissonTable::new((draws as f64 - 2.0 * (draws as f64).sqrt()) / rows.len() as f64);
    let mut wide = WideGenerator::new(simd, rng.next_u64());
    loop {
        let (mut sums, mut rare, mut drawn) = ([f64x8::splat(simd, 0.0); 2], [0.0; 2], 0);
        // So many that a lane's total fits its 16 bits.
        for chunks in chunks.chunks(4_096) {
            let mut totals = i16x32::splat(simd, 0);
            // Counts are drawn a few chunks ahead, so that the products need not wait for them.
            let mut ahead = [[[0; 64]; 2]; 4];
            for step in 0..chunks.len() + ahead.len() {
                let slot = &mut ahead[step % 4];
                if let Some(chunk) = chunks.get(step.wrapping_sub(4)) {
                    for (place, cells) in chunk.as_flattened().as_chunks().0.iter().enumerate() {
                        let tops = u8x64::load_array_ref(simd, &slot[place % 2]);
                        let counts: f64x8<S> =
                            tops.swizzle_dyn_within_blocks(SPREADS[place / 2]).bitcast();
                        sums[place % 2] += counts * f64x8::load_array_ref(simd, cells);
                    }
                }
                let Some(chunk) = chunks.get(step) else { continue };
                let counts = table.draw(wide.next().bitcast(), rng, |lane, count| {
                    add(&mut rare, &chunk[lane % 8 * 4 + lane / 8].map(|cell| cell * count as f64));
                    drawn += count;
                });
                totals += counts;
                let places: u8x64<S> = (counts * 0x101 + 0x800).bitcast();
                let tops: u32x16<S> = u8x64::load_array(simd, FLOAT_BYTES)
                    .swizzle_dyn_within_blocks(places)
                    .bitcast();
                *slot = [
                    (tops & 0xffff).bitcast::<u8x64<S>>().to_array(),
                    (tops >> 16).bitcast::<u8x64<S>>().to_array(),
                ];
            }
            drawn += totals.to_array().iter().map(|&total| total as usize).sum::<usize>();
        }
        if let Some(short) = draws.checked_sub(drawn) {
            let common = total((sums[0] + sums[1]).to_array().as_chunks().0);
            return total(&[common, rare, sum_singly(rows, short, rng)]);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::numeric::special::chi_squared_tail;

    #[test]
    fn counts_are_poisson_far_into_the_tail() {
        const STEPS: usize = 2_000_000;
        let (mut rng, table, mut seen) =
            (Generator::seed_from_u64(1), PoissonTable::new(0.97), [0.0; 10]);
        dispatch!(Level::new(), simd => {
            let mut wide = WideGenerator::new(simd, rng.next_u64());
            for _ in 0..STEPS {
                let mend = |_, count: usize| {
                    seen[0] -= 1.0;
                    seen[count.min(9)] += 1.0;
                };
                let counts = table.draw(wide.next().bitcast::<i16x32<_>>(), &mut rng, mend);
                counts.to_array().into_iter().for_each(|count| seen[count as usize] += 1.0);
            }
        });
        let probability = |count: i32| {
            (-0.97f64).exp() * 0.97f64.powi(count) / (1..=count).map(f64::from).product::<f64>()
        };
        let term = |(seen, count): (f64, i32)| {
            let share = if count < 9 { probability(count) } else { (9..30).map(probability).sum() };
            let expected = share * (32 * STEPS) as f64;
            (seen - expected).powi(2) / expected
        };
        assert!(chi_squared_tail(seen.into_iter().zip(0..).map(term).sum(), 9.0) > 1e-3);
    }

    #[test]
    fn every_level_makes_the_same_draws_and_exactly_as_many_as_asked() {
        let rows: Vec<Pair> = (0..640).map(|row| [1.0, f64::from(row).sqrt()]).collect();
        for seed in 0..300 {
            let sum = |level: Level| {
                let rng = &mut Generator::seed_from_u64(seed);
                dispatch!(level, simd => sum_by_counts(simd, rows.as_chunks().0, 650, rng))
            };
            let sums: Vec<Pair> =
                crate::numeric::vector::available_levels().into_iter().map(sum).collect();
            assert!(sums.iter().all(|sum| *sum == [650.0, sums[0][1]]), "{sums:?}");
        }
    }
}
