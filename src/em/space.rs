//! The set in which a model's parameters lie.

use std::ops::Range;
use std::sync::Arc;

use crate::em::ties::Ties;
use crate::error::{Error, Result, require, require_at_most, require_size};
use crate::limits;
use crate::numeric::triangle;

/// How far from one a simplex may sum: loose enough for numbers that were once `f32`.
pub(crate) const SUM_TOLERANCE: f64 = 1e-6;

/// The ranges of a model's parameters, described number by number in their flattened order.
///
/// Declaring it in [`EmModel::space`](crate::EmModel::space) earns acceleration, a checked start,
/// the count of free parameters, boundary flags and standard errors. Every range includes its
/// finite ends.
///
/// ```
/// use emboot::Space;
///
/// // Three weights, then a mean and a variance for each component.
/// let space = Space::new().simplex(3).repeat(3, Space::new().real(1).non_negative(1));
/// assert_eq!(space.free_parameters(), 8);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Space {
    blocks: Vec<(Kind, usize)>,
    /// Saturates, and runs ahead of `blocks` once past the limit, for `validate` to refuse.
    len: usize,
    /// Among the numbers of a whole model: [`repeat`](Self::repeat) does not carry those of a part.
    pub(crate) ties: Option<Arc<Ties>>,
    /// Whether the objective is counts times the logarithms of simplexes, and nothing else.
    pub(crate) is_multinomial: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Simplex,
    /// Independent numbers; either end may be infinite.
    Between(f64, f64),
    /// The lower triangle of a matrix with this side, which is at least two.
    Covariance(usize),
    Fixed,
}

impl Kind {
    /// The ends that all its numbers share.
    pub(super) fn ends(self) -> (f64, f64) {
        match self {
            Self::Simplex => (0.0, 1.0),
            Self::Between(lower, upper) => (lower, upper),
            Self::Covariance(_) | Self::Fixed => (f64::NEG_INFINITY, f64::INFINITY),
        }
    }
}

impl Space {
    /// A space of no numbers, to add to.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `count` numbers that may take any finite value.
    pub fn real(self, count: usize) -> Self {
        self.with(Kind::Between(f64::NEG_INFINITY, f64::INFINITY), count)
    }

    /// Adds `count` numbers that are zero or more.
    pub fn non_negative(self, count: usize) -> Self {
        self.with(Kind::Between(0.0, f64::INFINITY), count)
    }

    /// Adds one number between `lower` and `upper`. Either end may be infinite.
    pub fn interval(self, lower: f64, upper: f64) -> Self {
        self.with(Kind::Between(lower, upper), 1)
    }

    /// Adds `count` probabilities that sum to one.
    pub fn simplex(self, count: usize) -> Self {
        self.with(Kind::Simplex, count)
    }

    /// Adds a covariance matrix of `side` variables, as its lower triangle, row by row.
    ///
    /// Acceleration keeps it positive definite. A matrix of lower rank is on the boundary, and the
    /// entries held there are those among the variables that the others explain.
    ///
    /// ```
    /// // Three means, then the entries 00, 10, 11, 20, 21 and 22.
    /// assert_eq!(emboot::Space::new().real(3).covariance(3).free_parameters(), 9);
    /// ```
    pub fn covariance(self, side: usize) -> Self {
        match side {
            0 | 1 => self.non_negative(side),
            _ => self.with(Kind::Covariance(side), side.saturating_mul(side.saturating_add(1)) / 2),
        }
    }

    /// Adds `count` numbers that keep the values they have in the start. The M-step must leave them
    /// alone. They are not free parameters, and their standard errors are zero.
    pub fn fixed(self, count: usize) -> Self {
        self.with(Kind::Fixed, count)
    }

    /// Adds `times` copies of `part`.
    pub fn repeat(mut self, times: usize, part: Self) -> Self {
        self.len = self.len.saturating_add(times.saturating_mul(part.len));
        if part.len > 0 && self.len <= limits::PARAMETERS {
            (0..times).for_each(|_| self.blocks.extend(&part.blocks));
        }
        self
    }

    /// How many numbers can vary freely: all but the fixed ones and one of each simplex.
    pub fn free_parameters(&self) -> usize {
        let lost = self.ties.as_ref().map_or(0, |ties| ties.lost);
        self.blocks.iter().fold(self.len - lost, |free, &(kind, count)| match kind {
            Kind::Simplex => free.saturating_sub(1),
            Kind::Fixed => free.saturating_sub(count),
            _ => free,
        })
    }

