//! The likelihood of a mixture and its EM steps, whatever its family.

use std::any::Any;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayView1};

use super::pass::{ExpectedCounts, Pass};
use super::patterns::Patterns;
use crate::data::counts::Counts;
use crate::emission::contract::{Data, Emission, share_out};
use crate::emission::mixed::parts::{Product, Variable};
use crate::error::{Error, Result, require_at_most, require_size};
use crate::models::mixture::confirmatory::stated::Constraints;
use crate::models::mixture::membership::covariates::Subjects;
use crate::models::mixture::membership::kinds::Membership;
use crate::models::mixture::membership::logit::Logit;
use crate::models::mixture::membership::penalty::{Penalty, infinite_directions};
use crate::models::mixture::parameters::layout::Layout;
use crate::models::mixture::parameters::values::Parameters;
use crate::{Space, limits};

#[derive(Clone, Debug)]
pub(crate) struct Likelihood {
    pub(crate) layout: Arc<Layout>,
    pub(crate) patterns: Arc<Patterns>,
    pub(crate) counts: Counts,
    /// The emission's numbers for all rows as one class, and its sums at them.
    pub(crate) one_class: Arc<Vec<f64>>,
    pub(crate) totals: Arc<Vec<f64>>,
    pub(crate) pseudo_count: f64,
    /// On the coefficients.
    pub(crate) penalty: f64,
    /// The rows that count for nothing because a covariate is missing, with the counts they had.
    pub(crate) skipped: Arc<[(usize, f64)]>,
    pub(crate) constraints: Option<Arc<Constraints>>,
}

impl Likelihood {
    pub(crate) fn new(
        layout: Layout,
        patterns: Patterns,
        row_counts: Option<Arc<Vec<f64>>>,
    ) -> Result<Self> {
        let counts = patterns.count(row_counts, layout.emission.items());
        let (emission, patterns) = (Arc::clone(&layout.emission), Arc::new(patterns));
        let [one_class, totals] = Default::default();
        Self {
            layout: Arc::new(layout),
            patterns,
            counts,
            one_class,
            totals,
            pseudo_count: 0.0,
            penalty: 0.0,
            skipped: Arc::default(),
            constraints: None,
        }
        .with_emission(emission)
    }

    /// The same rows under an emission that reads the same cells.
    pub(crate) fn with_emission(self, emission: Arc<dyn Emission>) -> Result<Self> {
        let layout = Layout { emission: Arc::clone(&emission), ..Layout::clone(&self.layout) };
        let whole = self.with_layout(layout)?;
        let one_class = emission.one_class(&whole.data(), &whole.layout.item_names)?;
        let single = Self { layout: Arc::new(Layout::new(1, emission)), ..whole.clone() };
        let params = Parameters::assemble(&single.layout, &[1.0], &one_class, &[1.0]);
        let totals = single.expected(&params).emission;
        Ok(Self { one_class: Arc::new(one_class), totals: Arc::new(totals), ..whole })
    }

    pub(crate) fn with_layout(self, layout: Layout) -> Result<Self> {
        let layout = layout.validated()?;
        if self.constraints.is_some() && layout.space() != self.layout.space() {
            let reason = "its constraints name particular parameters; add them last, and compare \
                          constrained models with `test_against` or by their criteria";
            let what = "changing the model's classes, covariates or shape";
            return Err(Error::unavailable(what, reason));
        }
        let (coefficients, patterns) =
            (layout.membership.coefficients(layout.classes), &self.patterns);
        patterns.require_room(layout.classes)?;
        let groups = self.counts.survey.as_ref().map_or(0, |survey| survey.groups());
        let totals = groups.saturating_mul(layout.emission().end.min(limits::MATRIX_SIDE));
        require_at_most("clusters times parameters", totals, limits::STORED_NUMBERS)?;
        require_at_most("the number of coefficients", coefficients, limits::MATRIX_SIDE)?;
        let what = "the number of coefficients, which cannot exceed that of distinct rows,";
        // With known classes, a row that was never seen tells as much as one that was.
        let most = if layout.emission.numbers() == 0 { patterns.rows() } else { patterns.len() };
        require_at_most(what, coefficients, most).map(|()| Self { layout, ..self })
    }

    pub(crate) fn space(&self) -> Space {
        let mut space = self.layout.space();
        space.ties = self.constraints.as_ref().map(|constraints| Arc::clone(&constraints.ties));
        space.is_multinomial = self.is_multinomial();
        space
    }

    /// Whether this is one class of independent items whose sums are the counts of their categories.
    fn is_multinomial(&self) -> bool {
        let Layout { classes: 1, membership: Membership::Weights, emission, .. } = &*self.layout
        else {
            return false;
        };
        let categories: usize = emission.simplexes().iter().map(Range::len).sum();
        [emission.numbers() + emission.shared(), emission.sums()] == [categories; 2]
            && self.is_exploratory()
            && self.counts.survey.is_none()
    }

