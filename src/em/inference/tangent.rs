//! Derivatives at a maximum, along the directions that its active set leaves free.

use linfa_linalg::triangular::{SolveTriangularInplace, UPLO};
use ndarray::{Array1, Array2, ArrayRef1};

use crate::em::inference::active_set::ActiveSet;
use crate::em::inference::quantity::length;
use crate::em::inference::rank::{FLAT_REACH, Spread};
use crate::em::landscape::Landscape;
use crate::em::params::{name_of, numbers_of, with_numbers};
use crate::em::space::Kind;
use crate::em::{Direction, EmModel, Information};
use crate::error::{Error, Result, require_size};
use crate::numeric::curvature::{Axis, Surface};

pub(super) struct Tangent<'a, M: EmModel> {
    pub(super) at: &'a Landscape<'a, M>,
    pub(super) active: ActiveSet<'a, M>,
    pub(super) directions: Vec<Direction>,
    /// Under ties, the combinations of the directions that keep them, one in each column.
    pub(super) allowed: Option<Array2<f64>>,
}

impl<'a, M: EmModel> Tangent<'a, M> {
    pub(super) fn new(active: ActiveSet<'a, M>) -> Self {
        let (at, mut directions) = (active.at, Vec::new());
        for (kind, range) in at.space.blocks().filter(|(kind, _)| *kind != Kind::Fixed) {
            let free = range.filter(|&index| !active.holds(index) && !at.space.pins(index));
            // The largest probability has the most room to give.
            let largest = free.clone().max_by(|&a, &b| at.numbers[a].total_cmp(&at.numbers[b]));
            let falls = largest.filter(|_| kind == Kind::Simplex);
            let rising = free.filter(|&index| Some(index) != falls);
            directions.extend(rising.map(|rises| Direction { rises, falls }));
        }
        let allowed = at.space.ties.as_ref().map(|ties| ties.moves(&directions));
        Self { at, active, directions, allowed }
    }

    fn moved(&self, step: &ArrayRef1<f64>) -> Vec<f64> {
        let mut numbers = self.at.numbers.clone();
        for (direction, step) in self.directions.iter().zip(step) {
            direction.moves().for_each(|(index, sign)| numbers[index] += sign * step);
        }
        self.active.keep_ranks(&mut numbers);
        numbers
    }

    /// Whether a matrix is held at a lower rank. That boundary is curved, so the model's own
    /// derivatives, which are along straight lines, do not serve.
    fn is_curved(&self) -> bool {
        !self.active.followers().is_empty()
    }

    /// For each direction, the numbers that move, each with its rate.
    pub(super) fn rates(&self) -> Vec<Vec<(usize, f64)>> {
        let followers = self.active.followers();
        let of_direction = |(place, along): (usize, &Direction)| {
            let mut rates: Vec<_> = along.moves().collect();
            if !followers.is_empty() {
                let step = self.with_surface(|surface| surface.step_in(place));
                let (up, down) = (self.moved(&step), self.moved(&-&step));
                let rate =
                    |&index: &usize| (index, (up[index] - down[index]) / (2.0 * step[place]));
                rates.extend(followers.iter().map(rate).filter(|(_, rate)| rate.is_normal()));
            }
            rates
        };
        self.directions.iter().enumerate().map(of_direction).collect()
    }

