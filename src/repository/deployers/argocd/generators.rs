//! Runs the generators of an ApplicationSet that need nothing but this repository: list, Git, matrix and merge.

use std::collections::BTreeMap;
use std::path::Path;

use globset::GlobBuilder;
use serde_json::{Map, Value as Json, json};

use super::go_template::functions::normalize;
use super::template::{Dialect, flattened};
use crate::document::Value;
use crate::model::selector::{Labels, Selector};
use crate::repository::boundary::Boundary;
use crate::repository::deployers::deployer::NotRendered;
use crate::repository::find::checkout::Checkout;
use crate::repository::source::Source;
use crate::text::Text;

const MOST_APPLICATIONS: usize = 5000;
/// As in Argo CD, a matrix or a merge may hold another, but that one may not.
const MOST_NESTING: usize = 2;

pub struct Generators<'a> {
    pub dialect: Dialect,
    pub checkout: &'a Checkout,
}

impl Generators<'_> {
    /// The parameters of each Application that `generator` gives.
    pub fn run(&self, generator: &Value) -> Result<Vec<Json>, NotRendered> {
        let Some((kind, settings)) = type_of(generator) else {
            return Ok(Vec::new());
        };
        if nesting(generator) > MOST_NESTING {
            let problem = format!("it nests more than {MOST_NESTING} matrix or merge generators");
            return Err(NotRendered::Template(problem));
        }
        let mut all = match kind.as_str() {
            "list" => list(settings)?,
            "git" => self.git(settings)?,
            "matrix" => self.matrix(settings)?,
            "merge" => self.merge(settings)?,
            _ => return Err(NotRendered::Generator(kind.clone())),
        };
        if let Ok(selector) = Selector::read(generator.get("selector")) {
            all.retain(|parameters| selector.matches(&Labels(flattened(parameters))));
        }
        if all.len() > MOST_APPLICATIONS {
            return Err(NotRendered::TooManyApplications(MOST_APPLICATIONS));
        }
        Ok(all)
    }

    /// The second generator may use the first one's parameters. Where both give one, the first wins.
    fn matrix(&self, settings: &Value) -> Result<Vec<Json>, NotRendered> {
        let [first, second] = settings.get("generators").items() else {
            return Err(NotRendered::Template(
                "a matrix needs two generators".into(),
            ));
        };
        let mut all = Vec::new();
        for outer in self.run(first)? {
            let mut second = second.clone();
            // Its `values` may use its own parameters, which it does not have yet.
            let values = second
                .get_mut("git")
                .and_then(|git| git.get_mut("values"))
                .map(std::mem::take);
            let mut second = self.dialect.fill(&second, &outer)?;
            if let Some((place, values)) = second
                .get_mut("git")
                .and_then(|git| git.get_mut("values"))
                .zip(values)
            {
                *place = values;
            }
            for mut inner in self.run(&second)? {
                json_patch::merge(&mut inner, &outer);
                all.push(inner);
            }
            if all.len() > MOST_APPLICATIONS {
                break;
            }
        }
        Ok(all)
    }

    /// The later generators change those parameters of the first that have the same merge keys, and add no Application.
    fn merge(&self, settings: &Value) -> Result<Vec<Json>, NotRendered> {
        let (keys, generators) = (
            settings.get("mergeKeys").items(),
            settings.get("generators").items(),
        );
        if keys.is_empty() || generators.len() < 2 {
            return Err(NotRendered::Template(
                "a merge needs mergeKeys and two generators".into(),
            ));
        }
        let mut merged = self.by_merge_keys(&generators[0], keys)?;
        for generator in &generators[1..] {
            for (values, later) in self.by_merge_keys(generator, keys)? {
                if let Some(parameters) = merged.get_mut(&values) {
                    json_patch::merge(parameters, &later);
                }
            }
        }
        Ok(merged.into_values().collect())
    }

    fn by_merge_keys(
        &self,
        generator: &Value,
        keys: &[Value],
    ) -> Result<BTreeMap<Vec<String>, Json>, NotRendered> {
        let mut all = BTreeMap::new();
        for parameters in self.run(generator)? {
            let value_of = |key: Text| match self.dialect {
                Dialect::Go => parameters[key.as_str()].to_string(),
                Dialect::Plain => Labels(flattened(&parameters))
                    .get(&key)
                    .unwrap_or_default()
                    .into(),
            };
            let values = keys.iter().map(Value::to_text).map(value_of).collect();
            if all.insert(values, parameters).is_some() {
                return Err(NotRendered::Template(
                    "a generator of its merge gives the same mergeKeys twice".into(),
                ));
            }
        }
        Ok(all)
    }

    fn git(&self, settings: &Value) -> Result<Vec<Json>, NotRendered> {
        let url = settings.get("repoURL").to_text();
        if self.checkout.is_another_repository(&url) {
            return Err(NotRendered::OtherRepository(url));
        }
        let mut all = Vec::new();
        for (relative, path) in self.chosen(settings.get("directories"), false) {
            let is_hidden = relative.split('/').any(|name| name.starts_with('.'));
            if path.is_dir() && !is_hidden {
                all.push(self.with_path(json!({}), &relative, None, settings));
            }
        }
        for (relative, path) in self.chosen(settings.get("files"), true) {
            let (folder, name) = relative.rsplit_once('/').unwrap_or((".", &relative));
            for content in contents(&path, &self.checkout.boundary)? {
                all.push(self.with_path(content, folder, Some(name), settings));
            }
        }
        if let Some(values) = settings.get("values").present() {
            for parameters in &mut all {
                parameters["values"] = self.dialect.fill(values, parameters)?.to_json();
            }
        }
        Ok(all)
    }

    /// What some entries match, less what an entry with `exclude` does. For files, Git's `*` also crosses folders.
    fn chosen(&self, entries: &Value, are_files: bool) -> Vec<(String, std::path::PathBuf)> {
        let pattern = |entry: &Value| {
            let written = entry.get("path").to_text();
            written
                .trim_start_matches("./")
                .trim_matches('/')
                .to_owned()
        };
        let matches = |pattern: &str| {
            let glob = GlobBuilder::new(pattern)
                .literal_separator(!are_files)
                .build();
            let glob = glob.ok().map(|glob| glob.compile_matcher());
            move |relative: &str| glob.as_ref().is_some_and(|glob| glob.is_match(relative))
        };
        let (excluded, included): (Vec<_>, Vec<_>) = entries
            .items()
            .iter()
            .partition(|entry| entry.get("exclude").is_true());
        let mut found = Vec::new();
        for pattern in included.into_iter().map(pattern) {
            let is_included = matches(&pattern);
            let candidates = self.checkout.matching(&if are_files {
                at_any_depth(&pattern)
            } else {
                pattern
            });
            found.extend(
                candidates.into_iter().filter(|(relative, path)| {
                    path.is_file() == are_files && is_included(relative)
                }),
            );
        }
        for is_excluded in excluded.into_iter().map(|entry| matches(&pattern(entry))) {
            found.retain(|(relative, _)| !is_excluded(relative));
        }
        found.sort();
        found.dedup();
        found
    }

    fn with_path(
        &self,
        mut parameters: Json,
        folder: &str,
        file: Option<&str>,
        settings: &Value,
    ) -> Json {
        let segments: Vec<_> = folder.split('/').collect();
        let basename = segments.last().copied().unwrap_or_default();
        let mut path = Map::new();
        path.insert("basename".into(), basename.into());
        path.insert("basenameNormalized".into(), normalize(basename).into());
        if let Some(file) = file {
            path.insert("filename".into(), file.into());
            path.insert("filenameNormalized".into(), normalize(file).into());
        }
        let mut added = Map::new();
        match self.dialect {
            Dialect::Go => {
                path.insert("path".into(), folder.into());
                path.insert("segments".into(), segments.into());
                added.insert("path".into(), path.into());
            }
            Dialect::Plain => {
                added.insert("path".into(), folder.into());
                added.extend(
                    path.into_iter()
                        .map(|(key, value)| (format!("path.{key}"), value)),
                );
                added.extend(
                    segments
                        .iter()
                        .enumerate()
                        .map(|(at, name)| (format!("path[{at}]"), Json::from(*name))),
                );
            }
        }
        let added = match settings.get("pathParamPrefix").as_str() {
            Some(prefix) => json!({prefix: added}),
            None => added.into(),
        };
        json_patch::merge(&mut parameters, &added);
        parameters
    }
}

