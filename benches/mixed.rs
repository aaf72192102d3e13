//! Our side of `mixed.py`. Each letter of the job's name is a column: binary, categorical, normal or
//! Poisson.

#[path = "support/job.rs"]
mod job;

use emboot::models::{Columns, MixedTypeMixture, PoissonMixture};
use emboot::{Em, RandomStart, Stop};
use job::{Job, least};

/// The least time of an iteration, counting the E-step that evaluates the last.
fn iteration<M: RandomStart + Clone>(model: &M) -> f64 {
    let em =
        Em::new().plain().stop(Stop::ParameterChange(0.0)).max_iterations(10).keep_unconverged();
    let start = model.random_start(&mut rand::SeedableRng::seed_from_u64(1));
    let (time, fit) = least(|| em.fit_from(model.clone(), start.clone()).unwrap());
    time / fit.iterations() as f64
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Job { name: kinds, table, size: classes } = Job::from_arguments("mixed.py")?;
    if kinds.starts_with('p') {
        println!("{}", iteration(&PoissonMixture::new(&table, classes)?));
        return Ok(());
    }
    let add = |data: Columns, (at, kind): (usize, char)| match kind {
        'b' => data.binary(at.to_string(), table.column(at)),
        'c' => data.categorical(at.to_string(), table.column(at)),
        _ => data.normal(at.to_string(), table.column(at)),
    };
    let (whole, fit) = least(|| {
        let data = kinds.chars().enumerate().fold(Columns::new(), add);
        Em::new().fit(MixedTypeMixture::new(&data, classes).unwrap()).unwrap()
    });
    println!("{} {whole} {}", iteration(fit.model()), fit.log_likelihood());
    Ok(())
}
