//! The first baselines knew a chart's objects by their names in a release called `release`. This finds what they are called now.

use std::collections::BTreeSet;

use crate::model::loaded::LoadedSource;
use crate::text::Text;

const FORMER_RELEASE: &str = "release";

pub struct Renames<'a> {
    charts: Vec<&'a LoadedSource>,
    in_use: BTreeSet<&'a str>,
}

impl<'a> Renames<'a> {
    pub fn of(sources: &'a [LoadedSource]) -> Self {
        let objects = sources.iter().flat_map(|source| &source.objects);
        Renames {
            charts: sources
                .iter()
                .filter(|source| source.release.is_some())
                .collect(),
            in_use: objects.map(|object| object.meta.id.name.as_str()).collect(),
        }
    }

    /// `root` is that of the baseline's entry, and is empty for all.
    pub fn current(&self, name: &str, root: &Text) -> Text {
        if !name.contains(FORMER_RELEASE) || self.in_use.contains(name) {
            return name.into();
        }
        let is_meant = |chart: &&&LoadedSource| {
            let mut names = chart.root_name().into_iter().chain(chart.cluster.clone());
            root.is_empty() || names.any(|own| own == *root)
        };
        let in_chart = |chart: &&LoadedSource| {
            // Most charts leave their own name out where the release has it already.
            let candidates = [
                name.replace(FORMER_RELEASE, chart.release.as_deref()?),
                name.replacen(&format!("{FORMER_RELEASE}-"), "", 1),
            ];
            let is_there = |candidate: &String| {
                chart
                    .objects
                    .iter()
                    .any(|object| object.meta.id.name == candidate)
            };
            candidates.into_iter().find(is_there)
        };
        let found = self.charts.iter().filter(is_meant).find_map(in_chart);
        found.as_deref().unwrap_or(name).into()
    }
}
