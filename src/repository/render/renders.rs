//! Runs Helm or Kustomize once for each input, however many roots or revisions have that input.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use ring::digest::{Context, SHA256};

use super::output::RenderError;
use super::scratch::Scratch;
use crate::repository::paths::way_between;

/// The outputs so far, by the digests of their inputs. A clone shares them.
#[derive(Clone, Default)]
pub struct Renders(Arc<Mutex<HashMap<Vec<u8>, Slot>>>);

/// It is locked while its tool runs, so that another root with the same input waits for that.
type Slot = Arc<Mutex<Option<String>>>;

/// The files that a tool is to work on. They reach the disk only if it has to run.
#[derive(Default)]
pub struct Copy(BTreeMap<PathBuf, Vec<u8>>);

impl Copy {
    pub fn write(&mut self, path: &Path, content: impl Into<Vec<u8>>) {
        self.0.insert(path.into(), content.into());
    }

    /// It does not change when all the files move together.
    fn digest(&self, folder: &Path, settings: &str) -> Vec<u8> {
        let mut digest = Context::new(&SHA256);
        digest.update(settings.as_bytes());
        for (path, content) in &self.0 {
            let heading = format!("\0{}\0{}\0", way_between(folder, path), content.len());
            digest.update(heading.as_bytes());
            digest.update(content);
        }
        digest.finish().as_ref().into()
    }
}

impl Renders {
    /// `folder` is the one in `copy` that is rendered, and `settings` is all else that the output depends on.
    /// A failure is not kept, since its message names files.
    pub fn once(
        &self,
        copy: &Copy,
        folder: &Path,
        settings: &str,
        run: impl FnOnce(&Scratch) -> Result<String, RenderError>,
    ) -> Result<String, RenderError> {
        let digest = copy.digest(folder, settings);
        let slot = self.0.lock().entry(digest).or_default().clone();
        let mut known = slot.lock();
        if let Some(output) = &*known {
            return Ok(output.clone());
        }
        let scratch = Scratch::new()?;
        for (path, content) in &copy.0 {
            scratch.write(path, content)?;
        }
        Ok(known.insert(run(&scratch)?).clone())
    }
}
