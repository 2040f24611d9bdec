//! A line of words and formulas.

use serde::Serialize;

use super::tex::{self, Face, Level};
use crate::markup::{Escaped, put};

/// The names that have a symbol, as its letter and its subscript.
const SYMBOLS: [(&str, &str, &str); 36] = [
    ("momentum", "k", ""),
    ("alpha", "α", ""),
    ("kappa", "κ", ""),
    ("rho", "ρ", ""),
    ("theta", "θ", ""),
    ("eps_g", "ε", "g"),
    ("eps_p", "ε", "p"),
    ("eps_t", "ε", "t"),
    ("eps_test", "ε", "test"),
    ("eps_avg", "ε", "avg"),
    ("average", "τ", ""),
    ("eta", "η", ""),
    ("eta_w", "η", "w"),
    ("eta_theta", "η", "θ"),
    ("eta_c", "η", "c"),
    ("eta_opt", "η", "opt"),
    ("lambda", "λ", ""),
    ("lambda_u", "λ", "u"),
    ("flip_probability", "λ", ""),
    ("weight_overlap", "ω", ""),
    ("assumed_flip_probability", "Λ", ""),
    ("assumed_weight_overlap", "Ω", ""),
    ("critical_assumed_flip_probability", "Λ", "c"),
    ("critical_assumed_weight_overlap", "Ω", "c"),
    ("no_learning_assumed_flip_probability", "Λ", "1/2"),
    ("no_learning_assumed_weight_overlap", "Ω", "1/2"),
    ("weight_decay", "γ", ""),
    ("weight_decay_w", "γ", "w"),
    ("noise_std", "σ", ""),
    ("drift", "δ", ""),
    ("disagreement", "E", ""),
    ("modulation", "g", ""),
    ("p_correct", "p", "correct"),
    ("p_wrong", "p", "wrong"),
    ("teacher.hidden", "M", ""),
    ("student.hidden", "K", ""),
];

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Span {
    Words(String),
    /// TeX, without its dollar signs.
    Formula(String),
}

/// A line of text. It is serialised as its spans, with Greek letters and signs as formulas, which
/// every font and LaTeX can set.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Label(Vec<Span>);

impl Label {
    pub fn plain(text: &str) -> Self {
        Self::default().then(text)
    }

    /// A user's text, in which a formula stands between dollar signs. So that prices stay text, it
    /// neither begins nor ends with a space, and no digit follows it.
    pub fn marked_up(mut text: &str) -> Self {
        let mut label = Self::default();
        while let Some((before, after)) = text.split_once('$') {
            let formula = after.split_once('$').filter(|(formula, rest)| {
                !formula.is_empty()
                    && formula.trim() == *formula
                    && !rest.starts_with(|next: char| next.is_ascii_digit())
            });
            label = label.then(before);
            (label, text) = match formula {
                Some((formula, rest)) => (label.join(Self::formula(formula)), rest),
                None => (label.then("$"), after),
            };
        }
        label.then(text)
    }

    fn formula(tex: &str) -> Self {
        Self(vec![Span::Formula(tex.to_owned())])
    }

    /// The symbol of an observable, a field or a key: `R_1_2` gives R₁₂, and `training.eta` gives η.
    pub fn symbol(name: &str) -> Self {
        let leaf = name.rsplit('.').next().unwrap_or(name);
        let stem = leaf.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
        let indices: Vec<&str> =
            leaf[stem.len()..].split('_').filter(|index| !index.is_empty()).collect();
        let known = SYMBOLS
            .iter()
            .find(|entry| entry.0 == name || entry.0 == stem)
            .map(|entry| (entry.1, entry.2));
        let Some((letter, subscript)) = known.or((stem.chars().count() == 1).then_some((stem, "")))
        else {
            return Self::plain(&leaf.replace('_', " "));
        };
        let comma = if subscript.is_empty() || indices.is_empty() { "" } else { "," };
        let separator = if indices.iter().any(|index| index.len() > 1) { "," } else { "" };
        match format!("{subscript}{comma}{}", indices.join(separator)).as_str() {
            "" => Self::formula(letter),
            below => Self::formula(&format!("{letter}_{{\\mathrm{{{below}}}}}")),
        }
    }

    /// A formula of the experiment file, with symbols for its names.
    pub fn of_formula(text: &str) -> Self {
        let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
        let characters = Vec::from_iter(text.chars());
        let parts =
            characters.chunk_by(|&a, &b| is_in_name(a) == is_in_name(b)).map(String::from_iter);
        parts.fold(Self::default(), |label, part| match part.as_str() {
            "sqrt" => label.then("√"),
            name if name.starts_with(char::is_alphabetic) => label.join(Self::symbol(name)),
            signs => label.then(&signs.replace("**", "^").replace('*', "·")),
        })
    }

    /// `name` = `value`.
    pub fn equation(name: &str, value: impl std::fmt::Display) -> Self {
        Self::symbol(name).then(&format!(" = {value}"))
    }

    /// `mantissa` × 10^`exponent`.
    pub fn power_of_ten(mantissa: &str, exponent: i32) -> Self {
        let factor = if mantissa == "1" { String::new() } else { format!("{mantissa}×") };
        Self::formula(&format!("{factor}10^{{{exponent}}}"))
    }

    /// The labels that are not empty, between commas.
    pub fn list(labels: impl IntoIterator<Item = Self>) -> Self {
        let labels = labels.into_iter().filter(|label| !label.is_empty());
        labels.reduce(|list, next| list.then(", ").join(next)).unwrap_or_default()
    }

