//! The active set: which numbers of a maximum lie on a bound.
//!
//! The likelihood decides, since in small units any variance is near zero. A number is on its bound
//! if moving it halfway there costs nothing, and moving it away does. The bound of a variance in a
//! covariance matrix is the part of it that the other variables explain.

use std::ops::Range;

use crate::em::EmModel;
use crate::em::landscape::Landscape;
use crate::em::space::Kind;
use crate::numeric::curvature::length_for;
use crate::numeric::triangle::{entries_among, explained, place};

/// Larger probabilities are not asked about.
const SMALL: f64 = 1e-4;

pub(super) struct ActiveSet<'a, M: EmModel> {
    pub(super) at: &'a Landscape<'a, M>,
    held: Vec<bool>,
}

/// A number, the nearer end of its range, and the width of that range, negative from an upper end.
#[derive(Clone, Copy)]
struct Gap {
    index: usize,
    bound: f64,
    inwards: f64,
}

impl Gap {
    fn of(value: f64, index: usize, kind: Kind) -> Option<Self> {
        let (lower, upper) = kind.ends();
        let (bound, inwards) = match value - lower <= upper - value {
            true => (lower, upper - lower),
            false => (upper, lower - upper),
        };
        let is_candidate = bound.is_finite() && (kind != Kind::Simplex || value < SMALL);
        is_candidate.then_some(Self { index, bound, inwards })
    }
}

impl<'a, M: EmModel> ActiveSet<'a, M> {
    pub(super) fn of(at: &'a Landscape<'a, M>) -> Self {
        let mut set = Self { at, held: vec![false; at.numbers.len()] };
        let mut small = Vec::new();
        for (kind, range) in at.space.blocks() {
            if let Kind::Covariance(side) = kind {
                set.hold_variables(side, range);
                continue;
            }
            let free = range.filter(|&index| !at.space.pins(index));
            for gap in free.filter_map(|index| Gap::of(at.numbers[index], index, kind)) {
                match kind {
                    Kind::Simplex => small.push(gap),
                    _ => set.held[gap.index] = set.is_on_bound(gap),
                }
            }
        }
        set.hold_probabilities(&small);
        set.closed()
    }

    /// The set without the numbers that nothing depends on, such as those of an empty class. Also,
    /// if the likelihood is level at any of the rest, a point with those moved off their bounds.
    pub(super) fn tested(&self) -> (Self, Option<Vec<f64>>) {
        let (mut held, mut inside) = (vec![false; self.held.len()], self.at.numbers.clone());
        for (kind, range) in self.at.space.blocks() {
            let gaps: Vec<Gap> = match kind {
                Kind::Covariance(side) => {
                    (0..side).map(|row| self.variable(side, &range, row)).collect()
                }
                _ => {
                    range.filter_map(|index| Gap::of(self.at.numbers[index], index, kind)).collect()
                }
            };
            for gap in gaps.into_iter().filter(|gap| self.held[gap.index]) {
                let Some((length, fall)) = self.costly_move(gap) else { continue };
                held[gap.index] = true;
                if self.fall_at(gap, length / 2.0) < 0.4 * fall {
                    inside[gap.index] +=
                        (1e3 * length).min(gap.inwards.abs() / 10.0).copysign(gap.inwards);
                }
            }
        }
        let is_level = inside != self.at.numbers;
        self.at.space.normalise(&mut inside);
        (Self { at: self.at, held }.closed(), is_level.then_some(inside))
    }

    pub(super) fn holds(&self, index: usize) -> bool {
        self.held.get(index) == Some(&true)
    }

    pub(super) fn indices(&self) -> Vec<usize> {
        (0..self.held.len()).filter(|&index| self.held[index]).collect()
    }

    /// Adds what the held numbers leave no freedom: the one in a simplex of zeros, and the
    /// covariances among held variables.
    fn closed(mut self) -> Self {
        for (kind, range) in self.at.space.blocks() {
            let free = self.held[range.clone()].iter().filter(|&&is_held| !is_held).count();
            if kind == Kind::Simplex && range.len() > 1 && free == 1 {
                self.held[range].fill(true);
            }
        }
        for (side, range) in self.at.space.covariances() {
            let (_, held) = self.split(side, &range);
            entries_among(&held).for_each(|index| self.held[range.start + index] = true);
        }
        self
    }

