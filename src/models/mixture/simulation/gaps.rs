//! Gaps that follow simulated answers, as a table's gaps follow its real ones.
//!
//! Answers that are missing at random may still decide which others are missing. The likelihood can
//! ignore that, but how its statistics vary does depend on it. So items are taken from the most
//! answered to the least, and the gaps of each are regressed on the answers and gaps of those before
//! it, and on the covariates. That looks only at answers that are given, so whatever the regressions
//! find, simulated answers are missing at random too.

use linfa_linalg::cholesky::InverseCInplace;
use ndarray::{Array1, Array2, ArrayView1, Axis, aview1};
use rand::RngExt;

use crate::Generator;
use crate::models::mixture::fitting::likelihood::Likelihood;

/// So many earlier items, the nearest in the table, may explain an item's gaps.
const NEIGHBOURS: usize = 100;
const MOST_TERMS: usize = 24;
/// Keeps coefficients finite where a filter question settles the matter.
const RIDGE: f64 = 1e-3;

/// A rule for each item that has gaps, in the order in which they apply.
#[derive(Debug)]
pub(crate) struct Gaps {
    rules: Vec<Rule>,
}

/// The log-odds that `item` is missing, as terms and their coefficients.
#[derive(Debug)]
struct Rule {
    item: usize,
    terms: Vec<(Term, f64)>,
}

/// A function of the cell in one column. The covariates follow the items.
#[derive(Clone, Copy, Debug)]
struct Term {
    column: usize,
    shape: Shape,
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    Constant,
    Gap,
    /// It rises by one over `width` from `low`, less its `mean`. A gap is at zero.
    Ramp {
        low: f64,
        width: f64,
        mean: f64,
    },
}

impl Shape {
    #[inline]
    fn at(self, cell: f64) -> f64 {
        match self {
            Self::Constant => 1.0,
            Self::Gap => f64::from(cell.is_nan()),
            Self::Ramp { .. } if cell.is_nan() => 0.0,
            Self::Ramp { low, width, mean } => ((cell - low) / width).clamp(0.0, 1.0) - mean,
        }
    }

    /// Ramps between up to nine of a column's values, and one across them all.
    fn ramps(cells: ArrayView1<'_, f64>, weights: &[f64]) -> Vec<Self> {
        let given = || cells.iter().zip(weights).filter(|(cell, n)| !cell.is_nan() && **n > 0.0);
        let mut values: Vec<f64> = given().map(|(&cell, _)| cell).collect();
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        let (last, total) = (values.len().max(1) - 1, given().map(|(_, n)| n).sum::<f64>());
        let steps = last.min(8);
        let ramp = |ends: [usize; 2]| {
            let [low, high] = ends.map(|step| values[step * last / steps]);
            let (width, plain) = (high - low, Self::Ramp { low, width: high - low, mean: 0.0 });
            let mean = given().map(|(&cell, n)| n * plain.at(cell)).sum::<f64>() / total;
            Self::Ramp { low, width, mean }
        };
        (0..steps)
            .map(|step| [step, step + 1])
            .chain((steps > 1).then_some([0, steps]))
            .map(ramp)
            .collect()
    }
}

fn logistic(log_odds: f64) -> f64 {
    (1.0 + (-log_odds).exp()).recip()
}

impl Rule {
    /// Adds the candidate with the best score test, while that beats what chance would give among so
    /// many. `columns` has a line for each item and covariate.
    fn learn(item: usize, columns: &Array2<f64>, weights: &[f64], candidates: &[Term]) -> Self {
        let values = |Term { column, shape }| columns.row(column).mapv(|cell| shape.at(cell));
        let [constant, gap] =
            [Shape::Constant, Shape::Gap].map(|shape| Term { column: item, shape });
        let (gaps, weights) = (values(gap), aview1(weights));
        let (mut terms, mut lines) = (vec![constant], Array2::ones((1, weights.len())));
        loop {
            let mut coefficients = Array1::zeros(terms.len());
            let mut rounds = 0..50;
            let (residuals, variances, inverse) = loop {
                let chances = coefficients.dot(&lines).mapv_into(logistic);
                let (residuals, variances) =
                    ((&gaps - &chances) * weights, (1.0 - &chances) * chances * weights);
                let mut curvature =
                    (&lines * &variances).dot(&lines.t()) + Array2::<f64>::eye(terms.len()) * RIDGE;
                let inverse = curvature.invc_inplace().unwrap_or_else(|_| curvature * 0.0);
                let slope = lines.dot(&residuals) - &coefficients * RIDGE;
                let step = inverse.dot(&slope);
                if step.dot(&slope) < 1e-4 || rounds.next().is_none() {
                    break (residuals, variances, inverse);
                }
                coefficients += &step;
            };
            let test = |&term: &Term| {
                let own = values(term);
                let weighted = &own * &variances;
                let shared = lines.dot(&weighted);
                let variance = own.dot(&weighted) - shared.dot(&inverse.dot(&shared));
                // The added one discounts a term that rests on a gap or two.
                (own.dot(&residuals).powi(2) / (variance.max(0.0) + 1.0), term)
            };
            let bar = 2.0 * (candidates.len() as f64 + 1.0).ln();
            let passing = candidates.iter().map(test).filter(|&(score, _)| score > bar);
            match passing.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|_| terms.len() < MOST_TERMS) {
                Some((_, term)) if lines.push(Axis(0), values(term).view()).is_ok() => {
                    terms.push(term)
                }
                _ => return Self { item, terms: terms.into_iter().zip(coefficients).collect() },
            }
        }
    }

    /// The chance of the gap in a `row` of the subjects of pattern `origin`.
    fn chance(&self, likelihood: &Likelihood, origin: usize, row: &[f64]) -> f64 {
        let items = likelihood.layout.emission.items();
        let cell = |column: usize| match column.checked_sub(items) {
            None => row[column],
            Some(covariate) => likelihood.patterns.covariates.lines[[covariate + 1, origin]],
        };
        logistic(self.terms.iter().map(|(term, by)| by * term.shape.at(cell(term.column))).sum())
    }
}

