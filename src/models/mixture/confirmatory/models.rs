//! Models that state a theory: constraints, groups, and tests between nested models.

use std::fmt;
use std::sync::Arc;

use ndarray::Array2;

use super::stated::{Constraints, refusal};
use crate::data::columns::Columns;
use crate::data::design::Term;
use crate::em::ties::Tie;
use crate::error::{Error, Result, require_at_most, require_size};
use crate::models::mixture::families::family::Family;
use crate::models::mixture::fitting::likelihood::Likelihood;
use crate::models::mixture::fitting::patterns::Patterns;
use crate::models::mixture::membership::covariates::Covariates;
use crate::models::mixture::model::Mixture;
use crate::models::mixture::parameters::layout::Layout;
use crate::models::mixture::parameters::typed::MixtureParams;
use crate::models::mixture::parameters::values::Parameters;
use crate::numeric::special::chi_squared_tail;
use crate::report::text::{p_value_text, with_decimals};
use crate::{Em, Fit, Hypothesis, Label, limits};

/// The likelihood-ratio test of a model against a larger one that holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct NestedTest {
    /// Twice the gain in log-likelihood.
    pub statistic: f64,
    /// How many more parameters the data determine in the larger model.
    pub degrees_of_freedom: usize,
    /// From the chi-squared distribution.
    pub p_value: f64,
}

const TEST: &str = "the likelihood-ratio test";

impl NestedTest {
    /// `larger` holds the fits of separate parts of the rows.
    fn new<F: Family>(smaller: &Fit<Mixture<F>>, larger: &[&Fit<Mixture<F>>]) -> Result<Self> {
        let (mut gain, mut rank) = (-smaller.log_likelihood(), 0);
        for fit in larger {
            fit.model().require_plain_likelihood()?;
            (gain, rank) = (gain + fit.log_likelihood(), rank + fit.identifiability()?.determined);
        }
        let degrees_of_freedom = rank.saturating_sub(smaller.identifiability()?.determined);
        if degrees_of_freedom == 0 {
            return Err(Error::unavailable(TEST, "the larger model determines no more parameters"));
        }
        if gain < -1e-6 - 1e-8 * smaller.log_likelihood().abs() {
            let reason = "the larger model fits worse, so it does not hold the smaller, or needs more starts";
            return Err(Error::unavailable(TEST, reason));
        }
        let statistic = 2.0 * gain.max(0.0);
        let p_value = chi_squared_tail(statistic, degrees_of_freedom as f64);
        Ok(Self { statistic, degrees_of_freedom, p_value })
    }
}

impl fmt::Display for NestedTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let statistic = with_decimals(self.statistic, f.precision().unwrap_or(2));
        let (freedom, p) = (self.degrees_of_freedom, p_value_text(self.p_value));
        write!(f, "Likelihood ratio {statistic}, df {freedom}, {p}")
    }
}

impl<F: Family> Mixture<F> {
    /// Fixes parameters, or holds them equal across classes or items. They are named as in
    /// [`Fit::estimates`]. Classes then keep their places, and a start is moved to obey.
    ///
    /// ```
    /// use emboot::{Em, Hypothesis, models::PoissonMixture, ndarray::array};
    ///
    /// // A zero-inflated Poisson distribution.
    /// let model = PoissonMixture::from_counts(&array![[0], [1], [2], [3], [4]], [60, 12, 14, 9, 5], 2)?;
    /// let fit = Em::new().fit(model.with_constraints([Hypothesis::fixed("rate of item 0 in class 0", 0.0)])?)?;
    /// assert_eq!((fit.params().rates()[[0, 0]], fit.free_parameters()?), (0.0, 2));
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// An unknown name; a value out of range; constraints that contradict each other, rule out a
    /// row, or have no exact M-step, as [the guide](crate::guide::confirmatory_models) lists.
    pub fn with_constraints(
        self,
        constraints: impl IntoIterator<Item: Into<Hypothesis>>,
    ) -> Result<Self> {
        let Likelihood { layout, constraints: earlier, .. } = &self.likelihood;
        let given = constraints.into_iter().take(limits::PARAMETERS + 1).map(Into::into);
        let mut stated = Constraints::read(layout, given)?;
        require_at_most("the number of constraints", stated.len(), limits::PARAMETERS)?;
        stated.extend(earlier.iter().flat_map(|earlier| &earlier.stated));
        self.with_ties(stated)
    }

