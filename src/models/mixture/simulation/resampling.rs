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
use crate::numeric::random::binomial;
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
            let place = format!("the count of row {row}");
            return Err(Error::invalid(place, weights[row as usize], expected));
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
        // Rounding can take a distance below zero.
        let distance = |(a, b)| ours.distance(a, &theirs, b).max(0.0);
        let distances = Matrix::from_fn(classes, classes, distance);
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
            limit: |model, params| {
                let places = model.likelihood.infinite_coefficients(&params.inner);
                let mut limit = places.first().map(|_| params.inner.clone())?;
                for &place in places.iter().filter(|at| limit.layout.coefficients().contains(at)) {
                    limit.numbers[place] = f64::INFINITY.copysign(limit.numbers[place]);
                }
                Some((places, MixtureParams::from_inner(limit)))
            },
            report: Some(|estimate, errors, caveats, f| {
                write_figures(&estimate.inner, Some(errors), Some(caveats), f)
            }),
        }
    }

    fn pooling(&self) -> Option<Pooling<'_, Self>> {
        let counts = &self.likelihood.counts;
        Some(Pooling {
            frequencies: &counts.frequencies,
            survey: counts.sampling().filter(|survey| !survey.is_plain),
            by_cells: |model, weights, rng| {
                model.resampled(weights.to_vec(), rng.map(|rng| model.shared_out(weights, rng)))
            },
            by_rows: |model, of_rows, _| {
                let patterns = &model.likelihood.patterns;
                let mut weights = vec![0.0; patterns.len()];
                patterns
                    .of_row
                    .iter()
                    .zip(of_rows)
                    .for_each(|(&at, own)| weights[at as usize] += own);
                model.resampled(weights, Some(of_rows.to_vec()))
            },
        })
    }
}

impl<F: Family> Mixture<F> {
    /// With other `weights` of its patterns, and, if they are given, the rows' parts in those.
    fn resampled(&self, mut weights: Vec<f64>, of_rows: Option<Vec<f64>>) -> Result<Self> {
        let counts = &self.likelihood.counts;
        // A pattern that answers nothing counts for nothing, however often it is drawn.
        weights
            .iter_mut()
            .zip(&*counts.frequencies)
            .for_each(|(own, &n)| *own *= f64::from(n > 0.0));
        let mut counts = counts.reweighted(weights);
        (counts.frequencies, counts.sample_size) =
            (Arc::clone(&counts.weights), counts.total_weight);
        counts.of_rows = of_rows.map(Arc::new).or(counts.of_rows);
        match counts.total_weight > 0.0 {
            true => Ok(Self::from_likelihood(Likelihood { counts, ..self.likelihood.clone() })),
            false => Err(Error::Empty { what: "the resample" }),
        }
    }

    /// How often each row was drawn, given how often each pattern was.
    fn shared_out(&self, drawn: &[f64], rng: &mut Generator) -> Vec<f64> {
        let Likelihood { patterns, counts, .. } = &self.likelihood;
        let mut left: Vec<_> =
            drawn.iter().zip(&*counts.frequencies).map(|(&a, &b)| (a, b)).collect();
        let share = |(frequency, &pattern): (f64, &u32)| {
            let (draws, subjects) = &mut left[pattern as usize];
            let own = binomial(*draws as u64, frequency, *subjects, rng) as f64;
            (*draws, *subjects) = (*draws - own, *subjects - frequency);
            own
        };
        self.frequencies().into_iter().zip(&patterns.of_row).map(share).collect()
    }
}

/// Every subject keeps its covariates and its trials or exposure. It keeps its gaps too, except so
/// far as the table shows gaps to depend on other answers: then they follow the new ones.
impl<F: Family> Simulate for Mixture<F> {
    fn simulated(&self, params: &Self::Params, rng: &mut Generator) -> Result<Self> {
        let params = params.inner.adopted_by(&self.likelihood.layout)?;
        self.likelihood.simulate_alike(&params, &self.gaps, rng).map(Self::from_likelihood)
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
    /// Each replicate is [simulated](Simulate) from this fit, and both models are fitted to it from
    /// many starts as `em` directs. That is costly: give `boot` 99 or 199 resamples, and an
    /// observer. Failed replicates are left out and counted.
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
            Ok(null.likelihood_ratio(&larger)?.max(0.0))
        };
        let replicate = |data, rng: &mut Generator| {
            let em = em.clone().seed(rng.random());
            gain(&em, &em.fit(data)?)
        };
        let BootstrapTest { p_value, statistic } =
            BootstrapTest::new(self.simulate_statistics(boot, || gain(em, self), replicate)?);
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
