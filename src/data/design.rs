//! Covariates and factors as the columns of a regression.

use std::ops::Range;

use ndarray::Array2;

use super::column::{Column, Kind};
use super::columns::Columns;
use super::labels::{invalid_column, listed};
use crate::error::{Error, Result, require_at_most};
use crate::limits;

/// A covariate, or a factor with a column of zeros and ones for each level but its first.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Term {
    pub(crate) name: String,
    /// The reference comes first. A covariate has none.
    pub(crate) levels: Vec<String>,
}

impl Term {
    fn learn(column: &Column, is_counted: impl Fn(usize) -> bool) -> Result<Self> {
        let name = column.name.clone();
        if column.kind == Kind::Covariate {
            return Ok(Self { name, levels: Vec::new() });
        }
        let mut levels = column.labels_seen(is_counted);
        if let Some(reference) = &column.reference {
            let place = levels.iter().position(|level| level == reference).ok_or_else(|| {
                let seen = listed(&levels);
                let problem = format!("has no row at its reference {reference:?}, only at {seen}");
                invalid_column(&name, None, problem)
            })?;
            levels[..=place].rotate_right(1);
        }
        match levels.len() {
            ..2 => Err(invalid_column(&name, None, "has fewer than two levels; remove it")),
            2..=limits::MATRIX_SIDE => Ok(Self { name, levels }),
            many => Err(invalid_column(&name, None, format!("has {many} levels; is it an id?"))),
        }
    }

    fn width(&self) -> usize {
        self.levels.len().max(2) - 1
    }

    pub(crate) fn kind(&self) -> Kind {
        if self.levels.is_empty() { Kind::Covariate } else { Kind::Factor }
    }
}

/// How named columns become a matrix, which has no intercept. It holds no rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Design {
    pub(crate) terms: Vec<Term>,
}

impl Design {
    /// From the covariates and factors among `data`, with the levels that counted rows hold.
    pub(crate) fn learn(data: &Columns, is_counted: impl Fn(usize) -> bool) -> Result<Self> {
        let predictors = data.checked()?.iter().filter(|column| column.kind.is_predictor());
        let terms = predictors.map(|column| Term::learn(column, &is_counted));
        Ok(Self { terms: terms.collect::<Result<_>>()? })
    }

    pub(crate) fn width(&self) -> usize {
        self.terms.iter().map(Term::width).sum()
    }

    /// Each term with its columns of the matrix.
    pub(crate) fn spans(&self) -> impl Iterator<Item = (&Term, Range<usize>)> {
        self.terms.iter().scan(0, |end, term| {
            *end += term.width();
            Some((term, *end - term.width()..*end))
        })
    }

    /// A name for each column of the matrix, such as `age` or `region = South`.
    pub(crate) fn names(&self) -> Vec<String> {
        let names = |Term { name, levels }: &Term| match levels.get(1..) {
            None => vec![name.clone()],
            Some(others) => others.iter().map(|level| format!("{name} = {level}")).collect(),
        };
        self.terms.iter().flat_map(names).collect()
    }

    /// The rows of `data`, whose columns are found by name. A missing cell is NaN throughout its
    /// term. A row that is not counted may hold an unknown level, which reads as the reference.
    pub(crate) fn matrix(
        &self,
        data: &Columns,
        is_counted: impl Fn(usize) -> bool,
    ) -> Result<Array2<f64>> {
        let (rows, width) = (data.rows()?, self.width());
        require_at_most("the number of covariates", width, limits::MATRIX_SIDE)?;
        let cells = rows.saturating_mul(width);
        require_at_most("the number of cells of covariates", cells, limits::STORED_NUMBERS)?;
        let mut matrix = Array2::zeros((rows, width));
        for (term, span) in self.spans() {
            let column = data.find(&term.name, &[term.kind()])?;
            let levels = (term.kind() == Kind::Factor)
                .then(|| column.levels_among(&term.levels, &is_counted))
                .transpose()?;
            for (row, &cell) in column.cells.iter().enumerate() {
                for (at, level) in span.clone().zip(1..) {
                    matrix[[row, at]] = match &levels {
                        Some(levels) if !cell.is_nan() => {
                            f64::from(levels[row] == f64::from(level))
                        }
                        _ => cell,
                    };
                }
            }
        }
        Ok(matrix)
    }

    /// Names the first missing cell of a [`matrix`](Self::matrix).
    pub(crate) fn require_complete(&self, matrix: &Array2<f64>) -> Result<()> {
        self.spans().try_for_each(|(term, span)| {
            let problem = "is missing, but predicts the class; with `skip_missing_predictors` a fit \
                           leaves such rows out, and a prediction takes the average";
            match matrix.column(span.start).iter().position(|cell| cell.is_nan()) {
                None => Ok(()),
                row => Err(invalid_column(&term.name, row, problem)),
            }
        })
    }

    /// Gives a covariate that `error` knows by number its name.
    pub(crate) fn name_in(&self, error: Error) -> Error {
        let Error::RedundantCovariate { covariate } = error else { return error };
        let Some((term, span)) = self.spans().find(|(_, span)| span.contains(&covariate)) else {
            return error;
        };
        let level = term.levels.get(1 + covariate - span.start);
        let problem = format!(
            "{}is constant or a combination of earlier covariates; remove it (the intercept is \
             added for you)",
            level.map_or(String::new(), |level| format!("has a level, {level:?}, that "))
        );
        invalid_column(&term.name, None, problem)
    }
}
