//! The members of what a file declares: definitions, random variables and scalars.

use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::Range;

use orderpar_math::expression::tree::{Binary, Unary};
use orderpar_math::expression::{Gradient, Id};
use orderpar_math::special::inverse_mean_sign;
use orderpar_model::Schedule;
use orderpar_model::two_layer::typed::{Argument, Member};

use super::declarations::Kind;
use super::expander::{Expander, Scalar, Scope, Value, Variable};
use crate::arrays::MODERATE;
use crate::bounds::{ANY, Bounds, POSITIVE};
use crate::entry::Entry;
use crate::error::Parsed;
use crate::schedules::within_bounds;
use crate::shares::{AMOUNT, Parts};

/// A member, with the indices that its declaration binds.
struct Instance {
    declaration: usize,
    member: Member,
    index_names: Vec<String>,
}

impl Instance {
    fn indices(&self) -> Vec<(&str, i64)> {
        self.index_names
            .iter()
            .map(String::as_str)
            .zip(self.member.subscripts.iter().copied())
            .collect()
    }

    /// Its own item of a list, and otherwise the whole `entry`.
    fn item<'a>(&self, entry: Entry<'a>) -> Result<Entry<'a>, String> {
        let (mut value, member) = (&*entry.value, &self.member);
        for &subscript in &member.subscripts {
            let Some(items) = value.as_array() else { break };
            let item = usize::try_from(subscript - 1).ok().and_then(|index| items.get(index));
            value = item.ok_or_else(|| {
                format!(
                    "names `{member}`, but that list of `{}` has {} entries, counted from 1",
                    entry.key,
                    items.len()
                )
            })?;
        }
        Ok(entry.part(value))
    }

    /// Like [`Self::item`], where the list is at fault if it is too short.
    fn own<'a>(&self, entry: Entry<'a>) -> Parsed<Entry<'a>> {
        let problem = format!("has no entry for `{}`; give it one for each member", self.member);
        self.item(entry.part(&entry.value)).map_err(|_| entry.error(problem))
    }
}

