//! Traces a field of Helm's output back to its line in a template, and to the value that decides it.
//!
//! Helm records neither. So a value counts as the one if it equals the field, and the template's line, or else the keys around the field, name it.

use std::cmp::Reverse;
use std::path::PathBuf;

use jsonptr::Pointer;
use serde_json::Value as Json;

use super::location::{Location, Template};
use super::template_lines::{self, Line};
use super::trace_template::{self, Entry};
use super::written_values::WrittenValues;
use crate::document::{Value, placeholders, stream};
use crate::repository::paths::shown;
use crate::repository::render::helm::chart::CHART;
use crate::repository::render::helm::release::{Release, template_name};
use crate::repository::render::helm::switches::squeezed;
use crate::repository::render::helm::values::{Keys, children, is_same, value_at};
use crate::repository::source::{RenderInputs, Source};
use crate::text::Text;

/// One object as a chart rendered it.
pub struct Traced<'a> {
    pub release: &'a Release,
    object: Json,
    values: Json,
    /// As Helm calls it, such as `charts/db/templates/hpa.yaml`.
    template_name: String,
    template_file: Option<PathBuf>,
    /// Where the values of that template's chart are.
    prefix: Keys,
    lines: Vec<Line<'a>>,
}

/// The value that a field has, or would have if it were set.
pub struct Deciding {
    pub keys: Keys,
    /// Whether the template prints it as it is, so that another value gives just that other field.
    pub is_copied: bool,
    /// Whether the field is an entry of a map that the template prints whole, so that it can be added and removed too.
    pub is_in_a_printed_map: bool,
}

