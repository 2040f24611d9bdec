//! What a name in a typed model stands for.

use std::f64::consts::{E, PI};
use std::ops::Range;

use orderpar_math::expression::tree::Node;
use orderpar_math::suggest::nearest;
use orderpar_model::InputError;
use orderpar_model::two_layer::typed::{Argument, Member};

use super::declarations::{Declaration, Kind};
use super::expander::{Expander, Scope, Value, Variable};
use crate::error::Parsed;

/// What a subscript of a built-in name runs over.
#[derive(Clone, Copy, PartialEq)]
enum Over {
    Students,
    Teachers,
    Tokens,
}

/// Each stem, with its subscripts. Those over tokens are left out without `data.tokens`.
const BUILT_IN: [(&str, &[Over]); 14] = [
    ("x", &[Over::Students, Over::Tokens]),
    ("y", &[Over::Teachers, Over::Tokens]),
    ("Q", &[Over::Students, Over::Students]),
    ("R", &[Over::Students, Over::Teachers]),
    ("T", &[Over::Teachers, Over::Teachers]),
    ("input", &[Over::Tokens]),
    ("J", &[Over::Students]),
    ("B", &[Over::Teachers]),
    ("K", &[]),
    ("M", &[]),
    ("L", &[]),
    ("N", &[]),
    ("alpha", &[]),
    ("pi", &[]),
];

/// The columns of the results, which no scalar may be called.
const COLUMNS: [&str; 7] = ["eps_g", "eps_p", "eps_test", "eta", "weight_decay", "case", "run"];

impl Declaration<'_> {
    /// How many of its subscripts are numbers, if it has a member with these `subscripts`.
    fn fit(&self, subscripts: &[i64]) -> Option<usize> {
        let numbers = self
            .subscripts
            .iter()
            .zip(subscripts)
            .filter_map(|it| Some((it.0.parse::<i64>().ok()?, *it.1)));
        (self.arity == subscripts.len() && numbers.clone().all(|it| it.0 == it.1))
            .then(|| numbers.count())
    }
}

