//! Tables of binary or categorical items.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef2, ArrayView2, Axis, Slice};
use num_traits::AsPrimitive;
use rand::Rng;

use super::family::{Family, family};
use crate::data::counts::read_counts;
use crate::emission::discrete::items::{Coding, Items};
use crate::emission::discrete::reading::{Reader, Reading};
use crate::emission::table::Table;
use crate::error::{Result, require_at_most, require_size};
use crate::models::mixture::fitting::patterns::Patterns;
use crate::models::mixture::model::Mixture;
use crate::models::mixture::parameters::typed::{MixtureFigures, MixtureParams};
use crate::models::mixture::parameters::values::Parameters;
use crate::models::mixture::prediction::{Prediction, predict};
use crate::models::mixture::simulation::{Simulated, draw_classes};
use crate::numeric::random::choose;
use crate::{Cell, Number};

family!(
    /// Items answered 0 or 1.
    Bernoulli, BernoulliMixture, BernoulliParams
);
family!(
    /// Items answered with one of several whole-number codes.
    Categorical, CategoricalMixture, CategoricalParams
);

/// A family whose data are a table of rows by items: [`Bernoulli`] or [`Categorical`].
pub trait TableFamily: Family {
    /// The cell type of simulated tables.
    type Code: Copy + 'static;

    #[doc(hidden)]
    const IS_BINARY: bool;

    #[doc(hidden)]
    fn code(code: i64) -> Self::Code;
}

macro_rules! table_family {
    ($name:ident, $code:ty, $is_binary:expr) => {
        impl TableFamily for $name {
            type Code = $code;
            const IS_BINARY: bool = $is_binary;

            fn code(code: i64) -> $code {
                code.as_()
            }
        }
    };
}
table_family!(Bernoulli, u8, true);
table_family!(Categorical, i64, false);

fn patterns(Reading { encoding, pattern_of_row, foreign_rows, .. }: Reading) -> Patterns {
    Patterns { foreign_rows, ..Patterns::new((Table::Packed(encoding), pattern_of_row)) }
}

fn items_of(params: &Parameters) -> &Items {
    params.emission_as().expect("these families' emission is their items")
}

impl<F: TableFamily> Mixture<F> {
    /// From a table of rows by items, in any layout. NaN and `None` are missing answers.
    ///
    /// Binary items are 0 or 1. Categorical codes are labels: any whole numbers will do, and an
    /// item's categories are the codes that it shows.
    ///
    /// # Errors
    /// An empty table, a cell that is no answer, an item that is missing throughout, zero classes,
    /// or a size past the [`limits`](crate::limits).
    pub fn new<T: Cell>(table: &ArrayRef2<T>, classes: usize) -> Result<Self> {
        Self::from_reader(Reader::of_table(F::IS_BINARY, table, None)?, None, classes)
    }

    /// From rows and how often each was seen.
    ///
    /// Counts are frequencies: a row of count 3 is three equal rows, in every statistic. They are
    /// not survey weights, under which the standard errors and criteria here would be wrong.
    /// Fractions can be fitted but not resampled.
    ///
    /// # Errors
    /// Counts that are negative, not finite, all zero or not one a row, and as for
    /// [`new`](Self::new).
    pub fn from_counts<T: Cell>(
        patterns: &ArrayRef2<T>,
        counts: impl IntoIterator<Item: Number>,
        classes: usize,
    ) -> Result<Self> {
        let reader = Reader::of_table(F::IS_BINARY, patterns, None)?;
        Self::from_reader(reader, Some(read_counts(counts, patterns.nrows())?), classes)
    }

    /// From rows that arrive one at a time, so that a dense table never has to exist.
    ///
    /// # Errors
    /// Rows of different lengths, and as for [`new`](Self::new).
    pub fn from_rows(
        rows: impl IntoIterator<Item: IntoIterator<Item: Cell>>,
        classes: usize,
    ) -> Result<Self> {
        Self::from_reader(Reader::of_rows(F::IS_BINARY, rows.into_iter(), None)?, None, classes)
    }

    /// From one outcome a subject.
    ///
    /// With more than one class this model is not identified: the data determine the overall rate
    /// of each outcome and nothing else, and EM stops after one step at a point set by its start.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn from_outcomes(outcomes: impl IntoIterator<Item: Cell>, classes: usize) -> Result<Self> {
        Self::from_rows(outcomes.into_iter().map(|outcome| [outcome]), classes)
    }

    fn from_reader(reader: Reader, counts: Option<Vec<f64>>, classes: usize) -> Result<Self> {
        let reading = reader.finish(counts.as_deref())?;
        Self::from_patterns(reading.items.clone(), patterns(reading), counts, classes)
    }
}

impl MixtureFigures<Bernoulli> {
    /// The probability of a 1, classes by items.
    pub fn probabilities(&self) -> ArrayView2<'_, f64> {
        self.by_class().slice_axis_move(Axis(1), Slice::new(1, None, 2))
    }
}

impl MixtureFigures<Categorical> {
    /// For each item, a table of classes by categories, whose columns follow
    /// [`codes`](Self::codes).
    pub fn probabilities(&self) -> Vec<ArrayView2<'_, f64>> {
        let of_item =
            |range: &Range<usize>| self.by_class().slice_axis_move(Axis(1), range.clone().into());
        items_of(&self.inner).ranges.iter().map(of_item).collect()
    }

    /// For each item, its codes in ascending order.
    pub fn codes(&self) -> Vec<&[i64]> {
        (0..self.items()).map(|item| items_of(&self.inner).codes(item)).collect()
    }
}

