//! Tables of measurements.

use std::sync::Arc;

use ndarray::{Array1, Array2, Array3, ArrayRef2, ArrayView2, Axis};
use rand::Rng;

use super::family::family;
use crate::data::counts::read_counts;
use crate::data::number::{all_rows, exactly};
use crate::emission::normal::{Covariance, Normal};
use crate::emission::table::Table;
use crate::error::{Error, Result, require_at_most, require_size};
use crate::models::mixture::diagnostics::selection::ClassComparison;
use crate::models::mixture::fitting::patterns::Patterns;
use crate::models::mixture::imputation::{Imputed, impute};
use crate::models::mixture::model::Mixture;
use crate::models::mixture::parameters::typed::{MixtureFigures, MixtureParams};
use crate::models::mixture::parameters::values::Parameters;
use crate::models::mixture::prediction::{Prediction, predict};
use crate::models::mixture::simulation::{Simulated, draw_classes};
use crate::{Cell, Em, Number, limits};

family!(
    /// Measurements that are jointly normal within a class.
    Gaussian, GaussianMixture, GaussianParams
);

fn patterns<T: Cell>(table: &ArrayRef2<T>) -> Result<Patterns> {
    require_at_most("the number of rows", table.nrows(), limits::ROWS)?;
    if table.is_empty() {
        return Err(Error::Empty { what: "the table" });
    }
    let is_refused = |cell: &T| cell.answer().abs() > limits::MAGNITUDE;
    if table.fold(false, |any, cell| any | is_refused(cell))
        && let Some(((row, column), cell)) = table.indexed_iter().find(|(_, cell)| is_refused(cell))
    {
        let place = format!("row {row}, column {column}");
        return Err(Error::invalid(
            place,
            cell.answer(),
            "missing, or finite and at most 1e60 in size",
        ));
    }
    let cell = |row, column| table[[row, column]].answer();
    Ok(Patterns::new(Table::dense_from(table.dim(), cell, |_| {})))
}

fn collect_rows(rows: impl IntoIterator<Item: IntoIterator<Item: Cell>>) -> Result<Array2<f64>> {
    let (rows, mut cells, mut shape) = (rows.into_iter(), Vec::new(), (0, 0));
    require_at_most("the number of rows", rows.size_hint().0, limits::ROWS)?;
    for row in rows {
        let row = row.into_iter().map(|cell| cell.answer());
        let row = match shape {
            (0, _) => all_rows(row)?,
            (at, width) => exactly(&format!("the length of row {at}"), width, row)?,
        };
        shape = (shape.0 + 1, row.len());
        cells.extend(row);
    }
    Ok(Array2::from_shape_vec(shape, cells).expect("the rows are of one length"))
}

fn normal_of(params: &Parameters) -> Normal {
    *params.emission_as().expect("this family's emission is normal")
}

impl Mixture<Gaussian> {
    /// From a table of rows by columns, in any layout and any units, with a full covariance in
    /// each class. NaN and `None` are missing cells. A single measurement is a table of one
    /// column: `&heights.insert_axis(Axis(1))`.
    ///
    /// ```
    /// use emboot::{Em, models::GaussianMixture, ndarray::array};
    ///
    /// let rows = array![[1.0], [2.0], [3.0], [4.0], [101.0], [102.0], [103.0]];
    /// let fit = Em::new().fit(GaussianMixture::new(&rows, 2)?)?;
    /// assert!((fit.params().means()[[1, 0]] - 102.0).abs() < 1e-9);
    /// assert!((fit.params().covariances()[[0, 0, 0]] - 1.25).abs() < 1e-9);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// An empty table, an infinite cell, a column that is constant or missing throughout, zero
    /// classes, or a size past the [`limits`]. A table that is only too wide for full covariances
    /// is refused by the fit, so that [another shape](Self::with_covariance) can be chosen first.
    pub fn new<T: Cell>(table: &ArrayRef2<T>, classes: usize) -> Result<Self> {
        Self::from_table(table, None, classes)
    }

    /// From rows and how often each was seen. Counts are frequencies, not survey weights.
    ///
    /// # Errors
    /// Counts that are negative, not finite, all zero or not one a row, and as for `new`.
    pub fn from_counts<T: Cell>(
        table: &ArrayRef2<T>,
        counts: impl IntoIterator<Item: Number>,
        classes: usize,
    ) -> Result<Self> {
        Self::from_table(table, Some(read_counts(counts, table.nrows())?), classes)
    }