    fn with_ties(mut self, stated: Vec<Tie>) -> Result<Self> {
        if stated.is_empty() {
            return Ok(self);
        }
        let Likelihood { layout, one_class, .. } = &self.likelihood;
        let constraints = Constraints::new(layout, stated)?;

        // These numbers rule out no row, until the constraints do.
        let (own, shared) = one_class.split_at(layout.emission.numbers());
        let (ones, emission) =
            (vec![1.0; layout.classes], [&own.repeat(layout.classes), shared].concat());
        let membership =
            vec![f64::from(layout.membership.logit().is_none()); layout.membership().len()];
        let mut trial = Parameters::assemble(layout, &membership, &emission, &ones);
        constraints.ties.project(&mut trial.numbers);
        if let Some(Error::ImpossibleRow { row }) = self.likelihood.expected(&trial).failure {
            return Err(refusal(format!("they give row {row} probability zero in every class")));
        }
        self.likelihood.constraints = Some(Arc::new(constraints));
        Ok(self)
    }

    /// Gives each group its own class weights, while all share the classes themselves. It is the
    /// same as a [`factor`](Columns::factor) named `group`, whose reference is the first label.
    ///
    /// # Errors
    /// There is not one label a row, one is missing, or all are the same; or the model has
    /// covariates or constraints already.
    pub fn with_groups(self, labels: impl IntoIterator<Item: Label>) -> Result<Self> {
        let groups = Columns::new().factor("group", labels);
        require_size("the number of group labels", groups.rows()?, self.rows())?;
        let counts = self.likelihood.counts.of_rows.clone();
        self.with_predictors(&groups, |row| counts.as_ref().is_none_or(|counts| counts[row] > 0.0))
    }

    fn require_plain_likelihood(&self) -> Result<()> {
        let Likelihood { counts, pseudo_count, penalty, .. } = &self.likelihood;
        counts.require_plain(TEST)?;
        let reason = "a fit with a prior or a penalty is no maximum of the likelihood";
        (pseudo_count + penalty == 0.0)
            .then_some(())
            .ok_or_else(|| Error::unavailable(TEST, reason))
    }

    /// The labels of the groups, and their covariates.
    fn groups(&self) -> Result<(&[String], Covariates)> {
        let Layout { design, membership, .. } = &*self.likelihood.layout;
        let reason = "it needs `with_groups`, or one factor and no other covariate";
        let no_groups = || Error::unavailable("a comparison of groups", reason);
        let [Term { levels, .. }] = &design.terms[..] else { return Err(no_groups()) };
        let others = levels.len().checked_sub(1).ok_or_else(no_groups)?;
        let dummies = Array2::from_shape_fn((others + 1, others), |(i, j)| f64::from(i == j + 1));
        Ok((levels, Covariates::new(&dummies, membership.basis())?))
    }

    /// The model of one group's rows, which have these `covariates`, with plain weights.
    fn of_group(&self, covariates: &Covariates, group: usize) -> Result<Self> {
        let Likelihood { layout, patterns, counts, constraints, .. } = &self.likelihood;
        let is_member = |&pattern: &usize| {
            counts.weights[pattern] > 0.0
                && patterns.covariates.lines.column(pattern) == covariates.lines.column(group)
        };
        let members: Vec<usize> = (0..patterns.len()).filter(is_member).collect();
        let own =
            Patterns::new((patterns.table.select(&members), (0..members.len() as u32).collect()));
        let weights = members.iter().map(|&pattern| counts.weights[pattern]).collect();
        let item_names = Arc::clone(&layout.item_names);
        let plain =
            Layout { item_names, ..Layout::new(layout.classes, Arc::clone(&layout.emission)) };
        let moved = |at: usize| at - layout.emission().start + layout.classes;
        let stated = constraints.iter().flat_map(|all| &all.stated).map(|&tie| match tie {
            Tie::Fixed(at, value) => Tie::Fixed(moved(at), value),
            Tie::Equal(one, other) => Tie::Equal(moved(one), moved(other)),
        });
        Self::from_likelihood(Likelihood::new(plain, own, Some(Arc::new(weights)))?)
            .with_ties(stated.collect())
    }
}

