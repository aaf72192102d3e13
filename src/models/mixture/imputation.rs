//! Filling in missing cells.

use std::collections::BTreeMap;

use ndarray::{Array2, ArrayRef2, aview1};

use super::families::family::Family;
use super::fitting::pass::Pass;
use super::fitting::patterns::Patterns;
use super::model::Mixture;
use super::parameters::values::Parameters;
use super::prediction::{mode, with_covariates};
use crate::data::column::Kind;
use crate::emission::discrete::items::Items;
use crate::emission::mixed::blend::blend;
use crate::emission::mixed::parts::Product;
use crate::error::{Error, Result};
use crate::numeric::vector::add_scaled;
use crate::{Fit, Number};

/// A table with its missing cells filled in, given each row's other cells and its covariates.
///
/// The parameters are taken as known. Where a missing count's trials or exposure are missing too,
/// it is that of one trial or one unit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Imputed {
    /// Rows by items: each cell as it was given, or else its mean. A categorical cell holds its
    /// code, or else the likeliest one; the code of a label is its place among the categories.
    pub values: Array2<f64>,
    /// The variance of each missing cell, and zero for the others. For a categorical cell it is the
    /// variance of its indicators, 1 - Σ p².
    pub variances: Array2<f64>,
    /// The probability of every category, for the row and item of each missing categorical cell.
    pub probabilities: BTreeMap<(usize, usize), Vec<f64>>,
}

impl<F: Family> Fit<Mixture<F>> {
    /// The training rows with their missing cells filled in.
    ///
    /// ```
    /// use emboot::{Em, models::PoissonMixture, ndarray::array};
    ///
    /// let counts = array![[Some(1), Some(2)], [Some(0), Some(4)], [Some(90), Some(50)], [Some(1), None]];
    /// let imputed = Em::new().fit(PoissonMixture::new(&counts, 2)?)?.impute();
    /// assert!((imputed.values[[3, 1]] - 3.0).abs() < 1e-9);
    /// assert!((imputed.variances[[3, 1]] - 3.0).abs() < 1e-9);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    pub fn impute(&self) -> Imputed {
        fill(self.pass())
    }
}

pub(super) fn impute<X: Number>(
    params: &Parameters,
    patterns: Patterns,
    covariates: Option<&ArrayRef2<X>>,
) -> Result<Imputed> {
    let pass = Pass { patterns: &with_covariates(params, patterns, covariates)?, params };
    let densities = pass.densities();
    match pass.patterns.find_row(|pattern| !densities[pattern].is_finite()) {
        Some(row) => Err(Error::ImpossibleRow { row }),
        None => Ok(fill(pass)),
    }
}

/// The items whose levels have no mean, each with its codes.
fn categorical_items(params: &Parameters) -> Vec<(usize, Vec<f64>)> {
    let (items, product) = (params.emission_as::<Items>(), params.emission_as::<Product>());
    let describe = |item| {
        if let Some(items) = items.filter(|items| !items.is_binary(item)) {
            return Some((item, items.codes(item).iter().map(|&code| code as f64).collect()));
        }
        let product = product.filter(|it| it.variables[item].kind == Kind::Categorical)?;
        let levels = 0..product.variables[item].labels.len();
        Some((item, levels.map(|at| at as f64).collect()))
    };
    (0..params.layout.emission.items()).filter_map(describe).collect()
}

fn fill(pass @ Pass { patterns, params }: Pass<'_>) -> Imputed {
    let (items, categorical) = (params.layout.emission.items(), categorical_items(params));
    let classes: Vec<_> = (0..params.classes()).map(|class| params.class(class)).collect();
    let [mut values, mut variances] = [(); 2].map(|()| vec![0.0; patterns.len() * items]);
    let mut shares = BTreeMap::new();
    pass.visit(0..patterns.len(), 512, |scored| {
        let cells = patterns.table.cells(scored.patterns.clone());
        for (at, pattern) in scored.patterns.enumerate() {
            let posterior = match scored.densities[at].is_finite() {
                true => scored.posteriors.column(at),
                false => aview1(params.weights()),
            };
            let row = cells.column(at).to_vec();
            let (mut value, variance) = (row.clone(), &mut variances[pattern * items..][..items]);
            if row[..items].iter().any(|cell| cell.is_nan()) {
                blend(posterior, (&mut value, variance), |class, row, variances| {
                    params.layout.emission.impute(&classes[class], row, variances);
                });
            }
            for (item, codes) in &categorical {
                let mut level = row[*item] as usize;
                if row[*item].is_nan() {
                    let mut own = vec![0.0; codes.len()];
                    for (numbers, &share) in classes.iter().zip(posterior) {
                        let chances = match params.emission_as::<Product>() {
                            Some(product) => &product.chances(numbers, &row, *item),
                            None => &numbers[params.layout.emission.simplexes()[*item].clone()],
                        };
                        add_scaled(&mut own, share, chances);
                    }
                    level = mode(aview1(&own));
                    variance[*item] = own.iter().map(|share| share * (1.0 - share).max(0.0)).sum();
                    shares.insert((pattern, *item), own);
                }
                value[*item] = codes[level];
            }
            values[pattern * items..][..items].copy_from_slice(&value[..items]);
        }
    });
    let of_row: Vec<usize> = patterns.of_row.iter().map(|&pattern| pattern as usize).collect();
    let of_cells = |(row, &pattern): (usize, &usize)| {
        let own = shares.range((pattern, 0)..(pattern + 1, 0));
        own.map(move |(&(_, item), shares)| ((row, item), shares.clone()))
    };
    let [values, variances] = [values, variances].map(|all| {
        Array2::from_shape_fn((of_row.len(), items), |(row, item)| all[of_row[row] * items + item])
    });
    Imputed {
        values,
        variances,
        probabilities: of_row.iter().enumerate().flat_map(of_cells).collect(),
    }
}