impl<'a> Traced<'a> {
    /// `document` is the part of `source` that has `object`. `None` if no chart rendered that.
    pub fn of(source: &'a Source, document: &str, object: &Value) -> Option<Traced<'a>> {
        let charts = match source.render_inputs()? {
            RenderInputs::Chart(release) => return Some(Traced::new(release, document, object)),
            RenderInputs::Files { charts, .. } => charts,
        };
        // Kustomize may have given the name a prefix or a suffix.
        let name = |object: &Value| object.at(&["metadata", "name"]).to_text();
        let kind = object.get("kind").to_text();
        let mut found = Vec::new();
        for chart in charts {
            let output = chart.output.as_deref().unwrap_or_default();
            let documents = stream::split(output)
                .into_iter()
                .map(|it| &output[it.range]);
            for text in documents.filter(|text| text.contains(&*kind)) {
                let mut roots = placeholders::parse(text).unwrap_or_default();
                roots.retain(|it| {
                    it.get("kind").to_text() == kind && name(object).contains(&*name(it))
                });
                found.extend(roots.into_iter().map(|it| (&chart.release, text, it)));
            }
        }
        let (release, text, original) = found.into_iter().max_by_key(|(.., it)| name(it).len())?;
        Some(Traced::new(release, text, &original))
    }

    fn new(release: &'a Release, document: &str, object: &Value) -> Traced<'a> {
        let name = template_name(document).unwrap_or_default();
        let sources = release.chart.template_sources();
        let file = release.chart.templates_by_name().remove(name);
        let template = sources.iter().find(|it| Some(&it.path) == file.as_ref());
        let parts: Vec<_> = name.split('/').collect();
        let subcharts = parts.chunks_exact(2).take_while(|pair| pair[0] == "charts");
        Traced {
            release,
            object: object.to_json(),
            values: release.merged_values(),
            template_name: name.into(),
            prefix: subcharts.map(|pair| pair[1].into()).collect(),
            lines: template.map_or(Vec::new(), |it| template_lines::of(it, sources)),
            template_file: file,
        }
    }

    pub fn value(&self, keys: &[Text]) -> Option<&Json> {
        value_at(&self.values, keys)
    }

    pub fn locate(&self, pointer: &Pointer, written: &WrittenValues) -> Option<Location> {
        let chart = &self.release.chart;
        let file = self.template_file.clone().or(chart.file(CHART));
        let file = file.filter(|it| chart.remote_with(it).is_none());
        Some(Location {
            rendered_by: file.map(|it| shown(&it)),
            ..self.best_line(pointer, written)?
        })
    }

    /// The line of the values, or else that of the template. Where the template is not in this repository, it is the nearest that is.
    fn best_line(&self, pointer: &Pointer, written: &WrittenValues) -> Option<Location> {
        let (release, field) = (self.release, keys_of(pointer));
        let template = self.template(&field);
        let mut in_values = None;
        if let Some(Deciding { keys, .. }) = self.deciding(pointer) {
            let missing = field.len() - self.present(&field);
            let present = &keys[..keys.len().saturating_sub(missing).max(1)];
            let own = || {
                let (found, length) = written.nearest_own(release, &keys)?;
                let is_of_use = length > 0 || template.location.is_none();
                is_of_use.then(|| Location {
                    approximate: true,
                    ..found.location()
                })
            };
            let set = [&keys[..], present]
                .into_iter()
                .find_map(|it| written.find(release, it));
            in_values = set.map(|it| it.location()).or_else(own);
        }
        if in_values.is_none() && template.location.is_some() {
            return template.location;
        }
        let chart_file = || {
            let file = release
                .chart
                .file(CHART)
                .filter(|_| release.chart.remote.is_none())?;
            Some(Location::approximate(&Source::open(&file).ok()?, 0..0))
        };
        let location = in_values
            .or_else(chart_file)
            .or_else(|| written.declaration(release))?;
        Some(Location {
            template: Some(Box::new(template)),
            ..location
        })
    }

    fn template(&self, field: &[Text]) -> Template {
        let way = trace_template::follow(&self.lines, &self.object, field);
        let marked = way.last().map(|entry| entry.bytes(&field[way.len()..]));
        let (source, bytes) = match marked {
            Some((line, bytes)) => (Some(line.source), bytes),
            None => (self.lines.first().map(|line| line.source), 0..0),
        };
        let chart = &self.release.chart;
        let remote = source.and_then(|it| chart.remote_with(&it.path));
        let mut name = self.template_name.clone();
        if let Some(remote) = remote.or(chart.remote.is_some().then_some(chart)) {
            let version = remote.manifest["version"].as_str().unwrap_or_default();
            name += &format!(" of the chart {} {version}", remote.name);
        }
        Template {
            location: source
                .filter(|_| remote.is_none())
                .map(|it| Location::approximate(it, bytes)),
            name,
        }
    }

    /// How many of the field's keys the object has.
    fn present(&self, field: &[Text]) -> usize {
        let is_there = |length: &usize| value_at(&self.object, &field[..*length]).is_some();
        (1..=field.len()).take_while(is_there).count()
    }

    pub fn deciding(&self, pointer: &Pointer) -> Option<Deciding> {
        let field = keys_of(pointer);
        let way = trace_template::follow(&self.lines, &self.object, &field);
        let present = self.present(&field);
        let is_spelt_out = way.len() >= present && way.last().is_some_and(|it| it.is_literal());
        if is_spelt_out && way.len() == field.len() {
            return None;
        }
        let printed = |keys: Keys, depth: usize, is_copied| Deciding {
            keys: [&keys, &field[depth..]].concat(),
            is_copied,
            is_in_a_printed_map: depth < field.len(),
        };
        for depth in 1..=present {
            if let Some(keys) = self.equal_value(&field[..depth], &way) {
                return Some(printed(keys, depth, true));
            }
        }
        // The field is missing, or the template computes it.
        let named = self.named_by(way.last()?);
        let may_be_a_map = |keys: &Keys| {
            self.value(keys)
                .is_none_or(|it| it.is_object() || it.is_null())
        };
        match &named[..] {
            [only] if way.len() >= present && (way.len() == field.len() || may_be_a_map(only)) => {
                let is_missing = present < field.len();
                Some(printed(only.clone(), way.len(), is_missing))
            }
            _ => None,
        }
    }

    /// The values that an entry of the template prints.
    fn named_by(&self, entry: &Entry) -> Vec<Keys> {
        let own = entry.printing().into_iter().flat_map(|line| &line.values);
        let whole = |keys: &Keys| match keys[0].as_str() {
            "global" => keys.clone(),
            _ => [&self.prefix[..], keys].concat(),
        };
        let mut named: Vec<_> = own.map(whole).collect();
        named.dedup();
        named
    }

    /// The one value that best accounts for all that the object has at `field`.
    fn equal_value(&self, field: &[Text], way: &[Entry]) -> Option<Keys> {
        let rendered = value_at(&self.object, field)?;
        let entry = way[..way.len().min(field.len())].last();
        // An item that is printed whole has no lines of its own, though another item's may have been taken for them.
        let is_an_item = field.last()?.parse::<usize>().is_ok() && children(rendered).len() > 1;
        if !is_an_item && entry.is_some_and(|it| it.is_literal()) {
            return None;
        }
        let named = entry.map_or(Vec::new(), |it| self.named_by(it));
        let are_known = named
            .iter()
            .any(|it| self.value(&it[..it.len() - 1]).is_some());
        let lines = entry.map_or(Vec::new(), |it| it.printing());
        let actions: String = lines
            .iter()
            .map(|it| format!("{} {} ", it.text(), it.scope))
            .collect();
        let mut words: Vec<Text> = actions
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .map(Text::from)
            .collect();
        words.extend_from_slice(field);
        let parents =
            (1..=field.len()).filter_map(|length| value_at(&self.object, &field[..length]));
        words.extend(parents.filter_map(|it| it["name"].as_str()).map(Text::from));
        let parent = value_at(&self.object, &field[..field.len() - 1])?;

        let mut equal = Vec::new();
        find_equal(&self.values, rendered, &mut Vec::new(), &mut equal);
        let fit = |keys: &Keys| {
            let is_exact = named.iter().any(|it| keys.starts_with(it));
            let mut names = keys.iter().filter(|key| key.parse::<usize>().is_err());
            let is_named = names
                .clone()
                .next_back()
                .is_some_and(|it| words.contains(it));
            let is_in_reach = keys.starts_with(&self.prefix) || keys[0] == "global";
            if !is_exact && !(is_in_reach && (is_an_item || (is_named && !are_known))) {
                return None;
            }
            let unexplained = names.by_ref().filter(|key| !words.contains(key)).count();
            let siblings = children(self.value(&keys[..keys.len() - 1])?).into_iter();
            let shared = siblings
                .filter(|(key, it)| parent.get(key.as_str()).is_some_and(|own| is_same(own, it)));
            Some((
                is_exact,
                self.kinship(keys),
                shared.count(),
                Reverse(unexplained),
            ))
        };
        let mut fitting: Vec<_> = equal
            .into_iter()
            .filter_map(|keys| Some((fit(&keys)?, keys)))
            .collect();
        fitting.sort_by_key(|(fit, _)| *fit);
        let (best, keys) = fitting.pop()?;
        fitting
            .last()
            .is_none_or(|(next, _)| *next < best)
            .then_some(keys)
    }

    /// How much of the object's name the way to a value has, as `workers.mail` has of `shop-mail`.
    fn kinship(&self, keys: &[Text]) -> usize {
        let name = squeezed(self.object["metadata"]["name"].as_str().unwrap_or_default());
        let part = |length: usize| {
            let of_an_item = self
                .value(&keys[..length])
                .and_then(|it| it["name"].as_str());
            let both = of_an_item
                .into_iter()
                .chain([keys[length - 1].as_str()])
                .map(squeezed);
            both.filter(|it| it.len() > 1 && name.contains(it))
                .map(|it| it.len())
                .max()
        };
        (1..keys.len()).filter_map(part).sum()
    }
}

fn keys_of(pointer: &Pointer) -> Keys {
    pointer
        .tokens()
        .map(|token| token.decoded().into())
        .collect()
}

fn find_equal(parent: &Json, wanted: &Json, keys: &mut Keys, found: &mut Vec<Keys>) {
    for (key, child) in children(parent) {
        keys.push(key);
        if is_same(child, wanted) {
            found.push(keys.clone());
        }
        find_equal(child, wanted, keys, found);
        keys.pop();
    }
}