impl MixtureParams<Bernoulli> {
    /// From the classes' weights and the probabilities of a 1, classes by items.
    ///
    /// # Errors
    /// Shapes that disagree, a value outside 0 to 1, or weights that do not sum to one.
    pub fn new(weights: Array1<f64>, probabilities: Array2<f64>) -> Result<Self> {
        let items = Arc::new(Items::binary(probabilities.ncols()));
        Parameters::of_chances(items, &weights, &probabilities).map(Self::from_inner)
    }
}

impl MixtureParams<Categorical> {
    /// From the classes' weights and, for each item, a table of classes by categories. Categories
    /// are coded from zero; as a start, they stand for the data's codes in ascending order.
    ///
    /// # Errors
    /// Shapes that disagree, a value outside 0 to 1, or weights or rows that do not sum to one.
    pub fn new(weights: Array1<f64>, probabilities: Vec<Array2<f64>>) -> Result<Self> {
        for table in &probabilities {
            require_size("the number of classes with probabilities", table.nrows(), weights.len())?;
        }
        let classes = weights.len();
        require_at_most("the number of classes", classes, crate::limits::CLASSES)?;
        let codes: Vec<Vec<i64>> =
            probabilities.iter().map(|table| (0..table.ncols() as i64).collect()).collect();
        let of_class =
            |class| probabilities.iter().flat_map(move |table| table.row(class)).copied();
        let mut items = Items::from_codes(&codes)?;
        items.coding = Coding::Placeholders;
        let numbers: Vec<f64> = (0..classes).flat_map(of_class).collect();
        Parameters::new(Arc::new(items), &weights.to_vec(), &numbers).map(Self::from_inner)
    }
}

impl<F: TableFamily> MixtureParams<F> {
    /// Scores new rows, without the training data.
    ///
    /// ```
    /// use emboot::{models::BernoulliParams, ndarray::array};
    ///
    /// let params = BernoulliParams::new(array![0.5, 0.5], array![[0.9, 0.9], [0.1, 0.1]])?;
    /// let prediction = params.predict(&array![[Some(0), None]])?;
    /// assert!((prediction.posterior[[0, 1]] - 0.9).abs() < 1e-12);
    /// assert_eq!(prediction.modal_classes, [1]);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// A wrong number of items, a cell that is no answer or holds an unseen code, a row that is
    /// impossible in every class, or parameters that need covariates.
    pub fn predict<T: Cell>(&self, table: &ArrayRef2<T>) -> Result<Prediction> {
        predict(&self.inner, self.read(table)?, None::<&ArrayRef2<f64>>)
    }

    /// Scores new rows that arrive one at a time, as from a `Vec` of `Vec`s.
    ///
    /// # Errors
    /// Rows of different lengths, and as for [`predict`](Self::predict).
    pub fn predict_rows(
        &self,
        rows: impl IntoIterator<Item: IntoIterator<Item: Cell>>,
    ) -> Result<Prediction> {
        let reader = Reader::of_rows(F::IS_BINARY, rows.into_iter(), Some(items_of(&self.inner)))?;
        predict(&self.inner, patterns(reader.finish(None)?), None::<&ArrayRef2<f64>>)
    }

    /// Scores new rows given their covariates.
    ///
    /// # Errors
    /// Covariates of the wrong shape or not finite, and as for [`predict`](Self::predict).
    pub fn predict_with<T: Cell, X: Number>(
        &self,
        table: &ArrayRef2<T>,
        covariates: &ArrayRef2<X>,
    ) -> Result<Prediction> {
        predict(&self.inner, self.read(table)?, Some(covariates))
    }

    fn read<T: Cell>(&self, table: &ArrayRef2<T>) -> Result<Patterns> {
        Reader::of_table(F::IS_BINARY, table, Some(items_of(&self.inner)))?
            .finish(None)
            .map(patterns)
    }

    /// Draws a table of `rows` rows.
    ///
    /// # Errors
    /// The parameters need covariates, or the table is past the [`limits`](crate::limits).
    pub fn simulate<R: Rng + ?Sized>(
        &self,
        rows: usize,
        rng: &mut R,
    ) -> Result<Simulated<Array2<F::Code>>> {
        Ok(self.answer(draw_classes::<f64, R>(&self.inner, rows, None, rng)?, rng))
    }

    /// Draws one row for each row of `covariates`.
    ///
    /// # Errors
    /// Covariates of the wrong width or not finite, or a table past the [`limits`](crate::limits).
    pub fn simulate_with<X: Number, R: Rng + ?Sized>(
        &self,
        covariates: &ArrayRef2<X>,
        rng: &mut R,
    ) -> Result<Simulated<Array2<F::Code>>> {
        Ok(self.answer(draw_classes(&self.inner, covariates.nrows(), Some(covariates), rng)?, rng))
    }

    fn answer<R: Rng + ?Sized>(
        &self,
        classes: Vec<usize>,
        rng: &mut R,
    ) -> Simulated<Array2<F::Code>> {
        let items = items_of(&self.inner);
        let of_class: Vec<&[f64]> =
            (0..self.classes()).map(|class| self.inner.of_class(class)).collect();
        let cell = |(row, item): (usize, usize)| {
            let shares = &of_class[classes[row]][items.ranges[item].clone()];
            F::code(items.codes(item)[choose(shares, 1.0, rng)])
        };
        Simulated { answers: Array2::from_shape_fn((classes.len(), self.items()), cell), classes }
    }
}
