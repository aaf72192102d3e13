//! Counts of events, with or without exposures.

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayBase, ArrayRef2, ArrayView2, Data, Ix2};
use rand::{Rng, RngExt, SeedableRng};

use super::family::family;
use crate::data::column::{Kind, MOST_EVENTS, cell_fault, size_fault};
use crate::data::counts::read_counts;
use crate::data::number::{all_rows, exactly};
use crate::emission::contract::Emission;
use crate::emission::poisson::Rates;
use crate::emission::table::Table;
use crate::error::{Error, Result, require_at_most, require_size};
use crate::models::mixture::fitting::patterns::Patterns;
use crate::models::mixture::model::Mixture;
use crate::models::mixture::parameters::typed::{MixtureFigures, MixtureParams};
use crate::models::mixture::parameters::values::Parameters;
use crate::models::mixture::prediction::{Prediction, predict};
use crate::models::mixture::simulation::{Simulated, draw_classes};
use crate::{Cell, Generator, Number, limits};

family!(
    /// Counts of events, which are Poisson and independent within a class.
    Poisson, PoissonMixture, PoissonParams
);

/// A table of counts, rows by columns, as `&counts`, or with each row's exposure (such as its time
/// at risk) as `(&counts, &exposures)`. NaN and `None` are missing counts.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a table of counts",
    note = "pass `&counts` or `(&counts, &exposures)`, where `counts` is a 2-D array",
    note = "one column of counts is a table too: `&counts.insert_axis(Axis(1))`"
)]
pub trait Events {
    /// What the table holds.
    type Count: Cell;

    /// Shows `read` the counts, and the exposures or else none.
    #[doc(hidden)]
    fn show<R>(self, read: impl FnOnce(&ArrayRef2<Self::Count>, &[f64]) -> Result<R>) -> Result<R>;
}

impl<T: Cell> Events for &ArrayRef2<T> {
    type Count = T;

    fn show<R>(self, read: impl FnOnce(&ArrayRef2<T>, &[f64]) -> Result<R>) -> Result<R> {
        require_at_most("the number of rows", self.nrows(), limits::ROWS)?;
        read(self, &[])
    }
}

impl<S: Data<Elem: Cell>> Events for &ArrayBase<S, Ix2> {
    type Count = S::Elem;

    fn show<R>(self, read: impl FnOnce(&ArrayRef2<S::Elem>, &[f64]) -> Result<R>) -> Result<R> {
        (**self).show(read)
    }
}

impl<'t, T: ?Sized, E: IntoIterator<Item: Cell>> Events for (&'t T, E)
where
    &'t T: Events,
{
    type Count = <&'t T as Events>::Count;

    fn show<R>(self, read: impl FnOnce(&ArrayRef2<Self::Count>, &[f64]) -> Result<R>) -> Result<R> {
        let exposures = self.1.into_iter().map(|cell| cell.answer());
        self.0
            .show(|all, _| read(all, &exactly("the number of exposures", all.nrows(), exposures)?))
    }
}

fn require_exposure(row: usize, count: f64, exposure: f64) -> Result<()> {
    size_fault(Kind::Poisson, count, exposure).map_or(Ok(()), |expected| {
        Err(Error::invalid(format!("the exposure of row {row}"), exposure, expected))
    })
}

fn read<T: Cell>(counts: &ArrayRef2<T>, exposures: &[f64]) -> Result<(Rates, Patterns)> {
    if counts.is_empty() {
        return Err(Error::Empty { what: "the table" });
    }
    require_at_most("the number of items", counts.ncols(), limits::PARAMETERS / 2)?;
    let exposure = |row: usize| exposures.get(row).copied().unwrap_or(1.0);
    for ((row, column), count) in counts.indexed_iter() {
        require_exposure(row, count.answer(), exposure(row))?;
        if let Some(expected) = cell_fault(Kind::Poisson, count.answer(), exposure(row)) {
            let place = format!("row {row}, column {column} of the counts");
            return Err(Error::invalid(place, count.answer(), expected));
        }
    }
    let rates = Rates::new(counts.ncols(), exposures);
    let cell = |row, column| rates.cell(column, || counts[[row, column]].answer(), exposure(row));
    let table = Table::dense_from((counts.nrows(), rates.width()), cell, |row| rates.complete(row));
    Ok((rates, Patterns::new(table)))
}

impl Mixture<Poisson> {
    /// From a table of counts, with or without exposures: see [`Events`].
    ///
    /// ```
    /// use emboot::{Em, models::PoissonMixture, ndarray::array};
    ///
    /// let (claims, years) = (array![[1], [3], [2], [210], [90]], [1.0, 2.0, 3.0, 2.0, 1.0]);
    /// let fit = Em::new().fit(PoissonMixture::new((&claims, &years), 2)?)?;
    /// assert!((fit.params().rates()[[1, 0]] - 300.0 / 3.0).abs() < 1e-6);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// An empty table, a count that is negative or not whole, a column that is missing throughout,
    /// exposures that are negative, not finite or not one a row, zero classes, or a size past the
    /// [`limits`].
    pub fn new(events: impl Events, classes: usize) -> Result<Self> {
        let (rates, patterns) = events.show(read)?;
        Self::from_patterns(Arc::new(rates), patterns, None, classes)
    }

