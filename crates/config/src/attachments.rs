//! The tables that an experiment refers to, each read once.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use orderpar_model::digest;
use orderpar_model::two_layer::Rows;

use crate::bounds::Bounds;
use crate::table::{self, Columns, Read, Table};
use crate::text::Decoded;
use crate::{matrix_file, migration, text};

const WHERE_PATHS_START: &str = "paths start at the experiment's folder";

pub(crate) struct Attachment {
    pub bytes: Arc<[u8]>,
    /// Where a results directory keeps its copy. The name follows from the contents.
    pub stored_as: String,
    /// The table under each naming of its columns that has been asked for.
    tables: RefCell<BTreeMap<Columns, Rc<Table>>>,
}

impl Attachment {
    /// Whether the path `written` is that of the copy in a results directory.
    fn is_copy(&self, written: &str) -> bool {
        written.ends_with(&self.stored_as)
    }

    /// Refuses a table of which some part was left unread, unless a job has stored it and so was run
    /// without that part.
    fn accept<T>(&self, written: &str, parsed: Result<Read<T>, String>) -> Result<T, String> {
        match parsed {
            Ok((_, Some(unread))) if !self.is_copy(written) => Err(unread),
            parsed => parsed.map(|read| read.0),
        }
    }
}

#[derive(Default)]
pub(crate) struct Attachments {
    /// Where relative paths start.
    folder: PathBuf,
    /// The tables that were given in memory, by the name that stands for a path.
    given: BTreeMap<String, Arc<[u8]>>,
    /// By the path as written.
    opened: RefCell<BTreeMap<String, Rc<Attachment>>>,
    /// Those of them that hold inputs.
    inputs: RefCell<BTreeMap<String, Arc<Rows>>>,
}

impl Attachments {
    pub fn new(folder: PathBuf, given: BTreeMap<String, Arc<[u8]>>) -> Self {
        Self { folder, given, ..Self::default() }
    }

    /// The table at `written`, or a phrase that says what is wrong with it.
    pub fn table(&self, written: &str, columns: Columns) -> Result<Rc<Table>, String> {
        let file = self.open(written)?;
        if let Some(table) = file.tables.borrow().get(&columns) {
            return Ok(Rc::clone(table));
        }
        let parse = |bytes: &[u8]| Table::parse(&Decoded::new(bytes), &columns);
        let parsed = parse(&file.bytes).or_else(|problem| {
            let migrated = file.is_copy(written).then(|| migration::to_utf8(&file.bytes)).flatten();
            migrated.map_or(Err(problem), |text| parse(text.as_bytes()))
        });
        let table = Rc::new(file.accept(written, parsed)?);
        file.tables.borrow_mut().insert(columns, Rc::clone(&table));
        Ok(table)
    }

    /// The `wanted` columns of the table at `written`, which has no α.
    pub fn lists<const N: usize>(
        &self,
        written: &str,
        columns: &Columns,
        wanted: [&str; N],
        bounds: &Bounds,
    ) -> Result<[Option<Vec<f64>>; N], String> {
        let file = self.open(written)?;
        file.accept(written, table::lists(&Decoded::new(&file.bytes), columns, wanted, bounds))
    }

    /// The inputs in the matrix at `written`, which all cases share.
    pub fn rows(&self, written: &str) -> Result<Arc<Rows>, String> {
        if let Some(rows) = self.inputs.borrow().get(written) {
            return Ok(Arc::clone(rows));
        }
        let (bytes, shape) = match self.given.get(written) {
            Some(bytes) => matrix_file::read(&bytes[..])?,
            None => {
                let file = File::open(self.path(written));
                let file =
                    file.map_err(|error| format!("cannot be read: {error}; {WHERE_PATHS_START}"))?;
                matrix_file::read(BufReader::with_capacity(1 << 16, file))?
            }
        };
        let (name, bytes) = (digest(&bytes), Arc::<[u8]>::from(bytes));
        let stored_as = format!("inputs/{}.npy", &name[..16]);
        let rows = Rows::new(name, Arc::clone(&bytes), shape);
        let rows = Arc::new(rows.ok_or("has no two rows that differ; put one input in each row")?);
        let file = Attachment { bytes, stored_as, tables: RefCell::default() };
        self.opened.borrow_mut().insert(written.to_owned(), file.into());
        self.inputs.borrow_mut().insert(written.to_owned(), Arc::clone(&rows));
        Ok(rows)
    }

    fn open(&self, written: &str) -> Result<Rc<Attachment>, String> {
        if let Some(attachment) = self.get(written) {
            return Ok(attachment);
        }
        let bytes = self.given.get(written).cloned().map_or_else(|| self.read(written), Ok)?;
        let stored_as = format!("inputs/{}.csv", &digest(&bytes)[..16]);
        let file = Rc::new(Attachment { bytes, stored_as, tables: RefCell::default() });
        self.opened.borrow_mut().insert(written.to_owned(), Rc::clone(&file));
        Ok(file)
    }

    fn path(&self, written: &str) -> PathBuf {
        let path = self.folder.join(expanded(written));
        if path.exists() { path } else { self.folder.join(written.replace('\\', "/")) }
    }

    fn read(&self, written: &str) -> Result<Arc<[u8]>, String> {
        text::read(&self.path(written), text::MAX_TABLE_MIB)
            .map(Arc::from)
            .map_err(|problem| format!("{problem}; {WHERE_PATHS_START}"))
    }

    pub fn get(&self, written: &str) -> Option<Rc<Attachment>> {
        self.opened.borrow().get(written).cloned()
    }

    pub fn copies(&self) -> BTreeMap<String, Arc<[u8]>> {
        let opened = self.opened.borrow();
        opened.values().map(|file| (file.stored_as.clone(), Arc::clone(&file.bytes))).collect()
    }
}

/// `path` with the home folder for a leading `~`, and the working directory for no path at all.
pub fn expanded(path: impl AsRef<Path>) -> PathBuf {
    match (path.as_ref(), std::env::home_dir()) {
        (path, _) if path.as_os_str().is_empty() => ".".into(),
        (path, Some(home)) => {
            path.strip_prefix("~").map_or(path.to_owned(), |rest| home.join(rest))
        }
        (path, None) => path.to_owned(),
    }
}
