//! The shapes of covariance, and where each keeps its numbers.

use std::fmt;
use std::ops::Range;

use crate::limits;
use crate::numeric::triangle;

/// Up to so many columns, a matrix of them costs a model next to nothing.
const WIDE: usize = 200;

/// The shape of the classes' covariance matrices. The names in brackets are mclust's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Covariance {
    /// Any matrix in each class (VVV).
    #[default]
    Full,
    /// A variance for each column in each class, and no correlations (VVI).
    Diagonal,
    /// One variance in each class, for columns that have the same unit (VII).
    Spherical,
    /// One matrix for all classes (EEE).
    SharedFull,
    /// A variance for each column, the same in all classes (EEI).
    SharedDiagonal,
    /// One variance for all columns and classes (EII).
    SharedSpherical,
}

impl Covariance {
    /// The six shapes.
    pub const ALL: [Self; 6] = [
        Self::Full,
        Self::Diagonal,
        Self::Spherical,
        Self::SharedFull,
        Self::SharedDiagonal,
        Self::SharedSpherical,
    ];

    pub(crate) fn is_shared(self) -> bool {
        matches!(self, Self::SharedFull | Self::SharedDiagonal | Self::SharedSpherical)
    }

    pub(super) fn is_spherical(self) -> bool {
        matches!(self, Self::Spherical | Self::SharedSpherical)
    }
}

impl fmt::Display for Covariance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").replace("Shared", "shared ").to_lowercase())
    }
}

/// A class has its means and then its spread: the lower triangle of its covariance, row by row, or
/// its variances, or its one variance. A row's cells are its answers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Normal {
    pub(crate) width: usize,
    pub(crate) shape: Covariance,
    /// Whether it keeps no correlations and refuses every fit, until a simpler shape replaces it.
    pub(super) is_too_wide: bool,
}

/// Columns that are correlated with each other and with no others: all of them, or just one.
#[derive(Clone)]
pub(crate) struct Block {
    pub(crate) columns: Range<usize>,
    /// The lower triangle of their covariance, within a spread.
    pub(crate) entries: Range<usize>,
}

impl Normal {
    pub(crate) fn new(width: usize, shape: Covariance) -> Self {
        Self { width, shape, is_too_wide: false }
    }

    /// For a model, which holds a very wide table even in a shape that cannot be fitted to it.
    pub(crate) fn for_table(
        (rows, width): (usize, usize),
        classes: usize,
        shape: Covariance,
    ) -> Self {
        let normal = Self::new(width, shape);
        let is_unfit = rows <= width || normal.len(classes) > limits::PARAMETERS;
        Self { is_too_wide: normal.is_correlated() && width > WIDE && is_unfit, ..normal }
    }

    /// How many numbers all `classes` have, with their weights.
    pub(super) fn len(self, classes: usize) -> usize {
        let spreads = if self.shape.is_shared() { 1 } else { classes };
        classes
            .saturating_mul(self.width + 1)
            .saturating_add(spreads.saturating_mul(self.spread_len()))
    }

    pub(super) fn is_correlated(self) -> bool {
        self.width > 1
            && !self.is_too_wide
            && matches!(self.shape, Covariance::Full | Covariance::SharedFull)
    }

    /// How many columns a block has.
    pub(super) fn side(self) -> usize {
        if self.is_correlated() { self.width } else { 1 }
    }

    /// How many numbers a spread has.
    pub(super) fn spread_len(self) -> usize {
        match self.is_correlated() {
            true => self.width.saturating_mul(self.width.saturating_add(1)) / 2,
            false if self.shape.is_spherical() => 1,
            false => self.width,
        }
    }

    /// The sums of a block are the triangle of products of (1, residuals).
    pub(super) fn sums_of_block(self) -> usize {
        triangle::place(self.side() + 1, 0)
    }

    /// Correlated columns also sum the shares of the rows that miss each.
    pub(super) fn sums_len(self) -> usize {
        self.sums_of_block() * (self.width / self.side())
            + if self.is_correlated() { self.width } else { 0 }
    }

    /// Where a spread keeps the variance of a column.
    pub(super) fn diagonal(self, column: usize) -> usize {
        match self.is_correlated() {
            true => triangle::place(column, column),
            false if self.shape.is_spherical() => 0,
            false => column,
        }
    }

    /// Where a class's numbers keep a covariance, unless the shape makes it zero.
    pub(crate) fn place(self, row: usize, column: usize) -> Option<usize> {
        let within = match self.is_correlated() {
            true => Some(triangle::place(row, column)),
            false => (row == column).then(|| self.diagonal(row)),
        };
        within.map(|within| self.width + within)
    }

    pub(crate) fn blocks(self) -> impl Iterator<Item = Block> {
        let side = self.side();
        (0..self.width).step_by(side).map(move |first| Block {
            columns: first..first + side,
            entries: self.diagonal(first)..self.diagonal(first + side - 1) + 1,
        })
    }

    /// How many classes an emission of `numbers` numbers has.
    pub(super) fn classes(self, numbers: usize) -> usize {
        match self.shape.is_shared() {
            true => (numbers - self.spread_len()) / self.width,
            false => numbers / (self.width + self.spread_len()),
        }
    }

    /// Where the means and the spread of a class lie among the numbers of all `classes`.
    pub(super) fn places(self, class: usize, classes: usize) -> [Range<usize>; 2] {
        let (means, spread) = match self.shape.is_shared() {
            true => (class * self.width, classes * self.width),
            false => {
                let first = class * (self.width + self.spread_len());
                (first, first + self.width)
            }
        };
        [means..means + self.width, spread..spread + self.spread_len()]
    }

    /// The means and the spread of each class.
    pub(super) fn each_class(self, numbers: &[f64]) -> impl Iterator<Item = [&[f64]; 2]> {
        let classes = self.classes(numbers.len());
        (0..classes).map(move |class| self.places(class, classes).map(|places| &numbers[places]))
    }
}
