//! "Did you mean …?"

/// The candidate that `written` is most likely a slip for, or else one of which it is a whole word.
pub fn nearest<'a>(
    written: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    // No slip is this long, and the distance is quadratic in the length.
    if written.len() > 200 {
        return None;
    }
    let written = plain_spelling(written);
    let allowed = (written.chars().count() / 4).clamp(1, 2);
    candidates
        .into_iter()
        .filter_map(|candidate| {
            let plain = plain_spelling(candidate);
            let distance = strsim::damerau_levenshtein(&written, &plain);
            let is_slip = distance <= allowed && distance < written.len().min(plain.len()).max(1);
            let is_word = written.len() >= 3 && plain.split(['_', '-']).any(|it| it == written);
            (is_slip || is_word).then_some(((!is_slip, distance), candidate))
        })
        .min_by_key(|&(rank, _)| rank)
        .map(|(_, candidate)| candidate)
}

/// In lower case, and with one spelling for each number in a name such as `eta=1.0, N=1e3`.
fn plain_spelling(text: &str) -> String {
    let plain = |part: &str| part.parse().map_or(part.to_lowercase(), |it: f64| it.to_string());
    Vec::from_iter(text.split(['=', ',']).map(plain)).join("=")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_slip_or_a_whole_word_gets_a_suggestion() {
        let known = ["eta=0.5", "eta=1", "noise_std", "relu", "L"];
        for (written, expected) in [
            ("eta=1.0", Some("eta=1")),
            ("noise", Some("noise_std")),
            ("rleu", Some("relu")),
            ("leaky_relu", None),
            ("clip", None),
        ] {
            assert_eq!(nearest(written, known), expected, "{written}");
        }
    }
}
