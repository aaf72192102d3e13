//! The exact observed information of a mixture.
//!
//! Let f be the joint probability of a pattern and a class, and u the gradient of ln f. A pattern's
//! score s is the posterior mean of u, and its information is s s' minus the posterior mean of
//! f'' / f = u u' + (ln f)''.

use std::ops::Range;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, Slice};

use super::core::Core;
use super::covariates::Restraint;
use super::family::Kind;
use super::parameters::{Parameters, Regression};
use super::passes::{ExpectedCounts, Pass};
use super::products::{add_upper, mirror};
use crate::{Derived, Direction, Information};

/// The directions sorted by what they move. Those of membership come first, then each class's.
struct Layout<'a> {
    core: &'a Core,
    params: &'a Parameters,
    directions: &'a [Direction],
    /// How many directions move membership.
    shared: usize,
    of_class: Vec<Range<usize>>,
    /// For each direction in a class: the categories that rise and fall, with 1 / probability.
    levers: Vec<[(usize, f64); 2]>,
}

/// Sums over patterns of s s' and, for each class, of its posterior times u u'.
struct Products {
    scores: Array2<f64>,
    of_class: Vec<Array2<f64>>,
}

/// `None` if the directions are not those of this model's space, in order.
pub(super) fn information(
    core: &Core,
    params: &Parameters,
    directions: &[Direction],
) -> Option<Information> {
    // The formulas divide a posterior by a probability. The ratio has a limit at zero, which
    // a floor far below anything that matters lets them reach.
    let mut params = params.clone();
    params.weights.iter_mut().chain(&mut params.probabilities).for_each(|p| *p = p.max(1e-30));
    let layout = Layout::new(core, &params, directions)?;
    let pass = Pass::new(&core.table, &params);

    let most_parts = if directions.len() > 1000 { 2 } else { 8 };
    let parts = pass.in_parts(most_parts, |patterns| layout.products(&pass, patterns));
    let mut products = parts.into_iter().reduce(|mut sum, part| {
        sum.scores += &part.scores;
        sum.of_class.iter_mut().zip(&part.of_class).for_each(|(sum, part)| *sum += part);
        sum
    })?;

    products.of_class.iter_mut().chain([&mut products.scores]).for_each(mirror);
    let mut observed = products.scores.clone();
    layout.subtract_class_products(&products.of_class, &mut observed);
    layout.add_curvature(&pass, &mut observed);
    Some(Information { observed, score_products: Some(products.scores) })
}

impl<'a> Layout<'a> {
    fn new(core: &'a Core, params: &'a Parameters, directions: &'a [Direction]) -> Option<Self> {
        let (offset, categories) = (params.membership().len(), params.items.categories());
        let before =
            |number: usize| directions.partition_point(|direction| direction.rises < number);
        let of_class =
            |class| before(offset + class * categories)..before(offset + (class + 1) * categories);
        let shared = before(offset);
        let lever = |number: usize| {
            let place = number.checked_sub(offset)?;
            Some((place % categories, params.probabilities.get(place)?.recip()))
        };
        let levers = directions[shared..]
            .iter()
            .map(|along| Some([lever(along.rises)?, lever(along.falls?)?]));
        let levers = levers.collect::<Option<_>>()?;
        let is_membership = |along: &Direction| along.moves().all(|(number, _)| number < offset);
        let is_valid = directions.is_sorted_by_key(|along| along.rises)
            && directions[..shared].iter().all(is_membership);
        let of_class = (0..params.classes()).map(of_class).collect();
        is_valid.then_some(Self { core, params, directions, shared, of_class, levers })
    }

    fn products(&self, pass: &Pass<'_>, patterns: Range<usize>) -> Products {
        let square = |side: usize| Array2::zeros((side, side));
        let of_class = self.of_class.iter().map(|own| square(self.shared + own.len())).collect();
        let mut products = Products { scores: square(self.directions.len()), of_class };
        pass.visit(patterns, 512, |tile, posteriors, _| {
            self.add_tile(tile, posteriors, &mut products)
        });
        products
    }

    fn add_tile(
        &self,
        tile: Range<usize>,
        posteriors: ArrayView2<'_, f64>,
        products: &mut Products,
    ) {
        let (rows, categories) = (tile.len(), self.params.items.categories());
        let mut tallies = vec![0.0; rows * categories];
        for (pattern, tallies) in tile.clone().zip(tallies.chunks_exact_mut(categories)) {
            self.core.table.encoding.tally(pattern, tallies);
        }
        let logit = self.core.covariates().zip(self.params.regression.as_ref());
        let priors = logit.map(|(covariates, regression)| {
            covariates.priors(&regression.coefficients, tile.clone())
        });

        // Rows are scaled by root counts, so that one matrix product sums them with their counts.
        let mut scores = Array2::zeros((rows, self.directions.len()));
        for (class, own) in self.of_class.iter().enumerate() {
            let levers = &self.levers[own.start - self.shared..own.end - self.shared];
            let mut gradients = Array2::zeros((rows, self.shared + own.len()));
            for (row, (mut gradient, mut score)) in
                gradients.rows_mut().into_iter().zip(scores.rows_mut()).enumerate()
            {
                let (pattern, root) = (tile.start + row, posteriors[[row, class]].sqrt());
                let scale = self.core.counts[pattern].sqrt() * root;
                let priors = priors.as_ref().map(|priors| priors.column(row));
                for (place, &direction) in self.directions[..self.shared].iter().enumerate() {
                    gradient[place] =
                        scale * self.membership_slope(direction, class, pattern, priors);
                    score[place] += root * gradient[place];
                }
                let tallies = &tallies[row * categories..];
                for (place, [up, down]) in levers.iter().enumerate() {
                    let slope = scale * (tallies[up.0] * up.1 - tallies[down.0] * down.1);
                    (gradient[self.shared + place], score[own.start + place]) =
                        (slope, root * slope);
                }
            }
            add_upper(&gradients, &gradients, &mut products.of_class[class]);
        }
        add_upper(&scores, &scores, &mut products.scores);
    }

