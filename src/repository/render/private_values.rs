//! The values in a root's input that an error of Helm or Kustomize must not repeat.

use serde_json::Value as Json;

use super::helm::release::Release;
use super::kustomize::inputs::KustomizeInputs;
use crate::document::private::PrivateValues;
use crate::repository::source::Source;

/// All its values, since only the chart knows which of them go into a Secret.
pub fn of_release(release: &Release) -> Vec<String> {
    let mut values = [&release.values.set[..], &release.values.set_string].concat();
    add_scalars(&release.merged_values(), &mut values);
    values
}

fn add_scalars(json: &Json, values: &mut Vec<String>) {
    match json {
        Json::Object(fields) => fields.values().for_each(|child| add_scalars(child, values)),
        Json::Array(items) => items.iter().for_each(|item| add_scalars(item, values)),
        Json::String(text) => values.push(text.clone()),
        Json::Number(number) => values.push(number.to_string()),
        Json::Bool(_) | Json::Null => {}
    }
}

pub fn of_kustomization(inputs: &KustomizeInputs) -> Vec<String> {
    let read = |file: &std::path::PathBuf| Some(Source::reopen(file)?.text);
    // A generator's file is all data.
    let mut values: Vec<_> = inputs.data_files.iter().filter_map(read).collect();
    // A deployer may have added patches to the first.
    let edited = inputs.kustomizations[0].document.to_string();
    values.extend(inputs.charts.iter().flat_map(|it| of_release(&it.release)));
    let manifests = inputs.manifests.iter().filter_map(read);
    for text in manifests.chain(values.clone()).chain([edited]) {
        values.extend(PrivateValues::in_text(&text).values);
    }
    values
}
