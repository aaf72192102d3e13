//! Accelerated EM beside plain EM, each run to the default stop rule.

mod support;
#[path = "support/tables.rs"]
mod tables;

use criterion::Criterion;
use emboot::models::{BernoulliMixture, BinomialMixture, FourCategoryMultinomial};
use emboot::{Em, Generator, RandomStart};
use rand::SeedableRng;
use support::{Case, two_threads};

fn against_plain<M: RandomStart<Params: Sync> + Clone + Sync>(
    criterion: &mut Criterion,
    name: &str,
    model: M,
) {
    let rng = &mut Generator::seed_from_u64(1);
    let starts: Vec<_> = (0..10).map(|_| model.random_start(rng)).collect();
    for (case, em) in [("baseline", Em::new().plain().keep_unconverged()), ("emboot", Em::new())] {
        let fit =
            |start: &M::Params| em.fit_from(model.clone(), start.clone()).unwrap().log_likelihood();
        Case::new(case)
            .time(criterion, &format!("plain EM, {name}"), || starts.iter().map(fit).sum::<f64>());
    }
}

fn main() {
    let criterion = &mut support::settings().configure_from_args();
    let simulated = |rows, items, classes, spread| {
        BernoulliMixture::new(&tables::simulated(rows, items, classes, spread).0, classes).unwrap()
    };
    let saxony = [3, 24, 104, 286, 670, 1033, 1343, 1112, 829, 478, 181, 45, 7];
    let linkage = FourCategoryMultinomial::new([125, 18, 20, 34]).unwrap();

    against_plain(
        criterion,
        "slow, Saxony",
        BinomialMixture::from_counts(0..=12, [12; 13], saxony, 2).unwrap(),
    );
    against_plain(criterion, "slow, 500 x 6, 3 classes", simulated(500, 6, 3, 0.3));
    against_plain(criterion, "slow, 3000 x 10, 4 classes", simulated(3_000, 10, 4, 0.25));
    against_plain(criterion, "easy, linkage", linkage.clone());
    against_plain(criterion, "easy, 100 x 12, 2 classes", simulated(100, 12, 2, 0.45));
    against_plain(criterion, "easy, 100 x 60, 3 classes", simulated(100, 60, 3, 0.45));
    against_plain(criterion, "easy, 5000 x 40, 4 classes", simulated(5_000, 40, 4, 0.4));
    two_threads(criterion, "tiny fit", || Em::new().fit(linkage.clone()).unwrap());
}
