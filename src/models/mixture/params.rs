//! The typed face of a mixture's parameters.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef2, ArrayView1, ArrayView2, Axis, Slice};

use super::family::{Bernoulli, Binomial, Categorical, Family};
use super::items::Items;
use super::parameters::{Parameters, Regression};
use crate::Params;
use crate::error::{Error, Result, require_size};

/// One figure for each parameter of a mixture: its estimate, its standard error, or an end of its
/// interval.
#[derive(Clone, Debug, PartialEq)]
pub struct MixtureFigures<F> {
    pub(super) inner: Parameters,
    family: PhantomData<F>,
}

/// Valid parameters of a [`Mixture`](super::Mixture). Read them through [`MixtureFigures`].
///
/// Flattened, as in [`Fit::covariance`](crate::Fit::covariance), they are the weights and then the
/// probability of every category of every item, class by class. With covariates, standardised
/// coefficients take the weights' place, and the weights and the coefficients as reported follow
/// as derived numbers.
///
/// With the `serde` feature they round-trip exactly and are validated on loading. For JSON, turn on
/// serde_json's `float_roundtrip` feature, without which it may misread the last bit.
#[derive(Clone, Debug, PartialEq)]
pub struct MixtureParams<F>(MixtureFigures<F>);

impl<F> Deref for MixtureParams<F> {
    type Target = MixtureFigures<F>;

    fn deref(&self) -> &MixtureFigures<F> {
        &self.0
    }
}

impl<F: Family> MixtureFigures<F> {
    pub(super) fn from_inner(inner: Parameters) -> Self {
        Self { inner, family: PhantomData }
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.inner.classes()
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        self.inner.items.len()
    }

    /// The share of each class. With covariates, its prior averaged over the subjects.
    pub fn weights(&self) -> ArrayView1<'_, f64> {
        ArrayView1::from(&self.inner.weights)
    }

    /// With covariates, the log-odds of each later class against the first: one row for each, with
    /// the intercept and then a slope for each covariate.
    pub fn coefficients(&self) -> Option<Array2<f64>> {
        let regression = self.inner.regression.as_ref()?;
        Array2::from_shape_vec((self.classes() - 1, regression.width), regression.restored()).ok()
    }

    /// Classes by categories.
    pub(super) fn all_probabilities(&self) -> ArrayView2<'_, f64> {
        let shape = (self.classes(), self.inner.items.categories());
        ArrayView2::from_shape(shape, &self.inner.probabilities)
            .expect("constructors check the shape")
    }
}

impl MixtureFigures<Bernoulli> {
    /// The probability of a 1, classes by items.
    pub fn probabilities(&self) -> ArrayView2<'_, f64> {
        self.all_probabilities().slice_axis_move(Axis(1), Slice::new(1, None, 2))
    }
}

impl MixtureFigures<Binomial> {
    /// The probability of success in each class.
    pub fn probabilities(&self) -> ArrayView1<'_, f64> {
        self.all_probabilities().index_axis_move(Axis(1), 1)
    }
}

impl MixtureFigures<Categorical> {
    /// For each item, a table of classes by categories, whose columns follow
    /// [`codes`](Self::codes).
    pub fn probabilities(&self) -> Vec<ArrayView2<'_, f64>> {
        self.inner
            .items
            .ranges()
            .map(|range| self.all_probabilities().slice_axis_move(Axis(1), range.into()))
            .collect()
    }

    /// For each item, its codes in ascending order.
    pub fn codes(&self) -> Vec<&[i64]> {
        (0..self.items()).map(|item| self.inner.items.codes(item)).collect()
    }
}

impl<F: Family> MixtureParams<F> {
    pub(super) fn from_inner(inner: Parameters) -> Self {
        Self(MixtureFigures::from_inner(inner))
    }

    pub(super) fn into_inner(self) -> Parameters {
        self.0.inner
    }

    pub(super) fn inner_mut(&mut self) -> &mut Parameters {
        &mut self.0.inner
    }

    pub(super) fn validated(inner: Parameters) -> Result<Self> {
        inner.validate().map(|()| Self::from_inner(inner))
    }

    fn from_parts(weights: &Array1<f64>, items: Items, probabilities: Vec<f64>) -> Result<Self> {
        let (items, weights) = (Arc::new(items), weights.to_vec());
        Self::validated(Parameters { items, weights, probabilities, regression: None })
    }