    /// The gradient of a model that [`is_multinomial`](Self::is_multinomial).
    pub(crate) fn multinomial_score(&self, params: &Parameters) -> Option<Vec<f64>> {
        let expected = self.is_multinomial().then(|| self.expected(params))?;
        let ExpectedCounts { at, sizes, emission, failure: None, .. } = expected else {
            return None;
        };
        let counts = sizes.iter().chain(&emission).map(|count| count + self.pseudo_count);
        Some(counts.zip(at).map(|(count, p)| if count > 0.0 { count / p } else { 0.0 }).collect())
    }

    /// Whether nothing is constrained and no item depends on another.
    pub(crate) fn is_exploratory(&self) -> bool {
        self.constraints.is_none() && !self.product().is_some_and(Product::has_dependence)
    }

    /// How many categories each item has, if all are discrete or binomial.
    pub(crate) fn categories(&self) -> Vec<usize> {
        let levels = |item: &Variable| if item.labels.is_empty() { 2 } else { item.labels.len() };
        match self.product() {
            Some(product) => product.variables.iter().map(levels).collect(),
            None => self.layout.emission.simplexes().iter().map(Range::len).collect(),
        }
    }

    fn product(&self) -> Option<&Product> {
        (&*self.layout.emission as &dyn Any).downcast_ref()
    }

    /// With class `order[k]` as class k, unless that would break a constraint.
    pub(crate) fn relabelled(&self, params: Parameters, order: &[usize]) -> Parameters {
        let moved = params.reordered(order);
        match self.constraints.iter().all(|constraints| constraints.hold_at(&moved.numbers)) {
            true => moved,
            false => params,
        }
    }

    pub(crate) fn pass<'a>(&'a self, params: &'a Parameters) -> Pass<'a> {
        Pass { patterns: &self.patterns, params }
    }

