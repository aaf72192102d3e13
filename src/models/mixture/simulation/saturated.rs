//! A fit against the saturated model, which gives each row of answers a probability of its own.
//!
//! Where answers are missing, that model is fitted to the same incomplete rows. Comparing each set
//! of skipped items apart would also test whether they are missing completely at random.

use super::draws::write_digits;
use crate::error::{Error, Result, require_at_most};
use crate::models::mixture::diagnostics::strata::Strata;
use crate::models::mixture::fitting::likelihood::Likelihood;
use crate::models::mixture::parameters::values::Parameters;
use crate::{Em, EmModel, Stop};

/// A row that could be completed in more ways adds no cells of its own.
const MOST_COMPLETIONS: usize = 64;
/// Keeps the statistics of an all but impossible row finite.
const LEAST_CHANCE: f64 = 1e-250;

/// A mixture of the fitted model, which is its last component, and single complete rows. The fit
/// stands for the cells that are too many to list.
struct Saturated {
    rows: Vec<Row>,
    total: f64,
}

struct Row {
    count: f64,
    /// Its probability under the fit.
    chance: f64,
    /// The cells that agree with its answers.
    cells: Vec<u32>,
}

impl Row {
    fn probability(&self, shares: &[f64]) -> f64 {
        let listed: f64 = self.cells.iter().map(|&cell| shares[cell as usize]).sum();
        listed + shares[shares.len() - 1] * self.chance
    }
}

impl EmModel for Saturated {
    type Params = Vec<f64>;
    /// The derivative of the log-likelihood in each share.
    type Expectation = Vec<f64>;

    fn e_step(&self, shares: &Vec<f64>) -> Vec<f64> {
        let mut slopes = vec![0.0; shares.len()];
        for row in &self.rows {
            let ratio = row.count / row.probability(shares);
            row.cells.iter().for_each(|&cell| slopes[cell as usize] += ratio);
            slopes[shares.len() - 1] += ratio * row.chance;
        }
        slopes
    }

    fn m_step(&self, slopes: &Vec<f64>, shares: &Vec<f64>) -> Result<Vec<f64>> {
        Ok(shares.iter().zip(slopes).map(|(share, slope)| share * slope / self.total).collect())
    }

    /// Less that of the fit.
    fn log_likelihood(&self, shares: &Vec<f64>) -> f64 {
        self.rows.iter().map(|row| row.count * (row.probability(shares) / row.chance).ln()).sum()
    }

    fn rounding(&self) -> f64 {
        1e-13 * self.total
    }
}

/// G² and X². For a complete table they are the usual ones.
pub(super) fn statistics(likelihood: &Likelihood, params: &Parameters) -> Result<[f64; 2]> {
    let Likelihood { patterns, counts, .. } = likelihood;
    let (Strata { groups, totals }, total) = (Strata::across_gaps(likelihood), counts.total_weight);
    let chance = |pattern: usize, density: f64| {
        (totals[groups.of_row[pattern] as usize] / total * density.exp()).max(LEAST_CHANCE)
    };
    let counted: Vec<usize> = (0..patterns.len()).filter(|&at| counts.weights[at] > 0.0).collect();

    // The levels of each row's missing answers, and then each way to complete it.
    let gaps = |&pattern: &usize| {
        let row = patterns.table.row(pattern);
        let levels = likelihood.levels(&row).into_iter().flatten().zip(&row);
        levels.map(|(levels, cell)| cell.is_nan().then_some(levels)).collect::<Vec<_>>()
    };
    let gaps: Vec<_> = counted.iter().map(gaps).collect();
    let ways = |gaps: &Vec<Option<usize>>| {
        let ways = gaps.iter().flatten().fold(1, |ways, &levels| levels.saturating_mul(ways));
        if ways <= MOST_COMPLETIONS { ways } else { 0 }
    };
    let ways: Vec<usize> = gaps.iter().map(ways).collect();
    let completions: Vec<(usize, usize)> = ways
        .iter()
        .enumerate()
        .flat_map(|(at, &ways)| (0..ways).map(move |way| (at, way)))
        .collect();
    if completions.is_empty() {
        let reason = "every row lacks too many answers; test the bivariate residuals";
        return Err(Error::unavailable("the test of fit", reason));
    }
    let origins: Vec<usize> = completions.iter().map(|&(at, _)| counted[at]).collect();
    let complete = |index: usize, row: &mut [f64]| {
        write_digits(completions[index].1, &gaps[completions[index].0], row);
    };
    let cells = likelihood.with_answers(&origins, complete, None)?;
    let mut origin_of_cell = vec![0; cells.patterns.len()];
    for (&cell, &origin) in cells.patterns.of_row.iter().zip(&origins) {
        origin_of_cell[cell as usize] = origin;
    }

    let unlisted = ways.iter().filter(|&&ways| ways == 0).count();
    let comparisons = unlisted.saturating_mul(origin_of_cell.len());
    require_at_most("rows with many gaps times complete rows", comparisons, 500_000_000)?;
    let answers = cells.patterns.table.cells(0..origin_of_cell.len());
    let agreeing = |pattern: usize| {
        let mut given = patterns.table.row(pattern);
        given.truncate(likelihood.layout.emission.items());
        let agrees = |&cell: &usize| {
            groups.of_row[origin_of_cell[cell]] == groups.of_row[pattern]
                && given.iter().zip(answers.column(cell)).all(|(a, b)| a.is_nan() || a == b)
        };
        (0..origin_of_cell.len()).filter(agrees).map(|cell| cell as u32).collect()
    };
    let (densities, mut listed) =
        (likelihood.pass(params).densities(), cells.patterns.of_row.iter());
    let row = |(&pattern, &ways): (&usize, &usize)| Row {
        count: counts.weights[pattern],
        chance: chance(pattern, densities[pattern]),
        cells: if ways > 0 {
            listed.by_ref().take(ways).copied().collect()
        } else {
            agreeing(pattern)
        },
    };
    let model = Saturated { rows: counted.iter().zip(&ways).map(row).collect(), total };

    let mut start = vec![1.0; origin_of_cell.len()];
    start.push(if unlisted > 0 { start.len() as f64 } else { 0.0 });
    let sum: f64 = start.iter().sum();
    let em = Em::new().stop(Stop::LogLikelihoodChange(1e-5)).max_iterations(300).keep_unconverged();
    let run = em.run_from(&model, start.iter().map(|share| share / sum).collect())?;

    // Σ (q - p)² / p over all cells, where q is the listed share plus `rest` times p.
    let (rest, of_cells) = (run.params[origin_of_cell.len()], cells.pass(params).densities());
    let (mut pearson, mut unseen) = (0.0, 1.0);
    for ((share, &origin), density) in run.params.iter().zip(&origin_of_cell).zip(of_cells) {
        let expected = chance(origin, density);
        pearson += (share - (1.0 - rest) * expected).powi(2) / expected;
        unseen -= expected;
    }
    pearson += (1.0 - rest).powi(2) * f64::max(unseen, 0.0);
    Ok([2.0 * run.log_likelihood.max(0.0), total * pearson])
}