    /// From rows and how often each was seen. These are frequencies, not survey weights.
    ///
    /// # Errors
    /// Frequencies that are negative, not finite, all zero or not one a row, and as for `new`.
    pub fn from_counts(
        events: impl Events,
        frequencies: impl IntoIterator<Item: Number>,
        classes: usize,
    ) -> Result<Self> {
        let (rates, patterns) = events.show(read)?;
        let frequencies = read_counts(frequencies, patterns.rows())?;
        Self::from_patterns(Arc::new(rates), patterns, Some(frequencies), classes)
    }
}

impl MixtureFigures<Poisson> {
    /// The mean count per unit of any exposure, classes by columns.
    pub fn rates(&self) -> ArrayView2<'_, f64> {
        self.by_class()
    }
}

impl MixtureParams<Poisson> {
    /// From the classes' weights and their rates, classes by columns.
    ///
    /// # Errors
    /// Shapes that disagree, a rate that is negative or not finite, or weights that do not sum to
    /// one.
    pub fn new(weights: Array1<f64>, rates: Array2<f64>) -> Result<Self> {
        require_size("the number of classes with rates", rates.nrows(), weights.len())?;
        if rates.is_empty() {
            return Err(Error::Empty { what: "the table of rates" });
        }
        let emission = Arc::new(Rates::new(rates.ncols(), &[]));
        Parameters::new(emission, &weights.to_vec(), &rates.flatten().to_vec())
            .map(Self::from_inner)
    }

    /// Scores new rows, without the training data.
    ///
    /// # Errors
    /// Rows that `PoissonMixture::new` would refuse, a wrong number of columns, no exposures where
    /// the fit had them, a row that is impossible in every class, or parameters that need covariates.
    pub fn predict(&self, events: impl Events) -> Result<Prediction> {
        predict(&self.inner, self.read(events)?, None::<&ArrayRef2<f64>>)
    }

    /// Scores new rows given their covariates.
    ///
    /// # Errors
    /// Covariates of the wrong shape or not finite, and as for `predict`.
    pub fn predict_with<X: Number>(
        &self,
        events: impl Events,
        covariates: &ArrayRef2<X>,
    ) -> Result<Prediction> {
        predict(&self.inner, self.read(events)?, Some(covariates))
    }

    fn read(&self, events: impl Events) -> Result<Patterns> {
        let (rates, patterns) = events.show(read)?;
        require_size("the number of items", rates.columns, self.items())?;
        let needs_exposures =
            self.inner.emission_as().is_some_and(|own: &Rates| own.exposure.is_some());
        if needs_exposures && rates.exposure.is_none() {
            let reason = "the fit had exposures, so pass `(&counts, &exposures)`";
            return Err(Error::unavailable("a prediction from counts alone", reason));
        }
        Ok(patterns)
    }

    /// Draws a table of `rows` rows, each of one unit of exposure.
    ///
    /// # Errors
    /// The parameters need covariates, the table is past the [`limits`], or a count is above 1e15.
    pub fn simulate<R: Rng + ?Sized>(
        &self,
        rows: usize,
        rng: &mut R,
    ) -> Result<Simulated<Array2<u64>>> {
        self.answer(draw_classes::<f64, R>(&self.inner, rows, None, rng)?, &[], rng)
    }

    /// Draws one row for each exposure, given each row's covariates if the parameters need any.
    ///
    /// # Errors
    /// An exposure that is negative or not finite, covariates of the wrong shape or not finite, or
    /// a table past the [`limits`] or a count above 1e15.
    pub fn simulate_with<R: Rng + ?Sized>(
        &self,
        exposures: impl IntoIterator<Item: Number>,
        covariates: Option<&ArrayRef2<f64>>,
        rng: &mut R,
    ) -> Result<Simulated<Array2<u64>>> {
        let exposures = all_rows(exposures.into_iter().map(|exposure| exposure.value()))?;
        (0..).zip(&exposures).try_for_each(|(row, &size)| require_exposure(row, 0.0, size))?;
        self.answer(draw_classes(&self.inner, exposures.len(), covariates, rng)?, &exposures, rng)
    }

    fn answer<R: Rng + ?Sized>(
        &self,
        classes: Vec<usize>,
        exposures: &[f64],
        rng: &mut R,
    ) -> Result<Simulated<Array2<u64>>> {
        let (rates, rng) =
            (Rates::new(self.items(), &[]), &mut Generator::seed_from_u64(rng.random()));
        let (mut answers, mut row) =
            (Array2::zeros((classes.len(), rates.columns)), vec![0.0; rates.width()]);
        for (at, counts) in answers.rows_mut().into_iter().enumerate() {
            row[rates.columns] = exposures.get(at).copied().unwrap_or(1.0);
            rates.draw(self.inner.of_class(classes[at]), &mut row, rng);
            counts.into_iter().zip(&row).for_each(|(count, &cell)| *count = cell as u64);
        }
        match answers.iter().find(|&&count| count > MOST_EVENTS) {
            Some(&size) => Err(Error::TooLarge { what: "a count", size, limit: MOST_EVENTS }),
            None => Ok(Simulated { answers, classes }),
        }
    }
}
