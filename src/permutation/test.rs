//! The result of testing one number.

use std::fmt;

use crate::bootstrap::results::report::write_mishaps;
use crate::bootstrap::{Alternative, Provenance, Resampling};
use crate::report::text::{figure, figure_beside};
use crate::resample::summaries::ROUNDING;

/// A permutation test of one number: plain owned data, which prints as a summary.
#[derive(Clone, Debug, PartialEq)]
pub struct Test {
    statistic: f64,
    replicates: Vec<f64>,
    is_exact: bool,
    provenance: Provenance,
    /// Values this close differ only by rounding.
    pub(super) tolerance: f64,
    /// Whether a two-sided test goes by the absolute value.
    pub(super) is_folded: bool,
}

/// The same values summed in another order must still tie. A near miss that is taken for a tie only
/// raises the p-value, and by about the ratio of this to the replicates' spread.
fn tolerance(statistic: f64, replicates: &[f64]) -> f64 {
    let some = || replicates.iter().step_by(replicates.len().div_ceil(101));
    let mut distances: Vec<f64> =
        some().map(|value| (value / 2.0 - statistic / 2.0).abs()).collect();
    distances.sort_unstable_by(f64::total_cmp);
    // If most values tie, only the furthest shows the spread. Rounding is not of an everyday size.
    let (usual, is_everyday) =
        (distances[distances.len() * 3 / 4], |size| (1e-3..1e9).contains(&size));
    let spread =
        if is_everyday(usual) { usual } else { usual.max(1e-3 * distances[distances.len() - 1]) };
    // A difference of large numbers, or a sum of `f32`, is a multiple of their last bit. Counts,
    // ranks and their halves are multiples of something too, but were never rounded.
    let last_bit = |value: &f64| {
        let rest = value.to_bits() & (value.to_bits() - 1);
        let is_power_of_two = value.to_bits() << 12 == 0;
        if is_power_of_two { value.abs() } else { (value - f64::from_bits(rest)).abs() }
    };
    let grain = some().filter(|value| **value != 0.0).map(last_bit).fold(f64::MAX, f64::min);
    let of_grain = if is_everyday(grain) { 0.0 } else { (16.0 * grain).min(1e-3 * spread) };
    let of_sums = (64.0 * ROUNDING * statistic.abs()).min(1e-3 * spread);
    // Ties stand apart from other values. Those of a product may crowd in at every scale.
    let (mut of_spread, least) = (1e-10 * spread, ROUNDING * statistic.abs());
    let lie_within =
        |reach: f64| replicates.iter().filter(|&value| (value - statistic).abs() <= reach).count();
    while of_spread > least && lie_within(100.0 * of_spread) > lie_within(of_spread) {
        of_spread /= 100.0;
    }
    of_spread.max(of_grain).max(of_sums).max(least)
}

impl Test {
    pub(super) fn new(
        statistic: f64,
        replicates: Vec<f64>,
        is_exact: bool,
        provenance: Provenance,
    ) -> Self {
        let tolerance = tolerance(statistic, &replicates);
        Self { statistic, replicates, is_exact, provenance, tolerance, is_folded: false }
    }

    /// The statistic on the data as they are. A studentized one is divided by its standard error.
    pub fn statistic(&self) -> f64 {
        self.statistic
    }

    /// The statistic on each arrangement.
    pub fn replicates(&self) -> &[f64] {
        &self.replicates
    }

    /// Whether every arrangement was taken once, so that the seed played no part.
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// The seed, the scheme and any failures.
    pub fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    /// The share of arrangements whose statistic is at least as extreme as the observed one.
    ///
    /// If b of B random ones are, it is (b + 1) / (B + 1), and so never zero. Values that differ
    /// only by rounding tie. A two-sided p-value is twice the smaller one-sided one, and at most 1.
    /// That of a studentized statistic goes by its absolute value instead, which holds the level
    /// better under unequal spreads.
    pub fn p_value(&self, alternative: Alternative) -> f64 {
        let (fold, alternative) = self.folded(alternative);
        let (low, high) =
            (fold(self.statistic) - self.tolerance, fold(self.statistic) + self.tolerance);
        let (own, values) =
            (usize::from(!self.is_exact), self.replicates.iter().map(|&value| fold(value)));
        let not_above = own + values.clone().filter(|&value| value <= high).count();
        let not_below = own + values.filter(|&value| value >= low).count();
        let extreme = extremes(alternative, not_above, not_below).max(1);
        (extreme as f64 / (own + self.replicates.len()) as f64).min(1.0)
    }

    /// What to take of each value, and the alternative to test that against.
    pub(super) fn folded(
        &self,
        alternative: Alternative,
    ) -> (impl Fn(f64) -> f64 + Copy, Alternative) {
        let folds = self.is_folded && alternative == Alternative::TwoSided;
        let fold = move |value: f64| if folds { value.abs() } else { value };
        (fold, if folds { Alternative::Greater } else { alternative })
    }

    /// The standard deviation of the p-value over seeds. It is zero for an exact test.
    pub fn monte_carlo_error(&self, alternative: Alternative) -> f64 {
        let sides = if self.folded(alternative).1 == Alternative::TwoSided { 2.0 } else { 1.0 };
        let share = self.p_value(alternative) / sides;
        let variance = share * (1.0 - share) / self.replicates.len() as f64;
        if self.is_exact { 0.0 } else { sides * variance.sqrt() }
    }

    pub(super) fn write_heading(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = match self.provenance.resampling {
            Resampling::Strata => " within strata",
            Resampling::Clusters => " of clusters",
            _ => "",
        };
        write!(f, "Permutation test{scheme}: ")?;
        match self.provenance.seed.filter(|_| !self.is_exact) {
            None => write!(f, "all {} arrangements", self.replicates.len())?,
            Some(seed) => write!(f, "{} random arrangements, seed {seed}", self.replicates.len())?,
        }
        write_mishaps(&self.provenance, f)
    }
}

/// How many arrangements count against one, of those `not_above` it and those `not_below` it.
pub(super) fn extremes(alternative: Alternative, not_above: usize, not_below: usize) -> usize {
    match alternative {
        Alternative::Less => not_above,
        Alternative::Greater => not_below,
        Alternative::TwoSided => 2 * not_above.min(not_below),
    }
}

/// A p-value to three significant digits.
pub(super) fn probability(p: f64) -> String {
    figure_beside(p, 10.0 * p)
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_heading(f)?;
        let [both, less, greater] =
            [Alternative::TwoSided, Alternative::Less, Alternative::Greater]
                .map(|alternative| probability(self.p_value(alternative)));
        let statistic = figure(self.statistic);
        writeln!(f, "Statistic {statistic}, two-sided p {both} (less {less}, greater {greater})")?;
        if !self.is_exact {
            let error = probability(self.monte_carlo_error(Alternative::TwoSided));
            writeln!(f, "Monte Carlo error of the two-sided p {error}")?;
        }
        Ok(())
    }
}
