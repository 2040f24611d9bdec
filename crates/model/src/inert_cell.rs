//! Keeps a user's text as text in a CSV file.

/// A spreadsheet runs a cell that begins like a formula; an apostrophe keeps it text. Text that
/// looks escaped already gets one too, so that no two texts share a cell.
pub fn inert_cell(text: &str) -> String {
    let rest = text.trim_start_matches('\'');
    let is_formula =
        rest.trim_start().starts_with(['=', '+', '-', '@']) || rest.starts_with(['\t', '\r']);
    if is_formula { format!("'{text}") } else { text.to_owned() }
}
