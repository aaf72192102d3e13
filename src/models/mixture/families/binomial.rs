//! Successes out of trials.

use std::sync::Arc;

use ndarray::{Array1, ArrayRef2, ArrayView1, Axis};
use rand::Rng;

use super::family::family;
use crate::data::counts::read_counts;
use crate::data::number::{all_rows, exactly};
use crate::emission::binomial::Trials;
use crate::emission::contract::Emission;
use crate::emission::table::Table;
use crate::error::{Error, Result};
use crate::models::mixture::fitting::patterns::Patterns;
use crate::models::mixture::model::Mixture;
use crate::models::mixture::parameters::typed::{MixtureFigures, MixtureParams};
use crate::models::mixture::parameters::values::Parameters;
use crate::models::mixture::prediction::{Prediction, predict};
use crate::models::mixture::simulation::{Simulated, draw_classes};
use crate::numeric::random::{binomial, require_drawable};
use crate::{Cell, Number};

family!(
    /// A number of successes out of a number of trials.
    Binomial, BinomialMixture, BinomialParams
);

impl Mixture<Binomial> {
    /// From each row's successes and trials. NaN or `None` successes are a missing answer.
    ///
    /// ```
    /// use emboot::{Em, models::BinomialMixture};
    ///
    /// let model = BinomialMixture::new([1, 2, 1, 45, 88], [50, 100, 50, 50, 100], 2)?;
    /// let fit = Em::new().fit(model)?;
    /// assert!((fit.params().probabilities()[0] - 4.0 / 200.0).abs() < 1e-9);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// No rows or no trials, lengths that differ, a value that is not a whole number, more
    /// successes than trials, zero classes, or a size past the [`limits`](crate::limits).
    pub fn new(
        successes: impl IntoIterator<Item: Cell>,
        trials: impl IntoIterator<Item: Cell>,
        classes: usize,
    ) -> Result<Self> {
        Self::from_patterns(Arc::new(Trials), patterns(successes, trials)?, None, classes)
    }

    /// From rows and how often each was seen. Counts are frequencies, not survey weights.
    ///
    /// # Errors
    /// Counts that are negative, not finite, all zero or not one a row, and as for `new`.
    pub fn from_counts(
        successes: impl IntoIterator<Item: Cell>,
        trials: impl IntoIterator<Item: Cell>,
        counts: impl IntoIterator<Item: Number>,
        classes: usize,
    ) -> Result<Self> {
        let table = patterns(successes, trials)?;
        let counts = read_counts(counts, table.rows())?;
        Self::from_patterns(Arc::new(Trials), table, Some(counts), classes)
    }
}

fn patterns(
    successes: impl IntoIterator<Item: Cell>,
    trials: impl IntoIterator<Item: Cell>,
) -> Result<Patterns> {
    let successes = all_rows(successes.into_iter().map(|cell| cell.answer()))?;
    let trials = trials.into_iter().map(|cell| cell.answer());
    let trials = exactly("the length of the trials", successes.len(), trials)?;
    if successes.is_empty() {
        return Err(Error::Empty { what: "the list of successes" });
    }
    (0..trials.len())
        .try_for_each(|row| Trials::require_possible(row, successes[row], trials[row]))?;
    let cell = |row: usize, column: usize| Trials::cells(successes[row], trials[row])[column];
    let shape = (trials.len(), Trials::WIDTH);
    Ok(Patterns::new(Table::dense_from(shape, cell, |row| Trials.complete(row))))
}

impl MixtureFigures<Binomial> {
    /// The probability of success in each class.
    pub fn probabilities(&self) -> ArrayView1<'_, f64> {
        self.by_class().index_axis_move(Axis(1), 1)
    }
}

impl MixtureParams<Binomial> {
    /// From the classes' weights and their probabilities of success.
    ///
    /// # Errors
    /// Lengths that disagree, a value outside 0 to 1, or weights that do not sum to one.
    pub fn new(weights: Array1<f64>, probabilities: Array1<f64>) -> Result<Self> {
        let column = probabilities.insert_axis(Axis(1));
        Parameters::of_chances(Arc::new(Trials), &weights, &column).map(Self::from_inner)
    }

    /// Scores new rows, without the training data.
    ///
    /// # Errors
    /// Rows that `BinomialMixture::new` would refuse, a row that is impossible in every class, or
    /// parameters that need covariates.
    pub fn predict(
        &self,
        successes: impl IntoIterator<Item: Cell>,
        trials: impl IntoIterator<Item: Cell>,
    ) -> Result<Prediction> {
        predict(&self.inner, patterns(successes, trials)?, None::<&ArrayRef2<f64>>)
    }

    /// Scores new rows given their covariates.
    ///
    /// # Errors
    /// Covariates of the wrong shape or not finite, and as for `predict`.
    pub fn predict_with<X: Number>(
        &self,
        successes: impl IntoIterator<Item: Cell>,
        trials: impl IntoIterator<Item: Cell>,
        covariates: &ArrayRef2<X>,
    ) -> Result<Prediction> {
        predict(&self.inner, patterns(successes, trials)?, Some(covariates))
    }

    /// Draws the successes in each of `trials`.
    ///
    /// # Errors
    /// The parameters need covariates, or a size is past the [`limits`](crate::limits).
    pub fn simulate<R: Rng + ?Sized>(
        &self,
        trials: &[u64],
        rng: &mut R,
    ) -> Result<Simulated<Array1<u64>>> {
        self.answer(draw_classes::<f64, R>(&self.inner, trials.len(), None, rng)?, trials, rng)
    }

    /// Draws the successes in each of `trials`, given each row's covariates.
    ///
    /// # Errors
    /// Covariates of the wrong shape or not finite, or a size past the [`limits`](crate::limits).
    pub fn simulate_with<X: Number, R: Rng + ?Sized>(
        &self,
        trials: &[u64],
        covariates: &ArrayRef2<X>,
        rng: &mut R,
    ) -> Result<Simulated<Array1<u64>>> {
        self.answer(draw_classes(&self.inner, trials.len(), Some(covariates), rng)?, trials, rng)
    }

    fn answer<R: Rng + ?Sized>(
        &self,
        classes: Vec<usize>,
        trials: &[u64],
        rng: &mut R,
    ) -> Result<Simulated<Array1<u64>>> {
        trials.iter().try_for_each(|&trials| require_drawable("the number of trials", trials))?;
        let draw = |(&class, &trials)| binomial(trials, self.inner.of_class(class)[1], 1.0, rng);
        Ok(Simulated { answers: classes.iter().zip(trials).map(draw).collect(), classes })
    }
}
