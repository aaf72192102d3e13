//! Permutation tests of a statistic that is a closure.

use std::hint::select_unpredictable;

use super::arrangements::{Shuffles, Swaps, is_set};
use super::joint::{TestOf, Tested};
use super::pool::{Pool, require_room, rows_of, rows_of_two};
use super::settings::Permutation;
use super::splits::{Splits, partition};
use crate::bootstrap::{Output, Sample, Scheme};
use crate::error::{Error, Result, require, require_finite_cells, require_size};
use crate::resample::rows::Rows;

impl Permutation {
    /// Tests whether two independent samples come from one distribution. Rows change samples, and
    /// the statistic should not depend on their order within one.
    ///
    /// A statistic of one number gives a [`Test`](super::Test), and one of several a
    /// [`JointTest`](super::JointTest). A plain difference can lose its level where the samples
    /// differ in both size and spread: return [`Studentized`](crate::bootstrap::Studentized), or
    /// use [`compare`](Self::compare).
    ///
    /// # Errors
    /// An empty sample; samples of different widths; fewer than two resamples; a scheme of blocks,
    /// or one that does not fit the samples or lets nothing move; a statistic that fails or is not
    /// finite; a size past the [`limits`](crate::limits).
    pub fn two_samples<A, B, O>(
        &self,
        first: &A,
        second: &B,
        statistic: impl Fn(&A::View, &B::View) -> O + Sync,
    ) -> Result<TestOf<O>>
    where
        A: Sample + ?Sized,
        B: Sample<Element = A::Element> + ?Sized,
        O: Output<Result: Tested>,
    {
        let (a, b) = rows_of_two(first, second, &Scheme::independent())?;
        let pool = Pool::new(&[a, b], &self.scheme)?;
        let (rows, size) = (&pool.rows, pool.first_units());
        let splits = (&rows.design, &Splits::new(&rows.design, pool.labels, 0));
        let both = |x: &[_], y: &[_]| first.lend(x, |a| second.lend(y, |b| statistic(a, b)));
        let units: Vec<u32> = (0..rows.design.units() as u32).collect();
        if rows.width == 1 && !rows.design.is_clustered() {
            let cells = Vec::from_iter(
                units
                    .iter()
                    .flat_map(|&unit| rows.design.rows_of(unit as usize))
                    .map(|row| rows.cells[row].clone()),
            );
            return self.of_output(
                splits,
                || cells.clone(),
                |split, sorted| {
                    partition(&cells, &split.mask, size, sorted);
                    both(&sorted[..size], &sorted[size..])
                },
            );
        }
        let state = || (units.clone(), rows.whole(), rows.whole());
        self.of_output(splits, state, |split, (sorted, x, y)| {
            partition(&units, &split.mask, size, sorted);
            both(rows.arranged(Some(&sorted[..size]), x), rows.arranged(Some(&sorted[size..]), y))
        })
    }

    /// Tests whether several independent samples come from one distribution.
    ///
    /// ```
    /// use emboot::{bootstrap::Alternative, permutation::Permutation};
    ///
    /// let doses = [vec![1.0, 2.0], vec![3.0, 4.0], vec![5.0, 6.0]];
    /// let between = |x: &Vec<f64>| x.iter().sum::<f64>().powi(2) / x.len() as f64;
    /// let test = Permutation::new().groups(&doses, |doses| doses.iter().map(between).sum::<f64>())?;
    /// assert_eq!(test.p_value(Alternative::Greater), 6.0 / 90.0);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// Fewer than two groups, and as for [`two_samples`](Self::two_samples).
    pub fn groups<S: Sample, O: Output<Result: Tested>>(
        &self,
        groups: &[S],
        statistic: impl Fn(&[S::Owned]) -> O + Sync,
    ) -> Result<TestOf<O>> {
        require(groups.len() >= 2, "the number of groups", groups.len() as f64, "at least 2")?;
        if let Some(empty) = groups.iter().position(|group| group.row_count() == 0) {
            return Err(Error::invalid(format!("the size of group {empty}"), 0.0, "at least 1"));
        }
        require_room(groups.iter().map(S::cell_count))?;
        let plain = |group| rows_of(group, &Scheme::independent(), "each row of a group");
        let Pool { rows, labels } =
            Pool::new(&groups.iter().map(plain).collect::<Result<Vec<_>>>()?, &self.scheme)?;
        let shuffles = (&rows.design, &Shuffles::new(&rows.design, labels));
        let state = || (vec![Vec::new(); groups.len()], rows.whole());
        self.of_output(shuffles, state, |labels, (members, room)| {
            members.iter_mut().for_each(Vec::clear);
            labels.iter().zip(0..).for_each(|(&label, unit)| members[label as usize].push(unit));
            let own = |(group, units): (&S, &Vec<u32>)| {
                group.own(rows.arranged(Some(units), room).to_vec())
            };
            statistic(&groups.iter().zip(&*members).map(own).collect::<Vec<_>>())
        })
    }

