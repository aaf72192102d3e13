//! No call on buckets or a survey panics, hangs or returns a NaN.

use std::cell::RefCell;

use emboot::Survey;
use emboot::bootstrap::Buckets;
use proptest::collection::vec;
use proptest::sample::select;
use proptest::test_runner::TestRunner;

use crate::{assert_no_nan, awkward, boot, seeded};

/// Whether each kind of bootstrap gave a result.
pub(super) fn exercise(buckets: &Buckets, probability: f64) -> [bool; 5] {
    let (boot, quantile) = (boot(20).skip_failures(), buckets.quantile(0, probability));
    let results = [
        boot.of_buckets(buckets, |means| means[0]),
        boot.of_buckets(buckets.totals(), |totals| totals[0]),
        boot.of_buckets(quantile, |quantile| quantile[0]),
        boot.compare_buckets(buckets, buckets.totals(), |a, b| a[0] - b[0]),
        boot.compare_buckets(quantile, quantile, |a, b| a[0] - b[0]),
    ];
    for result in results.iter().flatten() {
        assert_no_nan((result, result.to_string(), result.confidence_interval(0.9).ok()));
    }
    results.map(|result| result.is_ok())
}

#[test]
fn buckets_and_surveys_survive_any_numbers() {
    let (successes, config) = (RefCell::new([0; 11]), seeded(400));
    let counts = select(vec![1, 2, 3, 7, 100, 1 << 30, 1 << 44, 1, 1, 5, 9, 1 << 52, 0, u64::MAX]);
    let rows = vec((0..9usize, awkward(-3.0..3.0), counts), 0..12);
    let (cases, inputs) = (config.cases, (rows, 1..40usize, awkward(0.0..0.5), awkward(0.0..1.0)));
    let outcome = TestRunner::new(config).run(&inputs, |(rows, size, accuracy, probability)| {
        let (units, values): (Vec<usize>, Vec<f64>) = rows.iter().map(|row| (row.0, row.1)).unzip();
        let pushed = Buckets::with_size(1, size).and_then(|empty| {
            let mut singly = empty.with_quantiles(0, accuracy)?;
            let mut together = singly.clone();
            let taken = rows.iter().filter(|row| singly.push(row.0, &[row.1]).is_ok()).count();
            let took_all = together.push_columns(&units, &[&values]).is_ok();
            assert_eq!(took_all, taken == rows.len());
            assert!(if took_all { together == singly } else { together.rows() == 0 });
            singly.merge(together)
        });
        let summed = Buckets::from_sums(size, rows.iter().map(|row| (row.0, row.2, [row.1])));
        let [of_pushed, of_summed] = [pushed, summed]
            .map(|buckets| buckets.map_or([false; 5], |it| exercise(&it, probability)));

        let weighted = || Survey::new().weights(values.iter().map(|value| value.abs()));
        let strata = || (0..rows.len()).map(|row| row % (1 + size % 2));
        let designs = [
            weighted(),
            weighted().strata(strata()),
            weighted().clusters(&units).strata(strata()),
            Survey::new().clusters(&units),
        ];
        let of_surveys = designs.map(|survey| {
            let total = |x: &[usize], weights: &[f64]| {
                x.iter().zip(weights).map(|(&x, w)| x as f64 * w).sum::<f64>()
            };
            let result = boot(20).skip_failures().survey(&units, &survey, total);
            result
                .inspect(|it| {
                    assert_no_nan((it, it.to_string(), it.confidence_interval(probability).ok()))
                })
                .is_ok()
        });
        let passed = of_pushed.iter().chain(&of_summed[..2]).chain(&of_surveys);
        successes
            .borrow_mut()
            .iter_mut()
            .zip(passed)
            .for_each(|(count, &ok)| *count += u32::from(ok));
        Ok(())
    });
    outcome.unwrap();
    // Many cases are meant to be refused: too few units, a NaN, or too many rows.
    assert!(successes.borrow().iter().all(|&count| count >= cases / 8), "{successes:?}");
}
