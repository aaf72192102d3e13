//! The tidy table of estimates.

use std::fmt;

use crate::report::text::{figure_as_asked, rows_shown, write_omitted, write_table};

/// Named estimates with their standard errors and intervals, one row each.
///
/// It prints as a table. `{:.2}` sets the decimals, and `{:#}` shows more than 40 rows.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Estimates {
    level: f64,
    rows: Vec<Estimate>,
}

/// One row of [`Estimates`]. It is flat, so with the `serde` feature a CSV writer takes it as it
/// is.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Estimate {
    /// What is estimated.
    pub name: String,
    /// The estimate.
    pub value: f64,
    /// Its standard error, unless `caveat` says why there is none.
    pub standard_error: Option<f64>,
    /// The lower end of its interval.
    pub lower: Option<f64>,
    /// The upper end of its interval.
    pub upper: Option<f64>,
    /// Why there is no standard error, or why the interval falls short.
    pub caveat: Option<Caveat>,
}

/// Why an [`Estimate`] has no standard error, or no interval to trust.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Caveat {
    /// The model holds it fixed.
    Fixed,
    /// The maximum lies on a bound of its range.
    OnBoundary,
    /// It is within two standard errors of a bound, where a Wald interval covers less than it
    /// claims. The error and the interval are still given.
    NearBoundary,
    /// Other values fit the data as well.
    Undetermined,
    /// It was infinite in some refits of a bootstrap. Its error is that over the others, and its
    /// interval allows for all.
    InfiniteInRefits,
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Fixed => "fixed",
            Self::OnBoundary => "on boundary",
            Self::NearBoundary => "near boundary",
            Self::Undetermined => "undetermined",
            Self::InfiniteInRefits => "infinite in some refits",
        })
    }
}

impl Estimate {
    /// A row that holds a value alone.
    pub(crate) fn new(name: String, value: f64) -> Self {
        Self { name, value, standard_error: None, lower: None, upper: None, caveat: None }
    }

    fn cells(&self, f: &fmt::Formatter<'_>) -> Vec<String> {
        let spread = self.standard_error.unwrap_or(self.value.abs() / 100.0);
        let text = |value: f64| figure_as_asked(f, value, spread);
        let ends = self.lower.zip(self.upper);
        let interval = ends.map(|(lower, upper)| format!("{} to {}", text(lower), text(upper)));
        let last = self.caveat.map(|caveat| caveat.to_string()).or(interval);
        let first = [self.name.clone(), text(self.value)];
        first.into_iter().chain(self.standard_error.map(text)).chain(last).collect()
    }
}

impl Estimates {
    pub(crate) fn new(level: f64, rows: Vec<Estimate>) -> Self {
        Self { level, rows }
    }

    /// The confidence level of the intervals.
    pub fn level(&self) -> f64 {
        self.level
    }

    /// The rows, in the order of the rows of `covariance()`.
    pub fn rows(&self) -> &[Estimate] {
        &self.rows
    }

    /// The row of that name.
    pub fn row(&self, name: &str) -> Option<&Estimate> {
        self.rows.iter().find(|row| row.name == name)
    }
}

impl fmt::Display for Estimates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = rows_shown(f, self.rows.len(), 40);
        let mut lines: Vec<_> = self.rows[..shown].iter().map(|row| row.cells(f)).collect();
        let interval = format!("{}% interval", (self.level * 1e12).round() / 1e10);
        let headings = ["", "estimate", "std. error", &interval].map(String::from);
        let has_inference = lines.iter().any(|line| line.len() > 2);
        lines.insert(0, headings[..if has_inference { 4 } else { 2 }].to_vec());
        write_table(f, &lines)?;
        write_omitted(f, self.rows.len() - shown, "parameters")
    }
}
