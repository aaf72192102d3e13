//! Class membership of training rows and of new ones.

use ndarray::{Array1, Array2, ArrayRef2, ArrayView1};

use super::families::family::Family;
use super::fitting::pass::Pass;
use super::fitting::patterns::Patterns;
use super::membership::covariates::Covariates;
use super::model::Mixture;
use super::parameters::values::Parameters;
use crate::emission::contract::line;
use crate::error::{Error, Result, require_size};
use crate::{Fit, Number};

/// What parameters say about new rows, in the rows' order.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// The probability of each class given the row, rows by classes.
    pub posterior: Array2<f64>,
    /// The most probable class of each row.
    pub modal_classes: Vec<usize>,
    /// The log-probability of each row's answers, which for measurements is a log density.
    pub log_density: Array1<f64>,
}

impl<F: Family> Fit<Mixture<F>> {
    /// The probability of each class given each training row, in input order, rows by classes.
    ///
    /// A row of count zero that the fit deems impossible gets the classes' weights.
    pub fn posterior(&self) -> Array2<f64> {
        posterior(self.pass()).0
    }

    /// The most probable class of each training row.
    pub fn modal_classes(&self) -> Vec<usize> {
        self.pass().patterns.for_rows(&self.pass().modal_classes())
    }

    pub(super) fn pass(&self) -> Pass<'_> {
        self.model().likelihood.pass(&self.params().inner)
    }
}

impl Pass<'_> {
    /// The most probable class of each pattern.
    pub(super) fn modal_classes(self) -> Vec<usize> {
        self.collect(|scored, found| {
            let rows = scored.posteriors.columns().into_iter().zip(scored.densities);
            found.extend(rows.map(|(row, density)| {
                mode(if density.is_finite() { row } else { self.params.weights().into() })
            }));
        })
    }
}

pub(super) fn mode(shares: ArrayView1<'_, f64>) -> usize {
    (1..shares.len()).fold(0, |best, class| if shares[class] > shares[best] { class } else { best })
}

/// Posteriors of the rows, and log-densities of the patterns.
fn posterior(pass: Pass<'_>) -> (Array2<f64>, Vec<f64>) {
    let (classes, rows) = (pass.params.classes(), pass.patterns.rows());
    let of_patterns = pass.collect(|scored, found| {
        let first = found.len();
        found.resize(first + scored.patterns.len() * (classes + 1), 0.0);
        for (class, &weight) in pass.params.weights().iter().enumerate() {
            let own =
                found[first..].chunks_exact_mut(classes + 1).zip(line(scored.posteriors, class));
            for ((own, &share), &density) in own.zip(scored.densities) {
                (own[class], own[classes]) =
                    (if density.is_finite() { share } else { weight }, density);
            }
        }
    });
    let mut of_rows = Vec::with_capacity(rows * classes);
    for &pattern in &pass.patterns.of_row {
        of_rows.extend_from_slice(&of_patterns[pattern as usize * (classes + 1)..][..classes]);
    }
    let densities = of_patterns.into_iter().skip(classes).step_by(classes + 1).collect();
    (
        Array2::from_shape_vec((rows, classes), of_rows).expect("one row was added for each"),
        densities,
    )
}

/// The covariates that `params` need for new rows, checked but not yet standardised.
pub(super) fn read_covariates<X: Number>(
    params: &Parameters,
    given: Option<&ArrayRef2<X>>,
    rows: usize,
) -> Result<Option<Array2<f64>>> {
    let needed = params.layout.membership.covariates();
    require_size("the number of covariates given", given.map_or(0, |given| given.ncols()), needed)?;
    given.filter(|_| needed > 0).map(|given| Covariates::read(given, rows)).transpose()
}

/// New rows with the covariates that `params` need.
pub(super) fn with_covariates<X: Number>(
    params: &Parameters,
    patterns: Patterns,
    covariates: Option<&ArrayRef2<X>>,
) -> Result<Patterns> {
    let Some(values) = read_covariates(params, covariates, patterns.rows())? else {
        return Ok(patterns);
    };
    let (patterns, values) = patterns.split_by(&values);
    let covariates = Covariates::new(&values, params.layout.membership.basis())?;
    Ok(Patterns { covariates, ..patterns })
}

pub(super) fn predict<X: Number>(
    params: &Parameters,
    patterns: Patterns,
    covariates: Option<&ArrayRef2<X>>,
) -> Result<Prediction> {
    patterns.require_room(params.classes())?;
    let patterns = with_covariates(params, patterns, covariates)?;
    let (posterior, densities) = posterior(Pass { patterns: &patterns, params });
    if let Some(row) = patterns.find_row(|pattern| !densities[pattern].is_finite()) {
        return Err(Error::ImpossibleRow { row });
    }
    let modal_classes = posterior.rows().into_iter().map(mode).collect();
    Ok(Prediction { posterior, modal_classes, log_density: patterns.for_rows(&densities).into() })
}
