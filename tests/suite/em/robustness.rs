//! No call panics, hangs or returns an undocumented NaN, and absurd sizes are refused at once.

use std::cell::Cell;

use emboot::{Em, Hypothesis, Space};
use proptest::collection::vec;
use proptest::prelude::*;

use super::normal_models::{PartlyLost, START};
use crate::published::values;
use crate::{assert_no_nan, awkward, seeded};

#[test]
fn a_users_model_survives_any_numbers() {
    let (tried, fitted, with_errors) = (Cell::new(0), Cell::new(0), Cell::new(0));
    proptest!(seeded(300), |(seen in vec(awkward(-3.0..3.0), 1..8), lost in awkward(0.0..9.0))| {
        let em = Em::new().max_iterations(500).keep_unconverged();
        tried.update(|count| count + 1);
        if let Ok(fit) = em.fit_from(PartlyLost::new(seen, lost.abs()), START) {
            assert_no_nan((fit.params(), fit.trace(), fit.to_string(), fit.covariance().ok()));
            fitted.update(|count| count + 1);
            with_errors.update(|count| count + usize::from(fit.covariance().is_ok()));
        }
    });
    assert!(2 * with_errors.get() > tried.get(), "{tried:?}, {fitted:?}, {with_errors:?}");
}

#[test]
fn absurd_sizes_are_refused() {
    let vast_space = Some(Space::new().repeat(usize::MAX, Space::new().simplex(2)));
    crate::assert_too_large([
        Em::new().starts(usize::MAX).fit(values(2)).err(),
        Em::new().fit_from(PartlyLost { space: vast_space, ..PartlyLost::small() }, START).err(),
    ]);
}

#[test]
fn wald_tests_survive_any_numbers() {
    let (fit, tested) = (Em::new().fit(values(2)).unwrap(), Cell::new(0));
    let names = fit.estimates(0.95).unwrap();
    let hypothesis = (vec((0..names.rows().len(), awkward(-3.0..3.0)), 0..4), awkward(-1.0..1.0));
    let config = seeded(300);
    proptest!(config.clone(), |(all in vec(hypothesis, 0..4))| {
        let stated = all.iter().map(|(terms, total)| {
            Hypothesis::linear(terms.iter().map(|&(at, by)| (&*names.rows()[at].name, by)), *total)
        });
        if let Ok(test) = fit.wald_test(stated) {
            prop_assert!(test.statistic >= 0.0 && (0.0..=1.0).contains(&test.p_value), "{test:?}");
            tested.update(|count| count + 1);
        }
    });
    assert!(5 * tested.get() > config.cases, "{tested:?}");
}

#[test]
fn any_space_is_fitted_or_refused() {
    let (config, fitted) = (seeded(300), Cell::new(0));
    let kind = (
        0..7u8,
        prop_oneof![9 => Just(1), 1 => Just(usize::MAX), 1 => 0..4usize],
        awkward(-9.0..0.0),
    );
    proptest!(config.clone(), |((kind, count, end) in kind)| {
        let first = match kind {
            0 => Space::new().fixed(count),
            1 => Space::new().covariance(count),
            2 => Space::new().simplex(count),
            3 => Space::new().interval(end, 1e3),
            4 => Space::new().interval(end, f64::INFINITY),
            _ => Space::new().repeat(count, Space::new().real(1)),
        };
        let model = PartlyLost { space: Some(first.covariance(1)), ..PartlyLost::small() };
        if let Ok(fit) = Em::new().fit_from(model, START) {
            assert_no_nan((fit.to_string(), fit.estimates(0.9).ok(), fit.convergence_rate().ok()));
            fitted.update(|count| count + 1);
        }
    });
    assert!(3 * fitted.get() > config.cases, "{fitted:?}");
}
