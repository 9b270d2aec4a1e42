//! The Applications that an ApplicationSet generates.

use serde_json::Value as Json;

use super::generators::Generators;
use super::template::Dialect;
use crate::document::Value;
use crate::repository::cache::RepositoryCache;
use crate::repository::deployers::deployer::{Deployer, NotRendered, Planned};
use crate::repository::source::Source;

pub fn plan(set: &Deployer, cache: &RepositoryCache) -> Vec<Planned> {
    let dialect = if set.spec().get("goTemplate").is_true() {
        Dialect::Go
    } else {
        Dialect::Plain
    };
    let generators = Generators {
        dialect,
        checkout: cache.checkout(),
    };
    let mut planned = Vec::new();
    for generator in set.spec().get("generators").items() {
        let all = generators.run(generator).unwrap_or_else(|problem| {
            planned.push(Err(set.skipped(problem)));
            Vec::new()
        });
        for parameters in all {
            match application(set, generator, dialect, &parameters) {
                Ok(application) => planned.extend(application.iter().flat_map(|it| it.plan(cache))),
                Err(problem) => planned.push(Err(set.skipped(problem))),
            }
        }
    }
    planned
}

fn application(
    set: &Deployer,
    generator: &Value,
    dialect: Dialect,
    parameters: &Json,
) -> Result<Option<Deployer>, NotRendered> {
    let mut application = dialect
        .fill(set.spec().get("template"), parameters)?
        .to_json();
    if !application.is_object() {
        return Ok(None);
    }
    // A generator's own template wins over the set's, in the fields that it does not leave empty.
    for (_, settings) in generator.entries() {
        let own = without_empty_fields(
            dialect
                .fill(settings.get("template"), parameters)?
                .to_json(),
        );
        if own.is_object() {
            json_patch::merge(&mut application, &own);
        }
    }
    let patch = dialect.fill_text(&set.spec().get("templatePatch").to_text(), parameters)?;
    let patches = Source::of("templatePatch", patch).documents();
    for patch in patches.map_err(|error| NotRendered::Template(error.to_string()))? {
        if patch.is_map() {
            json_patch::merge(&mut application, &patch.to_json());
        }
    }
    application["apiVersion"] = set.object.api_version.as_str().into();
    application["kind"] = "Application".into();

    let document = serde_json::from_value(application)
        .map_err(|error| NotRendered::Template(error.to_string()))?;
    let mut lineage = set.lineage.clone();
    lineage.may_repeat = true;
    Ok(Deployer::of(
        document,
        &set.object.namespace,
        &lineage,
        &set.beside,
        &set.written_in,
    ))
}

fn without_empty_fields(json: Json) -> Json {
    let Json::Object(entries) = json else {
        return json;
    };
    let kept = entries
        .into_iter()
        .filter(|(_, child)| !child.is_null() && child != "");
    kept.map(|(key, child)| (key, without_empty_fields(child)))
        .collect()
}
