//! The source for statistics that take weights: a version of a sample is how much each row counts.

use std::iter::repeat_n;
use std::ops::Range;

use super::results::output::Output;
use super::settings::Bootstrap;
use super::source::{Cost, Member, Source, Variant};
use crate::data::survey::Sampling;
use crate::error::{Error, Result, require_at_most, require_each, require_size};
use crate::limits;
use crate::numeric::random::{Streams, multinomial, require_drawable};
use crate::resample::design::{Design, Drawn};
use crate::resample::scheme::{Grouping, Plan, Scheme};

/// A sample whose weights lie in *cells*: its rows, or sets of equal rows.
#[derive(Clone, Debug)]
pub(crate) struct Weighing {
    design: Design,
    /// For each of the design's rows, its cell and what it adds there. Empty if they are too many.
    parts: Vec<(u32, f64)>,
    unit_of_part: Vec<u32>,
    original: Vec<f64>,
    draw: Draw,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Draw {
    Units,
    /// The counts of the cells at once, for subjects that far outnumber them.
    Multinomial,
    /// One unit fewer than each stratum has, scaled up to its weight (Rao, Wu and Yue 1992).
    Rescaled,
}

/// Which version of a sample a statistic is shown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Version {
    #[default]
    Original,
    Drawn(usize),
    Replaced {
        out: Vec<u32>,
        into: Vec<u32>,
    },
    Stretch(Range<usize>),
}

/// A version, and room to work out its weights if they are asked for.
#[derive(Default)]
pub(crate) struct Shown {
    pub(crate) version: Version,
    streams: Option<Streams>,
    drawn: Drawn,
    counts: Vec<u32>,
    /// How much each unit counts.
    times: Vec<f64>,
    weights: Vec<f64>,
}

pub(crate) fn require_whole(counts: &[f64]) -> Result<()> {
    let expected = "a whole number to be resampled";
    require_each("the count of row", counts, expected, |count| count.fract() == 0.0)
}

fn require_few_subjects(counts: &[f64]) -> Result<()> {
    require_whole(counts)?;
    let subjects = counts.iter().sum::<f64>() as usize;
    require_at_most("the number of subjects in strata", subjects, limits::STORED_NUMBERS / 8)
}

impl Weighing {
    /// Independent subjects, of whom each cell holds a whole number.
    pub(crate) fn of_subjects(frequencies: Vec<f64>) -> Result<Self> {
        require_whole(&frequencies)?;
        let (subjects, cells) = (frequencies.iter().sum::<f64>(), frequencies.len());
        require_drawable("the total count", subjects as u64)?;
        let subjects = subjects as usize;
        let draw = if subjects / 8 < cells { Draw::Units } else { Draw::Multinomial };
        let mut parts = Vec::new();
        if draw == Draw::Units || subjects <= 100_000 {
            let of_cell = |(cell, &count): (u32, &f64)| repeat_n((cell, 1.0), count as usize);
            parts.extend((0..).zip(&frequencies).flat_map(of_cell));
        }
        let checked = Design::new(&Scheme::independent(), subjects.min(limits::ROWS))?;
        let (design, unit_of_part) =
            (Design { rows: subjects, ..checked }, (0..parts.len() as u32).collect());
        Ok(Self { design, parts, unit_of_part, original: frequencies, draw })
    }

    /// Rows under a scheme. Clusters and blocks take a row whole, and strata its subjects singly.
    pub(crate) fn of_rows(scheme: &Scheme, frequencies: &[f64]) -> Result<Self> {
        match &scheme.0 {
            Plan::Grouped(grouping)
                if !grouping.is_clustered() && frequencies.iter().any(|&count| count != 1.0) =>
            {
                Self::of_strata(grouping, frequencies)
            }
            _ => {
                let parts = (0..).zip(frequencies.iter().copied()).collect();
                Self::new(scheme, parts, frequencies.len(), Draw::Units)
            }
        }
    }

    fn of_strata(grouping: &Grouping, frequencies: &[f64]) -> Result<Self> {
        require_size("the number of labels", grouping.rows.len(), frequencies.len())?;
        if grouping.strata.len() == 2 {
            let reason = "its labels put each row in a cluster of its own or all in one stratum; \
                          drop the scheme, or give a row for each subject";
            return Err(Error::unavailable("this scheme for a table of counts", reason));
        }
        require_few_subjects(frequencies)?;
        let (mut parts, mut strata, mut certain) = (Vec::new(), Vec::new(), Vec::new());
        for (stratum, ends) in grouping.strata.windows(2).enumerate() {
            let (rows, first) = (&grouping.rows[ends[0]..ends[1]], parts.len());
            for &row in rows {
                parts.extend(repeat_n((row as u32, 1.0), frequencies[row] as usize));
            }
            strata.resize(parts.len(), stratum);
            let is_certain = rows.len() == 1 && !grouping.lone_rows.contains(&rows[0]);
            certain.extend((is_certain && parts.len() > first).then_some(first));
        }
        let scheme = Scheme::strata(strata).with_certainty(certain)?;
        Self::new(&scheme, parts, frequencies.len(), Draw::Units)
    }

