//! Predictors of classes that are already fixed, by Vermunt's correction.
//!
//! The last step is itself a mixture: its one item is the assigned class, whose probabilities
//! within each true class are known.

use std::sync::Arc;

use ndarray::Array2;

use super::first_step::FirstStep;
use super::log_odds::LogOdds;
use crate::data::design::Design;
use crate::emission::known::Known;
use crate::emission::table::Table;
use crate::error::{Error, Result, require_size};
use crate::models::Columns;
use crate::models::mixture::families::family::Family;
use crate::models::mixture::fitting::likelihood::Likelihood;
use crate::models::mixture::fitting::patterns::Patterns;
use crate::models::mixture::model::Mixture;
use crate::models::mixture::parameters::typed::MixtureParams;
use crate::models::mixture::parameters::values::Parameters;
use crate::{Em, Fit};

impl<F: Family> Fit<Mixture<F>> {
    /// How the covariates and factors among `data` predict the classes, which do not move.
    ///
    /// Each row is assigned to its likeliest class, and a multinomial logit is fitted by maximum
    /// likelihood with the classification table held fixed. Standard errors carry the uncertainty
    /// of this fit, and follow its [`Survey`](crate::Survey). Its penalty applies here too.
    ///
    /// # Errors
    /// A wrong number of rows; a covariate that is redundant, or missing unless `data` allows that;
    /// one class; a fit that is not identified, or has a class that is no row's likeliest.
    pub fn class_predictors(&self, data: &Columns) -> Result<LogOdds> {
        require_size("the number of rows of covariates", data.rows()?, self.model().rows())?;
        let first = FirstStep::of(self)?;
        let skipped = data.skipped_rows()?;
        let mut weights: Vec<f64> =
            (0..first.rows()).map(|row| first.sampling.total(row)).collect();
        skipped.iter().for_each(|&row| weights[row] = 0.0);
        let is_counted = |row: usize| weights[row] > 0.0;
        if !(0..first.rows()).any(is_counted) {
            let what = "the table, once rows with a missing covariate are left out,";
            return Err(Error::Empty { what });
        }
        let design = Design::learn(data, is_counted)?;
        let mut covariates = design.matrix(data, is_counted)?;
        (0..first.rows())
            .filter(|&row| !is_counted(row))
            .for_each(|row| covariates.row_mut(row).fill(0.0));
        design.require_complete(&covariates)?;

        let (classes, errors) = (first.classes(), &first.classification.probabilities);
        let assigned = Table::Dense(Array2::from_shape_fn((1, classes), |(_, class)| class as f64));
        let of_row = (0..first.rows()).map(|row| first.assigned(row) as u32).collect();
        let (patterns, known) = (Patterns::new((assigned, of_row)), Arc::new(Known(errors.ln())));
        let start = Parameters::new(known.clone(), self.params().inner.weights(), &[])?;
        let model = Mixture::<F>::from_patterns(known, patterns, Some(weights.clone()), classes)?
            .with_covariates(&covariates)
            .map_err(|error| design.name_in(error))?
            .with_covariate_names(design.names())?
            .with_penalty(self.model().likelihood.penalty)?
            .with_layout(|layout| layout.design = Arc::new(design))?;
        let last = Em::new().fit_from(model, MixtureParams::from_inner(start))?;

        let mut log_odds = last.log_odds()?;
        let [directions, _] = last.moves(last.params().inner.layout.membership())?;
        let variance = score_variance(&first, &last, is_counted)?;
        log_odds.spread = directions.t().dot(&variance).dot(&directions);
        log_odds.design_freedom = first.sampling.degrees_of_freedom();
        log_odds.skipped_rows = skipped.len();
        Ok(log_odds.measured())
    }
}

/// The variance of the last step's summed score. A row's is its posterior less its prior, times
/// its covariates.
fn score_variance<F: Family>(
    first: &FirstStep<'_>,
    last: &Fit<Mixture<F>>,
    is_counted: impl Fn(usize) -> bool,
) -> Result<Array2<f64>> {
    let (Likelihood { patterns, counts, .. }, classes) =
        (&last.model().likelihood, first.classes());
    let (lines, errors) = (&patterns.covariates.lines, &first.classification.probabilities);
    let mut slopes = first.slopes((classes - 1) * lines.nrows())?;
    let mut residuals = Array2::zeros((classes, patterns.len()));
    last.pass().visit(0..patterns.len(), usize::MAX, |scored| {
        let (cells, rows) = (patterns.table.cells(scored.patterns.clone()), scored.patterns.len());
        for (at, pattern) in scored.patterns.enumerate().filter(|it| counts.weights[it.1] > 0.0) {
            let (assigned, posterior) = (cells[[0, at]] as usize, scored.posteriors.column(at));
            let prior = |class: usize| scored.priors[class * rows + at];
            let density: f64 = (0..classes).map(|own| prior(own) * errors[[own, assigned]]).sum();
            for (class, other) in (1..classes).flat_map(|a| (0..classes).map(move |b| (a, b))) {
                residuals[[class, pattern]] = posterior[class] - prior(class);
                let share = counts.weights[pattern] * prior(other) / density;
                let slope = share * (f64::from(class == other) - posterior[class]);
                for (column, value) in lines.column(pattern).iter().enumerate() {
                    slopes[[(class - 1) * lines.nrows() + column, other, assigned]] +=
                        slope * value;
                }
            }
        }
    });
    first.covariance(slopes, |row, effects| {
        let (pattern, counted) = (patterns.of_row[row] as usize, f64::from(is_counted(row)));
        for (class, effects) in (1..).zip(effects.chunks_exact_mut(lines.nrows())) {
            for (effect, value) in effects.iter_mut().zip(lines.column(pattern)) {
                *effect = counted * residuals[[class, pattern]] * value;
            }
        }
    })
}
