//! Damped Anderson acceleration.
//!
//! Write f(u) for the EM step from u. EM follows the flow du/dt = f(u) in steps of t = 1. Recent
//! differences of u and f give a linear model of f, on which one implicit step of any length t is
//! a small linear solve. Short steps stay on EM's own path and long ones are Anderson's (type I),
//! so t grows with each success and shrinks with each failure. The model counts a difference for
//! less as it ages, since the map is not linear. What it does not cover gets a lengthened EM step.

use fearless_simd::{Level, Simd, dispatch};

use crate::numeric::vector::{add_scaled, dot};

const MAX_DEPTH: usize = 14;
/// Caps the history of a very large model at about 130 MB.
const MAX_STORED: usize = 1 << 23;
const FIRST_STRIDE: f64 = 4.0;
const STRIDES: (f64, f64) = (2.0, 1e9);
/// What the stride is multiplied by after a failure, and after a success.
const STRIDE_FACTORS: [f64; 2] = [0.3, 1.5];
/// The regulariser of the newest difference, and its factor for each older one.
const DOUBT: (f64, f64) = (1e-4, 3.0);
/// Below two, a lengthened step still converges where EM would arrive at once.
const LENGTHENING: f64 = 1.8;
/// Rows of the linear system hold the right-hand side too, and fill whole vectors.
const ROW: usize = 16;

#[derive(Default)]
pub(super) struct Anderson {
    depth: usize,
    /// The dimension, rounded up to whole vectors.
    width: usize,
    /// How many differences have been recorded; the newest overwrites the oldest.
    recorded: Option<usize>,
    stride: f64,
    /// The last point recorded, then its step.
    last: Vec<f64>,
    /// For each difference, that of the points and then that of the steps, over the first's norm.
    differences: Vec<f64>,
    /// Inner products of difference i of the points with difference j of the points, and steps.
    products: Vec<[[f64; ROW]; 2]>,
    system: Vec<[f64; ROW]>,
}

impl Anderson {
    pub(super) fn new(dimension: usize, free_parameters: usize) -> Self {
        let width = dimension.next_multiple_of(8);
        let depth = free_parameters.min(MAX_STORED / width).clamp(1, MAX_DEPTH);
        Self { depth, width, stride: FIRST_STRIDE, ..Self::default() }
    }

    pub(super) fn forget(&mut self) {
        (self.recorded, self.stride) = (None, FIRST_STRIDE);
    }

    pub(super) fn judge(&mut self, accepted: bool) {
        self.stride =
            (self.stride * STRIDE_FACTORS[usize::from(accepted)]).clamp(STRIDES.0, STRIDES.1);
    }

    /// Notes that EM maps `point` to `image`.
    pub(super) fn record(&mut self, point: &[f64], image: &[f64]) {
        dispatch!(Level::new(), simd => self.record_with(simd, point, image));
    }

    /// Moves `image`, the last one recorded, to the extrapolated point, if there is one.
    pub(super) fn extrapolate(&mut self, image: &mut [f64]) -> bool {
        dispatch!(Level::new(), simd => self.extrapolate_with(simd, image))
    }

    fn held(&self) -> usize {
        self.recorded.unwrap_or(0).min(self.depth)
    }

    #[inline(always)]
    fn difference(&self, slot: usize) -> (&[f64], &[f64]) {
        self.differences[2 * slot * self.width..][..2 * self.width].split_at(self.width)
    }

    #[inline(always)]
    fn record_with<S: Simd>(&mut self, simd: S, point: &[f64], image: &[f64]) {
        let width = self.width;
        self.last.resize(2 * width, 0.0);
        let slot = self.recorded.unwrap_or(0) % self.depth;
        if self.products.len() == slot {
            self.products.push([[0.0; ROW]; 2]);
            self.differences.resize(2 * (slot + 1) * width, 0.0);
        }
        let difference = &mut self.differences[2 * slot * width..][..2 * width];
        difference.copy_from_slice(&self.last);
        let (last_point, last_step) = self.last.split_at_mut(width);
        last_point[..point.len()].copy_from_slice(point);
        for ((step, to), from) in last_step.iter_mut().zip(image).zip(point) {
            *step = to - from;
        }
        let is_first = self.recorded.is_none();
        self.recorded = Some(self.recorded.map_or(0, |recorded| recorded + 1));
        if is_first {
            return;
        }

        add_scaled(difference, -1.0, &self.last);
        let norm = dot(simd, &difference[..width], &difference[..width]).sqrt();
        let factor = if norm > 0.0 { norm.recip() } else { 0.0 };
        for entry in difference {
            *entry *= factor;
        }
        for other in 0..self.held() {
            let (new, old) = (self.difference(slot), self.difference(other));
            let points = dot(simd, new.0, old.0);
            let (new_with_old, old_with_new) = (dot(simd, new.0, old.1), dot(simd, old.0, new.1));
            self.products[slot][0][other] = points;
            self.products[other][0][slot] = points;
            self.products[slot][1][other] = new_with_old;
            self.products[other][1][slot] = old_with_new;
        }
    }

    #[inline(always)]
    fn extrapolate_with<S: Simd>(&mut self, simd: S, image: &mut [f64]) -> bool {
        let held = self.held();
        let damping = self.stride.recip();
        self.system.clear();
        for slot in 0..held {
            let [points, steps] = &self.products[slot];
            let mut row = [0.0; ROW];
            add_scaled(&mut row, damping, points);
            add_scaled(&mut row, -1.0, steps);
            let age = (self.recorded.unwrap_or(0) - 1 - slot) % self.depth;
            row[slot] += DOUBT.0 * DOUBT.1.powi(age as i32) * damping;
            row[ROW - 1] = dot(simd, self.difference(slot).0, &self.last[self.width..]);
            self.system.push(row);
        }
        let weights = solve(&mut self.system);
        add_scaled(image, LENGTHENING - 1.0, &self.last[self.width..]);
        for (slot, &weight) in weights[..held].iter().enumerate() {
            let (points, steps) = self.difference(slot);
            add_scaled(image, weight * (1.0 - (LENGTHENING - 1.0) * damping), points);
            add_scaled(image, weight * LENGTHENING, steps);
        }
        held > 0
    }
}

/// Gaussian elimination with partial pivoting. A singular system gives non-finite weights, and
/// with them a point that the runner refuses.
#[inline(always)]
fn solve(rows: &mut [[f64; ROW]]) -> [f64; ROW] {
    let size = rows.len();
    for column in 0..size {
        let (mut best, mut largest) = (column, 0.0);
        for (index, row) in rows.iter().enumerate().skip(column) {
            if row[column].abs() > largest {
                (best, largest) = (index, row[column].abs());
            }
        }
        rows.swap(column, best);
        let pivot = rows[column];
        let inverse = pivot[column].recip();
        for row in &mut rows[column + 1..] {
            let factor = -row[column] * inverse;
            add_scaled(row, factor, &pivot);
        }
    }
    let mut solution = [0.0; ROW];
    for (index, row) in rows.iter().enumerate().rev() {
        let mut remainder = row[ROW - 1];
        for later in (index + 1..size).rev() {
            remainder -= row[later] * solution[later];
        }
        solution[index] = remainder / row[index];
    }
    solution
}
