//! Bivariate residuals of tables that hold counts or measurements.
//!
//! An item's deviations are its answer less its mean in a class, or, for a categorical item, each
//! category's indicator less its probability. For two items, their products are summed over rows
//! and classes by posterior shares, and each sum is squared and divided by what independence within
//! classes makes its variance. For two categorical items that is Pearson's statistic. The rows that
//! answer both may differ from the rest, so they give the centres and the spreads.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Zip};

use crate::data::column::Kind;
use crate::emission::mixed::parts::Product;
use crate::emission::normal::Normal;
use crate::error::{Result, require_at_most};
use crate::limits;
use crate::models::mixture::fitting::pass::Pass;
use crate::models::mixture::parameters::values::Parameters;
use crate::numeric::algebra::{Entries, add_products};

/// An item's lines of deviations, which are one for each category if it is categorical.
struct Item {
    lines: Range<usize>,
    is_categorical: bool,
}

/// The residual of each pair of items that the model holds independent within a class.
pub(super) fn residuals(pass: Pass<'_>, weights: &[f64]) -> Result<Vec<((usize, usize), f64)>> {
    let (params, mut side) = (pass.params, 0);
    let (product, normal) = (params.emission_as::<Product>(), params.emission_as::<Normal>());
    let describe = |item: usize| {
        let labelled = product.filter(|it| it.variables[item].kind == Kind::Categorical);
        let first = side;
        side += labelled.map_or(1, |product| product.variables[item].labels.len());
        Item { lines: first..side, is_categorical: labelled.is_some() }
    };
    let items: Vec<Item> = (0..params.layout.emission.items()).map(describe).collect();
    require_at_most("the number of items and categories", side, limits::MATRIX_SIDE)?;

    let [mut products, mut variances] = [(); 2].map(|()| Array2::<f64>::zeros((side, side)));
    for class in 0..params.layout.classes {
        let part = |patterns| {
            let mut sums = [(); 6].map(|()| Array2::zeros((side, side)));
            pass.visit(patterns, 512, |scored| {
                let cells = pass.patterns.table.cells(scored.patterns.clone());
                let shares =
                    &scored.posteriors.row(class) * &ndarray::aview1(&weights[scored.patterns]);
                let [deviation, square, variance, given] =
                    &terms(params, class, &items, cells.view());
                let left = [deviation, variance, given, deviation, square, variance];
                let right = [deviation, variance, given, given, given, given];
                for ((left, right), sums) in left.into_iter().zip(right).zip(&mut sums) {
                    add_products(&(left * &shares), right, Entries::All, sums);
                }
            });
            sums
        };
        let [crossed, expected, pairs, shifts, mut spreads, modelled] =
            pass.sum(12, part, add_each);
        let centres = ratio(&shifts, &pairs);
        for line in items.iter().filter(|item| item.lines.len() == 1).map(|item| item.lines.start) {
            spreads.row_mut(line).scaled_add(-1.0, &(&centres.row(line) * &shifts.row(line)));
        }
        // An item that is constant among the pairs leaves only rounding.
        let dispersions = ratio(&spreads, &modelled).mapv(|it| if it > 1e-9 { it } else { 0.0 });
        products += &(crossed - &centres * &shifts.t());
        variances += &(expected * &dispersions * dispersions.t());
    }

    let is_modelled = |&(a, b): &(usize, usize)| {
        let in_block = || product?.covariance_of(a, b);
        let is_linked =
            |it: &Product| it.variables[b].is_dependent && it.part_of(b).items.contains(&a);
        normal.and_then(|normal| normal.place(b, a)).or_else(in_block).is_some()
            || product.is_some_and(is_linked)
    };
    let residual = |(a, b): (usize, usize)| {
        let [products, variances] = [&products, &variances].map(|all| {
            all.slice_each_axis(|axis| items[[b, a][axis.axis.index()]].lines.clone().into())
        });
        let cells = products.iter().zip(&variances).filter(|(_, variance)| **variance > 0.0);
        let statistic: f64 = cells.map(|(product, variance)| product / variance * product).sum();
        ((a, b), statistic / (freedom(variances) * freedom(variances.t())))
    };
    Ok(pairs(items.len()).filter(|pair| !is_modelled(pair)).map(residual).collect())
}

fn ratio(top: &Array2<f64>, bottom: &Array2<f64>) -> Array2<f64> {
    Zip::from(top).and(bottom).map_collect(|a, &b| if b > 0.0 { a / b } else { 0.0 })
}

pub(super) fn pairs(items: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..items).flat_map(move |a| (a + 1..items).map(move |b| (a, b)))
}

/// One less than the `lines` that hold anything, but at least one.
pub(super) fn freedom(lines: ArrayView2<'_, f64>) -> f64 {
    (lines.rows().into_iter().filter(|line| line.sum() > 0.0).count().max(2) - 1) as f64
}

pub(super) fn add_each<const N: usize>(sums: &mut [Array2<f64>; N], part: [Array2<f64>; N]) {
    sums.iter_mut().zip(&part).for_each(|(sum, part)| *sum += part);
}

/// Each row's deviations under one class, their squares (for a category, its indicator), their
/// variances, and ones: all zero where it has no answer.
fn terms(
    params: &Parameters,
    class: usize,
    items: &[Item],
    cells: ArrayView2<'_, f64>,
) -> [Array2<f64>; 4] {
    let (numbers, side) = (params.class(class), items.last().map_or(0, |item| item.lines.end));
    let mut terms = [(); 4].map(|()| Array2::zeros((side, cells.ncols())));
    let (mut means, mut spreads) = (vec![0.0; cells.nrows()], vec![0.0; items.len()]);
    let mut blank = cells.column(0).to_vec();
    blank[..items.len()].fill(f64::NAN);
    let chances = |(at, item): (usize, &Item)| {
        let product = params.emission_as::<Product>().filter(|_| item.is_categorical)?;
        Some(product.chances(&numbers, &blank, at))
    };
    let chances: Vec<_> = items.iter().enumerate().map(chances).collect();
    for (row, cells) in cells.columns().into_iter().enumerate() {
        // A row's moments are what imputing all of it gives, and differ only by trials and exposures.
        if row == 0 || cells.len() > items.len() {
            means.iter_mut().zip(cells).for_each(|(mean, &cell)| *mean = cell);
            means[..items.len()].fill(f64::NAN);
            params.layout.emission.impute(&numbers, &mut means, &mut spreads);
        }
        for (at, Item { lines, .. }) in
            items.iter().enumerate().filter(|(at, _)| !cells[*at].is_nan())
        {
            for (level, line) in lines.clone().enumerate() {
                let share = chances[at].as_ref().map(|chances| chances[level]);
                let (is_given, deviation) =
                    (f64::from(cells[at] == level as f64), cells[at] - means[at]);
                let values = match share {
                    Some(share) => [is_given - share, is_given, share, 1.0],
                    None => [deviation, deviation * deviation, spreads[at], 1.0],
                };
                terms.iter_mut().zip(values).for_each(|(term, value)| term[[line, row]] = value);
            }
        }
    }
    terms
}