impl Expander<'_> {
    fn instance(&self, declaration: usize, member: Member) -> Instance {
        Instance {
            declaration,
            member,
            index_names: self.declarations.all[declaration].subscripts.clone(),
        }
    }

    /// The value of a `member` of this `declaration`, which is named at `span`.
    pub(super) fn member(
        &mut self,
        scope: &Scope<'_>,
        span: &Range<usize>,
        declaration: usize,
        member: Member,
    ) -> Parsed<Value> {
        let key = (declaration, member);
        if !self.members.contains_key(&key) {
            if let Some(first) = self.open.iter().position(|open| *open == key.1) {
                let cycle = Vec::from_iter(
                    self.open[first..].iter().chain([&key.1]).map(Member::to_string),
                );
                let problem = format!(
                    "closes a cycle of definitions, {}; write one of them without the next",
                    cycle.join(" → ")
                );
                return Err(scope.error(span, problem));
            }
            self.open.push(key.1.clone());
            let instance = self.instance(declaration, key.1.clone());
            let value = match self.declarations.all[declaration].kind {
                Kind::Definition => {
                    let entry = instance.item(self.declarations.first_entry(declaration));
                    self.formula(
                        &entry.map_err(|problem| scope.error(span, problem))?,
                        &instance.indices(),
                    )?
                }
                Kind::Random => self.random(&instance)?.into(),
                Kind::Scalar => self.add_scalar(declaration, instance.member).into(),
            };
            self.open.pop();
            self.expansion.names.entry(value.term).or_insert_with(|| key.1.to_string());
            self.members.insert(key.clone(), value);
        }
        let value = &self.members[&key];
        Ok(Value { term: value.term, vector: value.vector.as_ref().map(|_| span.clone()) })
    }

    /// What `entry` comes to, as a function of α within these `bounds`.
    fn schedule(&mut self, entry: &Entry<'_>, term: Id, bounds: &Bounds) -> Parsed<Schedule> {
        let alpha = self.variable(Variable::Argument(Argument::Alpha));
        let formula = self.expansion.graph.expression(term, alpha);
        let formula = formula.ok_or_else(|| {
            entry.expected("a number, or a short formula in constants and `alpha`")
        })?;
        within_bounds(
            entry,
            formula.constant().map_or(Schedule::Formula(formula), Schedule::Constant),
            bounds,
            self.end,
        )
    }

    /// A random variable, as a function of a standard normal of its own.
    fn random(&mut self, instance: &Instance) -> Parsed<Id> {
        let number = self.expansion.random.len();
        self.expansion.random.push((instance.member.clone(), Vec::new()));
        let (normal, indices) =
            (self.variable(Variable::Argument(Argument::Normal(number))), &instance.indices());
        let fields = ["normal", "uniform", "values", "shares"]
            .map(|name| self.declarations.field(instance.declaration, name));
        match fields {
            [Some(std), None, None, None] => {
                let std = self.scalar(&instance.own(std)?, indices)?;
                Ok(self.expansion.graph.times(std, normal))
            }
            [None, Some(ends), None, None] => {
                let [low, high] = &ends.items()?[..] else { return Err(ends.expected("[low, high]")) };
                let (low, high, sign) = (self.scalar(low, indices)?, self.scalar(high, indices)?, self.mean_sign(normal));
                let graph = &mut self.expansion.graph;
                let [sum, width] = [Binary::Add, Binary::Subtract].map(|it| graph.binary(it, high, low));
                let [middle, reach] = [sum, width].map(|it| graph.scaled(0.5, it));
                let offset = graph.times(reach, sign);
                Ok(graph.binary(Binary::Add, middle, offset))
            }
            [None, None, Some(values), shares] => self.discrete((number, normal), indices, &values, shares),
            _ => Err(self.declarations.first_entry(instance.declaration).error(
                "must belong to one law: { normal = std }, { uniform = [low, high] } or { values = […], shares = […] }",
            )),
        }
    }

    /// erf(z/√2), which is uniform on (−1, 1) for a standard `normal` z.
    fn mean_sign(&mut self, normal: Id) -> Id {
        let scaled = self.expansion.graph.scaled(FRAC_1_SQRT_2, normal);
        self.expansion.graph.unary(Unary::Erf, scaled)
    }

    /// The first of the `values` whose shares, with those before it, make up more than the chance of a smaller `normal`.
    fn discrete(
        &mut self,
        (number, normal): (usize, Id),
        indices: &[(&str, i64)],
        values: &Entry<'_>,
        shares: Option<Entry<'_>>,
    ) -> Parsed<Id> {
        let parts = Parts::new(values, "value")?;
        let equal = || Ok(parts.items.iter().map(|it| it.part(&1.into())).collect());
        let (mut sums, mut total) = (Vec::new(), self.expansion.graph.number(0.0));
        for entry in shares.as_ref().map_or_else(equal, |it| parts.beside(it))? {
            let share = self.scalar(&entry, indices)?;
            let schedule = self.schedule(&entry, share, &AMOUNT)?;
            self.expansion.random[number].1.push(schedule);
            total = self.expansion.graph.binary(Binary::Add, total, share);
            sums.push(total);
        }
        let positive = Bounds(POSITIVE.0, "positive in their sum");
        shares.map(|shares| self.schedule(&shares, total, &positive)).transpose()?;
        let mut picked = None;
        for (entry, sum) in parts.items.iter().zip(sums).rev() {
            let (value, sign) = (self.scalar(entry, indices)?, self.mean_sign(normal));
            let graph = &mut self.expansion.graph;
            let [twice, one] = [graph.scaled(2.0, sum), graph.number(1.0)];
            let ratio = graph.binary(Binary::Divide, twice, total);
            let bound = graph.binary(Binary::Subtract, ratio, one);
            // A constant bound is moved to the normal, which spares each example an erf.
            let [drawn, bound] = graph
                .value(bound)
                .map_or([sign, bound], |it| [normal, graph.number(inverse_mean_sign(it))]);
            let is_below = graph.binary(Binary::Less, drawn, bound);
            picked = Some(picked.map_or(value, |later| graph.choose(is_below, value, later)));
        }
        Ok(picked.expect("a list is not empty"))
    }

    fn add_scalar(&mut self, declaration: usize, member: Member) -> Id {
        self.scalars.push((declaration, member));
        self.variable(Variable::Argument(Argument::Scalar(self.scalars.len() - 1)))
    }

    /// All scalars, by name. Those with a rate follow the `descent` of the loss.
    pub(super) fn scalars(&mut self, descent: Option<&Gradient>) -> Parsed<Vec<Scalar>> {
        let mut scalars = Vec::new();
        loop {
            // An update may name further scalars.
            while let Some((declaration, member)) = self.scalars.get(scalars.len()).cloned() {
                scalars.push(self.moving(
                    scalars.len(),
                    &self.instance(declaration, member),
                    descent,
                )?);
            }
            // One that nothing names is an observable all the same.
            let is_idle = |&index: &usize| {
                self.declarations.all[index].kind == Kind::Scalar
                    && self.scalars.iter().all(|it| it.0 != index)
            };
            let Some(index) = (0..self.declarations.all.len()).find(is_idle) else { break };
            self.declarations.read_whole(index)?;
            let member = Member {
                family: self.declarations.all[index].name.clone(),
                subscripts: Vec::new(),
            };
            let term = self.add_scalar(index, member.clone());
            self.expansion.names.insert(term, member.to_string());
            self.members.insert((index, member), term.into());
        }
        scalars.sort_by(|a, b| a.member.cmp(&b.member));
        Ok(scalars)
    }

    /// The scalar that was named in this `place`.
    fn moving(
        &mut self,
        place: usize,
        instance: &Instance,
        descent: Option<&Gradient>,
    ) -> Parsed<Scalar> {
        let (indices, zero) = (&instance.indices(), self.expansion.graph.number(0.0));
        let own = |name| {
            self.declarations
                .field(instance.declaration, name)
                .map(|it| instance.own(it))
                .transpose()
        };
        let (start, rate, update) = (own("start")?, own("eta")?, own("update")?);
        let (rate, step) = match (rate, update, descent) {
            (None, Some(update), _) => (Schedule::Constant(1.0), self.scalar(&update, indices)?),
            (Some(rate), None, Some(descent)) => {
                let term = self.scalar(&rate, indices)?;
                let step = self.slope(descent, Variable::Argument(Argument::Scalar(place)));
                (self.schedule(&rate, term, &ANY)?, step.unwrap_or(zero))
            }
            (Some(rate), None, None) => return Err(rate.error("needs a `training.loss` to descend; give the scalar an `update` in its place")),
            _ => return Err(self.declarations.first_entry(instance.declaration).error(
                "must belong to a scalar with either `eta`, to descend the loss, or `update`, for a step of its own",
            )),
        };
        let Some(entry) = start else {
            return Ok(Scalar { member: instance.member.clone(), start: 0.0, rate, step });
        };
        let term = self.scalar(&entry, indices)?;
        let start = self.expansion.graph.value(term).filter(|it| MODERATE.0.contains(it));
        let start = start
            .ok_or_else(|| entry.expected(format!("a formula in constants, or {}", MODERATE.1)))?;
        Ok(Scalar { member: instance.member.clone(), start, rate, step })
    }
}
