//! A mixture's numbers, whatever its family.

use std::sync::Arc;

use super::basis::Basis;
use super::items::Items;
use crate::em::SUM_TOLERANCE;
use crate::error::{Error, Result, require, require_at_most, require_each, require_size};
use crate::limits;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Parameters {
    pub(super) items: Arc<Items>,
    /// With covariates, the average prior of each class.
    pub(super) weights: Vec<f64>,
    /// Of every category, class by class. A binary item keeps p and 1 - p apart, because a
    /// complement can fall to 1e-25 and recover, where subtraction would freeze it at zero.
    pub(super) probabilities: Vec<f64>,
    pub(super) regression: Option<Regression>,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Regression {
    /// Coefficients of each class, the intercept included.
    pub(super) width: usize,
    pub(super) coefficients: Vec<f64>,
    /// The basis that they refer to, unless it is the covariates as given.
    pub(super) basis: Option<Arc<Basis>>,
}

impl Regression {
    /// The coefficients of the covariates as given.
    pub(super) fn restored(&self) -> Vec<f64> {
        let mut coefficients = self.coefficients.clone();
        if let Some(basis) = &self.basis {
            coefficients.chunks_exact_mut(self.width).for_each(|line| basis.restore(line));
        }
        coefficients
    }
}

impl Parameters {
    pub(super) fn classes(&self) -> usize {
        self.weights.len()
    }

    #[inline]
    pub(super) fn of_class(&self, class: usize) -> &[f64] {
        &self.probabilities[class * self.items.categories()..][..self.items.categories()]
    }

    /// The numbers that the runner moves to set class membership. Probabilities follow them.
    pub(super) fn membership(&self) -> &[f64] {
        self.regression.as_ref().map_or(&self.weights, |regression| &regression.coefficients)
    }

    pub(super) fn validate(&self) -> Result<()> {
        let (classes, categories) = (self.classes(), self.items.categories());
        validate_size(classes, categories)?;
        require_size(
            "the number of probabilities",
            self.probabilities.len(),
            classes * categories,
        )?;
        let sums_to_one = |sum: f64| (sum - 1.0).abs() <= SUM_TOLERANCE;
        let is_probability = |value: f64| (0.0..=1.0).contains(&value);
        require_each("the weight of class", &self.weights, "from 0 to 1", is_probability)?;
        let sum = self.weights.iter().sum();
        require(sums_to_one(sum), "the sum of the weights", sum, "1")?;
        for class in 0..classes {
            for (item, range) in self.items.ranges().enumerate() {
                let own = &self.of_class(class)[range];
                let place = |what| format!("{what} of class {class}, item {item}");
                // From the last, so that a binary item reports the probability that was given.
                if let Some(&value) = own.iter().rfind(|&&value| !is_probability(value)) {
                    return Err(Error::invalid(place("a probability"), value, "from 0 to 1"));
                }
                let sum = own.iter().sum();
                if !sums_to_one(sum) {
                    return Err(Error::invalid(place("the sum of the probabilities"), sum, "1"));
                }
            }
        }
        let Some(Regression { width, coefficients, basis }) = &self.regression else {
            return Ok(());
        };
        let expected = "an intercept and from 1 to 4,000 slopes";
        let is_wide_enough = (2..=limits::MATRIX_SIDE + 1).contains(width);
        require(is_wide_enough, "the number of coefficients of a class", *width as f64, expected)?;
        require_size("the number of coefficients", coefficients.len(), (classes - 1) * width)?;
        require_each("coefficient", coefficients, "below 1e150 in size", |value| {
            value.abs() < 1e150
        })?;
        let Some(basis) = basis else { return Ok(()) };
        require_size("the length of the covariates' centre", basis.centre.len(), width - 1)?;
        require_size("the height of the covariates' transform", basis.transform.len(), width - 1)?;
        require_each("the centre of covariate", &basis.centre, "finite", f64::is_finite)?;
        basis.transform.iter().enumerate().try_for_each(|(index, row)| {
            require_size("the length of a row of the covariates' transform", row.len(), index + 1)?;
            require_each("the transform's entry", row, "finite", f64::is_finite)
        })
    }

    /// Class `order[k]` becomes class k.
    pub(super) fn reorder(&mut self, order: &[usize]) {
        self.probabilities =
            order.iter().flat_map(|&class| self.of_class(class)).copied().collect();
        self.weights = order.iter().map(|&class| self.weights[class]).collect();
        if let Some(Regression { width, coefficients, .. }) = &mut self.regression {
            let of = |class: usize, column| {
                class.checked_sub(1).map_or(0.0, |k| coefficients[k * *width + column])
            };
            let against_first = |&class: &usize| {
                (0..*width).map(move |column| of(class, column) - of(order[0], column))
            };
            *coefficients = order[1..].iter().flat_map(against_first).collect();
        }
    }

    /// The numbers as users see them: weights, probabilities and any coefficients.
    pub(super) fn reported(&self) -> Vec<f64> {
        let coefficients = self.regression.as_ref().map(Regression::restored).unwrap_or_default();
        [&self.weights[..], &self.probabilities, &coefficients].concat()
    }

    /// Parameters of this shape with `figures` in the places of [`reported`](Self::reported).
    pub(super) fn with_reported(&self, figures: &mut impl Iterator<Item = f64>) -> Self {
        let mut copy = self.clone();
        let coefficients = copy.regression.iter_mut().flat_map(|regression| {
            regression.basis = None;
            &mut regression.coefficients
        });
        let places = copy.weights.iter_mut().chain(&mut copy.probabilities).chain(coefficients);
        places.zip(figures).for_each(|(place, figure)| *place = figure);
        copy
    }
}

pub(super) fn validate_size(classes: usize, categories: usize) -> Result<()> {
    require(classes > 0, "the number of classes", 0.0, "at least 1")?;
    require_at_most("the number of classes", classes, limits::CLASSES)?;
    require_at_most(
        "the number of parameters",
        classes.saturating_mul(categories + 1),
        limits::PARAMETERS,
    )
}