    /// The free variables of a covariance matrix, and the held ones.
    fn split(&self, side: usize, range: &Range<usize>) -> (Vec<usize>, Vec<usize>) {
        (0..side).partition(|&row| !self.held[range.start + place(row, row)])
    }

    fn variable(&self, side: usize, range: &Range<usize>, row: usize) -> Gap {
        let (mut others, _) = self.split(side, range);
        others.retain(|&other| other != row);
        let bound = explained(&self.at.numbers[range.clone()], &others, &[row])[0];
        Gap { index: range.start + place(row, row), bound, inwards: f64::INFINITY }
    }

    /// Each variable that is held takes one from the rank, and changes what the others explain.
    fn hold_variables(&mut self, side: usize, range: Range<usize>) {
        let gap = |set: &Self, row: usize| set.variable(side, &range, row);
        let mut rows: Vec<usize> =
            (0..side).rev().filter(|&row| self.can_halve(&[gap(self, row)])).collect();
        // A variable with little variance explains the others poorly, so the least goes first.
        rows.sort_by_cached_key(|&row| {
            let index = range.start + place(row, row);
            (self.fall(&[(index, self.at.numbers[index])]).max(self.at.tolerance())).to_bits()
        });
        for row in rows {
            let gap = gap(self, row);
            self.held[gap.index] = self.is_on_bound(gap);
        }
    }

    /// The held entries of covariance matrices.
    pub(super) fn followers(&self) -> Vec<usize> {
        let entries = self.at.space.covariances().flat_map(|(_, range)| range);
        entries.filter(|&index| self.held[index]).collect()
    }

    /// Moves the held entries of each covariance matrix with the free ones, so that its rank stays.
    pub(super) fn keep_ranks(&self, numbers: &mut [f64]) {
        for (side, range) in self.at.space.covariances() {
            let (free, held) = self.split(side, &range);
            if held.is_empty() {
                continue;
            }
            let [before, after] = [&self.at.numbers[..], numbers]
                .map(|all| explained(&all[range.clone()], &free, &held));
            for (entry, index) in entries_among(&held).enumerate() {
                numbers[range.start + index] += after[entry] - before[entry];
            }
        }
    }

    fn fall(&self, changes: &[(usize, f64)]) -> f64 {
        let mut numbers = self.at.numbers.clone();
        changes.iter().for_each(|&(index, change)| numbers[index] += change);
        self.at.space.normalise(&mut numbers);
        self.keep_ranks(&mut numbers);
        -self.at.rise_to(&numbers)
    }

    /// The fall when a number moves `length` away from its bound.
    fn fall_at(&self, gap: Gap, length: f64) -> f64 {
        let change = [(gap.index, length.copysign(gap.inwards))];
        if length < gap.inwards.abs() / 2.0 { self.fall(&change) } else { f64::NAN }
    }

    fn can_halve(&self, gaps: &[Gap]) -> bool {
        let halving = |gap: &Gap| (gap.index, (gap.bound - self.at.numbers[gap.index]) / 2.0);
        self.fall(&gaps.iter().map(halving).collect::<Vec<_>>()) <= self.at.tolerance()
    }

    /// A move away from the bound that plainly lowers the objective, and by how much.
    fn costly_move(&self, gap: Gap) -> Option<(f64, f64)> {
        let wanted = 1e3 * self.at.tolerance();
        let found = length_for(wanted, 1e-8, |length| self.fall_at(gap, length));
        (found.1 > wanted / 10.0).then_some(found)
    }

    fn is_on_bound(&self, gap: Gap) -> bool {
        self.can_halve(&[gap]) && self.costly_move(gap).is_some()
    }

    /// A table can have thousands of zeros, so they are asked about together, then by halves.
    fn hold_probabilities(&mut self, gaps: &[Gap]) {
        if gaps.is_empty() || self.can_halve(gaps) {
            gaps.iter().for_each(|gap| self.held[gap.index] = true);
        } else if gaps.len() > 1 {
            let (first, second) = gaps.split_at(gaps.len() / 2);
            self.hold_probabilities(first);
            self.hold_probabilities(second);
        }
    }
}
