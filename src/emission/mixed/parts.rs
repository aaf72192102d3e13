//! Which emission produces each column, and where its numbers and cells lie.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::conditional::Conditional;
use crate::data::column::Kind;
use crate::data::labels::{invalid_column, listed, require_distinct};
use crate::emission::binomial::Trials;
use crate::emission::contract::Emission;
use crate::emission::discrete::items::Items;
use crate::emission::normal::{Covariance, Normal};
use crate::emission::poisson::Rates;
use crate::error::{Error, Result, require_at_most};
use crate::limits;

/// What a model knows of one named column.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    /// Those of a categorical column.
    pub(crate) labels: Vec<String>,
    /// A usual exposure of a Poisson column, if it has any.
    pub(crate) exposure: Option<f64>,
    /// Whether a normal column is in the block of the one before it.
    pub(crate) is_correlated: bool,
    /// Whether it depends on the nearest earlier column that does not.
    pub(crate) is_dependent: bool,
}

impl Variable {
    pub(crate) fn new(name: &str, kind: Kind) -> Self {
        Self { name: name.into(), kind, ..Self::default() }
    }

    pub(crate) fn is_discrete(&self) -> bool {
        matches!(self.kind, Kind::Binary | Kind::Categorical)
    }

    fn validate(&self) -> Result<()> {
        let Self { name, labels, .. } = self;
        let problem = match (self.kind, labels.len()) {
            (Kind::Categorical, 0) => "is missing in every row; remove it".into(),
            (Kind::Categorical, ..=limits::CATEGORIES) | (_, 0) => {
                return require_distinct(name, labels, &[]);
            }
            (Kind::Categorical, many) => {
                format!("has {many} labels, above the limit of 255; is it a measurement or an id?")
            }
            _ => "has labels, but is not categorical".into(),
        };
        Err(invalid_column(name, None, problem))
    }
}

/// Neighbouring columns that one emission produces.
#[derive(Debug)]
pub(crate) struct Part {
    pub(crate) emission: Box<dyn Emission>,
    pub(crate) items: Range<usize>,
    /// Among a class's numbers and sums.
    pub(crate) numbers: Range<usize>,
    pub(crate) sums: Range<usize>,
    /// Among a row's cells, which begin with all answers. A part that keeps more than its answers
    /// has its cells after those, a copy of its answers first.
    pub(crate) cells: Range<usize>,
}

impl Part {
    /// Its emission and the product of its dependent columns, if it has any.
    pub(crate) fn conditional(&self) -> Option<(&Conditional, &Product)> {
        let conditional: &Conditional = (&*self.emission as &dyn Any).downcast_ref()?;
        Some((conditional, (&*conditional.children as &dyn Any).downcast_ref()?))
    }
}

/// Columns that are independent within a class, but for blocks of normal ones and those that depend
/// on a discrete one.
#[derive(Debug)]
pub(crate) struct Product {
    pub(crate) variables: Vec<Variable>,
    pub(crate) parts: Vec<Part>,
    pub(super) simplexes: Vec<Range<usize>>,
    /// The cells of a row.
    pub(crate) width: usize,
}

impl Product {
    pub(crate) fn new(variables: Vec<Variable>) -> Result<Self> {
        if variables.is_empty() {
            return Err(Error::Empty { what: "the list of columns that depend on the class" });
        }
        let mut names = FxHashSet::default();
        if let Some(repeated) = variables.iter().find(|variable| !names.insert(&variable.name)) {
            return Err(invalid_column(&repeated.name, None, "is given twice; rename one"));
        }
        variables.iter().try_for_each(Variable::validate)?;

        let is_one_part = |a: &&[Variable], b: &&[Variable]| match (a, b) {
            ([a], [b]) => {
                a.is_discrete() && b.is_discrete()
                    || b.is_correlated && [a.kind, b.kind] == [Kind::Normal; 2]
            }
            _ => false,
        };
        let families: Vec<_> = variables.chunk_by(|_, next| next.is_dependent).collect();
        let (mut parts, mut simplexes, mut width) = (Vec::new(), Vec::new(), variables.len());
        let [mut items, mut numbers, mut sums] = [0; 3];
        let take = |end: &mut usize, count: usize| std::mem::replace(end, *end + count)..*end;
        for run in families.chunk_by(is_one_part).map(<[_]>::concat) {
            let (emission, cells) = emission_of(&run)?;
            let own = emission.simplexes().iter();
            simplexes.extend(own.map(|own| numbers + own.start..numbers + own.end));
            let items = take(&mut items, run.len());
            parts.push(Part {
                cells: if cells > run.len() { take(&mut width, cells) } else { items.clone() },
                items,
                numbers: take(&mut numbers, emission.numbers()),
                sums: take(&mut sums, emission.sums()),
                emission,
            });
        }
        Ok(Self { variables, parts, simplexes, width })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.variables.iter().map(|variable| &variable.name)
    }

