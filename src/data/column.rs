//! One named column, and what each kind may hold.

use rustc_hash::FxHashMap;

use super::labels::{invalid_column, listed};
use crate::error::{Error, Result};
use crate::limits;

/// The largest Poisson count, which a float holds exactly with room to spare.
pub(crate) const MOST_EVENTS: u64 = 1_000_000_000_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub(crate) enum Kind {
    Binary,
    Categorical,
    Binomial,
    Poisson,
    #[default]
    Normal,
    Covariate,
    Factor,
}

impl Kind {
    /// Whether it predicts the class, where the others depend on it.
    pub(crate) fn is_predictor(self) -> bool {
        matches!(self, Self::Covariate | Self::Factor)
    }

    /// Refuses the column `name`, of this kind, unless it is of one of those `wanted`.
    pub(crate) fn require(self, name: &str, wanted: &[Self]) -> Result<()> {
        if wanted.contains(&self) {
            return Ok(());
        }
        let call = |kind: &Self| format!("`{kind:?}`").to_lowercase();
        let wanted = wanted.iter().map(call).collect::<Vec<_>>().join(" or ");
        Err(invalid_column(name, None, format!("is {}, but must be {wanted}", call(&self))))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    /// NaN is missing. A label is its place in `labels`.
    pub(crate) cells: Vec<f64>,
    pub(crate) labels: Vec<String>,
    /// Whether the labels were declared, and so are categories even if no row holds them.
    pub(crate) is_declared: bool,
    pub(crate) reference: Option<String>,
    /// Each row's trials or exposure; empty if there are none.
    pub(crate) sizes: Vec<f64>,
    /// Normal columns that are correlated share this number.
    pub(crate) block: Option<usize>,
    /// The place of the column that it depends on within a class.
    pub(crate) parent: Option<usize>,
}

impl Column {
    pub(crate) fn new(name: &str, kind: Kind, cells: Vec<f64>) -> Self {
        Self { name: name.into(), kind, cells, ..Self::default() }
    }

    /// Names the first cell, number of trials or exposure that is out of its range.
    pub(crate) fn validate(&self) -> Result<()> {
        let place = |row| format!("row {row} of column {:?}", self.name);
        for (row, &cell) in self.cells.iter().enumerate() {
            let size = self.sizes.get(row).copied().unwrap_or(1.0);
            if let Some(expected) = size_fault(self.kind, cell, size) {
                let what = if self.kind == Kind::Poisson { "exposure" } else { "number of trials" };
                let place = format!("the {what} in {}", place(row));
                return Err(Error::invalid(place, size, expected));
            }
            if let Some(expected) = cell_fault(self.kind, cell, size) {
                return Err(Error::invalid(place(row), cell, expected));
            }
        }
        Ok(())
    }

    /// The labels that some counted row holds, in order.
    pub(crate) fn labels_seen(&self, is_counted: impl Fn(usize) -> bool) -> Vec<String> {
        let mut is_seen = vec![false; self.labels.len()];
        for (row, &level) in self.cells.iter().enumerate() {
            if !level.is_nan() && is_counted(row) {
                is_seen[level as usize] = true;
            }
        }
        let seen = self.labels.iter().zip(is_seen).filter(|(_, is_seen)| *is_seen);
        seen.map(|(label, _)| label.clone()).collect()
    }

    /// Each row's place among `known` labels. Any other label is missing in a row that is not
    /// counted, and an error in one that is.
    pub(crate) fn levels_among(
        &self,
        known: &[String],
        is_counted: impl Fn(usize) -> bool,
    ) -> Result<Vec<f64>> {
        let index: FxHashMap<_, _> = known.iter().zip(0u32..).collect();
        let places: Vec<_> = self.labels.iter().map(|label| index.get(label).copied()).collect();
        let place = |(row, &level): (usize, &f64)| match (!level.is_nan())
            .then(|| places[level as usize])
        {
            Some(Some(place)) => Ok(place.into()),
            Some(None) if is_counted(row) => {
                let (label, known) = (&self.labels[level as usize], listed(known));
                let problem = format!("holds {label:?}, which is not among its labels {known}");
                Err(invalid_column(&self.name, Some(row), problem))
            }
            _ => Ok(f64::NAN),
        };
        self.cells.iter().enumerate().map(place).collect()
    }
}

fn is_whole(value: f64, most: f64) -> bool {
    (0.0..=most).contains(&value) && value == value as i64 as f64
}

/// What a cell out of `size` trials or units of exposure must be, if it is not.
#[inline]
pub(crate) fn cell_fault(kind: Kind, cell: f64, size: f64) -> Option<&'static str> {
    let (holds, expected) = match kind {
        Kind::Binary => {
            (cell == 0.0 || cell == 1.0, "0, 1 or missing; a `categorical` column takes any codes")
        }
        Kind::Binomial => (is_whole(cell, size), "a whole number from 0 to the row's trials"),
        Kind::Poisson if size == 0.0 => (cell == 0.0, "0, since the exposure is 0"),
        Kind::Poisson => (is_whole(cell, MOST_EVENTS as f64), "a whole number from 0 to 1e15"),
        Kind::Normal => {
            (cell.abs() <= limits::MAGNITUDE, "missing, or finite and at most 1e60 in size")
        }
        _ => (cell.is_finite(), "finite, or missing (NaN or None)"),
    };
    (!holds && !cell.is_nan()).then_some(expected)
}

/// What the trials or the exposure of a cell must be, if they are not.
#[inline]
pub(crate) fn size_fault(kind: Kind, cell: f64, size: f64) -> Option<&'static str> {
    let (holds, expected) = match kind {
        Kind::Binomial => (is_whole(size, limits::TRIALS as f64), "a whole number from 0 to 1e12"),
        _ => (size == 0.0 || (1e-100..=1e100).contains(&size), "zero, or from 1e-100 to 1e100"),
    };
    (!(holds || cell.is_nan() && size.is_nan())).then_some(expected)
}
