//! Text with italics, subscripts and superscripts.

use crate::markup::{Escaped, put};

/// The names that have a symbol, as its letter and its subscript.
const SYMBOLS: [(&str, &str, &str); 32] = [
    ("momentum", "k", ""),
    ("alpha", "α", ""),
    ("kappa", "κ", ""),
    ("rho", "ρ", ""),
    ("theta", "θ", ""),
    ("eps_g", "ε", "g"),
    ("eps_p", "ε", "p"),
    ("eps_t", "ε", "t"),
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
    ("no_learning_assumed_flip_probability", "Λ", "½"),
    ("no_learning_assumed_weight_overlap", "Ω", "½"),
    ("weight_decay", "γ", ""),
    ("noise_std", "σ", ""),
    ("drift", "δ", ""),
    ("disagreement", "E", ""),
    ("modulation", "g", ""),
    ("p_correct", "p", "correct"),
    ("p_wrong", "p", "wrong"),
    ("teacher.hidden", "M", ""),
    ("student.hidden", "K", ""),
];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Face {
    Upright,
    Italic,
    Subscript,
    Superscript,
}

/// A line of text. A user's words stay as they are; only names become symbols.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Label(Vec<(Face, String)>);

impl Label {
    pub fn plain(text: &str) -> Self {
        Self::default().with(Face::Upright, text)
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
        Self::default()
            .with(Face::Italic, letter)
            .with(Face::Subscript, &format!("{subscript}{comma}{}", indices.join(separator)))
    }

    /// `name` = `value`.
    pub fn equation(name: &str, value: impl std::fmt::Display) -> Self {
        Self::symbol(name).then(&format!(" = {value}"))
    }

    /// `mantissa` × 10^`exponent`.
    pub fn power_of_ten(mantissa: &str, exponent: i32) -> Self {
        let base = if mantissa == "1" { "10".to_owned() } else { format!("{mantissa}×10") };
        Self::plain(&base).with(Face::Superscript, &exponent.to_string().replace('-', "−"))
    }

    /// The labels that are not empty, between commas.
    pub fn list(labels: impl IntoIterator<Item = Self>) -> Self {
        let labels = labels.into_iter().filter(|label| !label.is_empty());
        labels.reduce(|list, next| list.then(", ").join(next)).unwrap_or_default()
    }

    pub fn then(self, text: &str) -> Self {
        self.with(Face::Upright, text)
    }

    pub fn join(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    fn with(mut self, face: Face, text: &str) -> Self {
        self.0.extend((!text.is_empty()).then(|| (face, text.to_owned())));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A generous estimate of the width, in units of the font size.
    pub fn width(&self) -> f64 {
        self.0
            .iter()
            .map(|(face, text)| text.chars().map(character_width).sum::<f64>() * face.size())
            .sum()
    }

    /// Ends the label with an ellipsis if it is wider than `width`.
    pub fn shortened(&self, mut width: f64) -> Self {
        if self.width() <= width {
            return self.clone();
        }
        let mut fits = |face: Face, c| {
            width -= character_width(c) * face.size();
            width > 1.0
        };
        let pieces = self
            .0
            .iter()
            .map(|(face, text)| (*face, text.chars().take_while(|&c| fits(*face, c)).collect()));
        Self(pieces.collect()).then("…")
    }

    /// The contents of a `text` element whose font has this `size`.
    pub fn svg(&self, size: f64) -> String {
        let (mut svg, mut baseline) = (String::new(), 0.0);
        for (face, text) in self.0.iter().filter(|piece| !piece.1.is_empty()) {
            // Relative shifts, since not every viewer knows `baseline-shift`.
            let shift =
                face.baseline() * size - std::mem::replace(&mut baseline, face.baseline() * size);
            let style = if *face == Face::Italic { " font-style=\"italic\"" } else { "" };
            match (face, shift) {
                (Face::Upright, 0.0) => put!(svg, "{}", Escaped(text)),
                _ => put!(
                    svg,
                    "<tspan dy=\"{shift:.1}\" font-size=\"{:.1}\"{style}>{}</tspan>",
                    face.size() * size,
                    Escaped(text)
                ),
            }
        }
        svg
    }
}

impl Face {
    fn size(self) -> f64 {
        if self.baseline() == 0.0 { 1.0 } else { 0.74 }
    }

    fn baseline(self) -> f64 {
        match self {
            Self::Upright | Self::Italic => 0.0,
            Self::Subscript => 0.24,
            Self::Superscript => -0.4,
        }
    }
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