    pub(crate) fn subjects(&self) -> Subjects<'_> {
        let Counts { ref weights, total_weight, .. } = self.counts;
        Subjects {
            covariates: &self.patterns.covariates,
            weights,
            total_weight,
            penalty: self.penalty,
        }
    }

    pub(crate) fn data(&self) -> Data<'_> {
        let Counts { ref weights, total_weight, .. } = self.counts;
        let (one_class, totals) = (&self.one_class[..], &self.totals[..]);
        Data { table: &self.patterns.table, first: 0, weights, total_weight, one_class, totals }
    }

    /// `params` in this model's terms, with the average priors as their weights.
    pub(crate) fn prepare(&self, params: &Parameters) -> Result<Parameters> {
        self.layout.emission.require_rows(self.patterns.len(), self.layout.classes)?;
        let mut params = params.adopted_by(&self.layout)?.into_owned();
        if let Some(logit) = self.layout.membership.logit() {
            let sizes = logit.sizes(params.membership(), &self.subjects());
            share_out(&mut params.numbers[self.layout.weights()], &sizes, 0.0);
        }
        Ok(params)
    }

    pub(crate) fn expected(&self, params: &Parameters) -> ExpectedCounts {
        let mut expected = ExpectedCounts::default();
        self.expect(params, &mut expected);
        expected
    }

    /// The E-step and the log-likelihood. Parameters of another shape make the data impossible.
    pub(crate) fn expect(&self, params: &Parameters, expected: &mut ExpectedCounts) -> f64 {
        let params = match params.adopted_by(&self.layout) {
            Ok(params) => params,
            Err(error) => {
                expected.failure = Some(error);
                return f64::NEG_INFINITY;
            }
        };
        self.pass(&params).expect(&self.subjects(), true, expected);
        expected.failure = (!expected.log_likelihood.is_finite()).then(|| {
            let densities = self.pass(&params).densities();
            let is_impossible = |pattern: usize| {
                self.counts.weights[pattern] > 0.0 && !densities[pattern].is_finite()
            };
            Error::ImpossibleRow { row: self.patterns.find_row(is_impossible).unwrap_or(0) }
        });
        expected.log_likelihood
    }

    pub(crate) fn log_likelihood(&self, params: &Parameters) -> f64 {
        let Ok(params) = params.adopted_by(&self.layout) else { return f64::NEG_INFINITY };
        let mut total = ExpectedCounts::default();
        self.pass(&params).expect(&self.subjects(), false, &mut total);
        total.log_likelihood
    }

    pub(crate) fn maximise(
        &self,
        expected: &ExpectedCounts,
        pseudo_count: f64,
    ) -> Result<Parameters> {
        expected.failure.clone().map_or(Ok(()), Err)?;
        let (layout, ExpectedCounts { at, sizes, membership, emission, .. }) =
            (&self.layout, expected);
        let ours = [
            layout.coefficients().end,
            layout.classes,
            layout.membership.sums(layout.classes),
            layout.classes * layout.emission.sums(),
        ];
        for (sums, len) in [at, sizes, membership, emission].into_iter().zip(ours) {
            require_size("the number of expected counts", sums.len(), len)?;
        }
        let mut numbers = at.clone();
        let logit = layout.membership.logit();
        share_out(&mut numbers[layout.weights()], sizes, logit.map_or(pseudo_count, |_| 0.0));
        if let Some(logit) = logit {
            logit.improve(&self.subjects(), membership, &mut numbers[layout.membership()]);
        }
        let mut sums = Cow::Borrowed(&emission[..]);
        if layout.emission.is_continuous() && self.constraints.is_none() {
            let numbers = &numbers[layout.emission()];
            layout.emission.stand_in_for_unseen(&self.data(), sizes, numbers, sums.to_mut());
        }
        if let Some(constraints) = &self.constraints {
            constraints.restrain_normals(sums.to_mut(), &mut numbers)?;
        }
        layout.emission.maximise(
            &sums,
            pseudo_count,
            &layout.item_names,
            &mut numbers[layout.emission()],
        )?;
        if let Some(constraints) = &self.constraints {
            constraints.impose([sizes, emission], pseudo_count, &mut numbers);
        }
        let mut next = Parameters { layout: Arc::clone(layout), numbers };
        next.restore_coefficients();
        Ok(next)
    }

    /// An estimate moved a little off its bounds, since EM would leave them only slowly.
    pub(crate) fn softened(&self, estimate: &Parameters) -> Result<Parameters> {
        let expected = self.expected(estimate);
        self.maximise(&expected, self.softening(&expected.sizes))
    }

    /// A pseudo-count that moves classes of these sizes by a little.
    pub(crate) fn softening(&self, sizes: &[f64]) -> f64 {
        let smallest = sizes.iter().fold(f64::MAX, |least, &size| size.min(least));
        self.pseudo_count + 0.05 * smallest.max(1e-3 * self.counts.total_weight)
    }

    /// Minus the Hessian of the log priors and the penalty, if there are coefficients.
    pub(crate) fn logit_curvature(&self, params: &Parameters) -> Option<Array2<f64>> {
        let (logit, numbers) = (self.layout.membership.logit()?, params.membership());
        let mut curvature = Logit::curvature(&self.expected(params).membership, numbers.len());
        Penalty::new(numbers, logit.width, &self.subjects()).add_curvature(&mut curvature);
        Some(curvature)
    }

    /// The places in the layout of the coefficients, standardised or as given, that would be
    /// infinite but for the faint penalty.
    pub(crate) fn infinite_coefficients(&self, params: &Parameters) -> Vec<usize> {
        let (layout, curvature) = (&self.layout, self.logit_curvature(params));
        let flat =
            curvature.and_then(|curvature| infinite_directions(&curvature, &self.subjects()));
        let Some((flat, logit)) = flat.zip(layout.membership.logit()) else { return Vec::new() };
        let (units, restored) = (Array2::eye(flat.nrows()), logit.restoring(flat.nrows()));
        let gradients = units.columns().into_iter().chain(restored.columns());
        let is_moved = |(_, gradient): &(usize, ArrayView1<'_, f64>)| {
            let gradient = gradient / gradient.fold(0.0, |most, entry| entry.abs().max(most));
            gradient.dot(&flat.dot(&gradient)) > 1e-6
        };
        let places = layout.membership().chain(layout.coefficients());
        places.zip(gradients).filter(is_moved).map(|(at, _)| at).collect()
    }

    pub(crate) fn log_prior(&self, params: &Parameters) -> f64 {
        if self.pseudo_count == 0.0 && self.layout.membership.logit().is_none() {
            return 0.0;
        }
        let Ok(params) = params.adopted_by(&self.layout) else { return f64::NEG_INFINITY };
        let simplexes = self.layout.simplexes().take_while(|_| self.pseudo_count > 0.0);
        let is_free = |&at: &usize| self.constraints.iter().all(|all| !all.ties.is_fixed(at));
        let free = simplexes.flat_map(|(simplex, _)| simplex).filter(is_free);
        let logs = free.map(|at| params.numbers[at].ln());
        let penalty =
            |logit: &Logit| Penalty::new(params.membership(), logit.width, &self.subjects());
        self.pseudo_count * logs.sum::<f64>()
            + self.layout.membership.logit().map_or(0.0, |it| penalty(it).log_prior())
    }
}