    /// The item of this name, which must be of one of `kinds`.
    pub(crate) fn find(&self, name: &str, kinds: &[Kind]) -> Result<usize> {
        let item = self.names().position(|own| own == name).ok_or_else(|| {
            let names = listed(self.names());
            invalid_column(name, None, format!("is not among those that classes produce: {names}"))
        })?;
        self.variables[item].kind.require(name, kinds).map(|()| item)
    }

    pub(crate) fn part_of(&self, item: usize) -> &Part {
        &self.parts[self.parts.partition_point(|part| part.items.end <= item)]
    }

    pub(crate) fn has_dependence(&self) -> bool {
        self.variables.iter().any(|variable| variable.is_dependent)
    }

    /// Where a row keeps the trials or the exposure of a binomial or Poisson item.
    pub(crate) fn size_cell(&self, item: usize) -> usize {
        let part = self.part_of(item);
        let within = |(_, children): (_, &Self)| children.size_cell(item - part.items.start - 1);
        part.cells.start + 1 + part.conditional().map_or(0, within)
    }

    /// The covariance of two items among a class's numbers, if they are in one normal block.
    pub(crate) fn covariance_of(&self, one: usize, other: usize) -> Option<usize> {
        let Part { emission, items, numbers, .. } = self.part_of(one);
        let normal: &Normal = (&**emission as &dyn Any).downcast_ref()?;
        let [i, j] = [one.max(other), one.min(other)].map(|item| item.wrapping_sub(items.start));
        items.contains(&other).then(|| normal.place(i, j))?.map(|place| numbers.start + place)
    }

    /// The probabilities of a binary, categorical or binomial item that depends on no other, among
    /// a class's numbers.
    pub(crate) fn simplex_of(&self, item: usize) -> Range<usize> {
        let Part { emission, items, numbers, .. } = self.part_of(item);
        let own = &emission.simplexes()[item - items.start];
        numbers.start + own.start..numbers.start + own.end
    }
}

/// The emission of one part, and how many cells it has in a row.
fn emission_of(run: &[Variable]) -> Result<(Box<dyn Emission>, usize)> {
    let Variable { name, kind, exposure, labels, is_dependent, .. } = &run[0];
    if run.iter().any(|variable| variable.is_dependent) {
        if *is_dependent || !run[0].is_discrete() {
            return Err(invalid_column(
                name,
                None,
                "is no discrete column for others to depend on",
            ));
        }
        let alone = |variable: &Variable| Variable { is_dependent: false, ..variable.clone() };
        let (parent, children) = (
            Items::labelled(vec![labels.clone()])?,
            Product::new(run[1..].iter().map(alone).collect())?,
        );
        let numbers = parent.numbers().saturating_mul(children.numbers());
        require_at_most("the number of parameters", numbers, limits::PARAMETERS)?;
        let cells = 1 + children.width;
        return Ok((Box::new(Conditional::new(parent, Arc::new(children))), cells));
    }
    Ok(match kind {
        Kind::Binary | Kind::Categorical => {
            let labels = run.iter().map(|variable| variable.labels.clone()).collect();
            (Box::new(Items::labelled(labels)?), run.len())
        }
        Kind::Binomial => (Box::new(Trials), Trials::WIDTH),
        Kind::Poisson => {
            let rates = Rates::with_exposure(1, *exposure)?;
            (Box::new(rates), rates.width())
        }
        Kind::Normal => {
            let shape = if run.len() == 1 { Covariance::Diagonal } else { Covariance::Full };
            (Box::new(Normal::new(run.len(), shape)), run.len())
        }
        Kind::Covariate | Kind::Factor => {
            return Err(invalid_column(name, None, "predicts the class, so no class produces it"));
        }
    })
}
