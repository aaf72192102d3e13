//! What a script that times peers asks of our side: `JOB FILE COLUMNS SIZE`.

use std::error::Error;
use std::fs::File;
use std::hint::black_box;
use std::io::{BufReader, Read};
use std::time::{Duration, Instant};

use ndarray::Array2;

pub struct Job {
    pub name: String,
    /// From a file of native-endian floats, row after row.
    pub table: Array2<f64>,
    /// The number of classes or of resamples.
    pub size: usize,
}

impl Job {
    pub fn from_arguments(script: &str) -> Result<Self, Box<dyn Error>> {
        let arguments: Vec<String> = std::env::args().skip(1).collect();
        let [name, path, columns, size, ..] = &arguments[..] else {
            println!("Run benches/{script}, which calls this program.");
            std::process::exit(0);
        };
        let (file, columns): (_, usize) = (File::open(path)?, columns.parse()?);
        let mut table = Array2::zeros((file.metadata()?.len() as usize / 8 / columns, columns));
        // A cell at a time, so that reading leaves no mark on the peak of memory.
        let (mut file, mut bytes) = (BufReader::new(file), [0; 8]);
        for cell in &mut table {
            file.read_exact(&mut bytes)?;
            *cell = f64::from_ne_bytes(bytes);
        }
        Ok(Self { name: name.clone(), table, size: size.parse()? })
    }
}

/// The least time that `work` takes, in seconds, over about a second of runs, and its result.
pub fn least<T>(work: impl Fn() -> T) -> (f64, T) {
    let (begun, mut least) = (Instant::now(), Duration::MAX);
    loop {
        let run = Instant::now();
        let result = black_box(work());
        least = least.min(run.elapsed());
        if begun.elapsed() > Duration::from_secs(1) {
            return (least.as_secs_f64(), result);
        }
    }
}
