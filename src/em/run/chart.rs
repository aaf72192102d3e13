//! The coordinates in which the runner extrapolates and measures progress.
//!
//! A bounded number becomes the square root of its distance from the bound, and a covariance matrix
//! its Cholesky factor, so that any extrapolation squares back into the space. A number with two
//! bounds has two coordinates, the second stored after all the first ones. Coordinates that have
//! units are divided by a scale that the run itself supplies.

use std::ops::Range;

use crate::em::space::{Kind, Space};
use crate::numeric::triangle::{self, place};

/// The least eigenvalue of the correlations in a proposal, so that a model can still factor and
/// invert the matrix: at first, and once a run has proved slow.
const MARGINS: [f64; 2] = [1e-10, 1e-13];
// Wide margins for a change of scale, since each costs the accelerator its history.
const GROWTH: f64 = 8.0;
const SHRINKAGE: f64 = 1e-3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Axis {
    Line,
    /// The numbers `bound + sign * distance`.
    Ray {
        bound: f64,
        sign: f64,
    },
}

#[derive(Clone, Debug)]
struct Unbounded {
    index: usize,
    axis: Axis,
    scale: f64,
    /// The largest that it has been, give or take the margins.
    magnitude: f64,
}

impl Unbounded {
    /// What a coordinate is multiplied by. A number that has only ever been zero has no scale yet.
    fn unit(&self) -> f64 {
        if self.scale > f64::MIN_POSITIVE { self.scale } else { 1.0 }
    }

    fn unscaled(&self, numbers: &[f64]) -> f64 {
        match self.axis {
            Axis::Line => numbers[self.index],
            Axis::Ray { bound, sign } => (sign * (numbers[self.index] - bound)).sqrt(),
        }
    }
}

/// What a coordinate measures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// The distance from one of two ends.
    Probability,
    /// The distance from a bound in unknown units, as of a variance.
    Spread,
    Real,
    /// A fixed number, or an entry below the diagonal of a factor.
    Other,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Chart {
    pub(super) space: Space,
    pub(super) roles: Vec<Role>,
    /// Each fixed number's index and value.
    pub(super) fixed: Vec<(usize, f64)>,
    /// Lets proposals come nearer to singular, as the maximum may if covariates have an offset.
    pub(super) has_narrow_margin: bool,
    unbounded: Vec<Unbounded>,
    /// Index, lower end and upper end.
    intervals: Vec<(usize, f64, f64)>,
    /// Each covariance matrix's side, its numbers, and where its diagonal begins in `unbounded`.
    matrices: Vec<(usize, Range<usize>, usize)>,
}

impl Chart {
    pub(super) fn new(space: Space, start: &[f64]) -> Self {
        let mut chart = Self { roles: vec![Role::Other; start.len()], ..Self::default() };
        for (kind, range) in space.blocks() {
            match kind {
                Kind::Simplex => chart.roles[range].fill(Role::Probability),
                Kind::Fixed => chart.fixed.extend(range.map(|index| (index, start[index]))),
                Kind::Between(lower, upper) => range.for_each(|at| chart.add(at, lower, upper)),
                Kind::Covariance(side) => {
                    chart.matrices.push((side, range.clone(), chart.unbounded.len()));
                    let diagonal = (0..side).map(|row| range.start + place(row, row));
                    diagonal.for_each(|at| chart.add(at, 0.0, f64::INFINITY));
                }
            }
        }
        Self { space, ..chart }
    }

    fn add(&mut self, index: usize, lower: f64, upper: f64) {
        let (role, axis) = match (lower.is_finite(), upper.is_finite()) {
            (true, true) => {
                self.roles[index] = Role::Probability;
                self.roles.push(Role::Probability);
                return self.intervals.push((index, lower, upper));
            }
            (true, false) => (Role::Spread, Axis::Ray { bound: lower, sign: 1.0 }),
            (false, true) => (Role::Spread, Axis::Ray { bound: upper, sign: -1.0 }),
            (false, false) => (Role::Real, Axis::Line),
        };
        self.roles[index] = role;
        let (scale, magnitude) = (f64::MIN_POSITIVE, f64::MIN_POSITIVE);
        self.unbounded.push(Unbounded { index, axis, scale, magnitude });
    }

    /// The coordinates that measure a distance from a bound.
    pub(super) fn rooted(&self) -> impl Iterator<Item = usize> {
        (0..self.roles.len()).filter(|&c| matches!(self.roles[c], Role::Probability | Role::Spread))
    }

    /// The coordinates of numbers that have no natural scale, in order.
    pub(super) fn unbounded(&self) -> impl Iterator<Item = usize> {
        self.unbounded.iter().map(|unbounded| unbounded.index)
    }

    pub(super) fn spreads(&self) -> impl Iterator<Item = usize> {
        self.unbounded().filter(|&coordinate| self.is_spread(coordinate))
    }

    pub(super) fn reals(&self) -> impl Iterator<Item = usize> {
        self.unbounded().filter(|&coordinate| !self.is_spread(coordinate))
    }

    pub(super) fn is_spread(&self, coordinate: usize) -> bool {
        self.roles[coordinate] == Role::Spread
    }

