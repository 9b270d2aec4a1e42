//! Ways to hand manifests to the program.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::binary::{Run, lint_command};

/// Lints standard input, with JSON output.
pub fn lint_stdin(manifests: impl AsRef<[u8]>, args: &[&str]) -> Run {
    Run::of(
        lint_command(&["-", "--format", "json"]).args(args),
        manifests,
    )
}

/// A temporary folder with these files, each a relative path and its text.
pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

/// The objects as one `List` document.
pub fn list<'a>(objects: impl IntoIterator<Item = &'a Value>) -> String {
    format!(
        "{:#}",
        json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(objects)})
    )
}
