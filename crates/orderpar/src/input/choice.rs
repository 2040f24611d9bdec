//! Picks a case, an N or an observable by what a caller has named.

use std::fmt::Display;

use orderpar_math::suggest::nearest;

use crate::Error;

/// The most options that an error lists.
const MAX_LISTED: usize = 12;

/// The place of `wanted` among `options`. It may be left out if there is only one. An error blames
/// the `argument` of this name.
pub(crate) fn choose(
    argument: &str,
    wanted: Option<impl Display>,
    options: impl IntoIterator<Item = impl Display>,
) -> Result<usize, Error> {
    let options = Vec::from_iter(options.into_iter().map(|option| option.to_string()));
    let shown = options.iter().take(MAX_LISTED).map(|option| format!("`{option}`"));
    let more = (options.len() > MAX_LISTED).then(|| "…".to_owned());
    let listed = Vec::from_iter(shown.chain(more)).join(", ");
    let problem = match wanted.map(|wanted| wanted.to_string()) {
        None if options.len() == 1 => return Ok(0),
        None => format!("is needed, as there are several; give one of {listed}"),
        Some(wanted) => match options.iter().position(|option| *option == wanted) {
            Some(place) => return Ok(place),
            None => {
                let hint = nearest(&wanted, options.iter().map(String::as_str));
                let hint = hint.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
                format!("must be one of {listed}, not `{wanted}`{hint}")
            }
        },
    };
    Err(Error::argument(argument, problem))
}
