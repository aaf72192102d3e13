//! A maximum, and which of its numbers a boundary holds.

use std::iter::successors;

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

    /// Judges by the likelihood which numbers outside simplexes lie on a bound. EM's own steps
    /// cannot tell: a variance nears zero ever more slowly, and in small units any variance is
    /// near zero.
    pub(super) fn with_ranges_judged<M: EmModel<Params = P>>(mut self, model: &M) -> Self {
        let ranges = self.space.blocks().filter(|block| block.0 != Kind::Simplex);
        let mut ground = None;
        for (kind, index) in ranges.flat_map(|(kind, range)| range.map(move |at| (kind, at))) {
            let (lower, upper) = kind.ends();
            self.held[index] = (lower.is_finite() || upper.is_finite())
                && ground
                    .get_or_insert_with(|| Ground::new(model, &self.params, &self.space))
                    .holds(index, lower, upper);
        }
        self
    }

    /// Lets go of probabilities that could leave zero at no cost, such as those of an empty class.
    /// EM keeps them there, but the data do not determine them.
    pub(super) fn without_idle<M: EmModel<Params = P>>(self, model: &M) -> Self {
        let ground = Ground::new(model, &self.params, &self.space);
        let mut pressed = Vec::new();
        for (kind, range) in self.space.blocks() {
            // The one in a simplex follows from its zeros.
            let is_pressed = |&index: &usize| {
                kind != Kind::Simplex
                    || ground.numbers[index] <= 0.5 && ground.fall(index, 1e-3) > ground.noise
            };
            pressed.extend(range.filter(|&index| self.held[index]).filter(is_pressed));
        }
        Self::new(self.params, self.space, &pressed)
    }

    pub(super) fn tangent<'a, M: EmModel<Params = P>>(&'a self, model: &'a M) -> Tangent<'a, M> {
        Tangent::new(model, &self.params, &self.space, &self.held)
    }
}

/// The objective around a maximum, as one number at a time moves.
struct Ground<'a, M: EmModel> {
    model: &'a M,
    params: &'a M::Params,
    space: &'a Space,
    numbers: Vec<f64>,
    height: f64,
    noise: f64,
}

impl<'a, M: EmModel> Ground<'a, M> {
    fn new(model: &'a M, params: &'a M::Params, space: &'a Space) -> Self {
        let height = objective(model, params);
        let noise = 1e-12 * height.abs() + model.rounding();
        Self { model, params, space, numbers: numbers_of(params), height, noise }
    }

    /// How far the objective falls when one number becomes `value`.
    fn fall(&self, index: usize, value: f64) -> f64 {
        let mut moved = self.numbers.clone();
        moved[index] = value;
        self.space.normalise(&mut moved);
        self.height - objective(self.model, &with_numbers(self.params, &moved))
    }

    /// Whether moving a number towards its nearer bound costs nothing, and moving it away does.
    fn holds(&self, index: usize, lower: f64, upper: f64) -> bool {
        let value = self.numbers[index];
        let (bound, sign) =
            if value - lower <= upper - value { (lower, 1.0) } else { (upper, -1.0) };
        let fall_at = |distance: f64| self.fall(index, bound + sign * distance);
        let (distance, farthest) = ((value - bound).abs(), (upper - lower).min(1e150) / 2.0);
        // The units are unknown, so distances of every size are tried.
        let nearest = if distance > 0.0 { distance } else { 1e-150 };
        let further =
            successors(Some(nearest), |&last| (last < farthest).then(|| farthest.min(1e3 * last)));
        fall_at(distance / 2.0) <= self.noise
            && further.map(fall_at).any(|fall| fall.is_finite() && fall > 1e3 * self.noise)
    }
}
