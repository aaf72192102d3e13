//! What the bootstrap and permutation tests of many metrics share: names, and stepping down.

use crate::data::number::exactly;
use crate::error::Result;

/// The names of a result's components: one for each, or none.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Names(pub(crate) Vec<String>);

impl Names {
    pub(crate) fn of(count: usize, names: impl IntoIterator<Item: ToString>) -> Result<Self> {
        exactly("the number of names", count, names.into_iter().map(|name| name.to_string()))
            .map(Self)
    }

    pub(crate) fn get(&self, index: usize) -> String {
        self.0.get(index).cloned().unwrap_or_else(|| format!("[{index}]"))
    }
}

/// Westfall and Young's step-down adjustment. The lower a score, the more significant.
///
/// `observed` holds each metric's score, and `scores` gives a metric's score in every replicate.
/// `adjust` is told each replicate's least score among one metric and those less significant, that
/// metric, and how many these are.
pub(crate) fn step_down(
    observed: &[f64],
    scores: impl Fn(usize) -> Vec<f64>,
    adjust: impl Fn(&[f64], usize, usize) -> f64,
) -> Vec<f64> {
    let mut order: Vec<usize> = (0..observed.len()).collect();
    order.sort_by(|&a, &b| observed[a].total_cmp(&observed[b]));
    let (mut adjusted, mut least) = (vec![0.0; order.len()], Vec::new());
    for (&metric, count) in order.iter().rev().zip(1..) {
        let scores = scores(metric);
        least.resize(scores.len(), f64::INFINITY);
        least.iter_mut().zip(scores).for_each(|(least, score)| *least = least.min(score));
        adjusted[metric] = adjust(&least, metric, count);
    }
    // No metric is rejected before those more significant are.
    for pair in order.windows(2) {
        adjusted[pair[1]] = f64::max(adjusted[pair[0]], adjusted[pair[1]]);
    }
    adjusted
}