    /// A survey in which each subject of a row has that row's entry of `weights`.
    pub(crate) fn of_survey(sampling: &Sampling, weights: &[f64]) -> Result<Self> {
        let frequencies: Vec<f64> = (0..weights.len()).map(|row| sampling.frequency(row)).collect();
        if !sampling.is_clustered {
            require_few_subjects(&frequencies)?;
        }
        let of_row = |(row, (&weight, &count)): (u32, (&f64, &f64))| match sampling.is_clustered {
            true => repeat_n((row, weight * count), usize::from(count > 0.0)),
            false => repeat_n((row, weight), count as usize),
        };
        let parts: Vec<_> = (0..).zip(weights.iter().zip(&frequencies)).flat_map(of_row).collect();
        let groups = || parts.iter().map(|&(row, _)| sampling.group_of_row[row as usize]);
        let strata = groups().map(|group| sampling.stratum_of_group[group as usize]);
        let scheme = match sampling.is_clustered {
            true => Scheme::clusters_within_strata(groups(), strata)?,
            false if sampling.units.len() > 1 => Scheme::strata(strata),
            false => Scheme::independent(),
        };
        Self::new(&scheme, parts, weights.len(), Draw::Rescaled)
    }

    fn new(scheme: &Scheme, parts: Vec<(u32, f64)>, cells: usize, draw: Draw) -> Result<Self> {
        let (design, mut original) = (Design::new(scheme, parts.len())?, vec![0.0; cells]);
        parts.iter().for_each(|&(cell, weight)| original[cell as usize] += weight);
        let mut unit_of_part = vec![0; parts.len()];
        for unit in 0..design.units() {
            design.rows_of(unit).for_each(|row| unit_of_part[row] = unit as u32);
        }
        Ok(Self { design, parts, unit_of_part, original, draw })
    }

    pub(crate) fn original(&self) -> &[f64] {
        &self.original
    }

    /// The weight of each cell in the version that is shown.
    pub(crate) fn weights<'a>(&'a self, shown: &'a mut Shown) -> &'a [f64] {
        let (Shown { version, streams, drawn, counts, times, weights }, units) =
            (shown, self.design.units());
        weights.clear();
        weights.resize(self.original.len(), 0.0);
        times.clear();
        match (&*version, *streams, self.draw) {
            (&Version::Drawn(replicate), Some(streams), Draw::Multinomial) => {
                let record = |cell: usize, count| weights[cell] = count as f64;
                multinomial(units as u64, &self.original, &mut streams.get(replicate), record);
                return weights;
            }
            (&Version::Drawn(replicate), Some(streams), Draw::Units) => {
                counts.resize(units, 0);
                self.design.draw_counts((streams, replicate), drawn, counts);
                times.extend(counts.iter().copied().map(f64::from));
            }
            (&Version::Drawn(replicate), Some(streams), Draw::Rescaled) => {
                let drawn = self.design.draw_units((streams, replicate), drawn);
                times.resize(units, 0.0);
                for stratum in self.design.strata() {
                    let scale = stratum.len() as f64 / (stratum.len() - 1) as f64;
                    let kept = stratum.skip(1).map(|unit| drawn[self.design.place_of(unit)]);
                    kept.for_each(|unit| times[unit as usize] += scale);
                }
            }
            (Version::Replaced { out, into }, ..) => {
                // The other units make up the weight, as a total needs.
                let scale = units as f64 / (units + into.len() - out.len()) as f64;
                times.resize(units, scale);
                out.iter().for_each(|&unit| times[unit as usize] = 0.0);
                into.iter().for_each(|&unit| times[unit as usize] = 2.0 * scale);
            }
            (Version::Stretch(rows), ..) => {
                times.extend((0..units).map(|row| f64::from(rows.contains(&row))))
            }
            _ => return &self.original,
        }
        for (&(cell, weight), &unit) in self.parts.iter().zip(&self.unit_of_part) {
            weights[cell as usize] += times[unit as usize] * weight;
        }
        weights
    }
}

impl Source for Weighing {
    type State = Shown;

    fn members(&self) -> Vec<Member<'_>> {
        // Past this size, one subject moves an iterated estimate by less than its tolerance.
        let is_small = self.design.units() <= 10_000 && self.original.len() <= 100;
        if !(is_small && self.draw != Draw::Rescaled && self.design.plan == Plan::Independent) {
            return vec![Member::new(&self.design, Cost::Pass)];
        }
        let first_of_cell = self
            .original
            .iter()
            .scan(0, |next, &count| Some((std::mem::replace(next, *next + count as u32), count)));
        let standing = first_of_cell.filter(|&(_, count)| count > 0.0).collect();
        vec![Member::new(&self.design, Cost::Standing(standing))]
    }

    fn is_rescaled(&self) -> bool {
        self.draw == Draw::Rescaled
    }

    fn state(&self) -> Shown {
        Shown::default()
    }

    fn restore(&self, state: &mut Shown) {
        state.version = Version::Original;
    }

    fn draw(&self, streams: &[Streams], replicate: usize, state: &mut Shown) {
        (state.version, state.streams) = (Version::Drawn(replicate), Some(streams[0]));
    }

    fn vary(&self, _member: usize, variant: Variant<'_>, state: &mut Shown) {
        state.version = match variant {
            Variant::Replaced { out, into } => {
                Version::Replaced { out: out.to_vec(), into: into.to_vec() }
            }
            Variant::Stretch(rows) => Version::Stretch(rows),
        };
    }
}

impl Bootstrap {
    /// Bootstraps a statistic of the versions of `weighing`, whatever scheme was set here.
    pub(crate) fn weigh<O: Output>(
        &self,
        weighing: &Weighing,
        statistic: impl Fn(&mut Shown) -> O + Sync,
    ) -> Result<O::Result> {
        // Among subjects too many to list, the replicates' skewness does the jackknife's work.
        let mut boot = self.clone();
        boot.with_jackknife &= !weighing.parts.is_empty();
        boot.resample(weighing, statistic).map(O::gather)
    }
}
