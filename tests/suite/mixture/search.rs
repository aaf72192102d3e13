//! Reaching the best optimum, and at what cost.

use std::ops::ControlFlow::Continue;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use approx::assert_abs_diff_eq;
use emboot::Em;
use emboot::models::{BernoulliMixture, BernoulliParams, BinomialMixture};
use ndarray::{Array2, array, aview1};
use rand::RngExt;

use crate::rng;

fn simulated(
    seed: u64,
    (rows, items): (usize, usize),
    weights: &[f64],
) -> (BernoulliMixture, BernoulliParams) {
    let (rng, classes) = (&mut rng(seed), weights.len());
    let probabilities =
        Array2::from_shape_simple_fn((classes, items), || rng.random_range(0.05..0.95));
    let truth = BernoulliParams::new(aview1(weights).to_owned(), probabilities).unwrap();
    (BernoulliMixture::new(&truth.simulate(rows, rng).unwrap().answers, classes).unwrap(), truth)
}

/// The maximum gives the first row a class, the next two another, and the last a third.
#[test]
fn rare_outcomes_get_classes_of_their_own() {
    let model = BinomialMixture::from_counts([50, 235, 265, 650], [1000; 4], [5, 1000, 1000, 1], 3)
        .unwrap();
    for seed in 0..100 {
        let fit = Em::new().seed(seed).fit(model.clone()).unwrap();
        assert_abs_diff_eq!(fit.log_likelihood(), -8_332.39, epsilon = 0.005);
    }
}

#[test]
fn uneven_classes_reach_at_least_the_optimum_beside_the_truth() {
    for seed in 0..20 {
        let (model, truth) = simulated(seed, (1_500, 20), &[0.6, 0.25, 0.09, 0.04, 0.02]);
        let known = Em::new().fit_from(model.clone(), truth).unwrap().log_likelihood();
        let found = Em::new().seed(seed).fit(model).unwrap().log_likelihood();
        assert!(found > known - 1e-4, "table {seed}: {found} against {known}");
    }
}

#[test]
fn a_large_table_is_searched_on_a_sample_that_hides_no_class() {
    for (weights, most_iterations) in [([0.25; 4], 20), ([0.6, 0.3, 0.097, 0.003], usize::MAX)] {
        let (model, truth) = simulated(1, (30_000, 30), &weights);
        let known = Em::new().fit_from(model.clone(), truth).unwrap().log_likelihood();
        let on_the_whole = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&on_the_whole);
        let em = Em::new().observe(move |now| {
            counter.fetch_add(usize::from(now.log_likelihood < known / 2.0), Relaxed);
            Continue(())
        });
        let fit = em.fit(model).unwrap();
        assert_abs_diff_eq!(fit.log_likelihood(), known, epsilon = 1e-4);
        assert_eq!(fit.search().optima[0].log_likelihood, fit.log_likelihood());
        assert!(on_the_whole.load(Relaxed) <= most_iterations);
    }
}

#[test]
fn proportions_find_the_optimum_that_counts_find() {
    let counts = [5.0, 1000.0, 1000.0, 1.0].map(|count| count * 1e-12);
    let model = BinomialMixture::from_counts([50, 235, 265, 650], [1000; 4], counts, 3).unwrap();
    let found = Em::new().fit(model).unwrap().log_likelihood();
    assert_abs_diff_eq!(found * 1e12, -8_332.39, epsilon = 0.005);
}

/// The last row's answers and its covariate disagree. Giving it up costs 16 ln 9, and a flat slope more.
#[test]
fn a_remote_row_does_not_hold_a_slope_to_the_wrong_sign() {
    for remote in [1e4, 2_147_483_647.0, 1e15] {
        let model =
            BinomialMixture::from_counts([2, 18, 2, 18, 2], [20; 5], [800, 200, 200, 800, 1], 2);
        let model = model.unwrap().with_covariates(&array![[0.0], [0.0], [1.0], [1.0], [remote]]);
        let fit = Em::new().fit(model.unwrap()).unwrap();
        assert_abs_diff_eq!(
            fit.params().coefficients().unwrap()[[0, 1]].abs(),
            16f64.ln(),
            epsilon = 1e-4
        );
    }
}

#[test]
fn a_few_far_rows_that_a_sample_lacks_get_their_class() {
    use emboot::models::{PoissonMixture, PoissonParams};
    let bulk = PoissonParams::new(array![0.5, 0.5], array![[2.0; 4], [8.0; 4]]).unwrap();
    let mut counts = bulk.simulate(30_000, &mut crate::rng(1)).unwrap().answers;
    counts.iter_mut().take(6 * 4).for_each(|count| *count = 5_000);
    for seed in 0..4 {
        let fit = Em::new().seed(seed).fit(PoissonMixture::new(&counts, 2).unwrap()).unwrap();
        assert_abs_diff_eq!(fit.params().weights()[1], 6.0 / 30_000.0, epsilon = 1e-9);
    }
}

#[test]
fn a_comparison_spends_little_on_a_class_that_fits_noise() {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    let rng = &mut crate::rng(3);
    let table =
        ndarray::Array2::from_shape_simple_fn((5_000, 20), || rand::RngExt::random_bool(rng, 0.5));
    let (model, spent) =
        (emboot::models::BernoulliMixture::new(&table, 3).unwrap(), Arc::new(AtomicUsize::new(0)));
    let counter = Arc::clone(&spent);
    let em = Em::new().observe(move |_| {
        counter.fetch_add(1, Relaxed);
        std::ops::ControlFlow::Continue(())
    });
    let comparison = model.compare_classes([1, 3], &em).unwrap();
    let in_comparison = spent.swap(0, Relaxed);
    let alone = em.fit(model).unwrap();
    assert!(in_comparison < spent.load(Relaxed), "{in_comparison} against {spent:?}");
    assert_eq!(comparison.best_by_bic().model().classes(), 1);
    assert!(alone.log_likelihood() - comparison.fits()[1].log_likelihood() < 5.0);
}
