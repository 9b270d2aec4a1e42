//! Everything that a report of a simulation shows.

use serde::{Serialize, Serializer};

use super::real_load::ModelError;
use super::replay::Run;
use super::suggest::Suggestion;

/// What every report says is no assumption.
pub const EXACT: &str = "The controller's own: which pods count, the tolerance, the winning metric, windows, rate policies and bounds.";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Simulation {
    pub version: u32,
    pub autoscaler: String,
    pub assumptions: Vec<String>,
    /// One for each `--load`, even if several name the same load.
    #[serde(rename = "runs", serialize_with = "flat_list")]
    pub loads: Vec<LoadRuns>,
    /// Only for a load from Prometheus, and only where that has the real replicas.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_error: Option<ModelError>,
    pub suggestion: Option<Suggestion>,
    /// The thresholds that were passed.
    pub failures: Vec<String>,
    /// Whether the objects came from a cluster, so that kubectl can patch them.
    #[serde(skip)]
    pub is_live: bool,
}

/// The runs under one load, which share a chart.
pub struct LoadRuns {
    pub main: Run,
    /// The run of the manifests given to `--against`.
    pub against: Option<Run>,
}

impl Simulation {
    /// What a report ends with: the suggested settings, or the commands that make them.
    pub fn patch_lines(&self) -> Vec<String> {
        match &self.suggestion {
            Some(suggestion) if self.is_live => suggestion
                .patches
                .iter()
                .map(|patch| patch.kubectl())
                .collect(),
            Some(suggestion) => suggestion.yaml().lines().map(String::from).collect(),
            None => Vec::new(),
        }
    }
}

impl LoadRuns {
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        std::iter::once(&self.main).chain(&self.against)
    }
}

fn flat_list<S: Serializer>(loads: &[LoadRuns], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(loads.iter().flat_map(LoadRuns::runs))
}
