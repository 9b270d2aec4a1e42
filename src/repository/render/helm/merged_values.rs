//! The values that a release is rendered with.

use serde_json::{Value as Json, json};

use super::chart::{Chart, VALUES, as_json};
use super::release::Release;
use crate::repository::source::Source;

pub fn merged_values(release: &Release) -> Json {
    let mut values = defaults(&release.chart);
    let files = release
        .values
        .files
        .iter()
        .map(|file| as_json(Source::open(file)));
    let inline = release
        .values
        .inline
        .iter()
        .flat_map(|text| Source::of("", text.as_str()).documents());
    for layer in files.chain(inline.flatten().map(|document| document.to_json())) {
        if layer.is_object() {
            json_patch::merge(&mut values, &layer);
        }
    }
    for (key, value) in release
        .values
        .set
        .iter()
        .filter_map(|pair| pair.split_once('='))
    {
        let value = serde_json::from_str(value).unwrap_or_else(|_| value.into());
        let patch = key
            .rsplit('.')
            .fold(value, |inner, key| json!({key: inner}));
        json_patch::merge(&mut values, &patch);
    }
    values
}

fn defaults(chart: &Chart) -> Json {
    let mut values = json!({});
    for subchart in &chart.subcharts {
        for key in chart.keys_of(&subchart.name) {
            values[key] = defaults(subchart);
        }
    }
    if let Some(file) = chart.file(VALUES)
        && let own @ Json::Object(_) = as_json(Source::open(&file))
    {
        json_patch::merge(&mut values, &own);
    }
    values
}