    fn with_surface<T>(&self, work: impl FnOnce(Surface<'_>) -> T) -> T {
        // A log-likelihood is usually singular at a bound, so steps keep well away.
        let rise = |step: &ArrayRef1<f64>| match self.at.space.admit(&mut self.moved(&(step * 8.0)))
        {
            Ok(false) => self.at.rise_to(&self.moved(step)),
            _ => f64::NAN,
        };
        let centre = self.directions.iter().map(|along| self.at.numbers[along.rises]).collect();
        work(self.at.surface(centre, &rise))
    }

    /// The model's own information, if it has any.
    pub(super) fn exact(&self) -> Result<Option<(Information, Spread)>> {
        let own = || self.at.model.information(self.at.params, &self.directions);
        let Some(information) = (!self.is_curved()).then(own).flatten() else { return Ok(None) };
        information.validate(self.directions.len())?;
        let ends = self.at.space.ends();
        let width = |along: &Direction| ends[along.rises].1 - ends[along.rises].0;
        let widths: Vec<f64> = self.directions.iter().map(width).collect();
        let spread = self.with_surface(|surface| {
            let expected = 1e3 * self.at.tolerance();
            let is_quadratic = |one_error: &ArrayRef1<f64>| {
                let (fall, _) = surface.fall_and_tilt(&(one_error * (2.0 * expected).sqrt()));
                (0.5..2.0).contains(&(fall / expected))
            };
            let negligible = 1e-9 * self.at.size;
            let Some(allowed) = &self.allowed else {
                return Spread::of_information(&information, (&widths, negligible), is_quadratic);
            };
            let widths = allowed.map_axis(ndarray::Axis(0), |step| {
                step.iter()
                    .zip(&widths)
                    .fold(f64::INFINITY, |least, (by, width)| least.min(width / by.abs()))
            });
            let within = information.along(allowed);
            let Spread { determined, flat, is_saddle } =
                Spread::of_information(&within, (&widths.to_vec(), negligible), |step| {
                    is_quadratic(&allowed.dot(step))
                })?;
            Ok(Spread { determined: allowed.dot(&determined), flat: allowed.dot(&flat), is_saddle })
        })?;
        Ok(Some((information, spread)))
    }

    /// The information by differences: of the model's score if `from_score`, else of its objective.
    pub(super) fn numerical(&self, from_score: bool) -> Result<(Information, Spread)> {
        let Landscape { model, params, numbers, .. } = self.at;
        let size = self.directions.len();
        let gradient = |step: &ArrayRef1<f64>| {
            let score = model.score(&with_numbers(*params, &self.moved(step)));
            let score = score.filter(|score| score.len() == numbers.len());
            let slope =
                |along: &Direction| score.as_ref().map_or(f64::NAN, |score| along.slope(score));
            self.directions.iter().map(slope).collect()
        };
        let score = (from_score && !self.is_curved()).then(|| model.score(params)).flatten();
        if let Some(score) = &score {
            require_size("the length of the model's score", score.len(), numbers.len())?;
        }
        self.with_surface(|surface| {
            let surface = Surface { gradient: score.map(|_| &gradient as _), ..surface };
            let axes = surface.axes();

            // With the axes as columns of a triangle T, T' H T is the diagonal of their curvatures.
            let mut inverse = Array2::eye(size);
            let triangle =
                Array2::from_shape_fn((size, size), |(row, axis)| axes[axis].direction[row]);
            triangle.solve_triangular_inplace(&mut inverse, UPLO::Upper).map_err(Error::custom)?;
            let curvatures: Array1<f64> = axes.iter().map(|axis| axis.curvature).collect();
            let observed = (&inverse.t() * &curvatures).dot(&inverse);

            let (curved, flat): (Vec<_>, Vec<_>) =
                axes.into_iter().partition(|axis| axis.curvature > 0.0);
            let rises = |(a, b): (&Axis, &Axis)| {
                let rises =
                    |step: Array1<f64>| surface.fall_and_tilt(&step).0 < -1e3 * self.at.tolerance();
                rises((&a.direction + &b.direction) / 4.0)
                    || rises((&a.direction - &b.direction) / 4.0)
            };
            let mut pairs =
                flat.iter().enumerate().flat_map(|(i, a)| flat[..i].iter().map(move |b| (a, b)));
            let is_saddle = curvatures.iter().any(|&curvature| curvature < 0.0) || pairs.any(rises);

            let lengthened = |Axis { direction, .. }: Axis| {
                let errors = length(&(&direction * &observed.diag().abs().sqrt()));
                direction * (FLAT_REACH / 10.0 / if errors > 0.0 { errors } else { 1.0 })
            };
            let moves = [
                curved.into_iter().map(|axis| axis.direction).collect(),
                flat.into_iter().map(lengthened).collect(),
            ];
            Ok((Information::new(observed), Spread::new(size, moves, is_saddle)))
        })
    }

    /// Refuses a point from which one number could gain more than `share` of the objective.
    pub(super) fn require_stationary(&self, share: f64) -> Result<()> {
        if self.allowed.is_some() {
            return Err(Error::unavailable("numerical inference", "the model has constraints"));
        }
        let allowed = share * self.at.size + 10.0 * self.at.noise;
        self.with_surface(|surface| {
            for (place, direction) in self.directions.iter().enumerate() {
                let step = surface.step_in(place);
                let (fall, tilt) = surface.fall_and_tilt(&step);
                // At a maximum the sides differ only by the cubic term, which is below the fall.
                if tilt.abs() > fall.abs() + 1e3 * self.at.tolerance() && tilt * tilt > 4.0 * fall * allowed {
                    let problem = format!(
                        "EM settles where the log-likelihood still has slope {:.3e} in {}; the steps do \
                         not maximise it, or keep a constraint that `space` does not declare",
                        tilt / step[place],
                        name_of(self.at.params, direction.rises)
                    );
                    return Err(Error::FaultyModel { problem });
                }
            }
            Ok(())
        })
    }

    /// The largest eigenvalue of the Jacobian of the EM map.
    pub(super) fn convergence_rate(&self) -> Result<f64> {
        let (model, size) = (self.at.model, self.directions.len());
        let image = |step: &ArrayRef1<f64>| -> Result<Vec<f64>> {
            let params = with_numbers(self.at.params, &self.moved(step));
            let image = numbers_of(&model.m_step(&model.e_step(&params), &params)?);
            let what = "the count of numbers from the M-step";
            require_size(what, image.len(), self.at.numbers.len()).map(|()| image)
        };
        // The map is as smooth as the likelihood and less noisy, so shorter steps serve.
        let steps: Vec<_> = self
            .with_surface(|surface| (0..size).map(|place| surface.step_in(place) / 4.0).collect());
        let mut power = Array2::<f64>::zeros((size, size));
        for (column, step) in steps.iter().enumerate() {
            let (up, down) = (image(step)?, image(&-step)?);
            for (row, along) in
                self.directions.iter().enumerate().filter(|(row, _)| steps[*row][*row] > 0.0)
            {
                // In units of each direction's step, which leaves the eigenvalues as they are.
                power[[row, column]] =
                    (up[along.rises] - down[along.rises]) / (2.0 * steps[row][row]);
            }
        }
        // Gelfand's formula by repeated squaring: the radius is the limit of |J^n|^(1/n).
        let mut rate = 1.0;
        for squarings in 0..30 {
            let norm = power.iter().map(|entry| entry * entry).sum::<f64>().sqrt();
            if !norm.is_finite() {
                let reason = "the M-step is not finite near the estimate";
                return Err(Error::unavailable("the rate", reason));
            }
            if norm == 0.0 {
                return Ok(0.0);
            }
            rate *= norm.powf(0.5f64.powi(squarings));
            power /= norm;
            power = power.dot(&power);
        }
        Ok(rate)
    }
}
