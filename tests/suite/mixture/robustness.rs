//! No call panics, hangs or returns an undocumented NaN, and absurd sizes are refused at once.

use std::cell::RefCell;

use emboot::bootstrap::Bootstrap;
use emboot::models::{
    BernoulliMixture, BernoulliParams, BinomialMixture, CategoricalMixture, Family,
    FourCategoryMultinomial, Mixture,
};
use emboot::{Em, Error, Fit, Result};
use ndarray::{Array2, array};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;

use crate::published::values;
use crate::{assert_no_nan, awkward, seeded};
use crate::{boot, rng};

fn exercise_mixture<F: Family>(
    model: Result<Mixture<F>>,
    covariates: Option<&Array2<f64>>,
    prior: f64,
) -> u32 {
    let model = model.and_then(|model| model.with_prior(prior));
    let Ok(model) = model.and_then(|model| {
        covariates.into_iter().try_fold(model, |model, x| model.with_covariates(x))
    }) else {
        return 0;
    };
    let em = Em::new().starts(2).max_iterations(2_000).keep_unconverged();
    let fit = em.fit(model).unwrap();
    assert_no_nan((
        fit.params(),
        fit.to_string(),
        fit.posterior(),
        fit.criteria(),
        fit.expected_counts(),
    ));
    assert_no_nan((
        fit.goodness_of_fit().ok(),
        fit.bivariate_residuals().ok(),
        fit.covariance().ok(),
        fit.convergence_rate().ok(),
    ));
    assert_no_nan(fit.bootstrap(&boot(3)).map(|refits| refits.to_string()).ok());
    assert_no_nan(fit.test_one_more_class(&em, &boot(2)).ok());
    1
}

#[test]
fn mixtures_survive_any_numbers() {
    let cell = prop_oneof![12 => select(vec![0.0, 1.0]), 1 => awkward(Just(f64::NAN))];
    let sizes = (1..9usize, 1..4usize, 1..4usize, prop::bool::weighted(0.3), awkward(Just(0.0)));
    let lists =
        (vec(cell, 32), vec(awkward((1..9).prop_map(f64::from)), 8), vec(awkward(-1.0..1.0), 8));
    let (config, fitted) = (seeded(300), RefCell::new([0; 3]));
    let outcome = TestRunner::new(config.clone()).run(
        &(sizes, lists),
        |(sizes, (cells, counts, covariate))| {
            let (rows, items, classes, with_covariate, prior) = sizes;
            let table = Array2::from_shape_fn((rows, items), |(row, item)| cells[4 * row + item]);
            let covariates =
                with_covariate.then(|| Array2::from_shape_fn((rows, 1), |(row, _)| covariate[row]));
            let (fitted, given) = (&mut fitted.borrow_mut(), covariates.as_ref());
            fitted[0] += exercise_mixture(
                BernoulliMixture::from_counts(&table, &counts[..rows], classes),
                given,
                prior,
            );
            fitted[1] += exercise_mixture(CategoricalMixture::new(&table, classes), given, prior);
            fitted[2] += exercise_mixture(
                BinomialMixture::new(&cells[..rows], &counts[..rows], classes),
                given,
                prior,
            );

            let params =
                BernoulliParams::new(array![0.0, 1.0], array![[0.5], [covariate[0].abs()]]);
            if let Ok(params) = params
                .and_then(|params| params.with_coefficients(array![[counts[0], covariate[1]]]))
            {
                let covariates = covariates.unwrap_or_default();
                assert_no_nan((
                    params.predict_with(&table, &covariates).ok(),
                    params.simulate_with(&covariates, &mut rng(1)).ok(),
                ));
            }
            Ok(())
        },
    );
    outcome.unwrap();
    assert!(fitted.borrow().iter().all(|&count| 2 * count > config.cases), "{fitted:?}");
}

#[test]
fn absurd_sizes_are_refused() {
    let one = BernoulliParams::new(array![1.0], array![[0.5]]).unwrap();
    let wide = Em::new()
        .fit(BernoulliMixture::new(&Array2::<u8>::zeros((2, 100_000)), 1).unwrap())
        .unwrap();
    let refusals = [
        BernoulliMixture::new(&array![[1]], usize::MAX).err(),
        BernoulliMixture::new(&array![[1]].broadcast((usize::MAX / 2, 1)).unwrap(), 2).err(),
        values(1).compare_classes(1..=usize::MAX, &Em::new()).err(),
        values(1).compare_classes(std::iter::repeat(2), &Em::new()).err(),
        BernoulliMixture::new(&Array2::<u8>::zeros((100_000, 1)), 10_000).err(),
        values(216).with_covariates(&Array2::from_shape_fn((16, 1), |(row, _)| row)).err(),
        one.simulate(usize::MAX, &mut rng(1)).err(),
        FourCategoryMultinomial::simulate(0.5, u64::MAX, &mut rng(1)).err(),
        wide.covariance().err(),
        wide.bivariate_residuals().err(),
    ];
    crate::assert_too_large(refusals);
}

#[test]
fn results_and_builders_can_cross_threads() {
    fn is_portable<T: Clone + Send + Sync + 'static>(value: &T) -> bool {
        let copy = value.clone();
        std::thread::spawn(move || drop(copy)).join().is_ok()
    }
    let fit: Fit<BernoulliMixture> = Em::new().fit(values(2)).unwrap();
    let everything = (Em::new(), Bootstrap::new(), fit, boot(9).mean(&[1, 2]), Error::custom("no"));
    assert!(is_portable(&everything));
}
