//! Sets `SOURCE_HASH` to a hash of the code that the theory's results depend on.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

fn main() -> std::io::Result<()> {
    let mut hasher = DefaultHasher::new();
    // A published crate has no neighbours, but then its version stands for them.
    for folder in ["src", "../model/src", "../math/src"].map(Path::new) {
        if folder.exists() {
            println!("cargo::rerun-if-changed={}", folder.display());
            for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
                let path = entry?.into_path();
                if path.extension().is_some_and(|it| it == "rs") {
                    std::fs::read(path)?.hash(&mut hasher);
                }
            }
        }
    }
    println!("cargo::rustc-env=SOURCE_HASH={:016x}", hasher.finish());
    Ok(())
}
