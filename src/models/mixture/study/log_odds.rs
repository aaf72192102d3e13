//! The coefficients of class membership, as journals print them.

use std::fmt;
use std::ops::Range;

use ndarray::{Array1, Array2};

use crate::data::labels::listed;
use crate::em::length;
use crate::error::{Error, Result, require, require_level};
use crate::models::mixture::families::family::Family;
use crate::models::mixture::model::Mixture;
use crate::numeric::special::student_quantile;
use crate::report::text::{figure_as_asked, p_value_text, with_decimals, write_table};
use crate::{Fit, WaldTest};

/// How covariates shift the odds of each class against a reference class.
///
/// It prints as a table, with a joint test for each covariate or factor.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LogOdds {
    /// A row for each class but the reference, with the intercept and then the slopes.
    pub coefficients: Array2<f64>,
    /// Their standard errors. NaN where the data leave a coefficient infinite or undetermined.
    pub standard_errors: Array2<f64>,
    /// The class that the others are measured against.
    pub reference: usize,
    /// Rows left out because a covariate was missing.
    pub skipped_rows: usize,
    /// The name of each column, and of each covariate or factor with its columns.
    names: Vec<String>,
    terms: Vec<(String, Range<usize>)>,
    /// A line for each coefficient: how far it moves in each of some directions, and along a ridge.
    moves: [Array2<f64>; 2],
    /// The covariance of the distances along those directions.
    pub(super) spread: Array2<f64>,
    pub(super) design_freedom: Option<f64>,
}

/// One row of [`LogOdds::table`]. It is flat, so with the `serde` feature a CSV writer takes it as
/// it is. A coefficient that is infinite or undetermined has only its value.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Coefficient {
    /// The class whose odds it shifts.
    pub class: usize,
    /// The class that those odds are against.
    pub reference: usize,
    /// The covariate, or the factor and its level.
    pub term: String,
    /// The change in log-odds for one unit.
    pub value: f64,
    /// Its standard error.
    pub standard_error: Option<f64>,
    /// The value over its standard error.
    pub z: Option<f64>,
    /// Two-sided, and from Student's t under a survey.
    pub p_value: Option<f64>,
    /// The exponential of the value.
    pub odds_ratio: Option<f64>,
    /// The lower end of the odds ratio's interval.
    pub odds_ratio_lower: Option<f64>,
    /// The upper end of the odds ratio's interval.
    pub odds_ratio_upper: Option<f64>,
}

impl<F: Family> Fit<Mixture<F>> {
    /// The coefficients of this fit's own covariates. For covariates that should not shape the
    /// classes, see [`class_predictors`](Self::class_predictors).
    ///
    /// # Errors
    /// There are no covariates or one class, and as for [`estimates`](Self::estimates).
    pub fn log_odds(&self) -> Result<LogOdds> {
        let layout = &self.model().likelihood.layout;
        let coefficients = self.params().coefficients().filter(|all| !all.is_empty());
        let coefficients = coefficients.ok_or_else(|| {
            Error::unavailable("a table of log-odds", "it needs covariates and two classes")
        })?;
        let names: Vec<String> =
            (0..coefficients.ncols()).map(|column| layout.term(column, 1)).collect();
        // Covariates that came as a matrix are a term each.
        let spans =
            layout.design.spans().map(|(term, at)| (term.name.clone(), at.start + 1..at.end + 1));
        let plain =
            (1 + layout.design.width()..names.len()).map(|at| (names[at].clone(), at..at + 1));
        let terms = spans.chain(plain).collect();
        let moves = self.moves(layout.coefficients())?;
        let (spread, design_freedom) = (Array2::eye(moves[0].ncols()), self.design_freedom()?);
        let skipped_rows = self.model().likelihood.skipped.len();
        let (standard_errors, reference) = Default::default();
        let unmeasured = LogOdds {
            coefficients,
            standard_errors,
            reference,
            skipped_rows,
            names,
            terms,
            moves,
            spread,
            design_freedom,
        };
        Ok(unmeasured.measured())
    }
}

impl LogOdds {
    /// The coefficient at `at`, and its moves, both in a unit that keeps their squares in range.
    fn scaled(&self, at: usize) -> Option<(f64, Array1<f64>, f64)> {
        let [unit, on_a_ridge] = [0, 1].map(|kind| length(&self.moves[kind].row(at)));
        let value = self.coefficients[[at / self.names.len(), at % self.names.len()]];
        (unit > on_a_ridge).then(|| (value / unit, &self.moves[0].row(at) / unit, unit))
    }

    pub(super) fn measured(mut self) -> Self {
        let error = |(line, column)| {
            let scaled = self.scaled(line * self.names.len() + column);
            scaled.map_or(f64::NAN, |(_, moves, unit)| {
                unit * moves.dot(&self.spread.dot(&moves)).max(0.0).sqrt()
            })
        };
        self.standard_errors = Array2::from_shape_fn(self.coefficients.dim(), error);
        self
    }

    fn class_of(&self, line: usize) -> usize {
        line + usize::from(line >= self.reference)
    }

