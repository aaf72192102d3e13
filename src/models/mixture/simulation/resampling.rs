//! How a mixture is fitted again, and the test of its number of classes.

use std::fmt;
use std::sync::Arc;

use pathfinding::prelude::{Matrix, kuhn_munkres_min};
use rand::RngExt;

use crate::bootstrap::{Bootstrap, Distribution};
use crate::data::counts::read_counts;
use crate::models::mixture::families::family::Family;
use crate::models::mixture::fitting::likelihood::Likelihood;
use crate::models::mixture::model::Mixture;
use crate::models::mixture::parameters::typed::MixtureParams;
use crate::models::mixture::report::write_figures;
use crate::refit::{Habits, Pooling};
use crate::report::text::with_decimals;
use crate::{BootstrapTest, Em, Error, Fit, Generator, Refits, Result, Reweight, Simulate};

/// The [`Refits`] of a mixture.
pub type MixtureBootstrap<F> = Refits<Mixture<F>>;

/// Under a survey, the frequencies hold its weights, and a reweighted model has no design.
impl<F: Family> Reweight for Mixture<F> {
    fn frequencies(&self) -> Vec<f64> {
        let counts = &self.likelihood.counts;
        match (counts.sampling().filter(|survey| !survey.is_plain), &counts.of_rows) {
            (Some(survey), _) => (0..self.rows()).map(|row| survey.total(row)).collect(),
            (None, Some(counts)) => counts.to_vec(),
            (None, None) => vec![1.0; self.rows()],
        }
    }

    fn reweighted(&self, weights: &[f64]) -> Result<Self> {
        let (Likelihood { layout, patterns, .. }, weights) =
            (&self.likelihood, read_counts(weights, self.rows())?);
        if let Some(&row) = patterns.foreign_rows.iter().find(|&&row| weights[row as usize] > 0.0) {
            let expected = "zero, since it holds a code that the model does not know";
            return Err(Error::invalid(
                format!("the count of row {row}"),
                weights[row as usize],
                expected,
            ));
        }
        let counts = patterns.count(Some(Arc::new(weights)), self.items());
        let likelihood = Likelihood { counts, ..self.likelihood.clone() };
        likelihood.with_emission(Arc::clone(&layout.emission)).map(Self::from_likelihood)
    }

    /// By the assignment of least distance between classes.
    fn match_labels(&self, refit: &mut Self::Params, estimate: &Self::Params) {
        let (layout, classes) = (&self.likelihood.layout, self.classes());
        let [Ok(ours), Ok(theirs)] = [estimate, refit].map(|it| it.inner.adopted_by(layout)) else {
            return;
        };
        let distances = Matrix::from_fn(classes, classes, |(a, b)| ours.distance(a, &theirs, b));
        // The solver takes integers.
        let largest = distances.values().fold(f64::MIN_POSITIVE, |most, &it| it.max(most));
        let order = kuhn_munkres_min(&distances.map(|it| (it / largest * 1e14) as i64)).1;
        *refit = MixtureParams::from_inner(self.likelihood.relabelled(theirs.into_owned(), &order));
    }

    fn habits() -> Habits<Self> {
        Habits {
            start: |model, estimate| {
                model.likelihood.softened(&estimate.inner).map(MixtureParams::from_inner)
            },
            mark_infinite: |model, params| {
                let places = model.likelihood.infinite_coefficients(&params.inner);
                if !places.is_empty() {
                    let (mut marked, given) =
                        (params.inner.clone(), params.inner.layout.coefficients());
                    for &place in places.iter().filter(|place| given.contains(place)) {
                        marked.numbers[place] = f64::INFINITY.copysign(marked.numbers[place]);
                    }
                    *params = MixtureParams::from_inner(marked);
                }
                places
            },
            report: Some(|estimate, errors, caveats, f| {
                write_figures(&estimate.inner, Some(errors), Some(caveats), f)
            }),
        }
    }

