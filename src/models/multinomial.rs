//! The genetic linkage model.

use rand::{Rng, RngExt};

use super::linear_cells::{LinearCells, likelihood_of};
use crate::{Direction, EmModel, Generator, Information, RandomStart, Result, Space};

const CELLS: LinearCells<4> = LinearCells {
    intercepts: [0.5, 0.25, 0.25, 0.0],
    slopes: [0.25, -0.25, -0.25, 0.25],
    largest: 1.0,
};

/// Four counts with probabilities 1/2 + t/4, (1 - t)/4, (1 - t)/4 and t/4, for t from 0 to 1.
///
/// EM splits the first cell into a part of probability 1/2 and a part of probability t/4. For the
/// counts below the update is t' = (159 t + 68) / (197 t + 144). The log-likelihood leaves out the
/// multinomial coefficient.
///
/// ```
/// use emboot::{Em, models::FourCategoryMultinomial};
///
/// let fit = Em::new().fit(FourCategoryMultinomial::new([125, 18, 20, 34])?)?;
/// assert!((fit.params() - 0.6268215).abs() < 1e-7);
/// assert!((fit.standard_errors()? - 0.0514673).abs() < 1e-7);
/// # Ok::<(), emboot::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct FourCategoryMultinomial {
    counts: [f64; 4],
}

impl FourCategoryMultinomial {
    /// A model of the four counts.
    ///
    /// # Errors
    /// All counts are zero.
    pub fn new(counts: [u64; 4]) -> Result<Self> {
        Ok(Self { counts: LinearCells::validate(counts)? })
    }

    /// Draws four counts that sum to `total`.
    ///
    /// # Errors
    /// `t` is not from 0 to 1, or `total` is above [`limits::TRIALS`](crate::limits::TRIALS).
    pub fn simulate<R: Rng + ?Sized>(t: f64, total: u64, rng: &mut R) -> Result<[u64; 4]> {
        CELLS.simulate(t, total, rng)
    }
}

impl EmModel for FourCategoryMultinomial {
    type Params = f64;
    /// The expected count in the t/4 part of the first cell.
    type Expectation = f64;

    fn e_step(&self, t: &f64) -> f64 {
        self.counts[0] * t / (2.0 + t)
    }

    fn m_step(&self, hidden: &f64, _current: &f64) -> Result<f64> {
        let [_, second, third, fourth] = self.counts;
        let (with_t, against_t) = (hidden + fourth, second + third);
        // With nothing against it the likelihood rises all the way to one, even from 0 / 0.
        Ok(if against_t > 0.0 { with_t / (with_t + against_t) } else { 1.0 })
    }

    likelihood_of!(CELLS);
}

impl RandomStart for FourCategoryMultinomial {
    fn random_start(&self, rng: &mut Generator) -> f64 {
        rng.random_range(0.25..0.75)
    }

    /// The log-likelihood is concave.
    fn has_one_maximum(&self) -> bool {
        true
    }
}
