//! A data set: its distinct patterns, and which row is which.

use std::sync::Arc;

use ndarray::{Array2, ArrayRef2};

use crate::data::counts::Counts;
use crate::data::distinct::{Distinct, float_word};
use crate::emission::table::Table;
use crate::error::{Result, require_at_most};
use crate::models::mixture::membership::covariates::Covariates;

#[derive(Debug)]
pub(crate) struct Patterns {
    pub(crate) table: Table,
    pub(crate) covariates: Covariates,
    pub(crate) of_row: Vec<u32>,
    /// Rows of count zero that hold a code which no counted row has.
    pub(crate) foreign_rows: Vec<u32>,
}

impl Patterns {
    pub(crate) fn new((table, of_row): (Table, Vec<u32>)) -> Self {
        Self { table, covariates: Covariates::default(), of_row, foreign_rows: Vec::new() }
    }

    /// The same answers, split wherever the rows of `values` differ, and each new pattern's values.
    pub(crate) fn split_by(&self, values: &ArrayRef2<f64>) -> (Self, Array2<f64>) {
        let cells = values.as_standard_layout();
        let (cells, width) = (cells.as_slice().unwrap_or_default(), values.ncols());
        let words = |row: usize| cells[row * width..][..width].iter().map(|&cell| float_word(cell));
        let key = |row: usize| words(row).chain([self.of_row[row].into()]);
        let Distinct { examples, of_row } = Distinct::by_key(self.rows(), key);
        let examples: Vec<usize> = examples.into_iter().map(|row| row as usize).collect();
        let old: Vec<usize> = examples.iter().map(|&row| self.of_row[row] as usize).collect();
        let split = Self::new((self.table.select(&old), of_row));
        let own = Array2::from_shape_fn((old.len(), width), |(at, column)| {
            cells[examples[at] * width + column]
        });
        (Self { foreign_rows: self.foreign_rows.clone(), ..split }, own)
    }

    pub(crate) fn count(&self, row_counts: Option<Arc<Vec<f64>>>, items: usize) -> Counts {
        Counts::new(row_counts, &self.of_row, self.len(), &self.table.blank_patterns(items))
    }

    pub(crate) fn len(&self) -> usize {
        self.table.patterns()
    }

    pub(crate) fn rows(&self) -> usize {
        self.of_row.len()
    }

    /// Checks that a posterior for every row could be held.
    pub(crate) fn require_room(&self, classes: usize) -> Result<()> {
        let numbers = self.rows().saturating_mul(classes);
        require_at_most("rows times classes", numbers, crate::limits::STORED_NUMBERS)
    }

    /// The first row whose pattern passes `test`.
    pub(crate) fn find_row(&self, test: impl Fn(usize) -> bool) -> Option<usize> {
        self.of_row.iter().position(|&pattern| test(pattern as usize))
    }

    /// Hands each row the value of its pattern.
    pub(crate) fn for_rows<T: Copy>(&self, of_patterns: &[T]) -> Vec<T> {
        self.of_row.iter().map(|&pattern| of_patterns[pattern as usize]).collect()
    }
}
