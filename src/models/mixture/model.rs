//! A mixture, and what can be set on any family's.

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use ndarray::ArrayRef2;

use super::families::family::Family;
use super::fitting::likelihood::Likelihood;
use super::fitting::patterns::Patterns;
use super::membership::basis::Basis;
use super::membership::covariates::Covariates;
use super::membership::kinds::Membership;
use super::membership::logit::Logit;
use super::parameters::layout::Layout;
use super::simulation::gaps::Gaps;
use crate::data::number::exactly;
use crate::emission::contract::Emission;
use crate::error::{Error, Result, require};
use crate::{Number, Survey};

/// A latent class model and its data. Cloning it shares the data.
///
/// A row x has probability Σₖ wₖ Πⱼ pₖⱼ(xⱼ), where the product runs over the items that the row
/// answers. That is right when answers are missing at random. A row that answers nothing is kept,
/// but counts for nothing, not even in the sample size.
///
/// ```
/// use emboot::models::{BernoulliMixture, BernoulliParams};
/// use emboot::ndarray::array;
/// use emboot::rand::SeedableRng;
/// use emboot::{Em, Generator};
///
/// let truth = BernoulliParams::new(array![0.7, 0.3], array![[0.8, 0.9, 0.8, 0.7], [0.2, 0.1, 0.3, 0.2]])?;
/// let table = truth.simulate(5_000, &mut Generator::seed_from_u64(1))?.answers;
///
/// let fit = Em::new().fit(BernoulliMixture::new(&table, 2)?)?;
/// let (weight, error) = (fit.params().weights()[0], fit.standard_errors()?.weights()[0]);
/// assert!((weight - 0.7).abs() < 3.0 * error);
/// assert_eq!(fit.posterior().dim(), (5_000, 2));
/// # Ok::<(), emboot::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Mixture<F> {
    pub(super) likelihood: Likelihood,
    /// How its gaps follow its answers, once it has been simulated.
    pub(super) gaps: Arc<OnceLock<Option<Gaps>>>,
    family: PhantomData<F>,
}

impl<F: Family> Mixture<F> {
    pub(super) fn from_likelihood(likelihood: Likelihood) -> Self {
        Self { likelihood, gaps: Arc::default(), family: PhantomData }
    }

    pub(super) fn from_patterns(
        emission: Arc<dyn Emission>,
        patterns: Patterns,
        counts: Option<Vec<f64>>,
        classes: usize,
    ) -> Result<Self> {
        Likelihood::new(Layout::new(classes, emission), patterns, counts.map(Arc::new))
            .map(Self::from_likelihood)
    }

    pub(super) fn with_layout(self, change: impl FnOnce(&mut Layout)) -> Result<Self> {
        let mut layout = Layout::clone(&self.likelihood.layout);
        change(&mut layout);
        self.likelihood.with_layout(layout).map(Self::from_likelihood)
    }

    /// Lets covariates, one row for each row of the data, predict class membership by a multinomial
    /// logit with an intercept. Their units and origin do not matter. Code a factor as dummies.
    /// A single covariate is a table of one column: `&ages.insert_axis(Axis(1))`.
    ///
    /// # Errors
    /// A wrong number of rows, a value that is not finite, a column that is constant or a
    /// combination of others, or covariates that were given already.
    pub fn with_covariates<T: Number>(self, covariates: &ArrayRef2<T>) -> Result<Self> {
        if self.likelihood.layout.membership.logit().is_some() {
            return Err(Error::unavailable(
                "a second table of covariates",
                "give all of them at once",
            ));
        }
        let values = Covariates::read(covariates, self.rows())?;
        self.with_logit(&values)
    }

    fn with_logit(mut self, values: &ArrayRef2<f64>) -> Result<Self> {
        let (mut patterns, values) = self.likelihood.patterns.split_by(values);
        let mut counts = patterns.count(self.likelihood.counts.of_rows.clone(), self.items());
        if let Some(sampling) = self.likelihood.counts.sampling() {
            counts = counts.surveyed(sampling.clone(), &patterns.of_row)?;
        }
        let basis = Basis::whitening(&values, &counts.weights)?;
        patterns.covariates = Covariates::new(&values, Some(&basis))?;
        let logit = Logit { width: 1 + values.ncols(), basis: Some(Arc::new(basis)) };
        patterns.covariates.given = values;
        (self.likelihood.patterns, self.likelihood.counts) = (Arc::new(patterns), counts);
        self.with_layout(|layout| layout.membership = Membership::Logit(logit))
    }