    fn from_successes(weights: &Array1<f64>, successes: &ArrayRef2<f64>) -> Result<Self> {
        require_size("the number of classes with probabilities", successes.nrows(), weights.len())?;
        if successes.is_empty() {
            return Err(Error::Empty { what: "the table of probabilities" });
        }
        let probabilities = successes.iter().flat_map(|&p| [1.0 - p, p]).collect();
        Self::from_parts(weights, Items::binary(successes.ncols()), probabilities)
    }

    /// Makes class membership depend on covariates, with `coefficients` laid out as
    /// [`MixtureFigures::coefficients`] returns them. The weights then play no part.
    ///
    /// # Errors
    /// A wrong shape, or a coefficient that is not finite.
    pub fn with_coefficients(self, coefficients: Array2<f64>) -> Result<Self> {
        let (width, coefficients) = (coefficients.ncols(), coefficients.iter().copied().collect());
        let regression = Some(Regression { width, coefficients, basis: None });
        Self::validated(Parameters { regression, ..self.into_inner() })
    }
}

impl MixtureParams<Bernoulli> {
    /// From the classes' weights and the probabilities of a 1, classes by items.
    ///
    /// # Errors
    /// Shapes that disagree, a value outside 0 to 1, or weights that do not sum to one.
    pub fn new(weights: Array1<f64>, probabilities: Array2<f64>) -> Result<Self> {
        Self::from_successes(&weights, &probabilities)
    }
}

impl MixtureParams<Binomial> {
    /// From the classes' weights and their probabilities of success.
    ///
    /// # Errors
    /// Lengths that disagree, a value outside 0 to 1, or weights that do not sum to one.
    pub fn new(weights: Array1<f64>, probabilities: Array1<f64>) -> Result<Self> {
        Self::from_successes(&weights, &probabilities.insert_axis(Axis(1)))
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
        super::parameters::validate_size(weights.len(), 0)?;
        let codes: Vec<Vec<i64>> =
            probabilities.iter().map(|table| (0..table.ncols() as i64).collect()).collect();
        let of_class =
            |class| probabilities.iter().flat_map(move |table| table.row(class)).copied();
        let mut items = Items::from_codes(&codes)?;
        items.are_placeholders = true;
        Self::from_parts(&weights, items, (0..weights.len()).flat_map(of_class).collect())
    }
}

impl<F: Family> Params for MixtureParams<F> {
    type Shaped = MixtureFigures<F>;

    fn append_to(&self, numbers: &mut Vec<f64>) {
        numbers.extend_from_slice(self.inner.membership());
        numbers.extend_from_slice(&self.inner.probabilities);
    }

    fn fill_from(&mut self, numbers: &mut impl Iterator<Item = f64>) {
        let Parameters { weights, probabilities, regression, .. } = self.inner_mut();
        let membership =
            regression.as_mut().map_or(weights, |regression| &mut regression.coefficients);
        membership.fill_from(numbers);
        probabilities.fill_from(numbers);
    }

    fn arrange(&self, figures: &mut impl Iterator<Item = f64>) -> MixtureFigures<F> {
        let Some(regression) = &self.inner.regression else {
            return MixtureFigures::from_inner(self.inner.with_reported(figures));
        };
        // Standardised coefficients are skipped; the weights and real ones come last, as derived.
        let mut rest = figures.skip(regression.coefficients.len());
        let probabilities = self.inner.probabilities.arrange(&mut rest);
        let weights = self.inner.weights.arrange(&mut rest);
        let mut reported = weights.into_iter().chain(probabilities).chain(rest);
        MixtureFigures::from_inner(self.inner.with_reported(&mut reported))
    }

    fn append_names(&self, path: &str, names: &mut Vec<String>) {
        let Parameters { items, regression, .. } = &self.inner;
        let field = if regression.is_some() { "coefficients" } else { "weights" };
        names.extend(
            (0..self.inner.membership().len()).map(|index| format!("{path}.{field}[{index}]")),
        );
        for (class, item) in
            (0..self.classes()).flat_map(|class| (0..items.len()).map(move |item| (class, item)))
        {
            let name = |code| format!("{path}.P(item {item} = {code} | class {class})");
            names.extend(items.codes(item).iter().map(name));
        }
    }
}
