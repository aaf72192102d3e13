//! The quantile of each of two groups, read from which ranks of the pool it holds.

use crate::permutation::arrangements::is_set;
use crate::resample::design::Design;
use crate::resample::summaries::quantile;

/// Room to work in.
#[derive(Default)]
pub(super) struct Room {
    /// A bit for each rank, which is set for the second group.
    ranks: Vec<u64>,
    /// How many are set up to the end of each word.
    passed: Vec<usize>,
    /// The rows of each cluster that do not exceed a quantile.
    below: Vec<f64>,
}

pub(super) struct Ranks {
    probability: f64,
    sorted: Vec<f64>,
    /// The unit of each rank. Empty if that is the rank itself.
    units: Vec<u32>,
    /// The rows of each cluster. Empty without clusters.
    sizes: Vec<f64>,
}

impl Ranks {
    pub(super) fn new(design: &Design, values: &[f64], probability: f64) -> Self {
        let of_unit = |unit| design.rows_of(unit).map(move |row| (values[row] + 0.0, unit as u32));
        let mut rows: Vec<_> = (0..design.units()).flat_map(of_unit).collect();
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (sorted, mut units): (_, Vec<u32>) = rows.into_iter().unzip();
        let clusters = if design.is_clustered() { design.units() } else { 0 };
        if clusters == 0 && units.is_sorted() {
            units.clear();
        }
        let sizes = (0..clusters).map(|unit| design.rows_of(unit).count() as f64).collect();
        Self { probability, sorted, units, sizes }
    }

    /// Each group's quantile, the variance of that, and the degrees of freedom of the variance.
    ///
    /// The standard error is Woodruff's: that of the share of rows below the quantile, times the
    /// slope of the quantiles nearby. The slope is taken on the side of the other group, since only
    /// an error in that direction could explain the difference.
    #[inline(always)]
    pub(super) fn sides(
        &self,
        mask: &[u64],
        Room { ranks, passed, below }: &mut Room,
    ) -> [[f64; 3]; 2] {
        let (all, p) = (self.sorted.len(), self.probability);
        let is_second = |&unit: &u32| u64::from(is_set(mask, unit as usize));
        let word = |units: &[u32]| units.iter().rfold(0, |word, unit| 2 * word + is_second(unit));
        ranks.clear();
        ranks.extend(self.units.chunks(64).map(word));
        let ranks = if self.units.is_empty() { &mask[..all.div_ceil(64)] } else { &ranks[..] };
        passed.resize(ranks.len(), 0);
        let mut second = 0;
        for (passed, word) in passed.iter_mut().zip(ranks) {
            second += word.count_ones() as usize;
            *passed = second;
        }
        let groups = [false, true].map(|is_second| Group {
            is_second,
            rows: if is_second { second } else { all - second },
            ranks,
            passed,
            sorted: &self.sorted,
        });
        let values = [groups[0].at(p), groups[1].at(p)];
        let mut sides = [[0.0; 3]; 2];
        for (own, group) in groups.iter().enumerate() {
            let of_share = match self.sizes.is_empty() {
                true => p * (1.0 - p) / group.rows as f64,
                false => self.variance_of_share(group, values[own], mask, below),
            };
            let error = of_share.sqrt().clamp(0.5 / group.rows as f64, 0.5);
            let low = if values[own] > values[1 - own] { p - 2.0 * error } else { p };
            let low = low.clamp(0.0, 1.0 - 2.0 * error);
            let reach = group.at((low + 2.0 * error).min(1.0)) - group.at(low);
            // About so many independent rows lie in that stretch.
            sides[own] = [values[own], reach * reach / 4.0, 2.0 * p * (1.0 - p) / error];
        }
        sides
    }

    /// The variance between clusters of the share of a group's rows that do not exceed `value`.
    fn variance_of_share(
        &self,
        group: &Group<'_>,
        value: f64,
        mask: &[u64],
        below: &mut Vec<f64>,
    ) -> f64 {
        below.clear();
        below.resize(self.sizes.len(), 0.0);
        let reached = self.sorted.partition_point(|&other| other <= value);
        self.units[..reached].iter().for_each(|&unit| below[unit as usize] += 1.0);
        let mut sums = [0.0; 5];
        for (unit, (&x, &n)) in below.iter().zip(&self.sizes).enumerate() {
            let own = f64::from(is_set(mask, unit) == group.is_second);
            let terms = [1.0, x, x * x, x * n, n * n];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += own * term);
        }
        let ([clusters, x, xx, xn, nn], n) = (sums, group.rows as f64);
        let squares = (xx - 2.0 * x / n * xn + (x / n).powi(2) * nn).max(0.0);
        squares / (n * n) * clusters / (clusters - 1.0)
    }
}

struct Group<'a> {
    is_second: bool,
    rows: usize,
    ranks: &'a [u64],
    passed: &'a [usize],
    sorted: &'a [f64],
}

impl Group<'_> {
    #[inline(always)]
    fn at(&self, probability: f64) -> f64 {
        quantile(
            self.rows,
            probability,
            #[inline(always)]
            |rank| self.nth(rank),
        )
    }

    /// Finds the word that holds a member, and then its bit, each by halving.
    #[inline(always)]
    fn nth(&self, rank: usize) -> f64 {
        let before = |word: usize| match (word, self.is_second) {
            (0, _) => 0,
            (_, true) => self.passed[word - 1],
            (_, false) => 64 * word - self.passed[word - 1],
        };
        let (mut word, mut words) = (0, self.ranks.len());
        while words > 1 {
            word += words / 2 * usize::from(before(word + words / 2) <= rank);
            words -= words / 2;
        }
        let members = if self.is_second { self.ranks[word] } else { !self.ranks[word] };
        let (rank, mut bit) = ((rank - before(word)) as u32, 0);
        for half in [32, 16, 8, 4, 2, 1] {
            bit += half * usize::from((members << (64 - bit - half)).count_ones() <= rank);
        }
        self.sorted[64 * word + bit]
    }
}
