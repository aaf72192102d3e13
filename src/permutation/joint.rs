//! The result of testing several numbers on the same arrangements.

use std::fmt;
use std::ops::Index;

use super::test::{Test, extremes, probability};
use crate::bootstrap::results::family::{Names, step_down};
use crate::bootstrap::{Alternative, Distribution, JointDistribution, Output};
use crate::error::Result;
use crate::report::text::{figure, rows_shown, write_omitted, write_table};

/// Permutation tests of several metrics. Index it for the [`Test`] of one.
///
/// ```
/// use emboot::{bootstrap::Alternative, permutation::Permutation};
///
/// let (a, b) = ([(9, 4), (8, 1), (7, 3), (9, 2)], [(1, 2), (3, 4), (2, 3), (4, 2)]);
/// let sums = |a: &[(i32, i32)], _: &_| a.iter().fold((0, 0), |sum, x| (sum.0 + x.0, sum.1 + x.1));
/// let tests = Permutation::new().two_samples(&a, &b, sums)?;
/// let adjusted = tests.adjusted_p_values(Alternative::Greater);
/// assert!(adjusted[0] < 0.05 && adjusted[1] > 0.5);
/// # Ok::<(), emboot::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct JointTest {
    /// At least one.
    components: Vec<Test>,
    names: Names,
}

/// Gives the test of an output: a [`Test`] where its bootstrap is a [`Distribution`], and else a
/// [`JointTest`].
pub trait Tested {
    /// That test.
    type Test;

    /// There is at least one component, and a name for each or for none.
    fn gather_tests(components: Vec<Test>, names: Vec<String>) -> Self::Test;
}

pub(super) type TestOf<O> = <<O as Output>::Result as Tested>::Test;

impl Tested for Distribution {
    type Test = Test;

    fn gather_tests(mut components: Vec<Test>, _names: Vec<String>) -> Test {
        components.swap_remove(0)
    }
}

impl Tested for JointDistribution {
    type Test = JointTest;

    fn gather_tests(components: Vec<Test>, names: Vec<String>) -> JointTest {
        JointTest { names: Names(names), components }
    }
}

impl JointTest {
    /// The test of each metric alone. Their replicates line up.
    pub fn components(&self) -> &[Test] {
        &self.components
    }

    /// The name of each metric. One that was given none is called by its index, as `[0]`.
    pub fn names(&self) -> Vec<String> {
        (0..self.components.len()).map(|index| self.names.get(index)).collect()
    }

    /// Names the metrics.
    ///
    /// # Errors
    /// Not one name for each.
    pub fn with_names(self, names: impl IntoIterator<Item: ToString>) -> Result<Self> {
        Ok(Self { names: Names::of(self.components.len(), names)?, ..self })
    }

    /// The p-values, adjusted so that rejecting those at or below α makes any false rejection with
    /// probability at most α.
    ///
    /// It is Westfall and Young's step-down method on the least p-value, so the metrics' units do
    /// not matter. It gains on Holm's as far as the metrics are correlated.
    pub fn adjusted_p_values(&self, alternative: Alternative) -> Vec<f64> {
        let scores = Vec::from_iter(self.components.iter().map(|test| scores(test, alternative)));
        let observed: Vec<f64> = scores.iter().map(|scores| scores[0]).collect();
        // The observed arrangement is among those of an enumeration already.
        let repeated = usize::from(self[0].is_exact());
        step_down(
            &observed,
            |index| scores[index].clone(),
            |least, index, _| {
                let all = &least[repeated..];
                let as_low = all.iter().filter(|&&least| least <= observed[index] + 1e-9).count();
                (as_low as f64 / all.len() as f64).max(self[index].p_value(alternative))
            },
        )
    }
}

/// For the observed arrangement and then each other, how many are at least as extreme.
fn scores(test: &Test, alternative: Alternative) -> Vec<f64> {
    let (fold, alternative) = test.folded(alternative);
    let values = [test.statistic()].into_iter().chain(test.replicates().iter().copied()).map(fold);
    let mut order: Vec<(f64, usize)> = values.zip(0..).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let counted = order.iter().filter(|&&(_, place)| place > 0 || !test.is_exact());
    let sorted: Vec<f64> = counted.map(|&(value, _)| value).collect();
    let at = |share: f64| sorted[(share * sorted.len() as f64) as usize] / 2.0;
    let (mut scores, mut not_above, mut below) = (vec![0.0; order.len()], 0, 0);
    for (value, place) in order {
        not_above += sorted[not_above..]
            .iter()
            .take_while(|&&other| other <= value + test.tolerance)
            .count();
        below +=
            sorted[below..].iter().take_while(|&&other| other < value - test.tolerance).count();
        let count = extremes(alternative, not_above, sorted.len() - below);
        // Every metric has a random arrangement of each rank, and so many ties would cost power.
        // They are told apart by how far out they lie.
        let nearness = (at(0.9) - at(0.1)) / (value / 2.0 - at(0.5)).abs();
        let tie_break =
            if !test.is_exact() && nearness > 0.0 { 0.5 / (1.0 + nearness) } else { 0.0 };
        scores[place] = count as f64 - tie_break;
    }
    scores
}

impl Index<usize> for JointTest {
    type Output = Test;

    /// # Panics
    /// Like a slice, if there is no such component.
    fn index(&self, component: usize) -> &Test {
        &self.components[component]
    }
}

impl fmt::Display for JointTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[0].write_heading(f)?;
        let adjusted = self.adjusted_p_values(Alternative::TwoSided);
        let shown = rows_shown(f, adjusted.len(), 40);
        let row = |index: usize| {
            let p = [self[index].p_value(Alternative::TwoSided), adjusted[index]].map(probability);
            [[self.names.get(index), figure(self[index].statistic())], p].concat()
        };
        let headings = ["", "statistic", "two-sided p", "adjusted"].map(String::from).to_vec();
        write_table(f, &[headings].into_iter().chain((0..shown).map(row)).collect::<Vec<_>>())?;
        write_omitted(f, adjusted.len() - shown, "metrics")
    }
}
