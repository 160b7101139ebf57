//! The vectors and the schema, read once from `spec/`.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use flate2::read::GzDecoder;
use serde_json::{Map, Value};

use crate::in_repository;

/// `spec/schema.json`: the codes, headers and bodies of Apache's releases.
pub fn schema() -> &'static Value {
    static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
        let text = fs::read_to_string(in_repository("spec/schema.json")).expect("spec/schema.json");
        serde_json::from_str(&text).expect("the schema is JSON")
    });
    &SCHEMA
}

/// One of the schema's top-level objects.
pub fn table(name: &str) -> &'static Map<String, Value> {
    schema()[name].as_object().expect("a table of the schema")
}

/// The vectors whose op starts with `op_prefix`, in the order of their files.
pub fn vectors(op_prefix: &str) -> Vec<&'static Value> {
    static ALL: LazyLock<Vec<Value>> = LazyLock::new(|| vectors_in("spec/vectors"));
    ALL.iter().filter(|vector| super::op(vector).starts_with(op_prefix)).collect()
}

/// The vectors of one folder of the repository, without those of its own folders.
pub fn vectors_in(folder: &str) -> Vec<Value> {
    let entries = fs::read_dir(in_repository(folder)).expect(folder);
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.expect(folder).path()).collect();
    files.sort();
    let read = |file: &PathBuf| read(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    files.iter().flat_map(read).collect()
}

fn read(file: &Path) -> io::Result<Vec<Value>> {
    let text = match file.to_string_lossy() {
        name if name.ends_with(".jsonl") => fs::read_to_string(file)?,
        name if name.ends_with(".jsonl.gz") => io::read_to_string(GzDecoder::new(File::open(file)?))?,
        _ => return Ok(Vec::new()),
    };
    Ok(serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>()?)
}
