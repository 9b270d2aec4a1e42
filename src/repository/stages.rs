//! Takes a repository through each stage of reading, and settles what they give.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::boundary::Boundary;
use super::cache::RepositoryCache;
use super::clusters::policy_groups::PolicyGroups;
use super::coverage::{self, Covered};
use super::deployers::following;
use super::find::discover::{self, File, Found, Role};
use super::find::plain_files;
use super::leftovers;
use super::options::{Options, Purpose};
use super::paths::{real, shown};
use super::reading::{Decoded, Reading};
use super::render::helm::charts::RemoteCharts;
use super::skipped::{Reason, Skipped};
use super::source::Source;
use super::targets::Targets;
use crate::document::{ReadError, Value, placeholders, stream};
use crate::model::id::Id;
use crate::model::loaded::{Contents, LoadedSource, MissingTargetHint};
use crate::model::object::{Object, Spec};
use crate::model::omitted_namespaces;
use crate::model::root_id::{RootId, ValuesFrom};

#[derive(Default)]
pub struct Repository {
    pub boundary: Boundary,
    pub sources: Vec<Source>,
    /// One for each source.
    pub loaded_sources: Vec<LoadedSource>,
    /// Only the counts.
    pub contents: Contents,
    pub skipped: Vec<Skipped>,
    /// Every autoscaler in the text.
    pub coverage: Vec<Covered>,
    pub missing_target_hints: Arc<BTreeMap<Id, MissingTargetHint>>,
    pub remote_charts: RemoteCharts,
}

impl Repository {
    pub fn read(paths: &[PathBuf], options: &Options) -> Repository {
        let mut found = discover::with_context(paths, options);
        let unlisted = std::mem::take(&mut found.skipped);
        let cache = RepositoryCache::new(paths, &found, options);

        let mut reading = plain_files::read(&found.files, &cache);
        reading.skipped.extend(unlisted);
        reading.add(following::follow(&reading, &found, &cache));
        reading.add(leftovers::with_values_found_by_content(&reading, &cache));
        reading.add(leftovers::with_test_values(&reading, &cache));
        reading.add(leftovers::switched_on(&reading, &cache));
        let mut reading = leftovers::with_what_is_needed(reading, &cache);
        cache.progress.finish_and_clear();

        if options.purpose == Purpose::Lint && has_no_input(&found, &reading) {
            let paths = paths.iter().map(|path| path.display()).join(", ");
            let error = ReadError::in_file(paths, "no input: found no YAML or JSON document");
            reading.skipped.push(Skipped::path(Reason::Named, error));
        }
        Repository::of(
            with_distinct_names(without_what_is_deployed(reading)),
            &cache,
        )
    }

    fn of(mut reading: Reading, cache: &RepositoryCache) -> Repository {
        excuse_charts_that_render_otherwise(&mut reading);
        let coverage = coverage::of(&reading, cache);
        let targets = Targets::of(&reading.decoded);
        let missing_target_hints = targets.hints(&reading.skipped).into();
        let mut skipped = std::mem::take(&mut reading.skipped);
        skipped.extend(gaps(&reading));
        for each in &mut skipped {
            each.fails_the_run = each.must_fail_the_run(&targets.missing_for(each), cache);
        }
        skipped.extend(coverage::in_skipped_folders(&coverage, cache));
        drop_those_met_again(&mut skipped, &reading);

        let mut repository = Repository {
            boundary: cache.found.boundary.clone(),
            skipped,
            coverage,
            missing_target_hints,
            remote_charts: cache.charts.take_remote(),
            ..Repository::default()
        };
        let groups = PolicyGroups::new(cache.options, &cache.paths);
        for decoded in reading.decoded {
            repository.push(decoded, &groups);
        }
        repository
    }

    fn push(&mut self, mut decoded: Decoded, groups: &PolicyGroups) {
        let mut loaded = LoadedSource {
            path: decoded.source.path.clone(),
            objects: std::mem::take(&mut decoded.contents.objects),
            context: decoded.is_context,
            ..decoded.root.map(Into::into).unwrap_or_default()
        };
        for object in &mut loaded.objects {
            if let Some(origin) = &mut Arc::make_mut(object).meta.origin.0 {
                origin.source = self.sources.len() as u32;
            }
        }
        if let Some((rendered, id)) = decoded.source.rendered.as_mut().zip(loaded.root.as_ref()) {
            rendered.root = id.name();
        }
        loaded.cluster = groups.group_of(&loaded);
        self.contents = std::mem::take(&mut self.contents).merge(decoded.contents);
        self.sources.push(decoded.source);
        self.loaded_sources.push(loaded);
    }

    /// The object as it is written, or as it was rendered.
    pub fn manifest_of(&self, object: &Object) -> Option<Value> {
        let origin = object.meta.origin.0?;
        let source = self.sources.get(origin.source as usize)?;
        let roots = placeholders::parse(source.document(origin)?).ok()?;
        stream::items(&roots)
            .get(origin.item as usize)
            .copied()
            .cloned()
    }

    /// What could not be read, and fails the run.
    pub fn errors(&self) -> Vec<ReadError> {
        let failing = self.skipped.iter().filter(|each| each.fails_the_run);
        failing.map(|each| each.error.clone()).unique().collect()
    }