impl Expander<'_> {
    /// The subscripts of a built-in name.
    fn subscripts_of(&self, stem: &str) -> Option<Vec<Over>> {
        let all = BUILT_IN.iter().find(|entry| entry.0 == stem)?.1.iter().copied();
        Some(all.filter(|&over| over != Over::Tokens || self.expansion.tokens.is_some()).collect())
    }

    /// A built-in name as the manual writes it.
    fn example(&self, stem: &str) -> String {
        let (mut used, overs) = (Vec::new(), self.subscripts_of(stem).unwrap_or_default());
        let letters = overs.into_iter().map(|over| {
            used.push(over);
            let letters = [["_i", "_k"], ["_n", "_m"], ["_t"; 2]][over as usize];
            letters[used.iter().filter(|&&it| it == over).count() - 1]
        });
        stem.to_owned() + &String::from_iter(letters)
    }

    pub(super) fn refuse_taken_names(&self) -> Parsed<()> {
        let is_taken = |it: &Declaration<'_>| {
            let has_indices = it
                .subscripts
                .iter()
                .all(|word| word.chars().count() == 1 || word.parse::<i64>().is_ok());
            (has_indices
                && self.subscripts_of(&it.stem).is_some_and(|overs| overs.len() == it.arity))
                || (it.kind == Kind::Scalar && COLUMNS.contains(&it.name.as_str()))
        };
        let taken = self.declarations.all.iter().position(is_taken);
        taken.map_or(Ok(()), |index| {
            Err(self
                .declarations
                .first_entry(index)
                .error("has a name that is taken; choose another"))
        })
    }

    /// The value of the name at `span`.
    pub(super) fn name<'s>(
        &mut self,
        scope: &mut Scope<'s>,
        span: &Range<usize>,
        stem: &str,
        subscripts: &'s [Node],
    ) -> Parsed<Value> {
        if let Some(index) = scope.index(stem).filter(|_| subscripts.is_empty()) {
            return Ok(self.expansion.graph.number(index as f64).into());
        }
        let written = scope.text(span);
        let is_plain = |it: &Declaration<'_>| {
            it.name == written
                && !it.is_family
                && it.subscripts.iter().any(|word| word.parse::<i64>().is_err())
        };
        let plain = self.declarations.all.iter().position(is_plain);
        if let Some(index) = plain.filter(|_| !subscripts.iter().any(|it| scope.is_index(it))) {
            let problem = format!(
                "names `{written}` where no sum binds its index; give the subscript a value"
            );
            self.declarations.all[index]
                .plain_use
                .get_or_insert_with(|| scope.error(span, problem));
            return self.member(
                scope,
                span,
                index,
                Member { family: written.to_owned(), subscripts: Vec::new() },
            );
        }
        let has_form = |it: &Declaration<'_>| it.stem == stem && it.arity == subscripts.len();
        let built_in = self.subscripts_of(stem).filter(|overs| overs.len() == subscripts.len());
        if built_in.is_none() && !self.declarations.all.iter().any(has_form) {
            if written == "e" {
                return Ok(self.expansion.graph.number(E).into());
            }
            return Err(self.unknown(scope, span, stem));
        }
        let subscripts = subscripts
            .iter()
            .map(|it| self.whole(scope, span, it, "a subscript of"))
            .collect::<Parsed<_>>()?;
        let member = Member { family: stem.to_owned(), subscripts };
        if let Some(overs) = built_in {
            return self.built_in(scope, span, &member, &overs);
        }
        let fits = self.declarations.all.iter().enumerate().filter(|it| it.1.stem == stem);
        let Some((_, index)) =
            fits.filter_map(|(index, it)| Some((it.fit(&member.subscripts)?, index))).max()
        else {
            return Err(scope.error(
                span,
                format!("names `{member}`, which is not declared; add it under `define`"),
            ));
        };
        let declaration = &mut self.declarations.all[index];
        declaration.is_family = true;
        declaration.plain_use.take().map_or(Ok(()), Err)?;
        self.member(scope, span, index, member)
    }

    fn built_in(
        &mut self,
        scope: &Scope<'_>,
        span: &Range<usize>,
        member: &Member,
        overs: &[Over],
    ) -> Parsed<Value> {
        // Vectors are counted from the first teacher.
        let mut places = Vec::new();
        for (&subscript, &over) in member.subscripts.iter().zip(overs) {
            let (first, count, letter, key) = match over {
                Over::Students => (self.teachers(), self.students, "K", "student.hidden"),
                Over::Teachers => (0, self.teachers(), "M", "teacher.hidden"),
                Over::Tokens => (0, self.tokens(), "L", "data.tokens"),
            };
            if !(1..=count as i64).contains(&subscript) {
                let problem = format!(
                    "names `{member}`, where that subscript runs from 1 to {letter} = {count}; change it, or `{key}`"
                );
                return Err(scope.error(span, problem));
            }
            places.push(first + subscript as usize - 1);
        }
        let place = |index: usize| places.get(index).copied().unwrap_or(0);
        let mut shown = member.clone();
        let variable = match member.family.as_str() {
            "x" | "y" => Variable::Argument(Argument::Field(place(0), place(1))),
            "Q" | "R" => {
                shown.subscripts[..if member.family == "Q" { 2 } else { 0 }].sort_unstable();
                Variable::Argument(Argument::Overlap(
                    place(0).max(place(1)),
                    place(0).min(place(1)),
                ))
            }
            "alpha" => Variable::Argument(Argument::Alpha),
            "input" => Variable::Input(place(0)),
            "J" | "B" => Variable::Vector(place(0)),
            constant => {
                let value = self.constant(constant, [place(0), place(1)]);
                return Ok(self.expansion.graph.number(value).into());
            }
        };
        let term = self.variable(variable);
        self.expansion.names.entry(term).or_insert_with(|| shown.to_string());
        Ok(Value {
            term,
            vector: (!matches!(variable, Variable::Argument(_))).then(|| span.clone()),
        })
    }

    fn constant(&mut self, stem: &str, places: [usize; 2]) -> f64 {
        match stem {
            "T" => self.teacher[places],
            "K" => self.students as f64,
            "M" => self.teachers() as f64,
            "L" => self.tokens() as f64,
            "N" => {
                let size = self.reader.size.require();
                self.declarations.source.insert("N".to_owned(), size.to_string());
                size as f64
            }
            _ => PI,
        }
    }

    fn unknown(&self, scope: &Scope<'_>, span: &Range<usize>, stem: &str) -> InputError {
        let written = scope.text(span);
        let of_declaration = |it: &Declaration<'_>| {
            (it.stem.clone(), it.name.clone() + &"_1".repeat(it.arity - it.subscripts.len()))
        };
        let of_built_in = BUILT_IN.iter().map(|entry| (entry.0.to_owned(), self.example(entry.0)));
        let known =
            Vec::from_iter(self.declarations.all.iter().map(of_declaration).chain(of_built_in));
        let near = || {
            let by_stem = || {
                nearest(stem, known.iter().map(|it| it.0.as_str()))
                    .and_then(|near| known.iter().find(|it| it.0 == near))
            };
            nearest(written, known.iter().map(|it| it.1.as_str())).or_else(|| Some(&by_stem()?.1))
        };
        let is_letter = written.chars().count() == 1 && written.starts_with(char::is_lowercase);
        let problem = match known.iter().find(|it| it.0 == stem) {
            Some((_, form)) => {
                let takes_tokens =
                    BUILT_IN.iter().any(|it| it.0 == stem && it.1.contains(&Over::Tokens));
                let remark =
                    if takes_tokens { ", and with `data.tokens` the token comes last" } else { "" };
                format!(
                    "has the wrong number of subscripts in `{written}`; the form is `{form}`{remark}"
                )
            }
            None if stem == "xi" => format!(
                "has the unknown name `{written}`; write `input` for the vector ξ, or `x_i` for a field"
            ),
            None if is_letter => format!(
                "has the unknown name `{written}`; bind it with a sum, as in `sum({written}, K, …)`, or add it under `define`"
            ),
            None => match near() {
                Some(near) => format!("has the unknown name `{written}`; did you mean `{near}`?"),
                None => format!(
                    "has the unknown name `{written}`; add it under `define`, `random` or `scalars`, or use {}",
                    Vec::from_iter(known.iter().map(|it| it.1.as_str())).join(", ")
                ),
            },
        };
        scope.error(span, problem)
    }
}
