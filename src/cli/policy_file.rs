//! Loads a policy, from a file or by its built-in name, and a baseline.

use std::path::Path;

use crate::document::{ReadError, yaml};
use crate::policy::baseline::Baseline;
use crate::policy::{BUILT_IN, Policy};
use crate::repository::boundary;
use crate::repository::source::Source;
use crate::text;

pub fn open(name: &Path) -> Result<Source, ReadError> {
    if let Some((_, text)) = BUILT_IN
        .iter()
        .find(|(built_in, _)| name == Path::new(built_in))
    {
        return Ok(Source::of(name, *text));
    }
    boundary::open_named(name).map_err(|mut error| {
        if name.extension().is_none() && !name.exists() {
            error.message = format!(
                "is neither a file nor a built-in policy; {}",
                text::suggest(&name.to_string_lossy(), &BUILT_IN.map(|(name, _)| name))
            );
        }
        error
    })
}

pub fn read(source: &Source) -> Result<Policy, ReadError> {
    let mut documents =
        yaml::parse(&source.text).map_err(|error| source.error_at(error.offset, error.message))?;
    documents.retain(|document| !document.is_null());
    // An empty file is most often one that is still being written, and must not replace a policy with the default.
    let [root] = &documents[..] else {
        return Err(ReadError::in_file(
            source.path.display(),
            format!(
                "must hold one Policy, not {}",
                text::count(documents.len(), "document")
            ),
        ));
    };
    Policy::read(root).map_err(|mismatch| {
        source.error_at(mismatch.value.span.start as usize, mismatch.describe(root))
    })
}

pub fn load(name: &Path) -> Result<Policy, ReadError> {
    read(&open(name)?)
}

pub fn load_baseline(path: &Path) -> Result<Baseline, ReadError> {
    Baseline::parse(&boundary::open_named(path)?.text)
        .map_err(|error| ReadError::in_file(path.display(), error))
}
