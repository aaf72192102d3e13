//! What inference finds: the spread of each number, and of functions of them.

use ndarray::{Array1, Array2, ArrayRef1};

use crate::em::Direction;
use crate::em::inference::rank::Spread;
use crate::error::Identifiability;
use crate::report::estimates::{Caveat, Estimate};

/// What can be told of each number by itself.
#[derive(Clone, Debug)]
pub(in crate::em) struct Margins {
    pub(super) identifiability: Identifiability,
    pub(super) design_freedom: Option<f64>,
    pub(super) quantities: Vec<Quantity>,
}

#[derive(Clone, Debug)]
pub(in crate::em) struct Inference {
    pub(super) margins: Margins,
    pub(super) directions: Vec<Direction>,
    /// Under ties, the combinations of the directions that keep them.
    pub(super) allowed: Option<Array2<f64>>,
    pub(super) information: Array2<f64>,
    pub(super) spread: Spread,
}

/// One number of the estimate, or a function of them.
#[derive(Clone, Debug)]
pub(super) struct Quantity {
    pub(super) value: f64,
    pub(super) range: (f64, f64),
    /// Its derivative along each direction that moves it.
    pub(super) slopes: Vec<(usize, f64)>,
    /// NaN on a boundary, and where it is undetermined.
    pub(super) standard_error: f64,
    pub(super) caveat: Option<Caveat>,
}

impl Quantity {
    pub(super) fn new(value: f64, range: (f64, f64)) -> Self {
        Self { value, range, slopes: Vec::new(), standard_error: f64::NAN, caveat: None }
    }

    /// Sets the standard error, or the reason why there is none.
    pub(super) fn measure(&mut self, spread: &Spread) {
        if self.is_undetermined(spread) {
            self.caveat = Some(Caveat::Undetermined);
        }
        if matches!(self.caveat, Some(Caveat::Undetermined | Caveat::OnBoundary)) {
            return;
        }
        self.set_error(length(&self.changes(&spread.determined)));
    }

    pub(super) fn set_error(&mut self, standard_error: f64) {
        self.standard_error = standard_error;
        if (self.value - self.range.0).min(self.range.1 - self.value) < 2.0 * self.standard_error {
            self.caveat = Some(Caveat::NearBoundary);
        }
    }

    /// Whether a move that costs nothing changes it by more than its standard error.
    pub(super) fn is_undetermined(&self, spread: &Spread) -> bool {
        !spread.flat.is_empty()
            && length(&self.changes(&spread.flat)) > length(&self.changes(&spread.determined))
    }

    pub(super) fn is_near_boundary(&self) -> bool {
        self.caveat == Some(Caveat::NearBoundary)
    }

    /// Its row of the table, with an interval of `z` standard errors each way.
    pub(super) fn estimate(&self, name: String, z: f64) -> Estimate {
        let has_error = self.caveat.is_none() || self.is_near_boundary();
        let [standard_error, lower, upper] =
            [self.standard_error, self.wald_end(-z), self.wald_end(z)]
                .map(|figure| has_error.then_some(figure));
        Estimate { name, value: self.value, standard_error, lower, upper, caveat: self.caveat }
    }

    /// How far it changes under each move in the columns of `moves`.
    pub(super) fn changes(&self, moves: &Array2<f64>) -> Array1<f64> {
        let mut changes = Array1::zeros(moves.ncols());
        self.slopes.iter().for_each(|&(row, slope)| changes.scaled_add(slope, &moves.row(row)));
        changes
    }

    /// The value `z` standard errors away, on the logit or log scale where the range has ends.
    pub(super) fn wald_end(&self, z: f64) -> f64 {
        let (lower, upper) = self.range;
        let (below, above) = (self.value - lower, upper - self.value);
        let reach = z * self.standard_error;
        match (lower.is_finite(), upper.is_finite()) {
            _ if reach == 0.0 => self.value,
            _ if below <= 0.0 || above <= 0.0 => (self.value + reach).clamp(lower, upper),
            (true, true) => {
                let odds_against = above / below * (-reach / below - reach / above).exp();
                lower + (upper - lower) / (1.0 + odds_against)
            }
            (true, false) => lower + below * (reach / below).exp(),
            (false, true) => upper - above * (-reach / above).exp(),
            (false, false) => self.value + reach,
        }
    }
}

/// The Euclidean length, which holds where its square would overflow or vanish.
pub(crate) fn length(vector: &ArrayRef1<f64>) -> f64 {
    let largest = vector.fold(f64::MIN_POSITIVE, |largest, entry| entry.abs().max(largest));
    largest * vector.fold(0.0, |sum, entry| sum + (entry / largest).powi(2)).sqrt()
}