    /// The same model, with another class as the reference.
    ///
    /// # Errors
    /// There is no such class.
    pub fn against(&self, reference: usize) -> Result<Self> {
        let lines = self.coefficients.nrows();
        let expected = format!("from 0 to {lines}");
        require(reference <= lines, "the reference class", reference as f64, &expected)?;
        let mut rebased = Self { reference, ..self.clone() };
        let contrasts = Array2::from_shape_fn((lines, lines), |(new, old)| {
            f64::from(self.class_of(old) == rebased.class_of(new))
                - f64::from(self.class_of(old) == reference)
        });
        rebased.coefficients = contrasts.dot(&self.coefficients);
        let contrasts = ndarray::linalg::kron(&contrasts, &Array2::eye(self.names.len()));
        rebased.moves = [0, 1].map(|kind| contrasts.dot(&self.moves[kind]));
        Ok(rebased.measured())
    }

    /// Every coefficient with its z, p and odds ratio, class by class.
    ///
    /// # Errors
    /// The level is not between 0 and 1.
    pub fn table(&self, level: f64) -> Result<Vec<Coefficient>> {
        require_level(level)?;
        let reach =
            -student_quantile((1.0 - level) / 2.0, self.design_freedom.unwrap_or(f64::INFINITY));
        let row = |((line, column), &value): ((usize, usize), &f64)| {
            let error = Some(self.standard_errors[[line, column]]).filter(|&error| error > 0.0);
            let ratio = |reach: f64| error.map(|error| (value + reach * error).exp());
            let (z, at) = (error.map(|error| value / error), line * self.names.len() + column);
            Coefficient {
                class: self.class_of(line),
                reference: self.reference,
                term: self.names[column].clone(),
                value,
                standard_error: error,
                z,
                p_value: self.test(&[at]).ok().map(|test| test.p_value),
                odds_ratio: ratio(0.0),
                odds_ratio_lower: ratio(-reach),
                odds_ratio_upper: ratio(reach),
            }
        };
        Ok(self.coefficients.indexed_iter().map(row).collect())
    }

    /// Tests that a covariate, or a factor with all its levels, shifts the odds of no class.
    ///
    /// # Errors
    /// There is no such term, or one of its coefficients is infinite or undetermined.
    pub fn joint_test(&self, term: &str) -> Result<WaldTest> {
        let Some((_, columns)) = self.terms.iter().find(|(name, _)| name == term) else {
            let known = listed(self.terms.iter().map(|(name, _)| name));
            return Err(Error::unavailable(TEST, format!("{term:?} is not among {known}")));
        };
        let of_line =
            |line: usize| columns.clone().map(move |column| line * self.names.len() + column);
        self.test(&(0..self.coefficients.nrows()).flat_map(of_line).collect::<Vec<_>>())
    }

    fn test(&self, places: &[usize]) -> Result<WaldTest> {
        let mut values = Array1::zeros(places.len());
        let mut moves = Array2::zeros((places.len(), self.spread.nrows()));
        for (line, &at) in places.iter().enumerate() {
            let name = &self.names[at % self.names.len()];
            let reason = || format!("a coefficient of {name:?} has no standard error");
            let (value, own, _) =
                self.scaled(at).ok_or_else(|| Error::unavailable(TEST, reason()))?;
            values[line] = value;
            moves.row_mut(line).assign(&own);
        }
        WaldTest::new(&values, moves.dot(&self.spread).dot(&moves.t()), self.design_freedom)
    }
}

const TEST: &str = "the joint test";

impl fmt::Display for LogOdds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let against = format!("Against class {}", self.reference + 1);
        let headings = [&against, "log-odds", "std. error", "z", "p", "odds ratio", "95% interval"];
        let mut rows = vec![headings.map(String::from).to_vec()];
        for row in self.table(0.95).map_err(|_| fmt::Error)? {
            let text = |value: f64, spread: f64| figure_as_asked(f, value, spread);
            let ratio = |ratio: Option<f64>| {
                ratio.map_or(String::new(), |ratio| text(ratio, ratio.max(1e-3)))
            };
            let mut cells = vec![format!("Class {}: {}", row.class + 1, row.term)];
            cells.extend(match (row.standard_error, row.z, row.p_value) {
                (Some(error), Some(z), Some(p)) => vec![
                    text(row.value, 10.0 * error),
                    text(error, 10.0 * error),
                    with_decimals(z, 2),
                    p_value_text(p).trim_start_matches(['p', ' ', '=']).into(),
                    ratio(row.odds_ratio),
                    format!("{} to {}", ratio(row.odds_ratio_lower), ratio(row.odds_ratio_upper)),
                ],
                _ => vec![text(row.value, row.value.abs()), "undetermined".into()],
            });
            rows.push(cells);
        }
        write_table(f, &rows)?;
        for (term, _) in &self.terms {
            let test = self.joint_test(term).map(|test| test.to_string());
            writeln!(f, "{term}: {}", test.unwrap_or_else(|error| error.to_string()))?;
        }
        match self.skipped_rows {
            0 => Ok(()),
            rows => writeln!(f, "Rows left out for a missing covariate: {rows}"),
        }
    }
}
