//! The derivatives that a model may supply.

use ndarray::{Array2, ArrayRef2};

use crate::error::{Result, require, require_size};

/// A way for the parameters to move without leaving their space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Direction {
    /// The flattened number that rises.
    pub rises: usize,
    /// In a simplex, the number that falls by as much.
    pub falls: Option<usize>,
}

impl Direction {
    /// The numbers that move, each with its sign.
    pub fn moves(self) -> impl Iterator<Item = (usize, f64)> {
        std::iter::once((self.rises, 1.0)).chain(self.falls.map(|falls| (falls, -1.0)))
    }

    pub(super) fn slope(self, gradient: &[f64]) -> f64 {
        self.moves().map(|(index, sign)| sign * gradient[index]).sum()
    }
}

/// The observed information that a model computes for itself, one row and column a [`Direction`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Information {
    /// Minus the Hessian of log-likelihood plus log prior.
    pub observed: Array2<f64>,
    /// The sum over observations of the outer product of each one's score. It tells a ridge from
    /// a weakly determined maximum more sharply than the Hessian can.
    pub score_products: Option<Array2<f64>>,
    /// The variance of the summed score, where that is not the information: under a survey design,
    /// or a model that may be wrong. With it, every error is the sandwich H⁻¹ V H⁻¹.
    pub score_variance: Option<Array2<f64>>,
    /// Those of `score_variance`, such as a survey's clusters less its strata. With them, intervals
    /// use Student's t and Wald tests use F.
    pub degrees_of_freedom: Option<f64>,
}

impl Information {
    /// From minus the Hessian along the directions.
    pub fn new(observed: Array2<f64>) -> Self {
        Self { observed, score_products: None, score_variance: None, degrees_of_freedom: None }
    }

    /// From minus the Hessian with respect to all flattened numbers, ignoring that simplexes sum
    /// to one. `None` if the matrix is too small for the directions.
    pub fn from_full(matrix: &ArrayRef2<f64>, directions: &[Direction]) -> Option<Self> {
        let mut observed = Array2::zeros((directions.len(), directions.len()));
        for ((row, column), entry) in observed.indexed_iter_mut() {
            for (i, row_sign) in directions[row].moves() {
                for (j, column_sign) in directions[column].moves() {
                    *entry += row_sign * column_sign * matrix.get((i, j))?;
                }
            }
        }
        Some(Self::new(observed))
    }

    pub(super) fn validate(&self, size: usize) -> Result<()> {
        let freedom = self.degrees_of_freedom.unwrap_or(1.0);
        let what = "the information's `degrees_of_freedom`";
        require((1.0..f64::INFINITY).contains(&freedom), what, freedom, "finite and at least 1")?;
        for matrix in self.score_products.iter().chain(&self.score_variance).chain([&self.observed])
        {
            require_size("the height of the model's information", matrix.nrows(), size)?;
            require_size("the width of the model's information", matrix.ncols(), size)?;
        }
        Ok(())
    }

    /// The same along combinations of its directions, one in each column of `moves`.
    pub(super) fn along(&self, moves: &Array2<f64>) -> Self {
        let within = |matrix: &Array2<f64>| moves.t().dot(matrix).dot(moves);
        Self {
            observed: within(&self.observed),
            score_products: self.score_products.as_ref().map(within),
            score_variance: self.score_variance.as_ref().map(within),
            ..*self
        }
    }
}

/// A function of the parameters, for [`EmModel::derived`](crate::EmModel::derived).
#[derive(Clone, Debug, PartialEq)]
pub struct Derived {
    /// Its value.
    pub value: f64,
    /// Its derivative with respect to each flattened number.
    pub gradient: Vec<f64>,
    /// The ends of its range, which may be infinite.
    pub range: (f64, f64),
}
