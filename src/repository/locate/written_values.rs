//! Finds where a release's values are written: in a values file, or somewhere in the manifests that its deployer is built from.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use jsonptr::PointerBuf;
use parking_lot::Mutex;
use serde_json::Value as Json;

use super::location::Location;
use super::value_entries::{self, Entry};
use crate::document::placeholders;
use crate::repository::render::helm::chart::{Chart, VALUES};
use crate::repository::render::helm::release::{Declared, Release};
use crate::repository::render::helm::values::{Layer, is_same, value_at};
use crate::repository::source::Source;
use crate::text::Text;

/// Each file is opened once, and parsed only if it has a key that is looked for.
#[derive(Default)]
pub struct WrittenValues(Mutex<HashMap<PathBuf, Option<Arc<File>>>>);

struct File {
    source: Source,
    /// By their last keys. The top of a document is under the empty one.
    entries: OnceLock<HashMap<Text, Vec<Entry>>>,
}

/// One value in a file.
#[derive(Clone)]
pub struct Written {
    file: Arc<File>,
    pub entry: Entry,
    /// Whether it is among the chart's own values, which all its releases share.
    pub is_a_default: bool,
}

impl Written {
    pub fn path(&self) -> &Path {
        &self.file.source.path
    }

    pub fn location(&self) -> Location {
        match self.entry.bytes.clone() {
            bytes @ Range { start, end } if start < end => {
                Location::of_bytes(&self.file.source, bytes)
            }
            bytes => Location::approximate(&self.file.source, bytes),
        }
    }

    /// Its position in its document, or in the string that holds it.
    pub fn at(&self) -> &PointerBuf {
        &self.entry.at
    }
}

impl File {
    fn ending_in(self: &Arc<Self>, keys: &[Text]) -> Vec<Written> {
        let last = keys.last().cloned().unwrap_or_default();
        let may_have_it = || last.parse::<usize>().is_ok() || self.source.text.contains(&*last);
        if self.entries.get().is_none() && !may_have_it() {
            return Vec::new();
        }
        let all = self
            .entries
            .get_or_init(|| value_entries::of(&self.source.text));
        let entries = all.get(&last).into_iter().flatten();
        let written = |entry: &Entry| Written {
            file: self.clone(),
            entry: entry.clone(),
            is_a_default: false,
        };
        entries
            .filter(|it| it.keys.ends_with(keys))
            .map(written)
            .collect()
    }
}

impl WrittenValues {
    fn open(&self, path: &Path) -> Option<Arc<File>> {
        let open = || {
            let (source, entries) = (Source::reopen(path)?, OnceLock::new());
            Some(Arc::new(File { source, entries }))
        };
        self.0
            .lock()
            .entry(path.into())
            .or_insert_with(open)
            .clone()
    }

    /// Where the value that the release has under `keys` is set. `None` if that is nowhere in this repository.
    pub fn find(&self, release: &Release, keys: &[Text]) -> Option<Written> {
        for layer in release.values.all_layers().iter().rev() {
            if let Some(found) = self.in_layer(release, layer, keys) {
                return found;
            }
        }
        let found = self.in_defaults(&release.chart, keys)?;
        Some(Written {
            is_a_default: true,
            ..found
        })
    }

    /// The map in the release's own values under which `keys` would best be added, and how many of them lead to it.
    pub fn nearest_own(&self, release: &Release, keys: &[Text]) -> Option<(Written, usize)> {
        let top = release.values.layers.last()?;
        let mut lengths = (1..keys.len()).rev();
        let below_the_top = lengths
            .find_map(|length| Some((self.in_layer(release, top, &keys[..length])??, length)));
        below_the_top.or_else(|| Some((self.top_of(release, top)?, 0)))
    }