    /// Fits by the survey's weights, and takes every standard error, interval and Wald test from
    /// its design, by linearisation. `Survey::new()` alone gives sandwich errors for a plain sample.
    ///
    /// The weights are scaled to sum to the number of subjects, so the log-likelihood and the
    /// criteria are those of a pseudo-likelihood. Intervals use Student's t, on clusters less strata.
    ///
    /// # Errors
    /// A list that is not one entry a row; a weight that is negative or missing; a missing label; a
    /// stratum of one cluster; or a design that was given already.
    pub fn with_survey(mut self, survey: &Survey) -> Result<Self> {
        let Likelihood { patterns, counts, skipped, layout, .. } = &mut self.likelihood;
        if counts.survey.is_some() {
            return Err(Error::unavailable("a second design", "give all of it in one `Survey`"));
        }
        // A skipped row was sampled all the same, so it stays in the design with no weight.
        let mut frequencies = counts.of_rows.clone();
        if let Some(all) = &mut frequencies {
            skipped.iter().for_each(|&(row, count)| Arc::make_mut(all)[row] = count);
        }
        let mut sampling = survey.applied(patterns.rows(), frequencies)?;
        skipped.iter().for_each(|&(row, _)| sampling.weights[row] = 0.0);
        *counts = counts.surveyed(sampling, &patterns.of_row)?;
        if layout.membership.logit().is_none() {
            return self.with_layout(|_| {});
        }
        let rows: Vec<usize> = patterns.of_row.iter().map(|&pattern| pattern as usize).collect();
        let values = patterns.covariates.given.select(ndarray::Axis(0), &rows);
        let design = Arc::clone(&layout.design);
        self.with_logit(&values).map_err(|error| design.name_in(error))
    }

    /// Keeps coefficients finite where covariates separate the classes. It takes from the
    /// log-likelihood `strength` / 2 times the subjects' average of the sum of squares of their
    /// classes' log priors about their mean. That is a normal prior of variance 2 / `strength` on
    /// each standardised log-odds between two classes, intercepts included, so units and reference
    /// levels do not matter. Try 1.
    ///
    /// # Errors
    /// The strength is not from 0 to 1e9.
    pub fn with_penalty(mut self, strength: f64) -> Result<Self> {
        require((0.0..=1e9).contains(&strength), "the penalty", strength, "from 0 to 1e9")?;
        self.likelihood.penalty = strength;
        Ok(self)
    }

    /// Keeps estimates off the boundary with a Dirichlet prior, which adds `pseudo_count`
    /// observations to every category of every item in every class, and (without covariates) to
    /// every class. The fit is then a posterior mode. The default of zero is maximum likelihood.
    ///
    /// # Errors
    /// The count is neither zero nor from 1e-100 to 1e9.
    pub fn with_prior(mut self, pseudo_count: f64) -> Result<Self> {
        let is_valid = pseudo_count == 0.0 || (1e-100..=1e9).contains(&pseudo_count);
        require(is_valid, "the pseudo-count", pseudo_count, "zero, or from 1e-100 to 1e9")?;
        self.likelihood.pseudo_count = pseudo_count;
        Ok(self)
    }

    /// The same data with another number of classes.
    ///
    /// # Errors
    /// Zero classes, or a size past the [`limits`](crate::limits).
    pub fn with_classes(self, classes: usize) -> Result<Self> {
        self.with_layout(|layout| layout.classes = classes)
    }

    /// Names the items in the report.
    ///
    /// # Errors
    /// There is not one name an item.
    pub fn with_item_names(self, names: impl IntoIterator<Item: ToString>) -> Result<Self> {
        let names = collect_names(names, self.items())?;
        self.with_layout(|layout| layout.item_names = names)
    }

    /// Names the covariates in the report.
    ///
    /// # Errors
    /// There is not one name a covariate.
    pub fn with_covariate_names(self, names: impl IntoIterator<Item: ToString>) -> Result<Self> {
        let names = collect_names(names, self.likelihood.layout.membership.covariates())?;
        self.with_layout(|layout| layout.covariate_names = names)
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.likelihood.layout.classes
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        self.likelihood.layout.emission.items()
    }

    /// The number of rows, as they were given.
    pub fn rows(&self) -> usize {
        self.likelihood.patterns.rows()
    }
}

fn collect_names(
    names: impl IntoIterator<Item: ToString>,
    expected: usize,
) -> Result<Arc<[String]>> {
    let names = names.into_iter().map(|name| name.to_string());
    exactly("the number of names", expected, names).map(Arc::from)
}
