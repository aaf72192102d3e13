//! Constrained means and spreads, by conditional maximisation (Meng and Rubin's ECM): the means
//! given the spreads, and then the spreads given the means.
//!
//! The sums are then rewritten so that the family's own M-step arrives there too, and so judges
//! collapse by the constrained spreads.

use std::collections::BTreeMap;
use std::ops::Range;

use linfa_linalg::cholesky::InverseCInplace;
use ndarray::{Array1, Array2, aview1};

use crate::em::ties::Ties;
use crate::error::{Error, Result};
use crate::numeric::triangle::place;

/// Correlated means are moved in turn. EM's next step carries on from wherever this many leave them.
const MOST_SWEEPS: usize = 200;

/// One class's normal columns that are correlated with each other alone, by where their means and
/// their triangle begin among the numbers, and their sums among the emission's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub(super) side: usize,
    pub(super) means: usize,
    pub(super) spread: usize,
    pub(super) sums: usize,
}

impl Block {
    pub(super) fn means(self) -> Range<usize> {
        self.means..self.means + self.side
    }

    pub(super) fn entries(self) -> Range<usize> {
        self.spread..self.spread + place(self.side, 0)
    }

    pub(super) fn pairs(self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.side).flat_map(|i| (0..=i).map(move |j| (i, j)))
    }

    /// The sum of a column's residuals.
    fn first(self, i: usize) -> usize {
        self.sums + place(i + 1, 0)
    }

    /// The sum of products of two columns' residuals.
    fn second(self, (i, j): (usize, usize)) -> usize {
        self.sums + place(i + 1, j + 1)
    }
}

#[derive(Debug)]
pub(super) struct Normals {
    /// Those with a constrained number.
    blocks: Vec<Block>,
    /// The block and column of means that move as one.
    free_means: Vec<Vec<(usize, usize)>>,
    /// For each constrained number, the first of its set, or else its fixed value.
    held: BTreeMap<usize, std::result::Result<usize, f64>>,
}

impl Normals {
    pub(super) fn new(mut blocks: Vec<Block>, ties: &Ties) -> Self {
        let tied = ties.sets.iter().flat_map(|set| set.iter().map(|&at| (at, Ok(set[0]))));
        let fixed = ties.fixed.iter().map(|&(at, value)| (at, Err(value)));
        let held: BTreeMap<_, _> = tied.chain(fixed).collect();
        blocks.retain(|it| it.means().chain(it.entries()).any(|at| held.contains_key(&at)));
        let mut free_means = BTreeMap::<_, Vec<_>>::new();
        for (at, block) in blocks.iter().enumerate() {
            for (column, mean) in block.means().enumerate() {
                if let Ok(set) = held.get(&mean).copied().unwrap_or(Ok(mean)) {
                    free_means.entry(set).or_default().push((at, column));
                }
            }
        }
        Self { blocks, free_means: free_means.into_values().collect(), held }
    }

    /// Moves the means among `numbers`, at which `sums` were taken, and rewrites those.
    pub(super) fn restrain(
        &self,
        ties: &Ties,
        sums: &mut [f64],
        numbers: &mut [f64],
    ) -> Result<()> {
        if self.blocks.is_empty() {
            return Ok(());
        }
        let means = self.best_means(ties, sums, numbers)?;
        let mut pooled = BTreeMap::<_, [f64; 2]>::new();
        for &block in &self.blocks {
            let (size, step) =
                (sums[block.sums], |i| means[block.means + i] - numbers[block.means + i]);
            for ((i, j), entry) in block.pairs().zip(block.entries()) {
                let crossed = step(i) * sums[block.first(j)] + step(j) * sums[block.first(i)];
                sums[block.second((i, j))] += size * step(i) * step(j) - crossed;
                if let Some(&Ok(set)) = self.held.get(&entry) {
                    let [products, sizes] = pooled.entry(set).or_default();
                    (*products, *sizes) = (*products + sums[block.second((i, j))], *sizes + size);
                }
            }
            (0..block.side).for_each(|i| sums[block.first(i)] = 0.0);
            numbers[block.means()].copy_from_slice(&means[block.means()]);
        }
        for &block in &self.blocks {
            for (pair, entry) in block.pairs().zip(block.entries()) {
                let value = match self.held.get(&entry) {
                    None => continue,
                    Some(Ok(set)) => pooled[set][0] / pooled[set][1].max(f64::MIN_POSITIVE),
                    Some(&Err(value)) => value,
                };
                sums[block.second(pair)] = sums[block.sums] * value;
            }
        }
        Ok(())
    }

    /// `numbers` with the means that generalised least squares gives.
    fn best_means(&self, ties: &Ties, sums: &[f64], numbers: &[f64]) -> Result<Vec<f64>> {
        let mut means = numbers.to_vec();
        ties.project(&mut means);
        // Each block's curvature in its means, and its slope at `means`.
        let quadratic = |&block: &Block| {
            let entry = |(i, j): (usize, usize)| numbers[block.spread + place(i.max(j), i.min(j))];
            let precision = Array2::from_shape_fn([block.side; 2], entry).invc_inplace();
            let (precision, size) = (precision.map_err(Error::custom)?, sums[block.sums]);
            let steps = &aview1(&means[block.means()]) - &aview1(&numbers[block.means()]);
            let residuals =
                Array1::from_shape_fn(block.side, |i| sums[block.first(i)]) - steps * size;
            Ok((&precision * size, precision.dot(&residuals)))
        };
        let mut quadratics = self.blocks.iter().map(quadratic).collect::<Result<Vec<_>>>()?;
        let mut first_gain = None;
        for _ in 0..MOST_SWEEPS {
            let mut gain = 0.0;
            for set in &self.free_means {
                let (mut slope, mut curvature) = (0.0, 0.0);
                for alike in set.chunk_by(|a, b| a.0 == b.0) {
                    let (curvatures, slopes) = &quadratics[alike[0].0];
                    for &(_, i) in alike {
                        slope += slopes[i];
                        curvature += alike.iter().map(|&(_, j)| curvatures[[i, j]]).sum::<f64>();
                    }
                }
                let step = if curvature >= f64::MIN_POSITIVE { slope / curvature } else { 0.0 };
                gain += step * slope;
                for &(block, column) in set {
                    means[self.blocks[block].means + column] += step;
                    let (curvatures, slopes) = &mut quadratics[block];
                    slopes.scaled_add(-step, &curvatures.row(column));
                }
            }
            if gain <= 1e-20 * *first_gain.get_or_insert(gain) {
                break;
            }
        }
        Ok(means)
    }
}
