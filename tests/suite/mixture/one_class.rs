//! One class, whose standard errors have a closed form.

use approx::assert_relative_eq;
use emboot::models::{
    BernoulliMixture, BinomialMixture, CategoricalMixture, Columns, Family, MixedTypeMixture,
    Mixture,
};
use emboot::{Em, limits};
use ndarray::Array2;
use rand::RngExt;

use crate::rng;

#[test]
fn errors_are_binomial_at_any_width() {
    let (items, rng) = (5 * limits::MATRIX_SIDE, &mut rng(1));
    let cell =
        |(row, item)| (row < 2 || rng.random_bool(0.8)).then(|| item > 0 && rng.random_bool(0.3));
    let table = Array2::from_shape_fn((30, items), cell);
    let fit = Em::new().fit(BernoulliMixture::new(&table, 1).unwrap()).unwrap();
    let errors = fit.standard_errors().unwrap();
    for (column, &error) in table.columns().into_iter().zip(errors.probabilities()) {
        let [ones, zeros] = [true, false]
            .map(|answer| column.iter().filter(|&&cell| cell == Some(answer)).count() as f64);
        match ones * zeros {
            0.0 => assert!(error.is_nan()),
            product => assert_relative_eq!(
                error,
                (product / (ones + zeros).powi(3)).sqrt(),
                max_relative = 1e-9
            ),
        }
    }
    assert!(fit.is_identified().unwrap() && fit.to_string().contains("on boundary"));
    crate::assert_too_large([fit.covariance().err()]);
}

#[test]
fn errors_agree_with_the_inverse_of_the_information() {
    fn check<F: Family>(model: emboot::Result<Mixture<F>>) {
        for prior in [0.0, 0.7] {
            let fit = Em::new().fit(model.clone().unwrap().with_prior(prior).unwrap()).unwrap();
            let (table, covariance) = (fit.estimates(0.95).unwrap(), fit.covariance().unwrap());
            for (row, variance) in table.rows().iter().zip(covariance.diag()) {
                assert_relative_eq!(
                    row.standard_error.unwrap_or(0.0),
                    variance.sqrt(),
                    max_relative = 1e-9
                );
            }
        }
    }
    let rng = &mut rng(2);
    let table = Array2::from_shape_fn((50, 4), |(_, item)| {
        rng.random_bool(0.9).then(|| rng.random_range(0..=item as u32))
    });
    check(CategoricalMixture::new(&table, 1));
    check(BinomialMixture::new([1, 5, 2], [4, 9, 30], 1));
    let columns = Columns::new().categorical("a", table.column(3)).binary("b", table.column(1));
    check(MixedTypeMixture::new(&columns, 1));
}
