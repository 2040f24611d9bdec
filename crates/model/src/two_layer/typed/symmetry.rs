//! Which relabellings of its vectors a typed model cannot tell apart.
//!
//! A scalar or a random variable may have to go with the unit of its first subscript, as θ_i goes with J_i. Each
//! family is tried in each such way, and the formulas are compared at a few points.

use std::collections::HashMap;

use super::{Argument, Member, TypedRule};

/// The most vectors among which symmetries are sought, since the search grows as their fourth power.
const MOST_VECTORS: usize = 12;

/// The most combinations of ways that are tried. They cover four families.
const MOST_TRIALS: usize = 625;

/// Formulas that agree at so many points without a pattern are the same.
const POINTS: usize = 8;

/// What takes the place of a vector or a member: the number of another, and a sign.
pub type Image = (usize, f64);

impl TypedRule {
    /// Whether it has so few vectors that symmetries are sought.
    pub fn is_searched(&self) -> bool {
        self.vectors() <= MOST_VECTORS
    }

    /// The images of the scalars under which the step and the error stay as they are, when the `vectors` take
    /// these images. None if there are none.
    pub fn symmetry(&self, vectors: &[Image]) -> Option<Vec<Image>> {
        let random = self.expansion.random.iter().map(|it| &it.0);
        let members = Vec::from_iter(self.scalars().iter().chain(random));
        let mut trials = vec![Vec::from_iter((0..members.len()).map(|index| (index, 1.0)))];
        let mut families = Vec::from_iter(members.iter().map(|member| &member.family));
        families.sort();
        families.dedup();
        for family in families {
            let mut ways = Vec::new();
            for (units, is_signed) in [self.teachers..vectors.len(), 0..self.teachers]
                .into_iter()
                .flat_map(|it| [(it.clone(), true), (it, false)])
            {
                let unit = |number: usize| {
                    vectors[units.clone()]
                        .get(number)
                        .map(|it| (it.0 - units.start, if is_signed { it.1 } else { 1.0 }))
                };
                ways.extend(
                    following(&members, family, unit)
                        .filter(|way| !way.is_empty() && !ways.contains(way)),
                );
            }
            let changed = |(way, trial): (&Vec<(usize, Image)>, &Vec<Image>)| {
                let mut trial = trial.clone();
                way.iter().for_each(|&(index, image)| trial[index] = image);
                trial
            };
            let pairs = ways.iter().flat_map(|way| trials.iter().map(move |trial| (way, trial)));
            trials.extend(Vec::from_iter(
                pairs.take(MOST_TRIALS.saturating_sub(trials.len())).map(changed),
            ));
        }
        let mut found = trials.into_iter().find(|trial| self.keeps(vectors, trial))?;
        found.truncate(self.scalars().len());
        Some(found)
    }

    /// Whether two student units may change places, both with this `sign`. For one unit, whether it may take the sign.
    pub fn may_exchange(&self, first: usize, second: usize, sign: f64) -> bool {
        let (units, teachers) = (self.students(), self.teachers);
        let of_pair = |pair: usize| {
            [1.0, -1.0].map(|sign| {
                let mut images = Vec::from_iter((0..self.vectors()).map(|vector| (vector, 1.0)));
                let [a, b] = [pair / units, pair % units].map(|unit| teachers + unit);
                (images[a], images[b]) = ((b, sign), (a, sign));
                self.symmetry(&images).is_some()
            })
        };
        let table = || self.exchanges.get_or_init(|| (0..units * units).map(of_pair).collect());
        (first == second && sign > 0.0)
            || (self.is_searched() && table()[first * units + second][usize::from(sign < 0.0)])
    }

    /// Whether these images of the `vectors`, and of the scalars and then the random variables, are a symmetry.
    fn keeps(&self, vectors: &[Image], members: &[Image]) -> bool {
        let (units, scalars, teachers) = (self.students(), self.scalars().len(), self.teachers);
        let pushes = units * self.tokens();
        let mixings: HashMap<_, _> = self.mixings().iter().copied().zip(pushes..).collect();
        let unit =
            |unit: usize| (vectors[teachers + unit].0 - teachers, vectors[teachers + unit].1);
        // The result that each one should equal, with a sign. A mixing that the rule lacks is zero.
        let of_pushes =
            (0..pushes).map(|it| (Some(it - it % units + unit(it % units).0), unit(it % units).1));
        let of_mixings = self.mixings().iter().map(|&(own, vector)| {
            (
                mixings.get(&(unit(own).0, vectors[vector].0)).copied(),
                unit(own).1 * vectors[vector].1,
            )
        });
        let of_scalars =
            members[..scalars].iter().map(|it| (Some(pushes + mixings.len() + it.0), it.1));
        let of_step = Vec::from_iter(of_pushes.chain(of_mixings).chain(of_scalars));
        self.probes().take(POINTS).all(|(setting, normals)| {
            let value = |argument| self.value(argument, &setting, &normals);
            let moved = |argument| match argument {
                Argument::Field(vector, token) => {
                    vectors[vector].1 * value(Argument::Field(vectors[vector].0, token))
                }
                Argument::Overlap(a, b) => {
                    vectors[a].1
                        * vectors[b].1
                        * value(Argument::Overlap(vectors[a].0, vectors[b].0))
                }
                Argument::Scalar(index) => {
                    members[index].1 * value(Argument::Scalar(members[index].0))
                }
                Argument::Normal(index) => {
                    let (image, sign) = members[scalars + index];
                    sign * value(Argument::Normal(image - scalars))
                }
                Argument::Alpha => value(argument),
            };
            [(&self.error, &[(Some(0), 1.0)][..]), (&self.step, &of_step)].into_iter().all(
                |(formulas, images)| {
                    let (Ok(before), Ok(after)) = (formulas.at(value), formulas.at(moved)) else {
                        return false;
                    };
                    let size: f64 = before.iter().map(|it| it.abs()).sum();
                    let gap = |(found, &(image, sign)): (&f64, &(Option<usize>, f64))| {
                        found - sign * image.map_or(0.0, |it| before[it])
                    };
                    after.iter().zip(images).map(gap).all(|gap| gap.abs() <= 1e-11 * size)
                },
            )
        })
    }
}

/// Those `members` of a `family` that change, with their images, if each goes as the `unit` of its first subscript.
/// One without any goes with the sign of the first unit. None if an image is no member.
fn following(
    members: &[&Member],
    family: &str,
    unit: impl Fn(usize) -> Option<Image>,
) -> Option<Vec<(usize, Image)>> {
    let mut changes = Vec::new();
    for (index, &member) in members.iter().enumerate().filter(|it| it.1.family == family) {
        let number = member.subscripts.first().map_or(0, |&first| (first - 1) as usize);
        let (mut image, (other, sign)) = (member.clone(), unit(number).unwrap_or((number, 1.0)));
        image.subscripts.iter_mut().take(1).for_each(|first| *first = other as i64 + 1);
        let found = (members.iter().position(|&it| *it == image)?, sign);
        changes.extend((found != (index, 1.0)).then_some((index, found)));
    }
    Some(changes)
}