    /// The rest of what was not read, each once. Its reason leaves out the line, so that files that fail alike are listed together.
    pub fn not_read(&self) -> Vec<&Skipped> {
        let is_listed = |each: &&Skipped| {
            !each.fails_the_run && ![Reason::SwitchedOn, Reason::SkippedFolder].contains(&each.why)
        };
        let key = |each: &&Skipped| (each.error.message.clone(), each.reference());
        let listed = self.skipped.iter().filter(is_listed);
        let by_key: BTreeMap<_, _> = listed.map(|each| (key(&each), each)).collect();
        by_key.into_values().collect()
    }

    /// For a command that needs all of it.
    pub fn whole(self) -> Result<Repository, ReadError> {
        self.errors().into_iter().next().map_or(Ok(self), Err)
    }
}

fn has_no_input(found: &Found, reading: &Reading) -> bool {
    let is_of_a_root = |file: &File| {
        !file.is_context && [Role::InChart, Role::InKustomization].contains(&file.role)
    };
    let has_documents =
        |each: &Decoded| !each.is_context && each.contents.seen + each.contents.skipped > 0;
    reading.skipped.is_empty()
        && !found.files.iter().any(is_of_a_root)
        && !reading.decoded.iter().any(has_documents)
}

/// What a deployer deploys is checked only as it deploys it. What states facts about a known namespace, or about
/// the cluster, still holds for all roots. Which of them a budget holds for depends on the root that deploys it.
fn without_what_is_deployed(mut reading: Reading) -> Reading {
    let deployed = reading.deployed();
    let is_deployed = |path: &Path| !deployed.is_empty() && deployed.contains(&real(path));
    let is_replaced = |id: &RootId| {
        let folder = id.undeployed_folder();
        folder.is_some_and(|folder| is_deployed(Path::new(folder)))
    };
    reading
        .skipped
        .retain(|each| each.why == Reason::Named || !each.root_id().is_some_and(is_replaced));
    reading.decoded.retain_mut(|each| {
        if each.root.is_none() && is_deployed(&each.source.path) {
            each.judged.clear();
            each.contents.objects.retain(|object| {
                object.is_context_only()
                    && !omitted_namespaces::is_omitted(object)
                    && !matches!(object.spec, Spec::Budget(_))
            });
        }
        !each.root.as_ref().is_some_and(|root| is_replaced(&root.id))
    });
    reading
}

/// Each cluster has a Kustomization called `apps`, so roots that share a name are told apart by where they come from.
fn with_distinct_names(mut reading: Reading) -> Reading {
    let mut tops = BTreeMap::<_, BTreeSet<_>>::new();
    for root in reading.rendered() {
        let of_this_name = tops.entry(root.id.name()).or_default();
        of_this_name.insert(root.lineage.top_name.clone());
    }
    for root in reading.decoded.iter_mut().flat_map(|each| &mut each.root) {
        let is_repeated = root.lineage.may_repeat && tops[&root.id.name()].len() > 1;
        if is_repeated && let RootId::Deployer { under, .. } = &mut root.id {
            *under = Some(root.lineage.top_name.clone());
        }
    }
    reading
}

/// A chart that other charts depend on need not render by itself. One whose defaults fail needs values, so where some values file
/// renders, another that fails is taken for a layer that goes on top.
fn excuse_charts_that_render_otherwise(reading: &mut Reading) {
    let releases = reading.rendered().filter_map(|root| root.release());
    let subcharts = releases.flat_map(|release| release.chart.tree().into_iter().skip(1));
    let subcharts: BTreeSet<_> = subcharts.map(|chart| shown(&chart.folder)).collect();
    let rendered_with = |is_wanted: fn(&RootId) -> bool| -> BTreeSet<_> {
        let ids = reading.rendered().map(|root| &root.id);
        ids.filter(|id| is_wanted(id))
            .map(RootId::short_name)
            .collect()
    };
    let with_a_file = rendered_with(RootId::is_one_of_several);
    let with_defaults = rendered_with(|id| id.values() == Some(&ValuesFrom::Defaults));
    for each in &mut reading.skipped {
        let Some(folder) = each.root_id().and_then(RootId::undeployed_folder) else {
            continue;
        };
        let needs_values = with_a_file.contains(folder) && !with_defaults.contains(folder);
        let is_excused = match each.why {
            Reason::Broken => needs_values || subcharts.contains(folder.as_str()),
            Reason::Named => needs_values,
            _ => false,
        };
        if is_excused {
            each.why = Reason::Replaced;
        }
    }
}

fn gaps(reading: &Reading) -> Vec<Skipped> {
    let mut parts = Vec::new();
    for root in reading.rendered() {
        parts.extend(root.gaps.iter().map(|gap| Skipped::part(root, gap)));
    }
    for root in &reading.postponed {
        let gaps = root.foreseen_gaps();
        parts.extend(gaps.iter().map(|gap| Skipped::part(root, gap)));
    }
    parts
}

/// A deployer whose path is a placeholder is often met again, in the output of a root that fills that in.
fn drop_those_met_again(skipped: &mut Vec<Skipped>, reading: &Reading) {
    let roots = reading.rendered().chain(&reading.postponed);
    let planned: BTreeSet<_> = roots.map(|root| root.id.short_name()).collect();
    skipped.retain(|each| {
        let is_planned = |id: &RootId| planned.contains(&id.short_name());
        each.why != Reason::NotHere
            || !placeholders::is_in(&each.error.message)
            || !each.root_id().is_some_and(is_planned)
    });
}