    fn pooling(&self) -> Option<Pooling<'_, Self>> {
        let Likelihood { patterns, counts, .. } = &self.likelihood;
        Some(Pooling {
            cell_of_row: &patterns.of_row,
            frequencies: &counts.frequencies,
            survey: counts.sampling(),
            reweighted: |Self { likelihood, .. }, weights| {
                // A pattern that answers nothing counts for nothing, however often it is drawn.
                let counted = weights.iter().zip(&*likelihood.counts.frequencies);
                let weights =
                    counted.map(|(&weight, &count)| if count > 0.0 { weight } else { 0.0 });
                let counts = likelihood.counts.reweighted(weights.collect());
                match counts.total_weight > 0.0 {
                    true => Ok(Self::from_likelihood(Likelihood { counts, ..likelihood.clone() })),
                    false => Err(Error::Empty { what: "the resample" }),
                }
            },
        })
    }
}

/// Every subject keeps its covariates, its trials or exposure, and the items that it skipped.
impl<F: Family> Simulate for Mixture<F> {
    fn simulated(&self, params: &Self::Params, rng: &mut Generator) -> Result<Self> {
        let params = params.inner.adopted_by(&self.likelihood.layout)?;
        self.likelihood.simulate_alike(&params, rng).map(Self::from_likelihood)
    }

    fn match_labels(&self, refit: &mut Self::Params, estimate: &Self::Params) {
        Reweight::match_labels(self, refit, estimate);
    }

    fn habits() -> Habits<Self> {
        <Self as Reweight>::habits()
    }
}

/// The bootstrap likelihood-ratio test of some number of classes against one more.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct LikelihoodRatioTest {
    /// The number of classes under the null hypothesis.
    pub classes: usize,
    /// (b + 1) / (B + 1), where b of the B replicates are at least the observed statistic.
    pub p_value: f64,
    /// Twice the gain in log-likelihood: its estimate is the observed one, and its replicates are
    /// those of data simulated from the null fit.
    pub statistic: Distribution,
}

impl<F: Family> Fit<Mixture<F>> {
    /// Tests this fit against one with another class, by the parametric bootstrap.
    ///
    /// Each replicate draws new answers from this fit, keeping every subject's covariates, trials
    /// and skipped items, and fits both models from many starts as `em` directs. That is costly:
    /// give `boot` 99 or 199 resamples, and an observer. Failed replicates are left out and
    /// counted.
    ///
    /// ```
    /// use emboot::{Em, bootstrap::Bootstrap, models::BinomialMixture};
    ///
    /// let model = BinomialMixture::from_counts(0..=4, [4; 5], [40, 25, 12, 20, 23], 1)?;
    /// let boot = Bootstrap::new().resamples(19).seed(1);
    /// let test = Em::new().fit(model)?.test_one_more_class(&Em::new(), &boot)?;
    /// assert_eq!(test.p_value, 0.05);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// Fractional counts; a survey; a fit that has not converged; a scheme in `boot`; a failure to
    /// fit the larger model; fewer than two replicates; a size past the [`limits`](crate::limits).
    pub fn test_one_more_class(&self, em: &Em, boot: &Bootstrap) -> Result<LikelihoodRatioTest> {
        self.model().likelihood.counts.require_plain("the likelihood-ratio test")?;
        let classes = self.model().classes();
        let gain = |em: &Em, null: &Self| {
            let larger = em.fit(null.model().clone().with_classes(classes + 1)?)?;
            Ok(vec![null.likelihood_ratio(&larger)?.max(0.0)])
        };
        let replicate = |data, rng: &mut Generator| {
            let em = em.clone().seed(rng.random());
            gain(&em, &em.fit(data)?)
        };
        let BootstrapTest { p_value, statistic } =
            self.simulated_tests(boot, || gain(em, self), replicate)?.swap_remove(0);
        Ok(LikelihoodRatioTest { classes, p_value, statistic })
    }
}

impl fmt::Display for LikelihoodRatioTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ratio = with_decimals(self.statistic.estimate(), f.precision().unwrap_or(2));
        let (null, p) = (self.classes, self.p_value);
        writeln!(f, "{} classes against {null}: likelihood ratio {ratio}, p = {p:.4}", null + 1)?;
        write!(f, "{}", self.statistic.heading())
    }
}
