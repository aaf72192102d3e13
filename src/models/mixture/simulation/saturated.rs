//! A fit against the saturated model, which gives each row of answers a probability of its own.
//!
//! Where answers are missing, that model is fitted to the same incomplete rows. Comparing each set
//! of skipped items apart would also test whether they are missing completely at random.

use std::cmp::Ordering;
use std::iter::once;

use super::draws::Outcomes;
use crate::data::distinct::Distinct;
use crate::emission::table::Table;
use crate::error::{Error, Result, require_at_most};
use crate::models::mixture::diagnostics::strata::Strata;
use crate::models::mixture::fitting::likelihood::Likelihood;
use crate::models::mixture::parameters::values::Parameters;
use crate::numeric::random::scramble;
use crate::{Em, EmModel, Stop, limits};

/// A row that could be completed in more ways adds no cells of its own.
const MOST_COMPLETIONS: usize = 64;
/// Keeps the statistics of an all but impossible row finite.
const LEAST_CHANCE: f64 = 1e-250;

/// A mixture of the fitted model, which is its last component, and single complete rows. The fit
/// stands for the cells that are too many to list.
struct Saturated {
    rows: Vec<Row>,
    total: f64,
    /// Whether some row has too many completions to list, and so needs the fit.
    has_rest: bool,
}

struct Row {
    count: f64,
    /// Its probability under the fit.
    chance: f64,
    /// The cells that agree with its answers.
    cells: Vec<u32>,
}

impl Saturated {
    /// The log-likelihood less that of the fit, and its derivative in each share.
    fn evaluate(&self, shares: &[f64]) -> (f64, Vec<f64>) {
        let (mut gain, mut slopes, rest) = (0.0, vec![0.0; shares.len()], shares.len() - 1);
        for Row { count, chance, cells } in &self.rows {
            let listed: f64 = cells.iter().map(|&cell| shares[cell as usize]).sum();
            let probability = listed + shares[rest] * chance;
            let ratio = count / probability;
            cells.iter().for_each(|&cell| slopes[cell as usize] += ratio);
            slopes[rest] += ratio * chance;
            gain += count * (probability / chance).ln();
        }
        (gain, slopes)
    }
}

impl EmModel for Saturated {
    type Params = Vec<f64>;
    type Expectation = Vec<f64>;

    fn e_step(&self, shares: &Vec<f64>) -> Vec<f64> {
        self.evaluate(shares).1
    }

    fn e_step_into(&self, shares: &Vec<f64>, expected: &mut Option<Vec<f64>>) -> f64 {
        let (gain, slopes) = self.evaluate(shares);
        *expected = Some(slopes);
        gain
    }

    fn m_step(&self, slopes: &Vec<f64>, shares: &Vec<f64>) -> Result<Vec<f64>> {
        let next = shares.iter().zip(slopes).map(|(share, slope)| share * slope / self.total);
        // Dying shares would otherwise become subnormal, and slow.
        Ok(next.map(|share| if share > 1e-100 { share } else { 0.0 }).collect())
    }

    fn log_likelihood(&self, shares: &Vec<f64>) -> f64 {
        self.evaluate(shares).0
    }

    fn rounding(&self) -> f64 {
        1e-13 * self.total
    }
}

/// The cells among some `sorted` by key whose keys agree with `given` wherever that is not NaN.
fn agreeing(sorted: &[(Vec<f64>, u32)], given: &[f64]) -> Vec<u32> {
    let (mut found, mut open) = (Vec::new(), vec![(sorted, 0)]);
    while let Some((alike, depth)) = open.pop() {
        let Some((first, _)) = alike.first() else { continue };
        let Some(&answer) = given.get(depth) else {
            found.extend(alike.iter().map(|(_, cell)| cell));
            continue;
        };
        let wanted = if answer.is_nan() { first[depth] } else { answer };
        let (upto, later) = alike.split_at(alike.partition_point(|(key, _)| key[depth] <= wanted));
        open.push((&upto[upto.partition_point(|(key, _)| key[depth] < wanted)..], depth + 1));
        open.extend(answer.is_nan().then_some((later, depth)));
    }
    found
}