    pub fn then(mut self, text: &str) -> Self {
        self.0.extend((!text.is_empty()).then(|| Span::Words(text.to_owned())));
        self
    }

    pub fn join(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A formula that cannot be set is shown as it was written.
    fn characters(&self) -> Vec<(Face, char)> {
        let upright = |text: &str| Vec::from_iter(text.chars().map(|it| (Face::default(), it)));
        let of_span = |span: &Span| match span {
            Span::Words(text) => upright(text),
            Span::Formula(source) => {
                tex::typeset(source).unwrap_or_else(|| upright(&format!("${source}$")))
            }
        };
        self.0.iter().flat_map(of_span).collect()
    }

    /// The label's characters, all on the line.
    pub fn words(&self) -> String {
        self.characters().iter().map(|it| it.1).collect()
    }

    /// A generous estimate of the width, in units of the font size.
    pub fn width(&self) -> f64 {
        self.characters().iter().map(width).sum()
    }

    /// The contents of a `text` element whose font has this `size`. They end in an ellipsis if they
    /// would be wider than `room`.
    pub fn svg(&self, size: f64, room: f64) -> String {
        let mut characters = self.characters();
        if self.width() > room / size * (1.0 + 1e-9) {
            let mut left = room / size - 1.0;
            characters.retain(|it| {
                left -= width(it);
                left > 0.0
            });
            characters.push((Face::default(), '…'));
        }
        let (mut svg, mut baseline) = (String::new(), 0.0);
        for piece in characters.chunk_by(|a, b| a.0 == b.0) {
            let (face, text) = (piece[0].0, String::from_iter(piece.iter().map(|it| it.1)));
            // Relative shifts, since not every viewer knows `baseline-shift`.
            let (scale, own) = scale_and_baseline(face.level);
            let shift = size * (own - std::mem::replace(&mut baseline, own));
            let style = if face.is_italic { " font-style=\"italic\"" } else { "" };
            if face == Face::default() && shift == 0.0 {
                put!(svg, "{}", Escaped(&text));
            } else {
                let (size, text) = (scale * size, Escaped(&text));
                put!(svg, "<tspan dy=\"{shift:.1}\" font-size=\"{size:.1}\"{style}>{text}</tspan>");
            }
        }
        svg
    }
}

impl Serialize for Label {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let in_tex = |text: &str| {
            String::from_iter(text.chars().map(|it| tex::formula_of(it).unwrap_or(it.to_string())))
        };
        let of_span = |span: &Span| match span {
            Span::Formula(source) => vec![Span::Formula(in_tex(source))],
            Span::Words(text) => {
                let characters = text.chars().map(|it| (tex::formula_of(it).is_some(), it));
                let characters = Vec::from_iter(characters);
                let of_piece = |piece: &[(bool, char)]| {
                    let text = String::from_iter(piece.iter().map(|it| it.1));
                    if piece[0].0 {
                        Span::Formula(format!("{{{}}}", in_tex(&text)))
                    } else {
                        Span::Words(text)
                    }
                };
                characters.chunk_by(|a, b| a.0 == b.0).map(of_piece).collect()
            }
        };
        serializer.collect_seq(self.0.iter().flat_map(of_span))
    }
}

/// The size of the letters and how far down they stand, in units of the font size.
fn scale_and_baseline(level: Level) -> (f64, f64) {
    match level {
        Level::Line => (1.0, 0.0),
        Level::Subscript => (0.74, 0.24),
        Level::Superscript => (0.74, -0.4),
    }
}

fn width(&(face, character): &(Face, char)) -> f64 {
    scale_and_baseline(face.level).0 * character_width(character)
}

/// For DejaVu Sans, which is wider than the fonts that stand in for it.
fn character_width(c: char) -> f64 {
    match c {
        ' ' | ',' | '.' | ':' | ';' | 'i' | 'j' | 'l' | 'I' | '\'' => 0.32,
        'f' | 't' | 'r' | '(' | ')' | '-' | '/' => 0.4,
        'm' | 'w' | 'M' | 'W' | '=' | '×' | '−' | '+' | '<' | '>' | '%' => 0.9,
        '\u{2E80}'.. => 1.0,
        _ if c.is_uppercase() => 0.72,
        _ => 0.63,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text as it is set, with `_` or `^` before each character off the line.
    fn shown(text: &str) -> String {
        let mark =
            |(face, it): (Face, char)| format!("{}{it}", ["", "_", "^"][face.level as usize]);
        Label::marked_up(text).characters().into_iter().map(mark).collect()
    }

    #[test]
    fn formulas_are_set_and_all_else_stays() {
        assert_eq!(
            shown(r"error $\epsilon_g - 10^{-3}$ at $\sqrt{N}$"),
            "error ε_g − 10^−^3 at √N"
        );
        assert_eq!(shown(r"$\eta_\mathrm{opt}/\sqrt{2\pi}$"), "η_o_p_t/√(2π)");
        let deep = format!("${}$", "{".repeat(100_000));
        for text in ["$5 and $6", "a $ b $ c", "$$", r"$\frac{1}{2}$", "$x_{$", "a_b^c", "$", &deep]
        {
            assert_eq!(shown(text), text);
        }
    }

    #[test]
    fn signs_are_serialised_as_formulas() {
        let label = Label::symbol("eta_theta").then(" ± 1 $");
        let expected = r#"[{"formula":"\\eta _{\\mathrm{\\theta }}"},{"words":" "},{"formula":"{\\pm }"},{"words":" 1 $"}]"#;
        assert_eq!(serde_json::to_string(&label).unwrap(), expected);
    }
}