    /// Whether a coordinate is a pivot so small beside its row that rounding blurs its steps.
    pub(super) fn is_nearly_singular(&self, coordinate: usize, coordinates: &[f64]) -> bool {
        let mut rows = self.matrices.iter().flat_map(|(side, range, _)| {
            (0..*side).map(|row| range.start + place(row, 0)..=range.start + place(row, row))
        });
        rows.find(|row| *row.end() == coordinate).is_some_and(|row| {
            let variance: f64 = coordinates[row].iter().map(|entry| entry * entry).sum();
            coordinates[coordinate].powi(2) < 1e-7 * variance
        })
    }

    /// Follows the magnitudes of a point and its EM step. Returns whether the coordinates changed.
    pub(super) fn rescale(&mut self, point: &[f64], image: &[f64]) -> bool {
        let magnitude = |number: &Unbounded| {
            let largest = number.unscaled(point).abs().max(number.unscaled(image).abs());
            match number.axis {
                // Distances much smaller than the bound itself are lost to rounding.
                Axis::Ray { bound, .. } => largest.max((0.01 * bound.abs()).sqrt()),
                Axis::Line => largest,
            }
        };
        // One number may shrink because it belongs at zero. If all do, the start had other units.
        let has_shrunk = |number: &Unbounded| magnitude(number) < SHRINKAGE * number.magnitude;
        let all_shrunk = self.unbounded.iter().all(has_shrunk);
        let mut changed = false;
        for number in &mut self.unbounded {
            let magnitude = magnitude(number);
            if magnitude.is_normal() && (all_shrunk || magnitude > GROWTH * number.magnitude) {
                // A real number's scale begins just above its rounding, for `keep_pace` to raise.
                let scale = if number.axis == Axis::Line { 1e-6 * magnitude } else { magnitude };
                number.scale = if all_shrunk { scale } else { scale.max(number.scale) };
                (number.magnitude, changed) = (magnitude, true);
            }
        }
        changed
    }

    /// Scales each real number so that its steps are no longer than those of the bounded ones,
    /// since its magnitude may be all offset. Returns whether the coordinates changed.
    pub(super) fn keep_pace(&mut self, coordinates: &[f64], image: &[f64]) -> bool {
        if self.reals().next().is_none() {
            return false;
        }
        let step = |coordinate: usize| (image[coordinate] - coordinates[coordinate]).abs();
        let pace = self.rooted().map(step).fold(0.0, f64::max);
        let wanted =
            |number: &Unbounded| (number.scale * step(number.index) / pace).min(number.magnitude);
        let is_line = |number: &Unbounded| number.axis == Axis::Line;
        let lags = |number: &Unbounded| is_line(number) && wanted(number) > GROWTH * number.scale;
        let changes = self.unbounded.iter().any(lags);
        for number in self.unbounded.iter_mut().filter(|number| changes && is_line(number)) {
            number.scale = wanted(number).max(number.scale);
        }
        changes
    }

    /// The places in a covariance matrix's factor, each with the unit of its row.
    fn units(&self, side: usize, first: usize) -> impl Iterator<Item = (usize, f64)> {
        let rows = self.unbounded[first..first + side].iter().map(Unbounded::unit).enumerate();
        rows.flat_map(|(row, unit)| (place(row, 0)..place(row + 1, 0)).map(move |at| (at, unit)))
    }

    pub(super) fn coordinates(&self, numbers: &[f64], coordinates: &mut Vec<f64>) {
        coordinates.clear();
        coordinates.extend(numbers.iter().map(|number| number.sqrt()));
        for number in &self.unbounded {
            coordinates[number.index] = number.unscaled(numbers) / number.unit();
        }
        for (side, range, first) in self.matrices.iter().cloned() {
            let factor = &mut coordinates[range.clone()];
            factor.copy_from_slice(&numbers[range]);
            triangle::factor(factor, side);
            self.units(side, first).for_each(|(at, unit)| factor[at] /= unit);
        }
        self.fixed.iter().for_each(|&(index, _)| coordinates[index] = 0.0);
        for &(index, lower, upper) in &self.intervals {
            coordinates[index] = ((numbers[index] - lower) / (upper - lower)).sqrt();
            coordinates.push(((upper - numbers[index]) / (upper - lower)).sqrt());
        }
    }

    /// The point of the space at `coordinates`, unless some number comes out NaN or infinite.
    pub(super) fn numbers(&self, coordinates: &[f64], numbers: &mut Vec<f64>) -> bool {
        let (firsts, seconds) = coordinates.split_at(coordinates.len() - self.intervals.len());
        numbers.clear();
        numbers.extend(firsts.iter().map(|root| root * root));
        for number in &self.unbounded {
            let unscaled = coordinates[number.index] * number.unit();
            numbers[number.index] = match number.axis {
                Axis::Line => unscaled,
                Axis::Ray { bound, sign } => bound + sign * unscaled * unscaled,
            };
        }
        for (side, range, first) in self.matrices.iter().cloned() {
            let matrix = &mut numbers[range.clone()];
            matrix.copy_from_slice(&coordinates[range]);
            self.units(side, first).for_each(|(at, unit)| matrix[at] *= unit);
            triangle::square(matrix, side);
            triangle::keep_definite(matrix, side, MARGINS[usize::from(self.has_narrow_margin)]);
        }
        self.fixed.iter().for_each(|&(index, value)| numbers[index] = value);
        for (&(index, lower, upper), root) in self.intervals.iter().zip(seconds) {
            let share = numbers[index] / (numbers[index] + root * root);
            numbers[index] = (lower + share * (upper - lower)).clamp(lower, upper);
        }
        self.space.normalise(numbers);
        numbers.iter().fold(true, |all, number| all & number.is_finite())
    }
}
