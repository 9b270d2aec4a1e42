//! Finds the values files that teams keep beside a chart, one for each environment.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::chart::{CHART, Chart};
use crate::repository::boundary::Boundary;
use crate::repository::paths::{has_extension, joined};

/// `values-prod.yaml`, `values.prod.yaml` or `prod-values.yaml`.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(values[-._].+|.+[-._]values)\.ya?ml$").expect("the pattern is valid")
});
static TEMPLATE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(include|template|define)\s+"[^"]*""#).expect("the pattern is valid")
});
static READS_RESOURCES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\{\{[^}]*(\.[rR]esources|\w+Resources|"resources")\b"#)
        .expect("the pattern is valid")
});

/// Their paths from the chart's folder: those in it, those in its `values/`, and those one level up if no other chart is there.
pub fn beside(chart: &Path, boundary: &Boundary) -> Vec<String> {
    let mut files = names_in(chart, boundary);
    files.retain(|name| NAME.is_match(name));
    for name in names_in(&chart.join("values"), boundary) {
        if has_extension(Path::new(&name), &["yaml", "yml"]) {
            files.push(format!("values/{name}"));
        }
    }
    if chart.file_name().is_some() {
        let parent = joined(chart, "..");
        let names = names_in(&parent, boundary);
        let is_chart = |name: &&String| *name == CHART || parent.join(name).join(CHART).is_file();
        if names.iter().filter(is_chart).count() == 1 {
            let values = names.iter().filter(|name| NAME.is_match(name));
            files.extend(values.map(|name| format!("../{name}")));
        }
    }
    files.retain(|file| chart.join(file).is_file());
    files
}

/// The values with which `chart-testing` installs the chart, as paths from its folder.
pub fn for_tests(chart: &Path, boundary: &Boundary) -> Vec<String> {
    let names = names_in(&chart.join("ci"), boundary).into_iter();
    names
        .filter(|name| has_extension(Path::new(name), &["yaml", "yml"]))
        .map(|name| format!("ci/{name}"))
        .collect()
}

/// Whether it lies in a folder whose values only show what a chart can do. `test` is not one, since environments have that name.
pub fn is_a_sample(file: &Path) -> bool {
    let folders = ["ci", "tests", "example", "examples", "docs", ".github"];
    file.iter().any(|name| folders.iter().any(|it| name == *it))
}

fn names_in(folder: &Path, boundary: &Boundary) -> Vec<String> {
    if !boundary.holds(folder) {
        return Vec::new();
    }
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.sort();
    names
}

/// Whether values can give the chart's containers their requests.
pub fn can_set_resources(chart: &Chart) -> bool {
    let has_archive = chart.files.iter().any(|file| has_extension(file, &["tgz"]));
    let mut sources = chart.template_sources().iter();
    has_archive
        || sources
            .any(|source| READS_RESOURCES.is_match(&TEMPLATE_NAME.replace_all(&source.text, "")))
}
