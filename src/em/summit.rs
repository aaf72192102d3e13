//! A maximum, and which of its numbers a boundary holds.

use super::curvature::Tangent;
use super::model::objective;
use super::params::{numbers_of, with_numbers};
use super::space::Kind;
use super::{EmModel, Params, Space};

#[derive(Clone)]
pub(super) struct Summit<P> {
    pub(super) params: P,
    pub(super) space: Space,
    pub(super) held: Vec<bool>,
}

impl<P: Params> Summit<P> {
    pub(super) fn new(params: P, space: Space, on_boundary: &[usize]) -> Self {
        let mut held = vec![false; numbers_of(&params).len()];
        on_boundary.iter().for_each(|&index| held[index] = true);
        // When all others of a simplex are held at zero, the last is held at one.
        for (kind, range) in space.blocks() {
            let free = held[range.clone()].iter().filter(|&&is_held| !is_held).count();
            if kind == Kind::Simplex && range.len() > 1 && free == 1 {
                held[range].fill(true);
            }
        }
        Self { params, space, held }
    }

    /// Lets go of numbers that could leave their bound at no cost, such as the probabilities of an
    /// empty class. EM keeps them there, but the data do not determine them.
    pub(super) fn without_idle<M: EmModel<Params = P>>(self, model: &M) -> Self {
        let (numbers, ends) = (numbers_of(&self.params), self.space.ends());
        let summit = objective(model, &self.params);
        let noise = 1e-12 * summit.abs() + model.rounding();
        let is_pressed = |&index: &usize| {
            let (lower, upper) = ends[index];
            let mut moved = numbers.clone();
            moved[index] += 2e-3 * ((lower + upper) / 2.0 - moved[index]);
            self.space.normalise(&mut moved);
            // Without two ends there is no natural distance to try.
            !(upper - lower).is_finite()
                || objective(model, &with_numbers(&self.params, &moved)) < summit - noise
        };
        let held = (0..numbers.len()).filter(|&index| self.held[index]);
        // The one in a simplex follows from its zeros.
        let ones: Vec<usize> = self
            .space
            .blocks()
            .filter(|block| block.0 == Kind::Simplex)
            .flat_map(|block| block.1)
            .filter(|&index| numbers[index] > 0.5)
            .collect();
        let pressed: Vec<usize> =
            held.filter(|index| ones.binary_search(index).is_err()).filter(is_pressed).collect();
        Self::new(self.params, self.space, &pressed)
    }

    pub(super) fn tangent<'a, M: EmModel<Params = P>>(&'a self, model: &'a M) -> Tangent<'a, M> {
        Tangent::new(model, &self.params, &self.space, &self.held)
    }
}