    /// The slope of the log prior of `class` along a direction of membership.
    fn membership_slope(
        &self,
        along: Direction,
        class: usize,
        pattern: usize,
        priors: Option<ArrayView1<'_, f64>>,
    ) -> f64 {
        match self.core.covariates().zip(priors) {
            Some((covariates, priors)) => {
                let (owner, column) =
                    (along.rises / covariates.width() + 1, along.rises % covariates.width());
                (f64::from(owner == class) - priors[owner]) * covariates.columns[column][pattern]
            }
            None => along
                .moves()
                .find(|&(weight, _)| weight == class)
                .map_or(0.0, |(_, sign)| sign / self.params.weights[class]),
        }
    }

    /// Whether f is linear in the simplex that `along` moves in, so that f'' is zero within it.
    fn is_linear(&self, along: Direction) -> bool {
        let is_weight = along.rises < self.params.membership().len();
        along.falls.is_some() && (is_weight || self.core.kind != Kind::Binomial)
    }

    fn subtract_class_products(&self, products: &[Array2<f64>], observed: &mut Array2<f64>) {
        for (own, products) in self.of_class.iter().zip(products) {
            let place = |index: usize| {
                if index < self.shared { index } else { own.start + index - self.shared }
            };
            for ((row, column), product) in products.indexed_iter() {
                let (first, second) = (self.directions[place(row)], self.directions[place(column)]);
                // There u u' and (ln f)'' cancel, and leaving both out saves their rounding.
                if !(first.falls == second.falls && self.is_linear(first)) {
                    observed[[place(row), place(column)]] -= product;
                }
            }
        }
    }

    /// Adds minus (ln f)'' wherever it did not cancel, and the curvature of the prior.
    fn add_curvature(&self, pass: &Pass<'_>, observed: &mut Array2<f64>) {
        let Self { core, params, .. } = *self;
        let mut expected = ExpectedCounts::default();
        pass.expect(&core.counts, &mut expected);
        let offset = params.membership().len();
        let curvature = |along: Direction, number: usize| {
            let share = number
                .checked_sub(offset)
                .map_or_else(|| params.weights[number], |at| params.probabilities[at]);
            let count =
                if self.is_linear(along) { 0.0 } else { expected.categories[number - offset] };
            (count + core.pseudo_count) / (share * share)
        };
        for (row, &along) in self.directions.iter().enumerate() {
            let Some(falls) = along.falls else { continue };
            observed[[row, row]] += curvature(along, along.rises);
            for (column, _) in
                self.directions.iter().enumerate().filter(|(_, other)| other.falls == along.falls)
            {
                observed[[row, column]] += curvature(along, falls);
            }
        }
        if let Some((covariates, Regression { coefficients, width, .. })) =
            core.covariates().zip(params.regression.as_ref())
        {
            let mut logit = covariates.moments(coefficients, &core.counts, true).second;
            Restraint::new(coefficients, *width, core.total).add_curvature(&mut logit);
            for ((row, column), entry) in
                observed.slice_each_axis_mut(|_| Slice::from(..self.shared)).indexed_iter_mut()
            {
                *entry += logit[[self.directions[row].rises, self.directions[column].rises]];
            }
        }
    }
}

/// With covariates: the average priors, then the coefficients of the covariates as given.
pub(super) fn derived(core: &Core, params: &Parameters) -> Option<Vec<Derived>> {
    let (covariates, regression) = core.covariates().zip(params.regression.as_ref())?;
    let Regression { coefficients, width, .. } = regression;
    let padded = |mut gradient: Vec<f64>| {
        gradient.resize(coefficients.len() + params.probabilities.len(), 0.0);
        gradient
    };

    // The logit's curvature in a class's intercept is the gradient of the sum of its priors.
    let curvature = covariates.moments(coefficients, &core.counts, true).second;
    let others = &curvature.slice_axis(Axis(0), Slice::new(0, None, *width as isize)) / core.total;
    let first = -others.sum_axis(Axis(0));
    let gradients =
        std::iter::once(first.to_vec()).chain(others.rows().into_iter().map(|row| row.to_vec()));
    let weight =
        |(&value, gradient)| Derived { value, gradient: padded(gradient), range: (0.0, 1.0) };
    let mut derived: Vec<Derived> = params.weights.iter().zip(gradients).map(weight).collect();

    // Restoring is linear, so its Jacobian is what it makes of unit vectors.
    let restored_unit = |column: usize| {
        let unit = (0..*width).map(|other| f64::from(other == column)).collect();
        Regression { coefficients: unit, ..regression.clone() }.restored()
    };
    let jacobian: Vec<Vec<f64>> = (0..*width).map(restored_unit).collect();
    for (index, value) in regression.restored().into_iter().enumerate() {
        let mut gradient = vec![0.0; index - index % width];
        gradient.extend(jacobian.iter().map(|column| column[index % width]));
        derived.push(Derived {
            value,
            gradient: padded(gradient),
            range: (f64::NEG_INFINITY, f64::INFINITY),
        });
    }
    Some(derived)
}