impl<F: Family> Fit<Mixture<F>> {
    /// Tests this fit against one of the same rows and classes that has fewer constraints, more
    /// dependence or more covariates. That this model is a special case of it is the caller's claim.
    ///
    /// Where a constraint puts a parameter on a boundary, such as a probability at zero, the
    /// p-value is too large.
    ///
    /// # Errors
    /// Other rows or another number of classes; a survey, a prior or a penalty; a `larger` fit that
    /// is worse or determines no more; and as for [`identifiability`](Self::identifiability).
    pub fn test_against(&self, larger: &Self) -> Result<NestedTest> {
        let (ours, theirs) = (self.model(), larger.model());
        ours.require_plain_likelihood()?;
        if ours.classes() != theirs.classes() {
            let reason =
                "between numbers of classes it is not chi-squared; use `test_one_more_class`";
            return Err(Error::unavailable(TEST, reason));
        }
        let [a, b] = [ours, theirs].map(|model| model.likelihood.counts.sample_size);
        if ours.items() != theirs.items() || (a - b).abs() > 1e-9 * a {
            let reason = "the two fits are not of the same rows and items";
            return Err(Error::unavailable(TEST, reason));
        }
        NestedTest::new(self, &[larger])
    }

    /// Each group's label, with the weights of the classes in it.
    ///
    /// # Errors
    /// The model has neither [groups](Mixture::with_groups) nor a factor as its one covariate.
    pub fn group_weights(&self) -> Result<Vec<(&str, Vec<f64>)>> {
        let ((labels, covariates), params) = (self.model().groups()?, &self.params().inner);
        let (groups, membership, memory) =
            (labels.len(), &params.layout.membership, &mut Vec::new());
        let priors = membership.priors(params.membership(), &covariates, 0..groups, memory);
        let of_group = |group: usize| priors[group..].iter().step_by(groups).copied().collect();
        Ok(labels.iter().enumerate().map(|(group, label)| (&label[..], of_group(group))).collect())
    }

    /// Tests that the groups share their classes, against a fit of each group by itself under the
    /// same constraints, searched for as `em` directs.
    ///
    /// # Errors
    /// As for [`group_weights`](Self::group_weights) and [`test_against`](Self::test_against), or a
    /// group that cannot be fitted by itself.
    pub fn test_invariance(&self, em: &Em) -> Result<NestedTest> {
        self.model().require_plain_likelihood()?;
        let (covariates, groups) = (self.model().groups()?.1, self.group_weights()?);
        let fit_alone = |group: usize, weights: &[f64]| {
            let (model, emission) =
                (self.model().of_group(&covariates, group)?, self.params().inner.emission());
            // From the shared estimate too, so that no group ends below it.
            let shared = Parameters::assemble(&model.likelihood.layout, weights, emission, weights);
            let near = em.fit_from(model.clone(), MixtureParams::from_inner(shared)).ok();
            let searched = em.fit(model)?;
            Ok(near
                .filter(|it| it.log_likelihood() > searched.log_likelihood())
                .unwrap_or(searched))
        };
        let mut fits = Vec::new();
        for (group, (label, weights)) in groups.iter().enumerate() {
            let blame =
                |error: Error| Error::unavailable(TEST, format!("in group {label:?}, {error}"));
            fits.push(fit_alone(group, weights).map_err(blame)?);
        }
        NestedTest::new(self, &fits.iter().collect::<Vec<_>>())
    }
}