    fn with(mut self, kind: Kind, count: usize) -> Self {
        if count > 0 {
            self.blocks.push((kind, count));
            self.len = self.len.saturating_add(count);
        }
        self
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = (Kind, Range<usize>)> {
        self.blocks.iter().scan(0, |end, &(kind, count)| {
            *end += count;
            Some((kind, *end - count..*end))
        })
    }

    /// The lower and upper end of each number's range.
    pub(crate) fn ends(&self) -> Vec<(f64, f64)> {
        let mut ends: Vec<_> =
            self.blocks().flat_map(|(kind, range)| range.map(move |_| kind.ends())).collect();
        for (side, range) in self.covariances() {
            (0..side).for_each(|row| ends[range.start + triangle::place(row, row)].0 = 0.0);
        }
        ends
    }

    /// The side and the numbers of each covariance matrix.
    pub(crate) fn covariances(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.blocks().filter_map(|(kind, range)| match kind {
            Kind::Covariance(side) => Some((side, range)),
            _ => None,
        })
    }

    pub(crate) fn fixed_numbers(&self) -> impl Iterator<Item = usize> {
        self.blocks().filter(|(kind, _)| *kind == Kind::Fixed).flat_map(|(_, range)| range)
    }

    /// Whether a tie fixes a number.
    pub(crate) fn pins(&self, index: usize) -> bool {
        self.ties.as_ref().is_some_and(|ties| ties.is_fixed(index))
    }

    /// Checks that the space makes sense and describes `numbers` numbers.
    pub(super) fn validate(&self, numbers: usize) -> Result<()> {
        require_at_most("the number of parameters", self.len, limits::PARAMETERS)?;
        require_size("the count of numbers in the model's space", self.len, numbers)?;
        self.blocks.iter().try_for_each(|(kind, _)| {
            let (lower, upper) = kind.ends();
            require(lower < upper, "the lower end of an interval", lower, "below its upper end")
        })
    }

    /// Checks `numbers`, moving any that rounding left just outside onto the boundary.
    /// Returns whether it moved one.
    pub(super) fn admit(&self, numbers: &mut [f64]) -> std::result::Result<bool, Trespass> {
        const ROUNDING: f64 = 1e-12;
        let mut moved = false;
        for (kind, range) in self.blocks() {
            let (lower, upper) = kind.ends();
            let mut sum = 0.0;
            for (index, number) in range.clone().zip(&mut numbers[range.clone()]) {
                if !(number.is_finite() && lower <= *number && *number <= upper) {
                    let nearest = number.clamp(lower, upper);
                    let width = if (upper - lower).is_finite() { upper - lower } else { 0.0 };
                    let is_close = (*number - nearest).abs() <= ROUNDING * nearest.abs().max(width);
                    if !is_close {
                        return Err(Trespass { numbers: index..index + 1, value: *number, kind });
                    }
                    (*number, moved) = (nearest, true);
                }
                sum += *number;
            }
            if kind == Kind::Simplex && (sum - 1.0).abs() > SUM_TOLERANCE {
                return Err(Trespass { numbers: range, value: sum, kind });
            }
            if let Kind::Covariance(side) = kind {
                let mut factor = numbers[range.clone()].to_vec();
                match triangle::factor(&mut factor, side) {
                    -1e-13.. => continue,
                    -1e-9.. => triangle::square(&mut factor, side),
                    value => return Err(Trespass { numbers: range, value, kind }),
                }
                numbers[range].copy_from_slice(&factor);
                moved = true;
            }
        }
        Ok(moved)
    }

    /// Makes each simplex sum to one, and every tie hold.
    pub(super) fn normalise(&self, numbers: &mut [f64]) {
        for (_, range) in self.blocks().filter(|(kind, _)| *kind == Kind::Simplex) {
            let simplex = &mut numbers[range];
            let sum: f64 = simplex.iter().sum();
            simplex.iter_mut().for_each(|number| *number /= sum);
        }
        self.ties.iter().for_each(|ties| ties.project(numbers));
    }
}

/// A number outside its range, a simplex with the wrong sum, or a matrix that is no covariance.
pub(super) struct Trespass {
    numbers: Range<usize>,
    value: f64,
    kind: Kind,
}

impl Trespass {
    pub(super) fn into_error(self, origin: &'static str, params: &impl crate::em::Params) -> Error {
        let name_of = |index| crate::em::params::name_of(params, index);
        let (first, last) = (self.numbers.start, self.numbers.end - 1);
        let (name, expected) = match self.kind.ends() {
            _ if first < last && self.kind != Kind::Simplex => {
                let matrix = format!("the matrix from {} to {}", name_of(first), name_of(last));
                (
                    format!("the smallest scaled pivot of {matrix}"),
                    "0 or more, as in a covariance".into(),
                )
            }
            _ if first < last => {
                (format!("{} + ... + {}", name_of(first), name_of(last)), "1".into())
            }
            (f64::NEG_INFINITY, f64::INFINITY) => (name_of(first), "finite".into()),
            (lower, upper) => (name_of(first), format!("finite and from {lower} to {upper}")),
        };
        Error::OutsideSpace { origin, name, value: self.value, expected }
    }
}