impl Saturated {
    /// The model of a table, and the probability of each of its cells under `params`.
    fn new(likelihood: &Likelihood, params: &Parameters) -> Result<(Self, Vec<f64>)> {
        let (Likelihood { patterns, counts, .. }, most) = (likelihood, limits::STORED_NUMBERS / 8);
        let (Strata { groups, totals }, total) =
            (Strata::across_gaps(likelihood), counts.total_weight);
        let chance = |pattern: usize, density: f64| {
            (totals[groups.of_row[pattern] as usize] / total * density.exp()).max(LEAST_CHANCE)
        };
        let counted = (0..patterns.len()).filter(|&at| counts.weights[at] > 0.0);
        let complete =
            |_, cell: f64, any| if cell.is_nan() { any } else { cell as i64..cell as i64 + 1 };
        let (listed, unlisted): (Vec<_>, Vec<_>) = counted
            .filter_map(|pattern| likelihood.outcomes(pattern, complete))
            .partition(|completions| completions.len() <= MOST_COMPLETIONS);
        let size =
            listed.iter().map(Outcomes::len).sum::<usize>().saturating_mul(patterns.table.width());
        require_at_most("the number of cells in the rows' completions", size, 2 * most)?;
        if listed.is_empty() {
            let reason = "every row lacks too many answers; test the bivariate residuals";
            return Err(Error::unavailable("the test of fit", reason));
        }
        let completions = Outcomes::list(listed.iter());
        let cells = likelihood.with_outcomes(&completions, None)?;
        let (mut origins, mut of_listed) =
            (vec![0; cells.patterns.len()], cells.patterns.of_row.iter());
        for (&cell, (outcomes, _)) in of_listed.clone().zip(&completions) {
            origins[cell as usize] = outcomes.origin;
        }

        let densities = likelihood.pass(params).densities();
        let row = |at: usize, cells| Row {
            count: counts.weights[at],
            chance: chance(at, densities[at]),
            cells,
        };
        let of_row =
            |own: &Outcomes| row(own.origin, of_listed.by_ref().take(own.len()).copied().collect());
        let (mut rows, mut matches): (Vec<_>, _) = (listed.iter().map(of_row).collect(), 0);
        // A stratum, and then the answers.
        let key = |table: &Table, at: usize, origin: usize| -> Vec<f64> {
            let answers = table.row(at).into_iter().take(likelihood.layout.emission.items());
            [groups.of_row[origin].into()].into_iter().chain(answers).collect()
        };
        let keyed = |(cell, &origin)| (key(&cells.patterns.table, cell, origin), cell as u32);
        let searched = origins.iter().enumerate().filter(|_| !unlisted.is_empty());
        let mut sorted: Vec<_> = searched.map(keyed).collect();
        sorted.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
        for &Outcomes { origin, .. } in &unlisted {
            let cells = agreeing(&sorted, &key(&patterns.table, origin, origin));
            matches += cells.len();
            require_at_most("the number of completions that rows agree with", matches, most)?;
            rows.push(row(origin, cells));
        }
        let of_cells = origins.into_iter().zip(cells.pass(params).densities());
        let expected = of_cells.map(|(origin, density)| chance(origin, density)).collect();
        Ok((Self { rows, total, has_rest: !unlisted.is_empty() }, expected))
    }

    /// Makes one cell of those that agree with the same rows, since no data could tell them apart.
    fn merge(&mut self, expected: &[f64]) -> Vec<f64> {
        let mut prints = vec![0; expected.len()];
        for (row, Row { cells, .. }) in (1..).zip(&self.rows) {
            cells.iter().for_each(|&cell| prints[cell as usize] ^= scramble(row));
        }
        let Distinct { examples, of_row } =
            Distinct::by_key(prints.len(), |cell| once(prints[cell]));
        for Row { cells, .. } in &mut self.rows {
            cells.retain(|&cell| examples[of_row[cell as usize] as usize] == cell);
            cells.iter_mut().for_each(|cell| *cell = of_row[*cell as usize]);
        }
        let mut merged = vec![0.0; examples.len()];
        of_row.iter().zip(expected).for_each(|(&cell, own)| merged[cell as usize] += own);
        merged
    }
}

/// G² and X². For a complete table they are the usual ones.
pub(super) fn statistics(likelihood: &Likelihood, params: &Parameters) -> Result<[f64; 2]> {
    let (mut model, expected) = Saturated::new(likelihood, params)?;
    let expected = model.merge(&expected);
    // From the fit, so that completions which the data hardly tell apart stay in its proportions.
    let (listed, rest) = (expected.iter().sum::<f64>(), f64::from(model.has_rest) / 2.0);
    let start = expected.iter().map(|own| own / listed * (1.0 - rest)).chain([rest]).collect();
    // The statistic's spread grows with the table, and so may its error.
    let stop = Stop::LogLikelihoodChange(1e-6 * model.rows.len() as f64);
    let run =
        Em::new().stop(stop).max_iterations(300).keep_unconverged().run_from(&model, start)?;

    // Σ (q - p)² / p over all cells, where q is the listed share plus `rest` times p.
    let outside = 1.0 - run.params[expected.len()];
    let terms =
        run.params.iter().zip(expected).map(|(share, own)| (share - outside * own).powi(2) / own);
    let pearson = terms.sum::<f64>() + outside.powi(2) * (1.0 - listed).max(0.0);
    Ok([2.0 * run.log_likelihood.max(0.0), model.total * pearson])
}
