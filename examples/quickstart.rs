//! Three models and a bootstrap, on small published data sets.

use emboot::Em;
use emboot::bootstrap::Bootstrap;
use emboot::models::{BernoulliMixture, CandyAllocation, FourCategoryMultinomial};
use emboot::ndarray::Array2;

fn main() -> emboot::Result<()> {
    println!("== Genetic linkage: four counts, one parameter ==");
    println!("{}", Em::new().fit(FourCategoryMultinomial::new([125, 18, 20, 34])?)?);

    println!("== Candy allocation: a + b = 20, c = 10, d = 10 ==");
    println!("{}", Em::new().fit(CandyAllocation::new(20, 10, 10)?)?);

    println!("== Two latent classes behind four yes-or-no items (Stouffer and Toby, 1951) ==");
    let patterns = Array2::from_shape_fn((16, 4), |(row, item)| row >> (3 - item) & 1);
    let counts = [20, 2, 9, 2, 6, 1, 4, 1, 38, 7, 24, 6, 25, 6, 23, 42];
    let model = BernoulliMixture::from_counts(&patterns, counts, 2)?;
    println!("{}", Em::new().fit(model.with_item_names(["A", "B", "C", "D"])?)?);

    println!("== Bootstrap: mean hours between failures (Proschan, 1963) ==");
    let hours = [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487];
    println!("{}", Bootstrap::new().resamples(99_999).seed(7).mean(&hours)?);
    Ok(())
}
