//! Turns a fix for an object that a chart rendered into an edit of the chart's values.

use jsonptr::PointerBuf;
use serde_json::{Value as Json, json};

use super::files::{DocumentId, Files};
use super::refusal::Refusal;
use crate::model::edit::Edit;
use crate::repository::locate::trace_helm::Traced;
use crate::repository::locate::written_values::{Written, WrittenValues};
use crate::repository::render::helm::release::Release;
use crate::repository::render::helm::values::Keys;

/// A value to set, or to remove.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    keys: Keys,
    value: Option<Json>,
}

/// Where in one document some settings go.
pub struct Place {
    pub document: DocumentId,
    /// One for each setting.
    at: Vec<PointerBuf>,
    pub is_a_default: bool,
    /// Whether it lies in the release's own deployer, so that no release of another name can have it.
    pub is_in_its_deployer: bool,
}

/// `leaves` each change one value that is no map.
pub fn settings(traced: &Traced, leaves: &[Edit]) -> Result<Vec<Setting>, Refusal> {
    let setting = |edit: &Edit| {
        let deciding = traced.deciding(edit.path()).filter(|it| it.is_copied)?;
        let value = match edit {
            Edit::Add { value, .. } | Edit::Replace { value, .. } => Some(value.clone()),
            Edit::Remove { .. } if deciding.is_in_a_printed_map => None,
            _ => return None,
        };
        Some(Setting {
            keys: deciding.keys,
            value,
        })
    };
    leaves
        .iter()
        .map(setting)
        .collect::<Option<_>>()
        .ok_or(Refusal::Template)
}

impl Place {
    /// Where the values are set now. `None` unless all are, and in one document.
    pub fn of_present(
        release: &Release,
        settings: &[Setting],
        written: &WrittenValues,
        files: &mut Files,
    ) -> Option<Place> {
        let found = settings
            .iter()
            .map(|it| Some((written.find(release, &it.keys)?, Keys::new())));
        Place::of(release, found.collect::<Option<_>>()?, files).ok()
    }

    /// Where they would override all that the release has.
    pub fn of_own(
        release: &Release,
        settings: &[Setting],
        written: &WrittenValues,
        files: &mut Files,
    ) -> Result<Place, Refusal> {
        let nearest = |Setting { keys, value }: &Setting| {
            value.as_ref()?;
            let (map, length) = match written.nearest_own(release, keys) {
                // A chart with nothing but its defaults has no other values.
                None if release.declared.is_none() && release.values.is_empty() => (0..keys.len())
                    .rev()
                    .find_map(|it| Some((written.find(release, &keys[..it])?, it)))?,
                found => found?,
            };
            Some((map, keys[length..].to_vec()))
        };
        let found = settings.iter().map(nearest).collect::<Option<_>>();
        Place::of(release, found.ok_or(Refusal::NoValues)?, files)
    }

    fn of(
        release: &Release,
        found: Vec<(Written, Keys)>,
        files: &mut Files,
    ) -> Result<Place, Refusal> {
        let (first, _) = found.first().ok_or(Refusal::NoValues)?;
        let document = |it: &Written| {
            (
                it.path().to_owned(),
                it.entry.document,
                it.entry.inline.clone(),
            )
        };
        if found
            .iter()
            .any(|(other, _)| document(other) != document(first))
        {
            return Err(Refusal::NoValues);
        }
        let at = |(written, below): &(Written, Keys)| {
            let mut at = written.at().clone();
            below.iter().for_each(|key| at.push_back(key.as_str()));
            at
        };
        let declared = release.declared.as_ref();
        Ok(Place {
            document: DocumentId {
                file: files.open(first.path())?.0,
                position: first.entry.document,
                inline: first.entry.inline.clone(),
            },
            at: found.iter().map(at).collect(),
            is_a_default: found.iter().any(|(it, _)| it.is_a_default),
            is_in_its_deployer: declared.is_some_and(|it| it.name == first.entry.object),
        })
    }

    pub fn is_same_as(&self, other: &Place) -> bool {
        self.document == other.document && self.at == other.at
    }

    /// The edits of the document, which is now `tree`.
    pub fn edits(&self, settings: &[Setting], tree: &Json) -> Option<Vec<Edit>> {
        let mut tree = tree.clone();
        let mut edits = Vec::new();
        for (at, setting) in self.at.iter().zip(settings) {
            let edit = match &setting.value {
                Some(value) => set(&tree, at, value)?,
                None => Edit::Remove { path: at.clone() },
            };
            tree = Edit::applied(std::slice::from_ref(&edit), &tree)?;
            edits.push(edit);
        }
        Some(edits)
    }
}

/// Adds the maps on the way. A value keeps its type, since a parameter is always a string and a template may add quotes.
fn set(tree: &Json, at: &PointerBuf, value: &Json) -> Option<Edit> {
    let mut value = match (at.resolve(tree), value) {
        (Ok(Json::String(_)), Json::Number(number)) => number.to_string().into(),
        (Ok(Json::Number(_)), Json::String(text)) => text.parse().unwrap_or(value.clone()),
        _ => value.clone(),
    };
    let mut at = at.clone();
    while !at.parent()?.resolve(tree).is_ok_and(Json::is_object) {
        let key = at.pop_back()?.decoded().into_owned();
        // Helm replaces a list whole, so one item cannot be overridden.
        if key.parse::<usize>().is_ok() {
            return None;
        }
        value = json!({key: value});
    }
    Some(Edit::add(at, value))
}