    /// The name of the object that asks for the release, or else the top of a file that it comes from.
    pub fn declaration(&self, release: &Release) -> Option<Location> {
        let Declared { name, files } = release.declared.as_ref()?;
        let opened = || files.iter().filter_map(|file| self.open(file));
        let with_the_name = || opened().filter(|file| file.source.text.contains(&**name));
        let keys = [["name".into()], ["releaseName".into()]];
        let names = with_the_name()
            .flat_map(|file| keys.each_ref().map(|it| file.ending_in(it)))
            .flatten();
        // A base says more than the patches before it.
        let own = names
            .filter(|it| it.entry.is_the_name && it.entry.object == *name)
            .last();
        let top = |file: Arc<File>| Location::approximate(&file.source, 0..0);
        own.map(|it| it.location())
            .or_else(|| with_the_name().chain(opened()).next().map(top))
    }

    /// The values in `file` whose last key is `key`.
    pub fn with_key(&self, file: &Path, key: &str) -> Vec<Written> {
        self.open(file)
            .map_or(Vec::new(), |file| file.ending_in(&[key.into()]))
    }

    /// `None` if the layer does not set the value, and `Some(None)` if it does but the place cannot be found.
    fn in_layer(&self, release: &Release, layer: &Layer, keys: &[Text]) -> Option<Option<Written>> {
        match layer {
            Layer::File(file) => {
                let found = self.in_file(file, keys)?;
                Some(release.chart.remote_with(file).is_none().then_some(found))
            }
            Layer::Inline(_) => {
                let values = layer.to_json();
                let value = value_at(&values, keys)?;
                Some(self.in_manifests(release, keys, value))
            }
        }
    }

    fn top_of(&self, release: &Release, layer: &Layer) -> Option<Written> {
        let Layer::Inline(_) = layer else {
            return self.in_layer(release, layer, &[])?;
        };
        let first = layer.to_json().as_object()?.keys().next()?.into();
        let mut found = self.in_layer(release, layer, &[first])??;
        found.entry.at.pop_back();
        found.entry.bytes.end = found.entry.bytes.start;
        (!found.entry.is_a_pair).then_some(found)
    }

    fn in_file(&self, file: &Path, keys: &[Text]) -> Option<Written> {
        let mut found = self.open(file)?.ending_in(keys).into_iter();
        found.find(|it| it.entry.keys == keys)
    }

    fn in_defaults(&self, chart: &Chart, keys: &[Text]) -> Option<Written> {
        if chart.remote.is_some() {
            return None;
        }
        let own = chart
            .file(VALUES)
            .and_then(|file| self.in_file(&file, keys));
        own.or_else(|| {
            let (first, rest) = keys.split_first()?;
            let mut subcharts = chart.subcharts.iter();
            let subchart = subcharts.find(|it| chart.keys_of(&it.name).contains(&&**first))?;
            self.in_defaults(subchart, rest)
        })
    }

    /// The deployer may have been patched or generated, so this searches for the same keys with the same value.
    fn in_manifests(&self, release: &Release, keys: &[Text], value: &Json) -> Option<Written> {
        let Declared { name, files } = release.declared.as_ref()?;
        let opened = files.iter().filter_map(|file| self.open(file));
        let fit = |Written { entry, .. }: &Written| {
            let is_equal = match &entry.scalar {
                Some(scalar) => is_same(scalar, value),
                None => value.is_object() || value.is_array(),
            };
            let text = entry.scalar.as_ref().and_then(Json::as_str);
            if !entry.may_be_among_values() || !(is_equal || text.is_some_and(placeholders::is_in))
            {
                return None;
            }
            let is_its_own = entry.object == *name;
            let may_be_its_own =
                placeholders::may_become(&entry.object, name) || entry.object.contains(&**name);
            Some((
                is_its_own,
                entry.keys.contains(name),
                may_be_its_own,
                is_equal,
            ))
        };
        let all = opened.flat_map(|file| file.ending_in(keys));
        let fitting = all.filter_map(|written| Some((fit(&written)?, written)));
        // Of equals, this takes the first, which applies last.
        let (_, best) = fitting.min_by_key(|(fit, _)| std::cmp::Reverse(*fit))?;
        Some(best)
    }
}
