//! No call panics, hangs or returns an undocumented NaN, and absurd sizes are refused at once.

use emboot::bootstrap::{
    Alternative, Distribution, Jackknife, Method, Scheme, Statistic, block_lengths,
};
use emboot::limits;
use ndarray::array;
use proptest::collection::vec;
use proptest::test_runner::TestRunner;

use super::intervals::METHODS;
use crate::{assert_no_nan, awkward, seeded};
use crate::{boot, mean};

fn exercise_distribution(result: &Distribution, number: f64) {
    assert_no_nan((
        &result,
        result.to_string(),
        result.standard_error(),
        result.bias(),
        result.mean_squared_error(),
    ));
    for method in METHODS.into_iter().chain([Method::Envelope]) {
        assert_no_nan((
            result.interval(method, number).ok(),
            result.lower_bound(method, number).ok(),
        ));
        assert_no_nan(result.p_value(method, number, Alternative::TwoSided).ok());
    }
}

#[test]
fn the_bootstrap_survives_any_numbers() {
    let successes = std::cell::RefCell::new([0; 9]);
    let cases = (vec(awkward(-3.0..3.0), 0..12), awkward(0.0..1.0), 0..5usize, 0..5usize);
    let outcome = TestRunner::new(seeded(600)).run(&cases, |(x, number, scheme, size)| {
        let y: Vec<f64> = x.iter().rev().copied().collect();
        let labels = || (0..x.len()).map(|row| row % (size + 1));
        let schemes = [
            Scheme::independent(),
            Scheme::strata(labels()),
            Scheme::clusters(labels()),
            Scheme::moving_blocks(size),
            Scheme::stationary_blocks(4.0 * number),
        ];
        let boot = boot(2 + 20 * size)
            .schemes(schemes[scheme].clone(), schemes[scheme].clone())
            .skip_failures();
        let results = [
            boot.run(&x, mean),
            boot.mean(&x),
            boot.variance(&x),
            boot.quantile(&x, number),
            boot.ratio(&x, &y),
            boot.correlation(&x, &y),
            boot.compare(&x, &y, Statistic::Median, |a, b| a / b),
            boot.compare(&x, &y, Statistic::Mean, |a, b| a - b),
            Distribution::from_replicates(number, x.clone()),
        ];
        for (result, successes) in results.iter().zip(&mut *successes.borrow_mut()) {
            result.iter().for_each(|result| exercise_distribution(result, number));
            *successes += u32::from(result.is_ok());
        }
        assert_no_nan((
            block_lengths(&x).ok(),
            Jackknife::from_values(number, &[&x]).ok(),
            boot.jackknife(&x, mean).ok(),
        ));
        assert_no_nan(boot.run(&x, |x| [x[0], 1.0]).and_then(|joint| joint.covariance()).ok());
        Ok(())
    });
    outcome.unwrap();
    // Many cases are meant to be refused: too few rows, a NaN, or a scheme that does not fit.
    assert!(successes.borrow().iter().all(|&count| count >= 200), "{successes:?}");
}

#[cfg(feature = "serde")]
#[test]
fn damaged_results_are_refused_or_work() {
    let (x, bits) = ([1.0, 4.0, 2.0, 8.0, 5.0, 7.0], [0, 1, 1, 0, 0, 0]);
    let pairs = boot(5).scheme(Scheme::strata([0, 0, 1, 1, 2, 2]));
    for whole in [boot(5).mean(&x), pairs.mean(&bits), pairs.run(&x, mean)] {
        crate::damage::open_damaged(&whole.unwrap(), 400, |result| {
            exercise_distribution(&result, 0.9);
            assert_no_nan(result.clone().join(result).ok());
        });
    }
    let whole = pairs.run(&x, |x| [mean(x), x[0]]).unwrap().with_names(["a", "b"]).unwrap();
    crate::damage::open_damaged(&whole, 400, |joint| {
        assert_no_nan((joint.to_string(), joint.covariance().ok(), joint.table(0.9).ok()));
        assert_no_nan(joint.simultaneous_intervals(0.9).ok());
        assert_no_nan(joint.adjusted_p_values(1.0, Alternative::TwoSided).ok());
    });
}

#[test]
fn absurd_sizes_are_refused() {
    crate::assert_too_large([
        boot(usize::MAX).mean(&[1, 2]).err(),
        boot(9).starting_at(usize::MAX).mean(&[1, 2]).err(),
        boot(100_000_000).run(&[1, 2], |_| [0.0; 100]).err(),
        boot(2).run(&[1, 2], |_| vec![0.0; 20_000_000]).err(),
        boot(2).run(&[1, 2], |_| vec![0.0; 100_000]).unwrap().covariance().err(),
        boot(9).mean(&array![[1.0]].broadcast((1_000_000_000, 1_000)).unwrap()).err(),
    ]);
}

/// A result is held twice while it is gathered, and no one allocation may pass `isize::MAX`.
#[test]
fn limits_fit_the_address_space() {
    let largest =
        [limits::ROWS, limits::STORED_NUMBERS, limits::PARAMETERS, limits::MATRIX_SIDE.pow(2)];
    assert!(largest.iter().all(|&numbers| 4 * 8 * numbers as u128 <= isize::MAX as u128));
}
