//! The part of TeX's formulas that a label can hold: letters, signs, subscripts and superscripts.

use std::iter::Peekable;
use std::str::Chars;

/// Each character that TeX writes as a command. Of two commands for one, the first is written.
#[rustfmt::skip]
const COMMANDS: [(char, &str); 57] = [
    ('α', "alpha"), ('β', "beta"), ('γ', "gamma"), ('δ', "delta"), ('ε', "varepsilon"),
    ('ε', "epsilon"), ('ζ', "zeta"), ('η', "eta"), ('θ', "theta"), ('κ', "kappa"), ('λ', "lambda"),
    ('μ', "mu"), ('ν', "nu"), ('ξ', "xi"), ('π', "pi"), ('ρ', "rho"), ('σ', "sigma"), ('τ', "tau"),
    ('φ', "varphi"), ('ϕ', "phi"), ('χ', "chi"), ('ψ', "psi"), ('ω', "omega"), ('Γ', "Gamma"),
    ('Δ', "Delta"), ('Θ', "Theta"), ('Λ', "Lambda"), ('Ξ', "Xi"), ('Π', "Pi"), ('Σ', "Sigma"),
    ('Φ', "Phi"), ('Ψ', "Psi"), ('Ω', "Omega"), ('∞', "infty"), ('±', "pm"), ('·', "cdot"),
    ('×', "times"), ('→', "to"), ('≈', "approx"), ('∼', "sim"), ('∝', "propto"), ('≤', "leq"),
    ('≤', "le"), ('≥', "geq"), ('≥', "ge"), ('≠', "neq"), ('⟨', "langle"), ('⟩', "rangle"),
    ('∂', "partial"), ('∇', "nabla"), ('…', "ldots"), ('ℓ', "ell"), ('⊥', "perp"),
    ('∥', "parallel"), ('∗', "ast"), ('≪', "ll"), ('≫', "gg"),
];

/// Commands that stand for their own name, upright.
const OPERATORS: [&str; 9] = ["ln", "log", "exp", "min", "max", "sin", "cos", "tan", "tanh"];

/// Deeper groups are no label, and would fill the stack.
const MAX_DEPTH: usize = 16;

/// How a piece of text is set.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Face {
    pub is_italic: bool,
    pub level: Level,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Level {
    #[default]
    Line,
    Subscript,
    Superscript,
}

/// The formula for a character that TeX does not take as text.
pub(super) fn formula_of(character: char) -> Option<String> {
    let digit = |digits: &str| digits.chars().position(|it| it == character);
    let command = COMMANDS.iter().find(|it| it.0 == character).map(|it| format!("\\{} ", it.1));
    let other = [('−', "-"), ('√', "\\sqrt{\\,}")].into_iter().find(|it| it.0 == character);
    (command.or(other.map(|it| it.1.to_owned())))
        .or_else(|| digit("₀₁₂₃₄₅₆₇₈₉").map(|it| format!("{{}}_{it}")))
        .or_else(|| digit("⁰¹²³⁴⁵⁶⁷⁸⁹").map(|it| format!("{{}}^{it}")))
}

/// The characters of `formula` with their faces, unless it uses more of TeX than is known here.
pub(super) fn typeset(formula: &str) -> Option<Vec<(Face, char)>> {
    let mut setter = Setter { source: formula.chars().peekable(), set: Vec::new() };
    while setter.source.peek().is_some() {
        setter.atom(Face { is_italic: true, level: Level::Line }, 0)?;
    }
    Some(setter.set)
}

struct Setter<'a> {
    source: Peekable<Chars<'a>>,
    set: Vec<(Face, char)>,
}

impl Setter<'_> {
    /// Sets one character, command or group. Its letters take `face`, and all else is upright.
    fn atom(&mut self, face: Face, depth: usize) -> Option<()> {
        let next = self.source.next().filter(|_| depth < MAX_DEPTH)?;
        match next {
            '{' => {
                while self.source.next_if_eq(&'}').is_none() {
                    self.atom(face, depth + 1)?;
                }
            }
            '_' | '^' if face.level == Level::Line => {
                let level = if next == '_' { Level::Subscript } else { Level::Superscript };
                self.atom(Face { level, ..face }, depth + 1)?;
            }
            '_' | '^' | '}' => return None,
            '\\' => self.command(face, depth)?,
            '-' => self.put(face, '−'),
            _ => self.put(face, next),
        }
        Some(())
    }

    fn command(&mut self, face: Face, depth: usize) -> Option<()> {
        let upright = Face { is_italic: false, ..face };
        let name = String::from_iter(std::iter::from_fn(|| {
            self.source.next_if(char::is_ascii_alphabetic)
        }));
        match name.as_str() {
            "" => match self.source.next()? {
                ',' | ';' | ' ' => self.put(face, ' '),
                sign @ ('%' | '_' | '{' | '}' | '&' | '#') => self.put(face, sign),
                _ => return None,
            },
            "mathrm" | "text" => self.atom(upright, depth + 1)?,
            "sqrt" => {
                let root = self.set.len();
                self.put(face, '√');
                self.atom(face, depth + 1)?;
                if self.set[root + 1..].iter().filter(|it| it.0.level == face.level).count() > 1 {
                    self.set.insert(root + 1, (upright, '('));
                    self.put(face, ')');
                }
            }
            name if OPERATORS.contains(&name) => name.chars().for_each(|it| self.put(upright, it)),
            name => self.put(face, COMMANDS.iter().find(|it| it.1 == name)?.0),
        }
        Some(())
    }

    fn put(&mut self, face: Face, character: char) {
        self.set.push((
            Face { is_italic: face.is_italic && character.is_alphabetic(), ..face },
            character,
        ));
    }
}