/// With its settings.
fn type_of(generator: &Value) -> Option<&(Text, Value)> {
    generator
        .entries()
        .iter()
        .find(|(key, _)| key != "selector")
}

/// How many generators that combine others lie within each other.
fn nesting(generator: &Value) -> usize {
    let inner = type_of(generator).map_or(&[][..], |(_, it)| it.get("generators").items());
    inner.iter().map(|it| 1 + nesting(it)).max().unwrap_or(0)
}

fn list(settings: &Value) -> Result<Vec<Json>, NotRendered> {
    let more = Source::of("elementsYaml", settings.get("elementsYaml").to_text()).documents();
    let more = more.map_err(|error| NotRendered::Template(error.to_string()))?;
    let elements = settings.get("elements").items().iter();
    let all = elements.chain(more.iter().flat_map(Value::items));
    Ok(all.filter(|it| it.is_map()).map(Value::to_json).collect())
}

/// A file holds the parameters of one Application, or a list of them.
fn contents(file: &Path, boundary: &Boundary) -> Result<Vec<Json>, NotRendered> {
    let documents = boundary.open(file).and_then(|source| source.documents());
    let documents = documents.map_err(|error| NotRendered::Template(error.to_string()))?;
    Ok(match documents.first().map(Value::to_json) {
        Some(Json::Array(items)) => items.into_iter().filter(Json::is_object).collect(),
        Some(map @ Json::Object(_)) => vec![map],
        _ => vec![json!({})],
    })
}

/// A glob for all the files that `pattern` can match if its `*` crosses folders: `apps/**/*.json` for `apps/prod-*/app-*.json`.
fn at_any_depth(pattern: &str) -> String {
    let Some(wildcard) = pattern.find(['*', '?', '[']) else {
        return pattern.into();
    };
    let folder = &pattern[..pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1)];
    let name = pattern.rsplit('/').next().unwrap_or(pattern);
    format!("{folder}**/{}", &name[name.rfind('*').unwrap_or(0)..])
}
