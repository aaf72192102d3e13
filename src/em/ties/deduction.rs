//! What follows from stated ties, given that simplexes sum to one.

use std::collections::BTreeMap;
use std::iter::repeat;
use std::ops::Range;

use pathfinding::undirected::connected_components::components;

use super::held::{Pool, Share, Ties};

/// Enough for 0.3 and 0.7 to sum to one.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Tie {
    Fixed(usize, f64),
    Equal(usize, usize),
}

/// Why ties cannot be held, with a number that is at fault.
pub(crate) enum Conflict {
    TwoValues(usize, [f64; 2]),
    /// Its simplex cannot sum to one.
    Sum(usize),
    /// The maximum has no closed form.
    Overlap(usize),
}

/// Sets of equal numbers, each known by its least member, and their values.
struct Sets {
    parents: Vec<usize>,
    values: Vec<Option<f64>>,
}

impl Sets {
    fn root(&self, mut index: usize) -> usize {
        while self.parents[index] != index {
            index = self.parents[index];
        }
        index
    }

    fn add(&mut self, tie: Tie) -> Result<(), Conflict> {
        match tie {
            Tie::Fixed(index, value) => {
                let root = self.root(index);
                let known = *self.values[root].get_or_insert(value);
                let agrees = (known - value).abs() <= ROUNDING * value.abs();
                agrees.then_some(()).ok_or(Conflict::TwoValues(index, [known, value]))
            }
            Tie::Equal(one, other) => {
                let (a, b) = (self.root(one), self.root(other));
                [a, b, one, other].into_iter().for_each(|at| self.parents[at] = a.min(b));
                self.values[a.max(b)].map_or(Ok(()), |value| self.add(Tie::Fixed(one, value)))
            }
        }
    }

    /// The sets of a simplex's free numbers, in order, and what its fixed ones leave them.
    fn remainder(&self, simplex: &Range<usize>) -> (Vec<usize>, f64) {
        let roots = simplex.clone().map(|index| self.root(index));
        let mut free: Vec<usize> = roots.clone().filter(|&at| self.values[at].is_none()).collect();
        free.sort_unstable();
        (free, 1.0 - roots.filter_map(|root| self.values[root]).sum::<f64>())
    }

    /// Adds the ties that the sums imply, and returns whether there were any.
    fn extend(&mut self, simplexes: &[Range<usize>]) -> Result<bool, Conflict> {
        let (mut is_extended, mut complements) = (false, BTreeMap::new());
        for simplex in simplexes.iter().filter(|simplex| simplex.len() > 1) {
            let (free, room) = self.remainder(simplex);
            let mut implied = Vec::new();
            match free[..] {
                _ if room < -ROUNDING => return Err(Conflict::Sum(simplex.start)),
                [] if room > ROUNDING => return Err(Conflict::Sum(simplex.start)),
                _ if room <= ROUNDING => implied.extend(free.iter().map(|&at| Tie::Fixed(at, 0.0))),
                [first, ..] if free.last() == Some(&first) => {
                    implied.push(Tie::Fixed(first, room / free.len() as f64));
                }
                [a, b] => {
                    for (one, other) in [(a, b), (b, a)] {
                        let known = *complements.entry((one, room.to_bits())).or_insert(other);
                        let is_new = self.root(known) != other;
                        implied.extend(is_new.then_some(Tie::Equal(known, other)));
                    }
                }
                _ => {}
            }
            is_extended |= !implied.is_empty();
            implied.into_iter().try_for_each(|tie| self.add(tie))?;
        }
        Ok(is_extended)
    }
}

/// The ties among `count` numbers. A probability may equal only another probability.
pub(crate) fn deduce(
    stated: &[Tie],
    count: usize,
    simplexes: &[Range<usize>],
) -> Result<Ties, Conflict> {
    let mut sets = Sets { parents: (0..count).collect(), values: vec![None; count] };
    for certain in simplexes.iter().filter(|simplex| simplex.len() == 1) {
        sets.add(Tie::Fixed(certain.start, 1.0))?;
    }
    stated.iter().try_for_each(|&tie| sets.add(tie))?;
    while sets.extend(simplexes)? {}

    let (mut ties, mut members) = (Ties::default(), BTreeMap::<_, Vec<_>>::new());
    for index in 0..count {
        match sets.values[sets.root(index)] {
            Some(value) => ties.fixed.push((index, value)),
            None => members.entry(sets.root(index)).or_default().push(index),
        }
    }
    // Simplexes of the same sets count as one.
    let mut rooms = BTreeMap::new();
    for simplex in simplexes {
        let (free, room) = sets.remainder(simplex);
        if !free.is_empty() && (*rooms.entry(free).or_insert(room) - room).abs() > ROUNDING {
            return Err(Conflict::Sum(simplex.start));
        }
    }
    let (distinct, sums) = (members.len(), rooms.len());

    let lists: Vec<Vec<usize>> = rooms.keys().cloned().collect();
    let linked = components(&lists);
    let places = linked.iter().zip(0..).flat_map(|(roots, at)| roots.iter().zip(repeat(at)));
    let (pool_of, mut pools) = (BTreeMap::from_iter(places), vec![Vec::new(); linked.len()]);
    rooms.iter().for_each(|(free, &room)| pools[pool_of[&free[0]]].push((&free[..], room)));
    for simplexes in pools {
        ties.pools.push(pool(&simplexes, &mut members)?);
    }
    ties.lost = (count - simplexes.len()) - (distinct - sums);
    ties.sets = members.into_values().filter(|set| set.len() > 1).collect();
    Ok(ties)
}

/// Takes the sets of some linked simplexes out of `members`.
fn pool(
    simplexes: &[(&[usize], f64)],
    members: &mut BTreeMap<usize, Vec<usize>>,
) -> Result<Pool, Conflict> {
    let mut owners = BTreeMap::<_, Vec<_>>::new();
    for (owner, (free, _)) in simplexes.iter().enumerate() {
        for copies in free.chunk_by(|a, b| a == b) {
            owners.entry(copies[0]).or_default().push((owner, copies.len()));
        }
    }
    let (room, own) = (simplexes[0].1, simplexes.iter().map(|_| Vec::new()).collect());
    let mut pool = Pool { room, common: Vec::new(), own };
    for (root, owners) in owners {
        let (first, copies) = owners[0];
        let share = Share { members: members.remove(&root).unwrap_or_default(), copies };
        let is_alike = |&(owner, own): &(usize, usize)| {
            own == copies && (simplexes[owner].1 - room).abs() <= ROUNDING
        };
        match owners.len() {
            all if all == simplexes.len() && owners.iter().all(is_alike) => pool.common.push(share),
            1 => pool.own[first].push(share),
            _ => return Err(Conflict::Overlap(root)),
        }
    }
    // If one simplex has nothing else, the others' own probabilities could only be zero.
    match simplexes.len() > 1 && pool.own.iter().any(Vec::is_empty) {
        true => Err(Conflict::Overlap(pool.common[0].members[0])),
        false => Ok(pool),
    }
}
