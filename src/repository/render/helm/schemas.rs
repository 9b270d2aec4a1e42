//! Keeps from Helm the values schemas that would have it read a file or fetch an address, also inside packaged charts.

use std::io::{self, Read};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use serde_json::Value as Json;

use crate::repository::source::MAX_BYTES;

const SCHEMA: &str = "values.schema.json";
/// Helm has these built in. It fetches any other that `$schema` names.
const DRAFTS: [&str; 6] = [
    "schema",
    "draft-04/schema",
    "draft-06/schema",
    "draft-07/schema",
    "draft/2019-09/schema",
    "draft/2020-12/schema",
];
/// An archive can hold itself.
const DEEPEST_ARCHIVE: usize = 10;

/// Goes through the files of one chart and of all its dependencies.
#[derive(Default)]
pub struct SchemaFilter {
    pub has_left_one_out: bool,
    unpacked_bytes: u64,
    depth: usize,
}

impl SchemaFilter {
    /// What Helm is given in place of the file. `None` if that is nothing.
    ///
    /// Schemas and archives are written anew, so that Helm cannot find more in them than was found here.
    pub fn filter(&mut self, name: &str, bytes: Vec<u8>) -> io::Result<Option<Vec<u8>>> {
        // Helm takes both separators, and tidies a path before it looks at it.
        let parts: Vec<_> = name.split(['/', '\\']).collect();
        if parts.contains(&"charts") && parts.iter().any(|part| part.ends_with(".tgz")) {
            let repacked = self.repack(&bytes);
            let explain = |error| io::Error::other(format!("{name}: {error}"));
            return repacked.map(Some).map_err(explain);
        }
        if !parts.contains(&SCHEMA) {
            return Ok(Some(bytes));
        }
        let schema = serde_json::from_str::<Json>(&encoding_rs::UTF_8.decode(&bytes).0).ok();
        let kept = schema.filter(|schema| !refers_elsewhere(schema));
        self.has_left_one_out |= kept.is_none();
        Ok(kept.map(|schema| schema.to_string().into()))
    }

    fn repack(&mut self, archive: &[u8]) -> io::Result<Vec<u8>> {
        let mut unpacked = Vec::new();
        let room = MAX_BYTES.saturating_sub(self.unpacked_bytes);
        let mut reader = MultiGzDecoder::new(archive).take(room + 1);
        self.unpacked_bytes += reader.read_to_end(&mut unpacked)? as u64;
        if self.unpacked_bytes > MAX_BYTES || self.depth == DEEPEST_ARCHIVE {
            return Err(io::Error::other(format!(
                "packaged charts passed the limit of {} MiB or {DEEPEST_ARCHIVE} levels",
                MAX_BYTES >> 20
            )));
        }
        self.depth += 1;
        let mut packed = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        for entry in tar::Archive::new(&unpacked[..]).entries()? {
            let mut entry = entry?;
            if !entry.header().entry_type().is_file() {
                continue;
            }
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes)?;
            if let Some(bytes) = self.filter(&name, bytes)? {
                let mut header = tar::Header::new_gnu();
                header.set_size(bytes.len() as u64);
                packed.append_data(&mut header, name, &bytes[..])?;
            }
        }
        self.depth -= 1;
        packed.into_inner()?.finish()
    }
}

/// A reference with no scheme is a file to Helm, from the root of the file system.
fn refers_elsewhere(schema: &Json) -> bool {
    match schema {
        Json::Array(items) => items.iter().any(refers_elsewhere),
        Json::Object(fields) => fields
            .iter()
            .any(|(key, value)| match (key.as_str(), value) {
                ("$ref" | "$dynamicRef" | "$recursiveRef", Json::String(to)) => {
                    !to.starts_with('#')
                }
                ("$schema", Json::String(draft)) => !is_built_in(draft),
                _ => refers_elsewhere(value),
            }),
        _ => false,
    }
}

fn is_built_in(draft: &str) -> bool {
    ["http://json-schema.org/", "https://json-schema.org/"]
        .iter()
        .filter_map(|site| draft.trim_end_matches('#').strip_prefix(site))
        .any(|path| DRAFTS.contains(&path))
}