    /// Tests whether the two members of each pair are exchangeable, by swapping them. The pairs of
    /// a cluster are swapped together.
    ///
    /// # Errors
    /// Samples of different lengths, and as for [`two_samples`](Self::two_samples).
    pub fn paired<A, B, O>(
        &self,
        first: &A,
        second: &B,
        statistic: impl Fn(&A::View, &B::View) -> O + Sync,
    ) -> Result<TestOf<O>>
    where
        A: Sample + ?Sized,
        B: Sample<Element = A::Element> + ?Sized,
        O: Output<Result: Tested>,
    {
        require_size("the length of the second sample", second.row_count(), first.row_count())?;
        let (a, b) = rows_of_two(first, second, &self.scheme)?;
        require_size("the number of columns of the second sample", b.width, a.width)?;
        self.swap(&a, &b.cells, |x, y| first.lend(x, |a| second.lend(y, |b| statistic(a, b))))
    }

    /// Tests whether rows are symmetric about zero, by changing their signs. The rows of a cluster
    /// change together.
    ///
    /// # Errors
    /// A value that is not finite, and as for [`two_samples`](Self::two_samples).
    pub fn signs<S: Sample<Element = f64> + ?Sized, O: Output<Result: Tested>>(
        &self,
        sample: &S,
        statistic: impl Fn(&S::View) -> O + Sync,
    ) -> Result<TestOf<O>> {
        let rows = rows_of(sample, &self.scheme, "the sample")?;
        require_finite_cells("the sample", &rows.cells, rows.width)?;
        let negated: Vec<f64> = rows.cells.iter().map(|cell| -cell).collect();
        self.swap(&rows, &negated, |x, _| sample.lend(x, &statistic))
    }

    fn swap<T: Clone + Send + Sync, O: Output<Result: Tested>>(
        &self,
        Rows { cells, width, design }: &Rows<'_, T>,
        partners: &[T],
        statistic: impl Fn(&[T], &[T]) -> O + Sync,
    ) -> Result<TestOf<O>> {
        let mut unit_of_cell = vec![0; cells.len()];
        for unit in 0..design.units() {
            design
                .rows_of(unit)
                .for_each(|row| unit_of_cell[row * width..][..*width].fill(unit as u32));
        }
        let state = || (cells.to_vec(), partners.to_vec());
        self.of_output((design, &Swaps(design.units())), state, |mask, (x, y)| {
            let pairs = cells.iter().zip(partners).zip(&unit_of_cell);
            for ((x, y), ((a, b), &unit)) in x.iter_mut().zip(y.iter_mut()).zip(pairs) {
                let is_swapped = is_set(mask, unit as usize);
                x.clone_from(select_unpredictable(is_swapped, b, a));
                y.clone_from(select_unpredictable(is_swapped, a, b));
            }
            statistic(x, y)
        })
    }

    /// Tests whether two samples whose rows belong together are independent, by shuffling the
    /// second. Clusters trade places whole, so those of a stratum must be of one size.
    ///
    /// # Errors
    /// Samples of different lengths; clusters of different sizes in one stratum; and as for
    /// [`two_samples`](Self::two_samples).
    pub fn independence<A: Sample + ?Sized, B: Sample + ?Sized, O: Output<Result: Tested>>(
        &self,
        first: &A,
        second: &B,
        statistic: impl Fn(&A::View, &B::View) -> O + Sync,
    ) -> Result<TestOf<O>> {
        require_size("the length of the second sample", second.row_count(), first.row_count())?;
        let (a, b) = rows_of_two(first, second, &self.scheme)?;
        let size = |unit| a.design.rows_of(unit).count();
        if a.design.strata().any(|units| units.clone().any(|unit| size(unit) != size(units.start)))
        {
            return Err(Error::unavailable(
                "a test of independence between clusters of different sizes",
                "their rows cannot be matched; give each cluster one row, or make strata by size",
            ));
        }
        let shuffles = Shuffles::new(&a.design, (0..a.design.units() as u32).collect());
        // Clusters are laid out one after another, so the first sample's must be too.
        let mut room = a.whole();
        let x = a.arranged(Some(&shuffles.labels), &mut room);
        self.of_output(
            (&a.design, &shuffles),
            || b.whole(),
            |units, room| {
                first.lend(x, |x| second.lend(b.arranged(Some(units), room), |y| statistic(x, y)))
            },
        )
    }
}
