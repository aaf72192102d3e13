//! From a user's hypotheses to ties that the M-step can honour exactly.

use std::mem::discriminant;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::normals::{Block, Normals};
use super::roles::{Role, survey};
use crate::Hypothesis;
use crate::data::labels::listed;
use crate::em::ties::{Conflict, Tie, Ties, deduce};
use crate::error::{Error, Result, require};
use crate::models::mixture::parameters::layout::Layout;
use crate::numeric::triangle::{factor, place};

#[derive(Debug)]
pub(crate) struct Constraints {
    /// As they were stated, by the places of their numbers.
    pub(crate) stated: Vec<Tie>,
    pub(crate) ties: Arc<Ties>,
    roles: Vec<Role>,
    normals: Normals,
}

pub(super) fn refusal(reason: String) -> Error {
    Error::unavailable("a fit under these constraints", reason)
}

impl Constraints {
    pub(crate) fn read(
        layout: &Layout,
        hypotheses: impl Iterator<Item = Hypothesis>,
    ) -> Result<Vec<Tie>> {
        let names: Vec<String> = (0..layout.coefficients().end).map(|at| layout.name(at)).collect();
        let mut places = FxHashMap::default();
        for (at, name) in names.iter().enumerate() {
            places.entry(name).and_modify(|place| *place = None).or_insert(Some(at));
        }
        let place = |name: &String| match places.get(name) {
            Some(&Some(place)) => Ok(place),
            Some(None) => Err(refusal(format!("several parameters are named {name:?}"))),
            None => {
                Err(refusal(format!("no parameter is named {name:?}; they are {}", listed(&names))))
            }
        };
        let tie = |Hypothesis { terms, total }| match &terms[..] {
            [(name, factor)] if factor.is_normal() => Ok(Tie::Fixed(place(name)?, total / factor)),
            [(one, a), (other, b)] if a.is_normal() && *a == -b && total == 0.0 => {
                Ok(Tie::Equal(place(one)?, place(other)?))
            }
            _ => Err(refusal(format!(
                "the one on {} neither fixes a parameter nor makes two equal; for a complement, \
                 name the other category",
                listed(terms.iter().map(|term| &term.0))
            ))),
        };
        hypotheses.map(tie).collect()
    }

    pub(crate) fn new(layout: &Layout, stated: Vec<Tie>) -> Result<Self> {
        let (roles, blocks) = survey(layout);
        stated.iter().try_for_each(|&tie| require_suitable(layout, &roles, tie))?;
        let simplexes: Vec<_> = layout.simplexes().map(|(simplex, _)| simplex).collect();
        let ties = deduce(&stated, layout.emission().end, &simplexes).map_err(|conflict| {
            refusal(match conflict {
                Conflict::TwoValues(at, [one, other]) => {
                    format!("they make {} both {one} and {other}", layout.name(at))
                }
                Conflict::Sum(at) => {
                    format!("{} and its alternatives cannot sum to one", layout.name(at))
                }
                Conflict::Overlap(at) => format!(
                    "the equalities on {} have no exact M-step; items that are linked must all \
                     share the same probabilities, and have the same total fixed",
                    layout.name(at)
                ),
            })
        })?;
        require_closed_form(layout, &blocks, &ties)?;
        let normals = Normals::new(blocks, &ties);
        Ok(Self { stated, ties: Arc::new(ties), roles, normals })
    }

    /// What comes before the emission's M-step, which is then to be given these `sums`.
    pub(crate) fn restrain_normals(&self, sums: &mut [f64], numbers: &mut [f64]) -> Result<()> {
        self.normals.restrain(&self.ties, sums, numbers)
    }

    /// Turns the result of that M-step into the constrained maximum.
    pub(crate) fn impose(&self, sums: [&[f64]; 2], pseudo_count: f64, numbers: &mut [f64]) {
        let sums = sums.concat();
        let evidence = self.roles.iter().map(|role| match *role {
            Role::Probability { count } => sums[count] + pseudo_count,
            Role::Rate { exposure } => sums[exposure],
            _ => 1.0,
        });
        self.ties.impose(numbers, &evidence.collect::<Vec<_>>());
    }

    pub(crate) fn hold_at(&self, numbers: &[f64]) -> bool {
        let agree = |a: f64, b: f64| (a - b).abs() <= 1e-9 * b.abs();
        self.stated.iter().all(|&tie| match tie {
            Tie::Fixed(at, value) => agree(numbers[at], value),
            Tie::Equal(one, other) => agree(numbers[one], numbers[other]),
        })
    }
}

fn require_suitable(layout: &Layout, roles: &[Role], tie: Tie) -> Result<()> {
    let (one, other) = match tie {
        Tie::Fixed(at, _) => (at, at),
        Tie::Equal(one, other) => (one, other),
    };
    if let Some(at) = [one, other].into_iter().find(|&at| roles[at] == Role::Regression) {
        return Err(refusal(format!(
            "{} belongs to the regression on covariates, which takes none; use `wald_test`",
            layout.name(at)
        )));
    }
    if let Tie::Fixed(at, value) = tie {
        let (holds, expected) = roles[at].admits(value);
        return require(holds, &format!("the fixed value of {}", layout.name(at)), value, expected);
    }
    let is_alike = match (roles[one], roles[other]) {
        (a @ Role::Entry(..), b) => a == b,
        (a, b) => discriminant(&a) == discriminant(&b),
    };
    let unlike = || format!("{} and {} are not of one kind", layout.name(one), layout.name(other));
    is_alike.then_some(()).ok_or_else(|| refusal(unlike()))
}

/// A constrained matrix has a maximum in closed form if it is wholly fixed. Otherwise it may have
/// zeros between groups of columns, and the rest may equal another matrix as a whole.
fn require_closed_form(layout: &Layout, blocks: &[Block], ties: &Ties) -> Result<()> {
    let set_of: FxHashMap<_, _> =
        ties.sets.iter().flat_map(|set| set.iter().map(move |&at| (at, set))).collect();
    let partners = |at: usize| {
        set_of.get(&at).into_iter().copied().flatten().map(move |other| other.wrapping_sub(at))
    };
    for &block in blocks.iter().filter(|block| block.side > 1) {
        if let Some(mut matrix) =
            block.entries().map(|at| ties.value(at)).collect::<Option<Vec<_>>>()
        {
            let place =
                format!("the least scaled pivot of the matrix of {}", layout.name(block.spread));
            let least = factor(&mut matrix, block.side);
            require(least > 1e-12, &place, least, "positive, as in a covariance")?;
            continue;
        }
        let is_free = |i, j| !ties.is_fixed(block.spread + place(i, j));
        let groups: Vec<_> = (0..block.side).map(|i| (0..=i).find(|&j| is_free(i, j))).collect();
        let is_apart = |&((i, j), at): &((usize, usize), usize)| match groups[i] == groups[j] {
            true => ties.is_fixed(at) || partners(at).ne(partners(block.spread)),
            false => ties.value(at) != Some(0.0),
        };
        if let Some((_, at)) = block.pairs().zip(block.entries()).find(is_apart) {
            return Err(refusal(format!(
                "{} is in a covariance matrix, which can be fixed or equal another only as a \
                 whole, and have zeros only between whole groups of columns",
                layout.name(at)
            )));
        }
    }
    Ok(())
}
