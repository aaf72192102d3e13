//! Seeded streams, and the draws that models and the bootstrap share.

use rand::{Rng, RngExt, SeedableRng};
use rand_distr::{Binomial, Distribution};

use crate::error::{Error, Result};
use crate::limits;

/// The generator lent to random starts and simulators. Its methods come from [`rand::RngExt`].
pub type Generator = rand::rngs::Xoshiro256PlusPlus;

/// What a stream is for. No two purposes share draws under one seed.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    FirstSample,
    SecondSample,
    Jackknife,
    Starts,
    GenericPoint,
    Samples,
}

/// Numbered generators, each a function of the seed, the purpose and its number alone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Streams {
    key: u64,
}

impl Streams {
    pub(crate) fn new(seed: u64, purpose: Purpose) -> Self {
        Self { key: scramble(scramble(seed).wrapping_add(purpose as u64 + 1)) }
    }

    #[inline]
    pub(crate) fn get(self, number: usize) -> Generator {
        Generator::seed_from_u64(scramble(self.key(number)))
    }

    /// What is scrambled into a generator's seed. The next generator's is one more.
    #[inline]
    pub(crate) fn key(self, number: usize) -> u64 {
        self.key.wrapping_add(number as u64)
    }
}

/// A bijection that sends neighbouring integers far apart: the SplitMix64 finaliser.
#[inline]
pub(crate) fn scramble(word: u64) -> u64 {
    let round =
        |word: u64, (shift, factor): (u32, u64)| (word ^ (word >> shift)).wrapping_mul(factor);
    SCRAMBLE_ROUNDS.into_iter().fold(word, round)
}

/// Each round of [`scramble`] folds in a shifted copy, then multiplies.
pub(crate) const SCRAMBLE_ROUNDS: [(u32, u64); 3] =
    [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)];

pub(crate) fn require_drawable(what: &'static str, trials: u64) -> Result<()> {
    if trials <= limits::TRIALS {
        return Ok(());
    }
    Err(Error::TooLarge { what, size: trials, limit: limits::TRIALS })
}

/// A binomial draw with success probability `part / whole`.
pub(crate) fn binomial<R: Rng + ?Sized>(trials: u64, part: f64, whole: f64, rng: &mut R) -> u64 {
    if trials == 0 || part <= 0.0 {
        return 0;
    }
    // The constructor refuses only a ratio that rounding has pushed above one.
    Binomial::new(trials, part / whole).map_or(trials, |binomial| binomial.sample(rng))
}

/// Shares `trials` among cells in proportion to `weights`, telling `record` each cell's count.
pub(crate) fn multinomial<R: Rng + ?Sized>(
    mut trials: u64,
    weights: &[f64],
    rng: &mut R,
    mut record: impl FnMut(usize, u64),
) {
    let last = weights.iter().rposition(|&weight| weight > 0.0);
    let mut remaining: f64 = weights.iter().sum();
    for (cell, &weight) in weights.iter().enumerate() {
        let count =
            if Some(cell) == last { trials } else { binomial(trials, weight, remaining, rng) };
        record(cell, count);
        trials -= count;
        remaining -= weight;
    }
}

/// An index drawn in proportion to `shares`, without a branch that could be mispredicted.
#[inline]
pub(crate) fn choose<'a, R: Rng + ?Sized>(
    shares: impl IntoIterator<Item = &'a f64>,
    total: f64,
    rng: &mut R,
) -> usize {
    let (mut remaining, mut chosen) = (total * rng.random::<f64>(), 0);
    for (index, &share) in shares.into_iter().enumerate() {
        chosen = std::hint::select_unpredictable((remaining >= 0.0) & (share > 0.0), index, chosen);
        remaining -= share;
    }
    chosen
}
