//! A mixture's numbers, whatever its family.

use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{Array1, Array2};

use super::layout::Layout;
use crate::em::SUM_TOLERANCE;
use crate::emission::contract::Emission;
use crate::error::{Error, Result, require, require_each, require_size};
use crate::limits;
use crate::models::mixture::membership::kinds::Membership;
use crate::models::mixture::membership::logit::Logit;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parameters {
    pub(crate) layout: Arc<Layout>,
    pub(crate) numbers: Vec<f64>,
}

impl Parameters {
    /// From a user's numbers, without covariates.
    pub(crate) fn new(
        emission: Arc<dyn Emission>,
        weights: &[f64],
        numbers: &[f64],
    ) -> Result<Self> {
        let layout = Layout::new(weights.len(), emission).validated()?;
        require_size("the number of probabilities", numbers.len(), layout.emission().len())?;
        let params = Self::assemble(&layout, weights, numbers, weights);
        let (is_probability, range) = (|value: f64| (0.0..=1.0).contains(&value), "from 0 to 1");
        require_each("the weight of class", weights, range, is_probability)?;
        for (simplex, owner) in layout.simplexes() {
            let place = |what| {
                owner.map_or("the sum of the weights".into(), |(class, item)| {
                    format!("{what} of class {class}, item {item}")
                })
            };
            // From the last, so that a binary item reports the probability that was given.
            let own = &params.numbers[simplex];
            if let Some(&value) = own.iter().rfind(|&&value| !is_probability(value)) {
                return Err(Error::invalid(place("a probability"), value, range));
            }
            let sum: f64 = own.iter().sum();
            if (sum - 1.0).abs() > SUM_TOLERANCE {
                return Err(Error::invalid(place("the sum of the probabilities"), sum, "1"));
            }
        }
        (0..layout.classes)
            .try_for_each(|class| layout.emission.validate(&params.class(class), class))?;
        Ok(params)
    }

    /// From each class's chance of each item, whose complement the emission holds before it.
    pub(crate) fn of_chances(
        emission: Arc<dyn Emission>,
        weights: &Array1<f64>,
        chances: &Array2<f64>,
    ) -> Result<Self> {
        require_size("the number of classes with probabilities", chances.nrows(), weights.len())?;
        if chances.is_empty() {
            return Err(Error::Empty { what: "the table of probabilities" });
        }
        let numbers: Vec<f64> = chances.iter().flat_map(|&p| [1.0 - p, p]).collect();
        Self::new(emission, &weights.to_vec(), &numbers)
    }

    /// The same classes under a user's logit.
    pub(crate) fn with_logit(&self, logit: Logit, coefficients: &[f64]) -> Result<Self> {
        let Logit { width, basis } = &logit;
        let expected = "an intercept and from 1 to 4,000 slopes";
        let is_wide_enough = (2..=limits::MATRIX_SIDE + 1).contains(width);
        require(is_wide_enough, "the number of coefficients of a class", *width as f64, expected)?;
        let (count, is_moderate) = ((self.classes() - 1) * width, |value: f64| value.abs() < 1e150);
        require_size("the number of coefficients", coefficients.len(), count)?;
        require_each("coefficient", coefficients, "below 1e150 in size", is_moderate)?;
        basis.iter().try_for_each(|basis| basis.validate(width - 1))?;
        let layout = Layout { membership: Membership::Logit(logit), ..Layout::clone(&self.layout) };
        let params =
            Self::assemble(&Arc::new(layout), coefficients, self.emission(), self.weights());
        let given = &params.numbers[params.layout.coefficients()];
        require_each("unstandardised coefficient", given, "finite", f64::is_finite).map(|()| params)
    }

    pub(crate) fn assemble(
        layout: &Arc<Layout>,
        membership: &[f64],
        emission: &[f64],
        weights: &[f64],
    ) -> Self {
        let derived = layout.membership.logit().map_or([&[][..]; 2], |_| [weights, membership]);
        let numbers = [membership, emission, derived[0], derived[1]].concat();
        let mut params = Self { layout: Arc::clone(layout), numbers };
        params.restore_coefficients();
        params
    }

    /// Brings the coefficients as given up to date with the membership's numbers.
    pub(crate) fn restore_coefficients(&mut self) {
        if let Some(logit) = self.layout.membership.logit() {
            self.numbers.copy_within(self.layout.membership(), self.layout.coefficients().start);
            logit.restore(&mut self.numbers[self.layout.coefficients()]);
        }
    }

    /// These parameters in another layout's terms: with its codes, and coefficients in its basis.
    pub(crate) fn adopted_by(&self, layout: &Arc<Layout>) -> Result<Cow<'_, Self>> {
        if Arc::ptr_eq(&self.layout, layout) {
            return Ok(Cow::Borrowed(self));
        }
        require_size("the number of classes in the parameters", self.classes(), layout.classes)?;
        let emission = layout.emission.adopt(&*self.layout.emission, self.emission())?;
        let membership = layout.membership.adopt(&self.layout.membership, self.membership())?;
        Ok(Cow::Owned(Self::assemble(layout, &membership, &emission, self.weights())))
    }

    /// Class `order[k]` becomes class k.
    pub(crate) fn reordered(&self, order: &[usize]) -> Self {
        let membership = self.layout.membership.reordered(self.membership(), order);
        let classes = order.iter().flat_map(|&class| self.of_class(class));
        let emission: Vec<f64> = classes.chain(self.shared()).copied().collect();
        let weights: Vec<f64> = order.iter().map(|&class| self.weights()[class]).collect();
        Self::assemble(&self.layout, &membership, &emission, &weights)
    }

    pub(crate) fn classes(&self) -> usize {
        self.layout.classes
    }

    pub(crate) fn membership(&self) -> &[f64] {
        &self.numbers[self.layout.membership()]
    }

    pub(crate) fn emission(&self) -> &[f64] {
        &self.numbers[self.layout.emission()]
    }

    pub(crate) fn of_class(&self, class: usize) -> &[f64] {
        &self.numbers[self.layout.of_class(class)]
    }

    pub(crate) fn shared(&self) -> &[f64] {
        &self.numbers[self.layout.shared()]
    }

    /// A class's own numbers and then the shared ones, as the emission takes them.
    pub(crate) fn class(&self, class: usize) -> Cow<'_, [f64]> {
        match self.shared() {
            [] => self.of_class(class).into(),
            shared => [self.of_class(class), shared].concat().into(),
        }
    }

    /// How unlike one of these classes is to one of `other`.
    pub(crate) fn distance(&self, class: usize, other: &Self, theirs: usize) -> f64 {
        self.layout.emission.distance(&self.class(class), &other.class(theirs))
    }

    pub(crate) fn weights(&self) -> &[f64] {
        &self.numbers[self.layout.weights()]
    }

    /// The emission, if it is of this type.
    pub(crate) fn emission_as<E: Emission>(&self) -> Option<&E> {
        (&*self.layout.emission as &dyn Any).downcast_ref()
    }
}
