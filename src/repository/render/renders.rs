//! Runs Helm or Kustomize once for each input, however many roots or revisions have that input.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::copy::{Copy, CopyOnDisk};
use super::output::RenderError;
use super::scratch::Scratch;

/// What the tools have done so far. A clone shares it.
#[derive(Clone, Default)]
pub struct Renders {
    /// By the digests of their inputs.
    outputs: Arc<Mutex<HashMap<Vec<u8>, Slot>>>,
    /// Whether Kustomize can fetch an address.
    addresses: Arc<Mutex<HashMap<String, Arc<OnceLock<bool>>>>>,
    /// The copies that no tool is working on.
    idle: Arc<Mutex<Vec<CopyOnDisk>>>,
}

/// It is locked while its tool runs, so that another root with the same input waits for that.
type Slot = Arc<Mutex<Option<String>>>;

impl Renders {
    /// `folder` is the one in `copy` that is rendered, and `settings` is all else that the output depends on.
    /// A failure is not kept, since its message names files.
    pub fn once(
        &self,
        copy: Copy,
        folder: &Path,
        settings: &str,
        run: impl FnOnce(&Scratch) -> Result<String, RenderError>,
    ) -> Result<String, RenderError> {
        let digest = copy.digest(folder, settings);
        let slot = self.outputs.lock().entry(digest).or_default().clone();
        let mut known = slot.lock();
        if let Some(output) = &*known {
            return Ok(output.clone());
        }
        let idle = self.idle.lock().pop();
        let on_disk = idle.map_or_else(CopyOnDisk::empty, Ok)?.changed_to(copy)?;
        let output = run(&on_disk.scratch);
        self.idle.lock().push(on_disk);
        Ok(known.insert(output?).clone())
    }

    /// The copies hold the data of Secrets, and `serve` keeps its options for as long as it runs.
    pub fn remove_copies(&self) {
        self.idle.lock().clear();
    }

    /// `fetch` is called once for each address.
    pub fn can_be_fetched(&self, address: &str, fetch: impl FnOnce() -> bool) -> bool {
        let known = self
            .addresses
            .lock()
            .entry(address.into())
            .or_default()
            .clone();
        *known.get_or_init(fetch)
    }
}
