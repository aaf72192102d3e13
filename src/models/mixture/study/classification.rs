//! How well rows can be assigned to classes.

use std::fmt;

use ndarray::{Array2, Axis};

use crate::Fit;
use crate::models::mixture::families::family::Family;
use crate::models::mixture::fitting::pass::Pass;
use crate::models::mixture::model::Mixture;
use crate::report::text::{with_decimals, write_table};

/// What comes of assigning each subject to its likeliest class. Each table has a row for each true
/// class and a column for each assigned one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Classification {
    /// The expected number of subjects.
    pub counts: Array2<f64>,
    /// The probability of being assigned so, given the true class. Rows sum to one.
    pub probabilities: Array2<f64>,
    /// The average posterior of the true class among those assigned. Columns sum to one, or to
    /// zero for a class that is nobody's likeliest.
    pub average_posteriors: Array2<f64>,
}

impl Classification {
    /// Of patterns with these `weights`, each `assigned` to a class.
    pub(super) fn new(pass: Pass<'_>, weights: &[f64], assigned: &[usize]) -> Self {
        let mut counts = Array2::zeros((pass.params.classes(), pass.params.classes()));
        pass.visit(0..weights.len(), usize::MAX, |scored| {
            for (class, posteriors) in scored.posteriors.rows().into_iter().enumerate() {
                let shares = scored.patterns.clone().zip(posteriors);
                shares.for_each(|(at, share)| counts[[class, assigned[at]]] += weights[at] * share);
            }
        });
        let shares =
            |axis| &counts / &(counts.sum_axis(axis).insert_axis(axis) + f64::MIN_POSITIVE);
        Self { probabilities: shares(Axis(1)), average_posteriors: shares(Axis(0)), counts }
    }
}

impl<F: Family> Fit<Mixture<F>> {
    /// The classification table and the average posteriors.
    pub fn classification(&self) -> Classification {
        let (pass, weights) = (self.pass(), &self.model().likelihood.counts.weights);
        Classification::new(pass, weights, &pass.modal_classes())
    }
}

impl fmt::Display for Classification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (classes, decimals) = (self.counts.nrows(), f.precision().unwrap_or(3));
        let cell = |row: usize, column: usize| match (row, column) {
            (0, 0) => String::new(),
            (0, assigned) => format!("Assigned to {assigned}"),
            (class, 0) => format!("Class {class}"),
            _ => {
                let at = [row - 1, column - 1];
                let share = with_decimals(self.average_posteriors[at], decimals);
                format!("{} ({share})", with_decimals(self.counts[at], 1))
            }
        };
        let row = |row| (0..=classes).map(|column| cell(row, column)).collect();
        write_table(f, &(0..=classes).map(row).collect::<Vec<_>>())?;
        writeln!(f, "Expected subjects, with average posteriors in parentheses.")
    }
}
