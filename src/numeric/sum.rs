//! A sum that keeps its digits.

/// A rounded sum, and all that rounding took from it: about 30 digits together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Sum(pub(crate) f64, pub(crate) f64);

impl Sum {
    /// Knuth's two-sum, which finds the rounding error exactly and without a branch.
    #[inline]
    pub(crate) fn add(&mut self, value: f64) {
        let rounded = self.0 + value;
        let taken = rounded - self.0;
        *self = Self(rounded, self.1 + ((self.0 - (rounded - taken)) + (value - taken)));
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.add(other.0);
        self.1 += other.1;
    }

    /// The quotient, rounded once, so that the mean of equal values is that value.
    pub(crate) fn over(self, divisor: f64) -> f64 {
        let rough = self.0 / divisor;
        rough + (rough.mul_add(-divisor, self.0) + self.1) / divisor
    }
}
