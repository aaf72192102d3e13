//! Our side of `peers.py`: times one job on the table in a file of native-endian floats.

#[path = "support/job.rs"]
mod job;

use emboot::bootstrap::{Bootstrap, Method};
use emboot::models::{
    BernoulliMixture, BinomialMixture, BinomialParams, CategoricalMixture, Columns,
};
use emboot::{Em, Stop};
use job::{Job, least};
use ndarray::{Axis, array, aview1};

fn report<T>(work: impl Fn() -> T) {
    println!("{}", least(work).0);
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Job { name: job, table, size } = Job::from_arguments("peers.py")?;
    let (cells, columns) = (table.flatten().to_vec(), table.ncols());
    let boot = Bootstrap::new().resamples(size);
    let bca = |result: emboot::Result<emboot::bootstrap::Distribution>| {
        result.unwrap().interval(Method::Bca, 0.95).unwrap()
    };
    match job.as_str() {
        "mean" => report(|| bca(boot.mean(&cells))),
        "closure" => report(|| bca(boot.run(&cells, |x| aview1(x).sum() / x.len() as f64))),
        "median" => report(|| bca(boot.median(&cells))),
        "fit" => report(|| {
            Em::new()
                .starts(50)
                .fit(CategoricalMixture::new(&table, size).unwrap())
                .unwrap()
                .standard_errors()
        }),
        "search" => {
            report(|| Em::new().fit(CategoricalMixture::new(&table, size).unwrap()).unwrap())
        }
        // The last column is the outcome or the covariate.
        "outcome" | "predictor" => report(|| {
            let (answers, last) = table.view().split_at(Axis(1), columns - 1);
            let fit = Em::new().fit(BernoulliMixture::new(&answers, size).unwrap()).unwrap();
            match job.as_str() {
                "outcome" => fit.distal_means(last).unwrap().p_value,
                _ => {
                    fit.class_predictors(&Columns::new().covariate("x", last))
                        .unwrap()
                        .standard_errors[[0, 1]]
                }
            }
        }),
        "saxony" => report(|| {
            let model = BinomialMixture::from_counts(0..=12, [12; 13], &cells, 2).unwrap();
            Em::new()
                .fit_from(model, BinomialParams::new(array![0.5, 0.5], array![0.4, 0.6]).unwrap())
                .unwrap()
        }),
        // Ten iterations, and the E-step that evaluates the last.
        _ => {
            let model = BernoulliMixture::new(&table, size)?;
            let em = Em::new()
                .plain()
                .starts(1)
                .stop(Stop::ParameterChange(0.0))
                .max_iterations(10)
                .keep_unconverged();
            report(|| assert_eq!(em.fit(model.clone()).unwrap().iterations(), 10));
        }
    }
    Ok(())
}
