//! How a model proposes starts.

use crate::Generator;
use crate::em::model::EmModel;

/// A model that can choose its own starts, as [`Em::fit`](crate::Em::fit) needs.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot choose its own starts",
    note = "give a start with `Em::fit_from(model, start)`, or implement `emboot::RandomStart`",
    note = "a fit owns its model: pass it by value, or a clone of it, not a reference"
)]
pub trait RandomStart: EmModel {
    /// A start in the interior of the space. Equal components are a fixed point of EM, so draw
    /// each from a continuous distribution.
    fn random_start(&self, rng: &mut Generator) -> Self::Params;

    /// Whether the likelihood has a single maximum, so that one start is enough.
    fn has_one_maximum(&self) -> bool {
        false
    }

    /// A start that evidently leads to the best optimum, as where classes lie far apart. It is then
    /// the only one, so give none if in doubt.
    fn evident_start(&self, _rng: &mut Generator) -> Option<Self::Params> {
        None
    }

    /// How many starts to try at least, once they have found more than one optimum. Raise it where
    /// the best optimum draws few starts.
    fn fewest_starts(&self) -> usize {
        0
    }

    /// A start made from the `best` estimate so far, such as by dropping one component and
    /// splitting another. It finds optima that few random starts lead to.
    fn neighbour(&self, _best: &Self::Params, _rng: &mut Generator) -> Option<Self::Params> {
        None
    }

    /// The same model of a random sample of its `rows`, if that is several times quicker to fit.
    fn sample(&self, _rows: usize, _rng: &mut Generator) -> Option<Self> {
        None
    }

    /// How much of an optimum's log-likelihood is chance, as when a few rows happen to lie flat.
    /// Optima are ranked by their log-likelihood less this.
    fn spuriousness(&self, _params: &Self::Params) -> f64 {
        0.0
    }
}
