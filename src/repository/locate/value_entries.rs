//! Lists every value of a YAML file with the keys that lead to it, in each of the forms in which manifests carry a chart's values.

use std::ops::Range;

use foldhash::HashMap;
use jsonptr::PointerBuf;
use serde_json::Value as Json;

use crate::document::{Data, Value, placeholders, stream};
use crate::repository::render::helm::values::Keys;
use crate::text::Text;

#[derive(Clone, Default)]
pub struct Entry {
    /// From the top of its document, also through a string that holds YAML, and through the name of a parameter or the path of a patch.
    pub keys: Keys,
    /// Whether its last keys are such a name or path, and not a map's.
    pub is_a_pair: bool,
    /// `None` for a map or a list.
    pub scalar: Option<Json>,
    /// The name of the object, or of the entry under `helmCharts`, that it lies in. Empty in a values file.
    pub object: Text,
    pub is_the_name: bool,
    /// The position of its document in the file.
    pub document: usize,
    /// The string in that document that holds it.
    pub inline: Option<PointerBuf>,
    pub at: PointerBuf,
    /// Empty where only the string that holds it can be pointed at.
    pub bytes: Range<usize>,
}

impl Entry {
    /// In an object, values lie under a key such as `values`, `valuesObject`, `parameters`, or a ConfigMap's `data`.
    pub fn may_be_among_values(&self) -> bool {
        let holds_values =
            |key: &Text| key.starts_with("values") || key == "parameters" || key == "data";
        self.object.is_empty() || self.keys.iter().any(holds_values)
    }
}

/// By their last keys. The top of a document is under the empty one.
pub fn of(text: &str) -> HashMap<Text, Vec<Entry>> {
    let mut lister = Lister {
        text,
        entries: HashMap::default(),
    };
    for (position, document) in stream::split(text).into_iter().enumerate() {
        let roots = placeholders::parse(&text[document.range.clone()]).unwrap_or_default();
        let top = Entry {
            document: position,
            ..Entry::default()
        };
        for root in roots.iter().filter(|root| !root.is_null()) {
            lister.add(root, top.clone(), Some(document.range.start));
        }
    }
    lister.entries
}

struct Lister<'a> {
    text: &'a str,
    entries: HashMap<Text, Vec<Entry>>,
}

impl Lister<'_> {
    /// `offset` is the byte of the file from which the value's span counts, if it can be told.
    fn add(&mut self, value: &Value, mut entry: Entry, offset: Option<usize>) {
        entry.bytes = match offset {
            Some(offset) => offset + value.span.start as usize..offset + value.span.end as usize,
            None => entry.bytes.start..entry.bytes.start,
        };
        let is_a_collection = matches!(value.data, Data::Map(_) | Data::List(_));
        entry.scalar = (!is_a_collection).then(|| value.to_json());
        let last = entry.keys.last().cloned().unwrap_or_default();
        self.entries.entry(last).or_default().push(entry.clone());

        if entry.inline.is_none()
            && let Some(text) = value.as_str()
        {
            return self.add_inline(text, entry, offset.is_some());
        }
        self.add_children(value, entry, offset);
    }

    fn add_children(&mut self, parent: &Value, mut entry: Entry, offset: Option<usize>) {
        let is_a_chart = entry
            .keys
            .iter()
            .rev()
            .nth(1)
            .is_some_and(|it| it == "helmCharts");
        let name = match is_a_chart {
            true => parent
                .get("releaseName")
                .present()
                .unwrap_or(parent.get("name")),
            false => parent.at(&["metadata", "name"]),
        };
        if (is_a_chart || !parent.get("kind").is_null()) && entry.object.is_empty() {
            entry.object = name.to_text();
        }
        let child = |token: &str, keys: Keys, is_a_pair| Entry {
            is_the_name: is_a_chart || entry.keys.last().is_some_and(|it| it == "metadata"),
            keys: [entry.keys.clone(), keys].concat(),
            at: entry.at.with_trailing_token(token),
            is_a_pair,
            ..entry.clone()
        };
        for (key, value) in parent.entries() {
            self.add(value, child(key, vec![key.clone()], false), offset);
        }
        for (position, item) in parent.items().iter().enumerate() {
            let position = position.to_string();
            self.add(
                item,
                child(&position, vec![(&position).into()], false),
                offset,
            );
        }
        let path = parent.get("path").as_str().or(parent.get("name").as_str());
        if let Some((path, value)) = path.zip(parent.get("value").present()) {
            let keys = path.split(['/', '.']).map(Text::from).collect();
            self.add(value, child("value", keys, true), offset);
        }
    }

    fn add_inline(&mut self, text: &str, mut entry: Entry, has_position: bool) {
        let parse = |text: &str| placeholders::parse(text).ok()?.pop();
        let Some(inner) = text.contains(": ").then(|| parse(text)).flatten() else {
            return;
        };
        // The lines of a block scalar are YAML as they stand in the file, and so give true positions.
        let Range { start, end } = entry.bytes;
        let own_line = self.text[..start].rfind('\n').map_or(0, |it| it + 1);
        let next_line = self.text[start..].find('\n').map(|it| start + it + 1);
        let in_place = next_line.into_iter().chain([own_line]).find_map(|from| {
            let tree = parse(self.text.get(from..end)?)?;
            (has_position && tree.digest("") == inner.digest("")).then_some((tree, from))
        });
        entry.inline = Some(std::mem::take(&mut entry.at));
        match in_place {
            Some((tree, from)) => self.add_children(&tree, entry, Some(from)),
            None => self.add_children(&inner, entry, None),
        }
    }
}
