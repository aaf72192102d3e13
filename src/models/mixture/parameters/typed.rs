//! The typed face of a mixture's parameters.

use std::marker::PhantomData;
use std::ops::Deref;

use ndarray::{Array2, ArrayView1, ArrayView2};

use super::values::Parameters;
use crate::models::mixture::families::family::Family;
use crate::models::mixture::membership::logit::Logit;
use crate::{Params, Result};

/// One figure for each parameter of a mixture: its estimate, its standard error, or an end of its
/// interval.
#[derive(Clone, Debug, PartialEq)]
pub struct MixtureFigures<F> {
    pub(crate) inner: Parameters,
    family: PhantomData<F>,
}

/// Valid parameters of a [`Mixture`](crate::models::Mixture). Read them through [`MixtureFigures`].
///
/// Flattened, as in [`Fit::covariance`](crate::Fit::covariance), they are the weights and then the
/// numbers of each class in turn: the probability of every category of every item, or the means and
/// then the lower triangle of the covariance. A covariance that classes share comes last.
/// With covariates, standardised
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
    pub(crate) fn from_inner(inner: Parameters) -> Self {
        Self { inner, family: PhantomData }
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.inner.classes()
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        self.inner.layout.emission.items()
    }

    /// The items' names, or none if they were not named.
    pub fn item_names(&self) -> &[String] {
        &self.inner.layout.item_names
    }

    /// The name of each slope among the coefficients, or none if they were not named.
    pub fn covariate_names(&self) -> &[String] {
        &self.inner.layout.covariate_names
    }

    /// The share of each class. With covariates, its prior averaged over the subjects.
    pub fn weights(&self) -> ArrayView1<'_, f64> {
        self.inner.weights().into()
    }

    /// With covariates, the log-odds of each later class against the first: one row for each, with
    /// the intercept and then a slope for each covariate.
    pub fn coefficients(&self) -> Option<Array2<f64>> {
        let Parameters { layout, numbers } = &self.inner;
        let shape = (self.classes() - 1, layout.membership.logit()?.width);
        Array2::from_shape_vec(shape, numbers[layout.coefficients()].to_vec()).ok()
    }

    /// Each class's own numbers, in a row.
    pub(crate) fn by_class(&self) -> ArrayView2<'_, f64> {
        let shape = (self.classes(), self.inner.layout.emission.numbers());
        ArrayView2::from_shape(shape, self.inner.emission()).expect("the layout sets the shape")
    }
}

impl<F: Family> MixtureParams<F> {
    pub(crate) fn from_inner(inner: Parameters) -> Self {
        Self(MixtureFigures::from_inner(inner))
    }

    pub(crate) fn into_inner(self) -> Parameters {
        self.0.inner
    }

    /// Makes class membership depend on covariates, with `coefficients` laid out as
    /// [`MixtureFigures::coefficients`] returns them. The weights then play no part.
    ///
    /// # Errors
    /// A wrong shape, or a coefficient that is not finite.
    pub fn with_coefficients(self, coefficients: Array2<f64>) -> Result<Self> {
        let logit = Logit { width: coefficients.ncols(), basis: None };
        self.inner.with_logit(logit, &coefficients.flatten().to_vec()).map(Self::from_inner)
    }
}

impl<F: Family> Params for MixtureParams<F> {
    type Shaped = MixtureFigures<F>;

    fn append_to(&self, numbers: &mut Vec<f64>) {
        numbers.extend_from_slice(&self.inner.numbers[..self.inner.layout.emission().end]);
    }

    fn fill_from(&mut self, numbers: &mut impl Iterator<Item = f64>) {
        let inner = &mut self.0.inner;
        let free = &mut inner.numbers[..inner.layout.emission().end];
        free.iter_mut().zip(numbers).for_each(|(place, number)| *place = number);
        inner.restore_coefficients();
    }

    fn arrange(&self, figures: &mut impl Iterator<Item = f64>) -> MixtureFigures<F> {
        let mut copy = self.0.clone();
        copy.inner.numbers.fill_from(figures);
        copy
    }

    fn append_names(&self, path: &str, names: &mut Vec<String>) {
        let layout = &self.inner.layout;
        names.extend(
            (0..layout.coefficients().end).map(|number| format!("{path}.{}", layout.name(number))),
        );
    }
}
