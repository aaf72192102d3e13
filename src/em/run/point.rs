//! The points that a run visits.

use std::mem::take;

use crate::em::params::{name_of, with_numbers};
use crate::em::run::chart::Chart;
use crate::em::{EmModel, Params};
use crate::error::{Error, Result, require_size};

/// Parameters with their likelihood and the EM step from them.
pub(super) struct Point<M: EmModel> {
    pub(super) params: M::Params,
    pub(super) log_likelihood: f64,
    pub(super) objective: f64,
    /// A failed M-step matters only if the run needs to move on from here.
    pub(super) image: Result<M::Params>,
    pub(super) buffers: Buffers,
}

#[derive(Default)]
pub(super) struct Buffers {
    pub(super) numbers: Vec<f64>,
    pub(super) image_numbers: Vec<f64>,
    pub(super) coordinates: Vec<f64>,
    pub(super) image_coordinates: Vec<f64>,
}

impl Buffers {
    /// The EM step in one coordinate.
    pub(super) fn step(&self, coordinate: usize) -> f64 {
        self.image_coordinates[coordinate] - self.coordinates[coordinate]
    }
}

/// Evaluates points, reusing the memory of those that the run has left.
pub(super) struct Evaluator<'a, M: EmModel> {
    pub(super) model: &'a M,
    pub(super) chart: Chart,
    pub(super) expected: Option<M::Expectation>,
    pub(super) spare: Buffers,
    pub(super) e_steps: usize,
}

impl<M: EmModel> Evaluator<'_, M> {
    /// Evaluates `params`, whose numbers are in the spare buffers.
    pub(super) fn evaluate(&mut self, params: M::Params) -> Point<M> {
        self.e_steps += 1;
        let log_likelihood = self.model.e_step_into(&params, &mut self.expected);
        let objective = log_likelihood + self.model.log_prior(&params);
        let mut buffers = take(&mut self.spare);
        let image = match objective.is_finite() {
            true => self.m_step(&params, &mut buffers),
            // Only a start's error is ever shown: other such points are refused before that.
            false => Err(Error::ImpossibleStart { log_likelihood: objective }),
        };
        let mut point = Point { params, log_likelihood, objective, image, buffers };
        self.locate(&mut point);
        point
    }

    fn m_step(&mut self, params: &M::Params, buffers: &mut Buffers) -> Result<M::Params> {
        const ORIGIN: &str = "the M-step's result";
        let expected = self.expected.get_or_insert_with(|| self.model.e_step(params));
        let mut image = self.model.m_step(expected, params)?;
        let numbers = &mut buffers.image_numbers;
        numbers.clear();
        image.append_to(numbers);
        require_size("the count of numbers from the M-step", numbers.len(), buffers.numbers.len())?;
        if let Some(&(at, kept)) = self.chart.fixed.iter().find(|&&(at, kept)| numbers[at] != kept)
        {
            let (name, expected) = (name_of(params, at), format!("{kept:?}, as in the start"));
            return Err(Error::OutsideSpace { origin: ORIGIN, name, value: numbers[at], expected });
        }
        match self.chart.space.admit(numbers) {
            Ok(false) => {}
            Ok(true) => image.fill_from(&mut numbers.iter().copied()),
            Err(trespass) => return Err(trespass.into_error(ORIGIN, &image)),
        }
        Ok(image)
    }

    /// Lets the chart's scales follow `point`. Returns whether they changed.
    pub(super) fn rescale(&mut self, point: &mut Point<M>) -> bool {
        let has_grown = self.chart.rescale(&point.buffers.numbers, &point.buffers.image_numbers);
        if has_grown {
            self.locate(point);
        }
        let has_sped =
            self.chart.keep_pace(&point.buffers.coordinates, &point.buffers.image_coordinates);
        if has_sped {
            self.locate(point);
        }
        has_grown || has_sped
    }

    fn locate(&self, point: &mut Point<M>) {
        if point.image.is_ok() {
            let buffers = &mut point.buffers;
            self.chart.coordinates(&buffers.numbers, &mut buffers.coordinates);
            self.chart.coordinates(&buffers.image_numbers, &mut buffers.image_coordinates);
        }
    }

    /// Evaluates the point at `coordinates`, if it is one that EM can move on from.
    pub(super) fn visit(&mut self, coordinates: &[f64], template: &M::Params) -> Option<Point<M>> {
        if !self.chart.numbers(coordinates, &mut self.spare.numbers) {
            return None;
        }
        let point = self.evaluate(with_numbers(template, &self.spare.numbers));
        point.image.is_ok().then_some(point)
    }
}