    /// From rows that arrive one at a time, as from a `Vec` of `Vec`s.
    ///
    /// # Errors
    /// Rows of different lengths, and as for `new`.
    pub fn from_rows(
        rows: impl IntoIterator<Item: IntoIterator<Item: Cell>>,
        classes: usize,
    ) -> Result<Self> {
        Self::new(&collect_rows(rows)?, classes)
    }

    fn from_table<T: Cell>(
        table: &ArrayRef2<T>,
        counts: Option<Vec<f64>>,
        classes: usize,
    ) -> Result<Self> {
        let normal = Normal::for_table(table.dim(), classes, Covariance::Full);
        Self::from_patterns(Arc::new(normal), patterns(table)?, counts, classes)
    }

    /// The same data with covariances of another shape.
    ///
    /// # Errors
    /// A size past the [`limits`].
    pub fn with_covariance(self, shape: Covariance) -> Result<Self> {
        let normal = Normal::for_table((self.rows(), self.items()), self.classes(), shape);
        self.likelihood.with_emission(Arc::new(normal)).map(Self::from_likelihood)
    }

    /// Fits each number of classes in each shape, as [`compare_classes`](Self::compare_classes)
    /// does in one.
    ///
    /// ```
    /// use emboot::models::{Covariance, GaussianMixture};
    /// use emboot::{Em, ndarray::Array2};
    ///
    /// // Two equal lattices, far apart.
    /// let cell = |(row, column)| [row % 5 + row / 25 * 40, row % 25 / 5][column] as f64;
    /// let model = GaussianMixture::new(&Array2::from_shape_fn((50, 2), cell), 1)?;
    /// let comparison = model.compare_covariances(1..=2, Covariance::ALL, &Em::new())?;
    /// let best = comparison.best_by_bic().params();
    /// assert_eq!((best.classes(), best.shape()), (2, Covariance::SharedSpherical));
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// No shapes, and as for `compare_classes`.
    pub fn compare_covariances(
        &self,
        classes: impl IntoIterator<Item = usize>,
        shapes: impl IntoIterator<Item = Covariance>,
        em: &Em,
    ) -> Result<ClassComparison<Gaussian>> {
        let shapes = all_rows(shapes)?.into_iter().map(|shape| self.clone().with_covariance(shape));
        match shapes.collect::<Result<Vec<_>>>()?.as_slice() {
            [] => Err(Error::Empty { what: "the list of shapes" }),
            models => ClassComparison::new(models, classes, em),
        }
    }
}

impl MixtureFigures<Gaussian> {
    /// The shape of the covariances.
    pub fn shape(&self) -> Covariance {
        normal_of(&self.inner).shape
    }

    /// The means, classes by columns.
    pub fn means(&self) -> ArrayView2<'_, f64> {
        self.by_class().slice_axis_move(Axis(1), (..self.items()).into())
    }

    /// The variances, classes by columns, whatever the shape.
    pub fn variances(&self) -> Array2<f64> {
        let entry = self.entries();
        Array2::from_shape_fn((self.classes(), self.items()), |(class, i)| entry((class, i, i)))
    }

    /// A whole matrix for each class, whatever the shape. Where the shape fixes an entry at zero,
    /// so is its standard error. For thousands of columns, [`variances`](Self::variances) spares
    /// the memory of their square.
    pub fn covariances(&self) -> Array3<f64> {
        Array3::from_shape_fn((self.classes(), self.items(), self.items()), self.entries())
    }

    fn entries(&self) -> impl Fn((usize, usize, usize)) -> f64 {
        let normal = normal_of(&self.inner);
        let classes: Vec<_> = (0..self.classes()).map(|class| self.inner.class(class)).collect();
        move |(class, i, j)| normal.place(i, j).map_or(0.0, |at| classes[class][at])
    }
}

