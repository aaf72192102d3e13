//! The candy allocation model.

use rand::{Rng, RngExt};

use super::linear_cells::{LinearCells, likelihood_of};
use crate::{Direction, EmModel, Generator, Information, RandomStart, Result, Space};

const CELLS: LinearCells<3> =
    LinearCells { intercepts: [0.5, 0.0, 0.5], slopes: [1.0, 2.0, -3.0], largest: 1.0 / 6.0 };

/// Sweets go to four children with probabilities 1/2, m, 2m and 1/2 - 3m, for m from 0 to 1/6.
/// Of their counts a, b, c and d, only a + b, c and d are seen.
///
/// The E-step is b = m (a + b) / (1/2 + m) and the M-step is m = (b + c) / (6 (b + c + d)). The
/// log-likelihood leaves out the multinomial coefficient.
///
/// ```
/// use emboot::{Em, EmModel, models::CandyAllocation};
///
/// let fit = Em::new().fit_from(CandyAllocation::new(20, 10, 10)?, 0.14)?;
/// assert!((fit.params() - (57f64.sqrt() - 3.0) / 48.0).abs() < 1e-8);
///
/// let shares = fit.model().e_step(fit.params());
/// assert!((shares.a - 16.8127).abs() < 1e-4 && (shares.b - 3.1873).abs() < 1e-4);
/// # Ok::<(), emboot::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct CandyAllocation {
    counts: [f64; 3],
}

/// How the first two children are expected to have shared their sweets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CandyShares {
    /// The first child's expected count.
    pub a: f64,
    /// The second child's expected count.
    pub b: f64,
}

impl CandyAllocation {
    /// A model of the three counts that are seen.
    ///
    /// # Errors
    /// All counts are zero.
    pub fn new(a_plus_b: u64, c: u64, d: u64) -> Result<Self> {
        Ok(Self { counts: LinearCells::validate([a_plus_b, c, d])? })
    }

    /// Hands out `total` sweets and returns a + b, c and d.
    ///
    /// # Errors
    /// `m` is not from 0 to 1/6, or `total` is above [`limits::TRIALS`](crate::limits::TRIALS).
    pub fn simulate<R: Rng + ?Sized>(m: f64, total: u64, rng: &mut R) -> Result<[u64; 3]> {
        CELLS.simulate(m, total, rng)
    }
}

impl EmModel for CandyAllocation {
    type Params = f64;
    type Expectation = CandyShares;

    fn e_step(&self, m: &f64) -> CandyShares {
        let b = self.counts[0] * m / (0.5 + m);
        CandyShares { a: self.counts[0] - b, b }
    }

    fn m_step(&self, shares: &CandyShares, _current: &f64) -> Result<f64> {
        let [_, c, d] = self.counts;
        // Without d the likelihood rises all the way to the bound, even from 0 / 0.
        Ok(if d > 0.0 { (shares.b + c) / (6.0 * (shares.b + c + d)) } else { CELLS.largest })
    }

    likelihood_of!(CELLS);
}

impl RandomStart for CandyAllocation {
    fn random_start(&self, rng: &mut Generator) -> f64 {
        rng.random_range(0.04..0.12)
    }

    /// The log-likelihood is concave.
    fn has_one_maximum(&self) -> bool {
        true
    }
}
