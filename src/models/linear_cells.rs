//! What the two one-parameter models share: cell probabilities that are linear in the parameter.

use rand::Rng;

use crate::error::{Error, Result, require};
use crate::numeric::random::{multinomial, require_drawable};

/// Cells with probabilities `intercept + slope * t`, for t from zero to `largest`.
pub(super) struct LinearCells<const N: usize> {
    pub(super) intercepts: [f64; N],
    pub(super) slopes: [f64; N],
    pub(super) largest: f64,
}

impl<const N: usize> LinearCells<N> {
    pub(super) fn validate(counts: [u64; N]) -> Result<[f64; N]> {
        if counts == [0; N] {
            return Err(Error::Empty { what: "the table of counts" });
        }
        Ok(counts.map(|count| count as f64))
    }

    fn probabilities(&self, t: f64) -> [f64; N] {
        std::array::from_fn(|cell| (self.intercepts[cell] + self.slopes[cell] * t).max(0.0))
    }

    /// Sums `count * term(cell, probability)` over the cells that were seen.
    pub(super) fn sum(&self, counts: &[f64; N], t: f64, term: impl Fn(usize, f64) -> f64) -> f64 {
        let probabilities = self.probabilities(t);
        let seen = (0..N).filter(|&cell| counts[cell] > 0.0);
        seen.map(|cell| counts[cell] * term(cell, probabilities[cell])).sum()
    }

    pub(super) fn simulate<R: Rng + ?Sized>(
        &self,
        t: f64,
        total: u64,
        rng: &mut R,
    ) -> Result<[u64; N]> {
        let expected = format!("from 0 to {}", self.largest);
        require((0.0..=self.largest).contains(&t), "the parameter", t, &expected)?;
        require_drawable("the number of observations", total)?;
        let mut counts = [0; N];
        multinomial(total, &self.probabilities(t), rng, |cell, count| counts[cell] = count);
        Ok(counts)
    }
}

/// All of `EmModel` but its two steps, for a model whose `counts` fall in `$cells`.
macro_rules! likelihood_of {
    ($cells:ident) => {
        fn log_likelihood(&self, &t: &f64) -> f64 {
            match (0.0..=$cells.largest).contains(&t) {
                true => $cells.sum(&self.counts, t, |_, probability| probability.ln()),
                false => f64::NEG_INFINITY,
            }
        }

        fn space(&self) -> Option<Space> {
            Some(Space::new().interval(0.0, $cells.largest))
        }

        fn observations(&self) -> Option<f64> {
            Some(self.counts.iter().sum())
        }

        fn information(&self, &t: &f64, directions: &[Direction]) -> Option<Information> {
            let term = |cell: usize, probability: f64| ($cells.slopes[cell] / probability).powi(2);
            Information::from_full(
                &ndarray::arr2(&[[$cells.sum(&self.counts, t, term)]]),
                directions,
            )
        }

        fn information_cost(&self) -> Option<f64> {
            Some(0.0)
        }
    };
}
pub(super) use likelihood_of;
