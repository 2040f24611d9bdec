//! The CSV files that an experiment refers to, each read once.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::table::Table;
use super::text::{self, Legacy};
use crate::digest;

pub(super) struct Attachment {
    pub table: Table,
    pub bytes: Arc<[u8]>,
    /// Where a results directory keeps its copy. The name follows from the contents.
    pub stored_as: String,
}

pub(super) struct Attachments<'a> {
    folder: &'a Path,
    /// By the path as written.
    opened: RefCell<BTreeMap<String, Rc<Attachment>>>,
}

impl<'a> Attachments<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self { folder, opened: RefCell::default() }
    }

    /// The file at `written`, or a phrase that says what is wrong with it.
    pub fn open(&self, written: &str) -> Result<Rc<Attachment>, String> {
        if let Some(attachment) = self.get(written) {
            return Ok(attachment);
        }
        let mut path = self.folder.join(written);
        if !path.exists() {
            path = self.folder.join(written.replace('\\', "/"));
        }
        let bytes = text::read(&path)
            .map_err(|problem| format!("{problem}; paths start at the experiment's folder"))?;
        let table = Table::parse(&text::decode(&bytes, Legacy::Accept)?)?;
        let stored_as = format!("inputs/{}.csv", &digest(&bytes)[..16]);
        let attachment = Rc::new(Attachment { table, bytes: bytes.into(), stored_as });
        self.opened.borrow_mut().insert(written.to_owned(), Rc::clone(&attachment));
        Ok(attachment)
    }

    pub fn get(&self, written: &str) -> Option<Rc<Attachment>> {
        self.opened.borrow().get(written).cloned()
    }

    pub fn copies(&self) -> BTreeMap<String, Arc<[u8]>> {
        let opened = self.opened.borrow();
        opened.values().map(|file| (file.stored_as.clone(), Arc::clone(&file.bytes))).collect()
    }
}
