//! Timing on a set number of threads. A group that holds a `baseline` is a ratio in `ratios.py`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};

pub fn settings() -> Criterion {
    let short = Criterion::default().sample_size(10).nresamples(2_000);
    short.warm_up_time(Duration::from_millis(100)).measurement_time(Duration::from_millis(600))
}

/// One line of a group, such as `baseline` or `emboot`.
pub struct Case<'a> {
    name: &'a str,
    threads: usize,
    repeats: u32,
}

impl<'a> Case<'a> {
    pub fn new(name: &'a str) -> Self {
        Self { name, threads: 1, repeats: 1 }
    }

    /// Times `work` as if it ran `repeats` times, on `threads` threads. A slow baseline whose cost
    /// is linear does only a part of its job this way.
    pub fn with(name: &'a str, threads: usize, repeats: u32) -> Self {
        Self { name, threads, repeats }
    }

    pub fn time<T>(
        self,
        criterion: &mut Criterion,
        group: &str,
        mut work: impl FnMut() -> T + Send,
    ) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads).build().unwrap();
        let mut timed = |iterations: u64| {
            let begun = Instant::now();
            (0..iterations).for_each(|_| drop(black_box(work())));
            begun.elapsed() * self.repeats
        };
        let mut group = criterion.benchmark_group(group);
        group.sampling_mode(SamplingMode::Flat);
        group.bench_function(self.name, |bencher| {
            bencher.iter_custom(|count| pool.install(|| timed(count)))
        });
    }
}

/// Times `work` on one thread as the baseline, and on two.
pub fn two_threads<T>(criterion: &mut Criterion, group: &str, work: impl Fn() -> T + Sync) {
    let group = format!("two threads, {group}");
    Case::new("baseline").time(criterion, &group, &work);
    Case::with("emboot", 2, 1).time(criterion, &group, &work);
}
