//! "Did you mean …?"

/// The candidate that `written` is most likely a slip for.
pub fn nearest<'a>(
    written: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    // No slip is this long, and the distance is quadratic in the length.
    if written.len() > 200 {
        return None;
    }
    let written = written.to_lowercase();
    let allowed = (written.chars().count() / 3).max(1);
    candidates
        .into_iter()
        .filter_map(|candidate| {
            let lower = candidate.to_lowercase();
            let distance = strsim::damerau_levenshtein(&written, &lower);
            let shorter = written.len().min(lower.len());
            let is_part = shorter >= 3 && (lower.contains(&written) || written.contains(&lower));
            let is_slip = distance <= allowed && distance < shorter.max(1);
            (is_slip || is_part).then_some(((!is_slip, distance), candidate))
        })
        .min_by_key(|&(rank, _)| rank)
        .map(|(_, candidate)| candidate)
}
