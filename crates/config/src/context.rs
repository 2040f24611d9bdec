//! What the readers of all cases of a file share.

use std::cell::RefCell;
use std::collections::BTreeSet;

use crate::attachments::Attachments;
use crate::error::{FileText, Place};

pub(crate) struct Context<'a> {
    pub source: FileText<'a>,
    pub attachments: Attachments,
    /// The keys whose default some case has taken.
    pub defaults_used: RefCell<BTreeSet<&'static str>>,
    /// Where a file that has perceptrons sets a key for all its cases.
    pub shared_with_perceptrons: Vec<Place>,
}

impl<'a> Context<'a> {
    pub fn new(source: FileText<'a>, attachments: Attachments) -> Self {
        Self {
            source,
            attachments,
            defaults_used: RefCell::default(),
            shared_with_perceptrons: Vec::new(),
        }
    }
}