impl Gaps {
    /// `None` if no gap depends on an answer, so that every subject can keep its own.
    pub(super) fn learn(Likelihood { layout, patterns, counts, .. }: &Likelihood) -> Option<Self> {
        let (items, weights) = (layout.emission.items(), &counts.weights[..]);
        (0..items).find(|&item| patterns.table.may_skip(item))?;
        let mut columns = patterns.table.cells(0..patterns.len()).into_owned();
        columns.slice_axis_inplace(Axis(0), (..items).into());
        for line in patterns.covariates.lines.rows().into_iter().skip(1) {
            columns.push(Axis(0), line).ok()?;
        }
        let gaps_in = |cells: ArrayView1<'_, f64>| {
            cells
                .iter()
                .zip(weights)
                .filter(|(cell, _)| cell.is_nan())
                .map(|(_, n)| *n as u64)
                .sum()
        };
        let missing: Vec<u64> = columns.rows().into_iter().map(gaps_in).collect();
        let terms_of = |column: usize| {
            let ramps = Shape::ramps(columns.row(column), weights).into_iter();
            let shapes = ramps.chain((missing[column] > 0).then_some(Shape::Gap));
            shapes.map(|shape| Term { column, shape }).collect()
        };
        let terms: Vec<Vec<Term>> = (0..columns.nrows()).map(terms_of).collect();

        let mut order: Vec<usize> = (0..items).collect();
        order.sort_by_key(|&item| missing[item]);
        let rule = |(place, &item): (usize, &usize)| {
            let mut earlier = order[..place].to_vec();
            earlier.sort_by_key(|other| other.abs_diff(item));
            let sources = earlier.into_iter().take(NEIGHBOURS).chain(items..terms.len());
            let candidates: Vec<Term> =
                sources.flat_map(|column| &terms[column]).copied().collect();
            Rule::learn(item, &columns, weights, &candidates)
        };
        let rules: Vec<Rule> =
            order.iter().enumerate().filter(|(_, item)| missing[**item] > 0).map(rule).collect();
        let is_answer = |(term, _): &(Term, f64)| {
            term.column < items && matches!(term.shape, Shape::Ramp { .. })
        };
        rules.iter().any(|rule| rule.terms.iter().any(is_answer)).then_some(Self { rules })
    }

    /// The items that may be missing.
    pub(super) fn items(&self) -> impl Iterator<Item = usize> {
        self.rules.iter().map(|rule| rule.item)
    }

    /// Takes answers out of a full `row`, which stands in for the `real` one of pattern `origin`.
    ///
    /// Each gap opens or closes only as often as the change in its chance requires, so whatever
    /// pattern the rules have missed, such as subjects who skip much, lives on.
    pub(super) fn open(
        &self,
        of: &Likelihood,
        (origin, real): (usize, &[f64]),
        row: &mut [f64],
        rng: &mut Generator,
    ) {
        for rule in &self.rules {
            let [before, now] = [real, row].map(|row| rule.chance(of, origin, row));
            let (low, high) = if real[rule.item].is_nan() { (0.0, before) } else { (before, 1.0) };
            if now >= high || now > low && low + (high - low) * rng.random::<f64>() < now {
                row[rule.item] = f64::NAN;
            }
        }
    }

    /// The chance that a subject of pattern `origin` with the answers of `row` has just its gaps.
    pub(super) fn chance(&self, of: &Likelihood, origin: usize, row: &[f64]) -> f64 {
        let factor = |rule: &Rule| {
            let chance = rule.chance(of, origin, row);
            if row[rule.item].is_nan() { chance } else { 1.0 - chance }
        };
        self.rules.iter().map(factor).product()
    }
}
