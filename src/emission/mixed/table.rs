//! Between named columns and a product's table.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::parts::{Product, Variable};
use crate::data::column::{Column, Kind};
use crate::data::columns::Columns;
use crate::data::labels::invalid_column;
use crate::emission::binomial::Trials;
use crate::emission::contract::Emission;
use crate::emission::discrete::answers::{Answers, MISSING};
use crate::emission::discrete::encoding::Encoding;
use crate::emission::poisson::Rates;
use crate::emission::table::Table;
use crate::error::Result;

impl Product {
    /// From the columns of `data` that depend on the class, in order, but that a block of
    /// correlated ones stands where its first does, and dependent ones follow what they depend on.
    /// Categories are those declared, or else those that counted rows hold.
    pub(crate) fn learn(data: &Columns, is_counted: impl Fn(usize) -> bool) -> Result<Self> {
        let (mut firsts, columns) = (FxHashMap::default(), data.checked()?.iter().enumerate());
        let mut placed: Vec<(usize, usize, &Column)> = columns
            .filter(|(_, column)| !column.kind.is_predictor())
            .map(|(at, column)| {
                (column.block.map_or(at, |block| *firsts.entry(block).or_insert(at)), at, column)
            })
            .collect();
        let all = data.checked()?;
        if let Some((.., odd)) =
            placed.iter().find(|(first, _, it)| all[*first].parent != it.parent)
        {
            let problem = "is `correlated` with a column that does not depend on the same one";
            return Err(invalid_column(&odd.name, None, problem));
        }
        placed.sort_by_key(|&(first, _, it)| {
            (it.parent.unwrap_or(first), it.parent.is_some(), first)
        });
        let variable = |(first, at, column): (usize, usize, &Column)| {
            let mut variable = Variable::new(&column.name, column.kind);
            variable.is_dependent = column.parent.is_some();
            match column.kind {
                Kind::Categorical if column.is_declared => variable.labels = column.labels.clone(),
                Kind::Categorical => variable.labels = column.labels_seen(&is_counted),
                Kind::Poisson => variable.exposure = Rates::new(1, &column.sizes).exposure,
                _ => variable.is_correlated = first != at,
            }
            variable
        };
        Self::new(placed.into_iter().map(variable).collect())
    }

    /// The distinct rows of `data`, whose columns are found by name, and the pattern of each row.
    /// Also returns the rows that are not counted and hold an unknown label.
    pub(crate) fn read(
        &self,
        data: &Columns,
        is_counted: impl Fn(usize) -> bool,
    ) -> Result<(Table, Vec<u32>, Vec<u32>)> {
        let (rows, mut foreign_rows) = (data.rows()?, Vec::new());
        let mut lines = vec![Cow::default(); self.width];
        for (item, variable) in self.variables.iter().enumerate() {
            let column = data.find(&variable.name, &[variable.kind])?;
            if variable.kind == Kind::Categorical {
                let levels = column.levels_among(&variable.labels, &is_counted)?;
                let is_foreign = |&row: &usize| levels[row].is_nan() && !column.cells[row].is_nan();
                foreign_rows.extend((0..rows).filter(is_foreign).map(|row| row as u32));
                lines[item] = levels.into();
            } else if matches!(variable.kind, Kind::Binomial | Kind::Poisson) {
                variable.require_sizes(&column.sizes)?;
                let size = |row: usize| column.sizes.get(row).copied().unwrap_or(1.0);
                let line = |at| {
                    (0..rows).map(|row| variable.cell(at, column.cells[row], size(row))).collect()
                };
                (lines[item], lines[self.size_cell(item)]) = (line(0), line(1));
            } else {
                lines[item] = column.cells[..].into();
            }
        }
        if self.has_dependence() || !self.variables.iter().all(Variable::is_discrete) {
            // The lines left empty follow from the others.
            let cell = |row: usize, line: usize| lines[line].get(row).copied().unwrap_or(0.0);
            let (table, of_row) =
                Table::dense_from((rows, self.width), cell, |row| self.complete(row));
            return Ok((table, of_row, foreign_rows));
        }
        let level = |cell: f64| if cell.is_nan() { MISSING } else { cell as u8 };
        let cells = (0..rows).flat_map(|row| lines.iter().map(move |line| level(line[row])));
        let answers = Answers { rows, cells: cells.collect(), ..Answers::new(self.width, false) };
        let (encoding, of_row) = Encoding::of_items(&self.simplexes, &answers);
        Ok((Table::Packed(encoding), of_row, foreign_rows))
    }

    /// A column with no cells for each item, with any trials or exposures from `given`.
    pub(crate) fn blank_columns(&self, given: Option<&Columns>) -> Result<Vec<Column>> {
        let column = |(item, variable): (usize, &Variable)| {
            let Variable { name, kind, labels, .. } = variable;
            let mut column = Column::new(name, *kind, Vec::new());
            (column.labels, column.is_declared) = (labels.clone(), true);
            let is_in_block = self.variables[item..].iter().take(2).any(|it| it.is_correlated);
            column.block = self.variables[..=item]
                .iter()
                .rposition(|it| !it.is_correlated)
                .filter(|_| is_in_block);
            column.parent = variable.is_dependent.then(|| self.part_of(item).items.start);
            let is_wanted = |given: &&Columns| {
                variable.require_sizes(&[]).is_err() || given.find(name, &[Kind::Poisson]).is_ok()
            };
            if let Some(given) = given.filter(is_wanted) {
                column.sizes = given.find(name, &[*kind])?.sizes.clone();
            }
            if let Some(row) = column.sizes.iter().position(|size| size.is_nan()) {
                return Err(invalid_column(
                    name,
                    Some(row),
                    "has no trials or exposure to draw from",
                ));
            }
            variable.require_sizes(&column.sizes).map(|()| column)
        };
        self.variables.iter().enumerate().map(column).collect()
    }
}

impl Variable {
    /// Checks that a column has the trials or exposures that it needs.
    fn require_sizes(&self, sizes: &[f64]) -> Result<()> {
        let problem = match self.kind {
            _ if !sizes.is_empty() => return Ok(()),
            Kind::Binomial => "needs each row's trials",
            Kind::Poisson if self.exposure.is_some() => "needs each row's exposure, as in the fit",
            _ => return Ok(()),
        };
        Err(invalid_column(&self.name, None, problem))
    }

    /// One of the cells that a binomial or Poisson part keeps about a row.
    #[inline]
    fn cell(&self, at: usize, answer: f64, size: f64) -> f64 {
        match self.kind {
            Kind::Binomial => Trials::cells(answer, size)[at],
            _ => Rates { columns: 1, exposure: self.exposure }.cell(at, || answer, size),
        }
    }
}
