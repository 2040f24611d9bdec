//! Errors that show the line at fault.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use orderpar_model::InputError;
use toml::Spanned;
use toml::de::DeTable;

/// Where a setting was written.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Place {
    /// A range of bytes in the file.
    File(Range<usize>),
    /// The text of an override.
    Override(String),
    /// Nowhere: it is a default, or is missing.
    Absent,
}

/// The text of an experiment file, and what to call it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FileText<'a> {
    pub label: &'a str,
    pub text: &'a str,
}

impl<'a> FileText<'a> {
    pub fn parse(&self) -> Parsed<DeTable<'a>> {
        DeTable::parse(self.text).map(Spanned::into_inner).map_err(|error| {
            let place = error.span().map_or(Place::Absent, Place::File);
            self.error(&place, &format!("not valid TOML: {}", error.message()))
        })
    }

    pub fn error(&self, place: &Place, problem: &str) -> InputError {
        let problem = abridged(problem);
        InputError::new(match place {
            Place::File(span) => {
                let end = self.text.floor_char_boundary(span.end.min(span.start + 120));
                let span = self.text.floor_char_boundary(span.start.min(end))..end;
                let snippet = Snippet::source(self.text)
                    .path(self.label)
                    .annotation(AnnotationKind::Primary.span(span));
                let report = [Level::ERROR.no_name().primary_title(&problem).element(snippet)];
                Renderer::plain().render(&report)
            }
            Place::Override(text) => {
                format!("{problem}\n --> {} with --set {}", self.label, abridged(text))
            }
            Place::Absent => format!("{problem}\n --> {}", self.label),
        })
    }
}

/// Drops the middle of a message that quotes a very long value.
fn abridged(text: &str) -> String {
    const END: usize = 400;
    if text.len() <= 2 * END {
        return text.to_owned();
    }
    let (head, tail) = (text.floor_char_boundary(END), text.floor_char_boundary(text.len() - END));
    format!("{} … {}", &text[..head], &text[tail..])
}

pub(crate) type Parsed<T> = Result<T, InputError>;
