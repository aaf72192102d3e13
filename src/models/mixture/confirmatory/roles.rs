//! What each of a mixture's numbers is to the M-step.

use std::any::Any;

use super::normals::Block;
use crate::emission::contract::Emission;
use crate::emission::mixed::conditional::Conditional;
use crate::emission::mixed::parts::Product;
use crate::emission::normal::Normal;
use crate::emission::poisson::Rates;
use crate::limits;
use crate::models::mixture::parameters::layout::Layout;
use crate::numeric::triangle::place;

/// The place of a count or an exposure is among the classes' sizes and then the emission's sums.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Probability {
        count: usize,
    },
    Rate {
        exposure: usize,
    },
    Mean,
    Variance,
    /// Of a covariance matrix, with its place there and the side.
    Entry(usize, usize),
    /// A coefficient, or what follows from them.
    Regression,
}

impl Role {
    /// Whether it may be fixed at `value`, and at what it may.
    pub(super) fn admits(self, value: f64) -> (bool, &'static str) {
        match self {
            Self::Probability { .. } => ((0.0..=1.0).contains(&value), "from 0 to 1"),
            Self::Rate { .. } => ((0.0..=1e150).contains(&value), "from 0 to 1e150"),
            Self::Variance => ((1e-120..=1e120).contains(&value), "from 1e-120 to 1e120"),
            _ => (value.abs() <= limits::MAGNITUDE, "at most 1e60 in size"),
        }
    }
}

/// The role of every number, and every class's blocks of normal columns.
pub(super) fn survey(layout: &Layout) -> (Vec<Role>, Vec<Block>) {
    let (mut roles, mut blocks) = (vec![Role::Regression; layout.coefficients().end], Vec::new());
    for class in 0..layout.classes {
        if layout.membership.logit().is_none() {
            roles[class] = Role::Probability { count: class };
        }
        let places: Vec<usize> = layout.of_class(class).chain(layout.shared()).collect();
        let first = [0, class * layout.emission.sums()];
        for_each_family(&*layout.emission, first, &mut |family, [numbers, sums]| {
            let (places, any) = (&places[numbers..], family as &dyn Any);
            let Some(normal) = any.downcast_ref::<Normal>() else {
                let first = layout.classes + sums;
                for (at, &number) in places[..family.numbers()].iter().enumerate() {
                    roles[number] = match any.is::<Rates>() {
                        true => Role::Rate { exposure: first + 2 * at + 1 },
                        false => Role::Probability { count: first + at },
                    };
                }
                return;
            };
            for (at, block) in normal.blocks().enumerate() {
                let side = block.columns.len();
                let block = Block {
                    side,
                    means: places[block.columns.start],
                    spread: places[normal.width + block.entries.start],
                    sums: sums + at * place(side + 1, 0),
                };
                roles[block.means()].fill(Role::Mean);
                for (at, role) in roles[block.entries()].iter_mut().enumerate() {
                    *role = if side == 1 { Role::Variance } else { Role::Entry(at, side) };
                }
                blocks.push(block);
            }
        });
    }
    (roles, blocks)
}

/// Shows `visit` each emission that is not made of others, and where its numbers and sums begin.
fn for_each_family(
    emission: &dyn Emission,
    [numbers, sums]: [usize; 2],
    visit: &mut dyn FnMut(&dyn Emission, [usize; 2]),
) {
    if let Some(Product { parts, .. }) = (emission as &dyn Any).downcast_ref() {
        for part in parts {
            let first = [numbers + part.numbers.start, sums + part.sums.start];
            for_each_family(&*part.emission, first, visit);
        }
    } else if let Some(conditional) = (emission as &dyn Any).downcast_ref::<Conditional>() {
        let (levels, children) = (conditional.levels(), &*conditional.children);
        visit(&conditional.parent, [numbers, sums]);
        for level in 0..levels {
            let first = [
                numbers + conditional.at_level(level).start,
                sums + levels + level * children.sums(),
            ];
            for_each_family(children, first, visit);
        }
    } else {
        visit(emission, [numbers, sums]);
    }
}