impl MixtureParams<Gaussian> {
    /// From the classes' weights, their means (classes by columns) and their covariance matrices.
    /// They can start a model of any shape that the matrices have.
    ///
    /// # Errors
    /// Sizes that disagree, weights that do not sum to one, a number that is not finite, or a
    /// matrix that is not symmetric and positive definite.
    pub fn new(weights: Array1<f64>, means: Array2<f64>, covariances: Array3<f64>) -> Result<Self> {
        let (width, (classes, rows, columns)) = (means.ncols(), covariances.dim());
        require_size("the number of classes with means", means.nrows(), weights.len())?;
        require_size("the number of classes with covariances", classes, weights.len())?;
        require_size("the number of rows of a covariance", rows, width)?;
        require_size("the number of columns of a covariance", columns, width)?;
        if means.is_empty() {
            return Err(Error::Empty { what: "the table of means" });
        }
        let mut numbers = Vec::new();
        for (class, matrix) in covariances.outer_iter().enumerate() {
            numbers.extend(means.row(class));
            for ((i, j), &entry) in matrix.indexed_iter().filter(|((i, j), _)| j <= i) {
                // Loose enough for numbers that were once `f32`.
                let (mirrored, slack) =
                    (matrix[[j, i]], 1e-6 * (matrix[[i, i]] * matrix[[j, j]]).sqrt());
                if (entry - mirrored).abs() > slack || !mirrored.is_finite() {
                    let place = format!("covariance [{class}, {j}, {i}]");
                    return Err(Error::invalid(place, mirrored, "finite, in a symmetric matrix"));
                }
                numbers.push(entry);
            }
        }
        let normal = Arc::new(Normal::new(width, Covariance::Full));
        Parameters::new(normal, &weights.to_vec(), &numbers).map(Self::from_inner)
    }

    /// Scores new rows, without the training data. Cells may be missing.
    ///
    /// # Errors
    /// A wrong number of columns, an infinite cell, or parameters that need covariates.
    pub fn predict<T: Cell>(&self, table: &ArrayRef2<T>) -> Result<Prediction> {
        predict(&self.inner, self.read(table)?, None::<&ArrayRef2<f64>>)
    }

    /// Scores new rows that arrive one at a time, as from a `Vec` of `Vec`s.
    ///
    /// # Errors
    /// Rows of different lengths, and as for `predict`.
    pub fn predict_rows(
        &self,
        rows: impl IntoIterator<Item: IntoIterator<Item: Cell>>,
    ) -> Result<Prediction> {
        self.predict(&collect_rows(rows)?)
    }

    /// Scores new rows given their covariates.
    ///
    /// # Errors
    /// Covariates of the wrong shape or not finite, and as for `predict`.
    pub fn predict_with<T: Cell, X: Number>(
        &self,
        table: &ArrayRef2<T>,
        covariates: &ArrayRef2<X>,
    ) -> Result<Prediction> {
        predict(&self.inner, self.read(table)?, Some(covariates))
    }

    /// Fills in the missing cells of new rows, as [`Fit::impute`](crate::Fit::impute) does those
    /// of the training rows.
    ///
    /// # Errors
    /// As for `predict`.
    pub fn impute<T: Cell>(&self, table: &ArrayRef2<T>) -> Result<Imputed> {
        impute(&self.inner, self.read(table)?, None::<&ArrayRef2<f64>>)
    }

    /// Fills in the missing cells of new rows, given their covariates.
    ///
    /// # Errors
    /// As for `predict_with`.
    pub fn impute_with<T: Cell, X: Number>(
        &self,
        table: &ArrayRef2<T>,
        covariates: &ArrayRef2<X>,
    ) -> Result<Imputed> {
        impute(&self.inner, self.read(table)?, Some(covariates))
    }

    fn read<T: Cell>(&self, table: &ArrayRef2<T>) -> Result<Patterns> {
        require_size("the number of columns", table.ncols(), self.items())?;
        patterns(table)
    }

    /// Draws a table of `rows` rows.
    ///
    /// # Errors
    /// The parameters need covariates, or the table is past the [`limits`].
    pub fn simulate<R: Rng + ?Sized>(
        &self,
        rows: usize,
        rng: &mut R,
    ) -> Result<Simulated<Array2<f64>>> {
        Ok(self.answer(draw_classes::<f64, R>(&self.inner, rows, None, rng)?, rng))
    }

    /// Draws one row for each row of `covariates`.
    ///
    /// # Errors
    /// Covariates of the wrong width or not finite, or a table past the [`limits`].
    pub fn simulate_with<X: Number, R: Rng + ?Sized>(
        &self,
        covariates: &ArrayRef2<X>,
        rng: &mut R,
    ) -> Result<Simulated<Array2<f64>>> {
        Ok(self.answer(draw_classes(&self.inner, covariates.nrows(), Some(covariates), rng)?, rng))
    }

    fn answer<R: Rng + ?Sized>(&self, classes: Vec<usize>, rng: &mut R) -> Simulated<Array2<f64>> {
        let sampler = |class| normal_of(&self.inner).sampler(&self.inner.class(class));
        let samplers: Vec<_> = (0..self.classes()).map(sampler).collect();
        let mut answers = Array2::zeros((classes.len(), self.items()));
        for (row, &class) in answers.rows_mut().into_iter().zip(&classes) {
            samplers[class](row.into_slice().unwrap_or_default(), rng);
        }
        Simulated { answers, classes }
    }
}
