//! Finds a newest revision whose every pod is broken, beside an older one that works.

use std::collections::BTreeSet;

use super::pods::SelectedPod;
use super::state::AutoscalerState;

pub fn find_broken(state: &AutoscalerState) -> Option<String> {
    let newest = newest_revision(&state.pods)?;
    let mut new_problems = Vec::new();
    let mut an_old_pod_works = false;
    for pod in &state.pods {
        let problem = problem_of(state, pod);
        if pod.revision() == Some(newest) {
            // One sound pod shows that the revision can work.
            new_problems.push(problem?);
        } else if pod.is_ready() && problem.is_none() {
            an_old_pod_works = true;
        }
    }
    if !an_old_pod_works {
        return None;
    }
    Some(format!(
        "every pod of the newest revision ({newest}) is broken while older ones work: {}",
        new_problems.first()?
    ))
}

/// The revision whose first pod was created last.
fn newest_revision<'a>(pods: &'a [SelectedPod]) -> Option<&'a str> {
    let revisions: BTreeSet<_> = pods.iter().map(SelectedPod::revision).collect();
    revisions.into_iter().max_by_key(|revision| {
        pods.iter()
            .filter(|pod| pod.revision() == *revision)
            .filter_map(SelectedPod::created)
            .min()
    })?
}

fn problem_of(state: &AutoscalerState, pod: &SelectedPod) -> Option<String> {
    if let Some(missing) = pod.missing_request(&state.hpa, &state.resolved) {
        return Some(missing);
    }
    if let Some(crash) = pod.crash(state.now) {
        return Some(format!("pod {} {crash}", pod.name));
    }
    if pod.is_running()
        && !pod.is_ready()
        && pod.created().is_some()
        && !pod.may_be_starting(state.now)
    {
        return Some(format!(
            "pod {} has not been ready for over 10 minutes",
            pod.name
        ));
    }
    None
}
