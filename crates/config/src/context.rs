//! What the readers of all cases of a file share.

use std::cell::RefCell;
use std::collections::BTreeSet;

use crate::attachments::Attachments;
use crate::error::FileText;

pub(crate) struct Context<'a> {
    pub source: FileText<'a>,
    pub attachments: Attachments,
    /// Each Q_i_k that any setting or plot names, from zero.
    pub named_overlaps: BTreeSet<(usize, usize)>,
    /// The keys whose default some case has taken.
    pub defaults_used: RefCell<BTreeSet<&'static str>>,
}

impl<'a> Context<'a> {
    pub fn new(source: FileText<'a>, attachments: Attachments) -> Self {
        Self {
            source,
            attachments,
            defaults_used: RefCell::default(),
            named_overlaps: BTreeSet::new(),
        }
    }
}
