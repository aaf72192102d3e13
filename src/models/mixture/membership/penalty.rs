//! What keeps coefficients finite, and the directions in which they would not be.

use linfa_linalg::cholesky::{Cholesky, InverseCInplace};
use ndarray::Array2;

use super::covariates::Subjects;

/// For each standardised column, q sums the squared deviations of all classes' coefficients, so it
/// favours no reference class. The penalty is half the sum of the stated strength times q, and of
/// 1e-8 n ln(1 + q). That second part is far too faint to move a finite estimate, but lets a run
/// end when covariates separate the classes.
pub(crate) struct Penalty<'a> {
    coefficients: &'a [f64],
    stated: f64,
    faint: f64,
    /// The mean and q of each column.
    columns: Vec<(f64, f64)>,
}

impl<'a> Penalty<'a> {
    pub(crate) fn new(coefficients: &'a [f64], width: usize, subjects: &Subjects<'_>) -> Self {
        let classes = (coefficients.len() / width + 1) as f64;
        let summarise = |column| {
            let values = || coefficients.iter().skip(column).step_by(width).chain(&[0.0]);
            let mean = values().sum::<f64>() / classes;
            (mean, values().map(|value| (value - mean).powi(2)).sum())
        };
        Self {
            coefficients,
            stated: subjects.penalty,
            faint: 1e-8 * subjects.total_weight,
            columns: (0..width).map(summarise).collect(),
        }
    }

    pub(crate) fn log_prior(&self) -> f64 {
        let of_column = |&(_, q): &(f64, f64)| self.stated * q + self.faint * q.ln_1p();
        -0.5 * self.columns.iter().map(of_column).sum::<f64>()
    }

    fn stiffness(&self, index: usize) -> f64 {
        self.stated + self.faint / (1.0 + self.columns[index % self.columns.len()].1)
    }

    pub(super) fn pull(&self, index: usize) -> f64 {
        self.stiffness(index)
            * (self.coefficients[index] - self.columns[index % self.columns.len()].0)
    }

    /// Adds the curvature of the quadratic that touches the penalty from above.
    pub(crate) fn add_curvature(&self, matrix: &mut Array2<f64>) {
        let (size, width) = (self.coefficients.len(), self.columns.len());
        let classes = (size / width + 1) as f64;
        for i in 0..size {
            for j in (i % width..size).step_by(width) {
                matrix[[i, j]] += self.stiffness(i) * (f64::from(i == j) - classes.recip());
            }
        }
    }
}

/// The projection on the directions in which only the faint penalty holds the coefficients, if
/// there are any. Along them, every row that they move is already certain of its class.
pub(crate) fn infinite_directions(
    curvature: &Array2<f64>,
    subjects: &Subjects<'_>,
) -> Option<Array2<f64>> {
    // Priors that are in doubt give a curvature near a quarter for each subject.
    let threshold = Array2::eye(curvature.nrows()) * (1e-6 * subjects.total_weight);
    if subjects.penalty > 0.0 || curvature.is_empty() || (curvature - &threshold).cholesky().is_ok()
    {
        return None;
    }
    // Its eigenvalues are above a half in those directions alone, and each round sharpens that.
    let mut projection = (curvature + &threshold).invc_inplace().ok()?.dot(&threshold);
    for _ in 0..20 {
        let square = projection.dot(&projection);
        projection = 3.0 * &square - 2.0 * square.dot(&projection);
    }
    Some(projection)
}
