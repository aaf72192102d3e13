//! Putting numbers where their ties allow, and moving them without breaking any.

use ndarray::Array2;
use rustc_hash::FxHashMap;

use crate::em::derivatives::Direction;
use crate::numeric::vector::add_scaled;

/// Gives numbers that nothing bears on equal shares, and is too small to move any others.
const TRACE: f64 = 1e-200;

/// Ties with all that follows from them. No number is both fixed and in a set.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Ties {
    /// In ascending order.
    pub(crate) fixed: Vec<(usize, f64)>,
    /// Equal numbers outside any simplex, each set in ascending order.
    pub(crate) sets: Vec<Vec<usize>>,
    pub(super) pools: Vec<Pool>,
    /// How many free parameters they take away.
    pub(crate) lost: usize,
}

/// Simplexes that have some probabilities in common, and may each have others of their own.
#[derive(Debug, PartialEq)]
pub(super) struct Pool {
    /// What the fixed numbers leave of each simplex.
    pub(super) room: f64,
    pub(super) common: Vec<Share>,
    pub(super) own: Vec<Vec<Share>>,
}

/// Equal probabilities, of which a simplex that has any has `copies`.
#[derive(Debug, PartialEq)]
pub(super) struct Share {
    pub(super) members: Vec<usize>,
    pub(super) copies: usize,
}

impl Ties {
    pub(crate) fn is_fixed(&self, index: usize) -> bool {
        self.value(index).is_some()
    }

    /// What a number is fixed at, if it is.
    pub(crate) fn value(&self, index: usize) -> Option<f64> {
        let place = self.fixed.binary_search_by_key(&index, |&(fixed, _)| fixed);
        place.ok().map(|place| self.fixed[place].1)
    }

    /// Makes `numbers` obey. Probabilities maximise the sum of their logarithms times their
    /// `evidence`, and the numbers of a set become their average by it.
    pub(crate) fn impose(&self, numbers: &mut [f64], evidence: &[f64]) {
        let weight = |&index: &usize| evidence[index].max(TRACE);
        let count = |share: &Share| share.members.iter().map(weight).sum::<f64>();
        let total = |shares: &[Share]| shares.iter().map(count).sum::<f64>();
        let mut share_out = |shares: &[Share], room: f64, total: f64| {
            for share in shares {
                let value = room * (count(share) / total) / share.copies as f64;
                share.members.iter().for_each(|&index| numbers[index] = value);
            }
        };
        for Pool { room, common, own } in &self.pools {
            let rest: f64 = own.iter().map(|shares| total(shares)).sum();
            let all = total(common) + rest;
            share_out(common, *room, all);
            own.iter().for_each(|shares| share_out(shares, room * (rest / all), total(shares)));
        }
        for set in &self.sets {
            let (first, all) = (numbers[set[0]], set.iter().map(weight).sum::<f64>());
            let gap: f64 = set.iter().map(|at| weight(at) / all * (numbers[*at] - first)).sum();
            set.iter().for_each(|&index| numbers[index] = first + gap);
        }
        self.fixed.iter().for_each(|&(index, value)| numbers[index] = value);
    }

    /// Moves `numbers` to a point nearby that obeys, unless they do already.
    pub(crate) fn project(&self, numbers: &mut [f64]) {
        let mut evidence = numbers.to_vec();
        self.sets.iter().flatten().for_each(|&index| evidence[index] = 1.0);
        self.impose(numbers, &evidence);
    }

    fn equal_numbers(&self) -> impl Iterator<Item = &Vec<usize>> {
        let shares = self.pools.iter().flat_map(|pool| pool.own.iter().chain([&pool.common]));
        self.sets.iter().chain(shares.flatten().map(|share| &share.members))
    }

    /// Independent combinations of `directions` that keep equal numbers equal, one in each column.
    pub(in crate::em) fn moves(&self, directions: &[Direction]) -> Array2<f64> {
        let (size, mut movers) = (directions.len(), FxHashMap::<_, Vec<_>>::default());
        for (place, along) in directions.iter().enumerate() {
            along.moves().for_each(|(at, sign)| movers.entry(at).or_default().push((place, sign)));
        }
        let change = |index: usize, step: &[f64]| -> f64 {
            movers.get(&index).into_iter().flatten().map(|&(place, sign)| sign * step[place]).sum()
        };
        let unit = |place| (0..size).map(|at| f64::from(at == place)).collect();
        let mut steps: Vec<Vec<f64>> = (0..size).map(unit).collect();
        for pair in self.equal_numbers().flat_map(|set| set.windows(2)) {
            let gap = |step: &[f64]| change(pair[0], step) - change(pair[1], step);
            let Some(pivot) = steps.iter().rposition(|step| gap(step).abs() > 1e-9) else {
                continue;
            };
            let pivot = steps.remove(pivot);
            for step in steps.iter_mut().filter(|step| gap(step) != 0.0) {
                let factor = -gap(step) / gap(&pivot);
                add_scaled(step, factor, &pivot);
            }
        }
        Array2::from_shape_fn((size, steps.len()), |(place, column)| steps[column][place])
    }
}
