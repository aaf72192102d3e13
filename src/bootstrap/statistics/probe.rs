//! Learning what a closure relies on, before a jackknife shows it shorter samples.
//!
//! The trials run from the safest to the least safe, and end at the first that the closure minds.
//! So one that indexes into its sample is nearly always found out without being made to panic.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::bootstrap::results::output::{Output, estimate_of};
use crate::bootstrap::source::Reliance;
use crate::error::Result;
use crate::numeric::random::{Purpose, Streams};
use crate::resample::design::{Design, Drawn};

/// What each number of a statistic relies on. `statistic` is given the units of a sample, or
/// `None` for the original.
pub(super) fn reliances<O: Output>(
    design: &Design,
    mut statistic: impl FnMut(Option<&[u32]>) -> O,
) -> Result<Vec<Reliance>> {
    let estimate = estimate_of(statistic(None))?;
    // A failure gives NaN, which is near nothing.
    let mut on = |units: &[u32]| {
        let numbers = catch_unwind(AssertUnwindSafe(|| estimate_of(statistic(Some(units))).ok()));
        let numbers = numbers.ok().flatten().filter(|numbers| numbers.len() == estimate.len());
        numbers.unwrap_or_else(|| vec![f64::NAN; estimate.len()])
    };

    // A few resamples give a yardstick. They follow no seed, so that every run decides alike.
    let (mut room, mut resample, mut of_resample) = (Drawn::default(), Vec::new(), Vec::new());
    let mut yardsticks = vec![0.0; estimate.len()];
    for number in 0..4 {
        let drawn = design.draw_units((Streams::new(0, Purpose::Jackknife), number), &mut room);
        resample = (0..design.units()).map(|unit| drawn[design.place_of(unit)]).collect();
        of_resample = on(&resample);
        for ((yardstick, value), estimate) in yardsticks.iter_mut().zip(&of_resample).zip(&estimate)
        {
            *yardstick = (value - estimate).abs().max(*yardstick);
        }
    }
    let is_near = |index: usize, value: f64, target: f64, yards: f64| {
        let rounding = f64::EPSILON * design.rows as f64 * target.abs();
        (value - target).abs() <= yards * yardsticks[index] + rounding
    };
    let mut found = vec![Reliance::Values; estimate.len()];
    let mut judge = |verdict: &dyn Fn(usize) -> Option<Reliance>| {
        for (index, found) in found.iter_mut().enumerate() {
            *found = verdict(index).map_or(*found, |verdict| verdict.max(*found));
        }
        found.iter().all(|&reliance| reliance <= Reliance::Total)
    };

    // Turning a series about its ends gives one pair of rows new neighbours.
    let leeway = if design.is_series() { 0.5 } else { 0.02 };
    let whole: Vec<u32> = (0..design.units() as u32).collect();
    let (mut goes_on, mut trial) = (true, Vec::with_capacity(2 * whole.len()));
    for sevenths in [2, 3] {
        trial.clone_from(&whole);
        for stratum in design.strata() {
            let by = (stratum.len() as u64 * sevenths).div_ceil(7) as usize;
            trial[stratum].rotate_left(by);
        }
        let values = on(&trial);
        goes_on =
            judge(&|i| (!is_near(i, values[i], estimate[i], leeway)).then_some(Reliance::Order));
    }

    // Strata keep their sizes whatever the statistic, so there is no more to learn.
    goes_on &= !design.is_stratified();
    let mut on_both = |front: &[u32], back: &[u32]| {
        trial.clear();
        [front, back].into_iter().for_each(|units| trial.extend_from_slice(units));
        on(&trial)
    };
    if goes_on {
        let values = on_both(&whole, &whole);
        goes_on = judge(&|i| {
            let has_doubled = is_near(i, values[i], 2.0 * estimate[i], 0.0)
                && !is_near(i, estimate[i], 0.0, 1e-6);
            match is_near(i, values[i], estimate[i], 3.0) {
                true if !has_doubled => None,
                _ if is_near(i, values[i], 2.0 * estimate[i], 1.0) => Some(Reliance::Total),
                _ => Some(Reliance::Length),
            }
        });
    }
    if goes_on {
        let (ahead, behind) = (on_both(&whole, &resample), on_both(&resample, &whole));
        let reads_only_the_front = |i: usize| {
            ahead[i] == estimate[i]
                && behind[i] == of_resample[i]
                && !is_near(i, ahead[i], behind[i], 0.0)
        };
        goes_on = judge(&|i| reads_only_the_front(i).then_some(Reliance::Length));
    }
    if goes_on {
        let values = on_both(&whole[1..], &[]);
        judge(&|i| values[i].is_nan().then_some(Reliance::Length));
    }
    Ok(found)
}
