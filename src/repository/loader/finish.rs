//! Settles what was read: which sources stand, what the roots are called, and what went unread.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{Loader, RenderedRoot};
use crate::document::{ReadError, placeholders};
use crate::model::loaded::Certainty;
use crate::model::object::Spec;
use crate::model::omitted_namespaces;
use crate::repository::cache::RepositoryCache;
use crate::repository::coverage::{Coverage, Covered, Outcomes};
use crate::repository::failures::{Failure, FailureKind};
use crate::repository::judged;
use crate::repository::loaded::Loaded;
use crate::repository::missing_targets::{self, Unread};
use crate::repository::options::Purpose;
use crate::repository::output::Gap;
use crate::repository::paths::{real, shown};
use crate::repository::policy_groups::PolicyGroups;
use crate::repository::root::{Renderer, Root, ValuesFrom};
use crate::repository::{targets, walk};
use crate::text::Text;

impl Loader<'_> {
    pub(super) fn finish(mut self) -> Loaded {
        self.drop_what_is_deployed();
        self.name_roots();
        self.place_in_clusters();
        self.excuse_charts_that_others_render();
        let wanted = targets::wanted(&self.loaded.loaded_sources);
        for failure in &self.failures {
            if failure.fails_the_run(&wanted, &self.cache) {
                self.loaded.contents.errors.push(failure.error.clone());
            } else {
                self.loaded.not_read.push(failure.as_not_read());
            }
        }
        self.loaded.boundary = self.cache.boundary.clone();
        let options = self.cache.options;
        // What stands in for a cluster must be whole.
        if options.fail_on_unreadable || options.purpose == Purpose::Cluster {
            for RenderedRoot { root, .. } in &self.rendered {
                for gap in &root.refused {
                    let error = ReadError::in_file(&root.name, &gap.reason);
                    let failure = Failure::of_root(root, error, FailureKind::Outside);
                    self.loaded.contents.errors.push(failure.error);
                }
            }
        }
        if options.purpose == Purpose::Cluster {
            return self.loaded;
        }

        let partial = self
            .rendered
            .iter()
            .filter(|rendered| rendered.gaps.iter().any(Gap::may_hide_objects));
        let unread = Unread {
            failures: &self.failures,
            unrendered: &self.unrendered,
            partial_roots: &partial.map(|rendered| rendered.source).collect::<Vec<_>>(),
        };
        self.loaded.missing_target_hints =
            missing_targets::of(&wanted, &self.loaded.loaded_sources, &unread);
        self.loaded.coverage = self.coverage();
        self.loaded.skipped_files = self.skipped_files();
        self.list_gaps();
        self.loaded
    }

    /// What a deployer deploys is checked only as it deploys it. What states facts about a known namespace, or about
    /// the cluster, still holds for all roots. Which of them a budget holds for depends on the root that deploys it.
    fn drop_what_is_deployed(&mut self) {
        if self.deployed.is_empty() {
            return;
        }
        let deployed = &self.deployed;
        let sources = &mut self.loaded.loaded_sources;
        for source in sources.iter_mut() {
            if source.root.is_none() && deployed.contains(&real(&source.path)) {
                source.objects.retain(|object| {
                    let is_a_budget = matches!(object.spec, Spec::Budget(_));
                    object.is_context_only()
                        && !omitted_namespaces::is_omitted(object)
                        && !is_a_budget
                });
            }
        }
        self.failures.retain(|failure| {
            let is_a_folder =
                failure.subject.api_version.is_empty() && failure.error.source.is_some();
            !is_a_folder
                || !deployed.contains(&real(Path::new(&failure.error.file)))
                || failure.kind == FailureKind::Named
        });
        self.rendered.retain(|rendered| {
            let root = &rendered.root;
            let is_replaced = root.deployer.is_none()
                && root.values_from != ValuesFrom::Policy
                && deployed.contains(&real(&root.folder));
            if is_replaced {
                sources[rendered.source].objects.clear();
            }
            !is_replaced
        });
    }

    /// Each cluster has a Kustomization called `apps`, so roots that share a name are told apart by where they come from.
    fn name_roots(&mut self) {
        let mut tops = BTreeMap::<_, BTreeSet<_>>::new();
        for rendered in &self.rendered {
            tops.entry(&rendered.root.name)
                .or_default()
                .insert(&rendered.root.lineage.top_name);
        }
        for rendered in &self.rendered {
            let root = &rendered.root;
            let source = &mut self.loaded.loaded_sources[rendered.source];
            source.other_root_names = folder_names(root);
            let is_flux = root
                .deployer
                .as_ref()
                .is_some_and(|deployer| deployer.kind == "Kustomization");
            let can_repeat =
                (is_flux || root.lineage.is_generated) && root.certainty != Certainty::SwitchedOn;
            if can_repeat && tops[&root.name].len() > 1 {
                let name = Text::from(format!("{} ({})", root.name, root.lineage.top_name));
                source
                    .other_root_names
                    .extend(source.root.replace(name.clone()));
                if let Some(rendered) = &mut self.loaded.sources[rendered.source].rendered {
                    rendered.root = name;
                }
            }
        }
    }

    fn place_in_clusters(&mut self) {
        let sources = &mut self.loaded.loaded_sources;
        let mut short_names = vec![None; sources.len()];
        for RenderedRoot { root, source, .. } in &self.rendered {
            short_names[*source] = Some(root.name.as_str());
            if let Some(destinations) = self.destinations.get(&root.identity()) {
                sources[*source].destinations = destinations.clone();
            }
        }
        let options = self.cache.options;
        if options.clusters.is_empty() {
            return;
        }
        let policy_folder = &options.exclude.policy_folder;
        let groups = PolicyGroups::new(&options.clusters, policy_folder, &self.cache.paths);
        for (source, short_name) in sources.iter_mut().zip(short_names) {
            source.cluster = groups.group_of(source, short_name);
        }
    }

    /// A chart that other charts depend on need not render by itself.
    fn excuse_charts_that_others_render(&mut self) {
        let releases = self
            .rendered
            .iter()
            .filter_map(|rendered| rendered.root.release());
        let subcharts = releases.flat_map(|release| release.chart.tree().into_iter().skip(1));
        let names: BTreeSet<_> = subcharts.map(|chart| shown(&chart.folder)).collect();
        for failure in &mut self.failures {
            if failure.kind == FailureKind::Broken && names.contains(&failure.error.file) {
                failure.kind = FailureKind::Replaced;
            }
        }
    }

    fn coverage(&self) -> Vec<Covered> {
        let scans = &self.cache.scans;
        let mut coverage = Coverage::new(scans);
        let sources = &self.loaded.loaded_sources;
        for source in sources
            .iter()
            .filter(|source| source.root.is_none() && !source.context)
        {
            let pairs = judged::in_file(&scans.of(&source.path).definitions, &source.objects);
            coverage.add_judged(
                &source.path,
                pairs.iter().map(|(definition, _)| definition),
                None,
            );
        }
        let mut rendered_files = BTreeSet::new();
        let mut may_be_elsewhere = BTreeSet::new();
        for rendered in self
            .rendered
            .iter()
            .filter(|rendered| !sources[rendered.source].context)
        {
            if rendered.root.certainty == Certainty::MayBeElsewhere {
                may_be_elsewhere.extend(rendered.judged.iter().map(|(file, _)| real(file)));
                continue;
            }
            for (file, definition) in &rendered.judged {
                coverage.add_judged(file, [definition], sources[rendered.source].root.as_ref());
            }
            // A broken file among plain ones does not keep the others from being applied.
            if !matches!(rendered.root.renderer, Renderer::Directory(_)) {
                rendered_files.extend(rendered.root.files().iter().map(|file| real(file)));
            }
        }
        let outcomes = Outcomes {
            failures: &self.failures,
            rendered: &rendered_files,
            may_be_elsewhere: &may_be_elsewhere,
            not_switched_on: &self.not_switched_on,
        };
        coverage.finish(&self.files, &outcomes)
    }

    fn skipped_files(&self) -> Vec<String> {
        let RepositoryCache {
            boundary, scans, ..
        } = &self.cache;
        let folders = self.skipped_folders.iter();
        let mut files: Vec<_> = folders
            .flat_map(|folder| walk::manifests_in_skipped(folder, boundary))
            .collect();
        files.retain(|file| !scans.of(file).definitions.is_empty());
        if !files.is_empty() {
            let covered = self.loaded.coverage.iter();
            let covered: BTreeSet<_> = covered.map(|entry| real(Path::new(&entry.file))).collect();
            files.retain(|file| !covered.contains(&real(file)));
        }
        files.iter().map(|file| shown(file)).collect()
    }

    fn list_gaps(&mut self) {
        let not_read = &mut self.loaded.not_read;
        for rendered in &self.rendered {
            not_read.extend(rendered.root.not_read(&rendered.gaps));
        }
        for root in &self.postponed {
            not_read.extend(root.not_read(&root.foreseen_gaps()));
        }
        // A deployer whose path is a placeholder is often met again, in the output of a root that fills that in.
        let roots = self
            .rendered
            .iter()
            .map(|rendered| &rendered.root)
            .chain(&self.postponed);
        let planned: BTreeSet<_> = roots.filter_map(|root| root.deployer.as_ref()).collect();
        let unrendered = self
            .unrendered
            .drain(..)
            .map(|unrendered| unrendered.not_read);
        let unrendered = unrendered
            .filter(|each| !placeholders::is_in(each.reason()) || !planned.contains(&each.subject));
        self.loaded.not_read.extend(unrendered);
        self.loaded.not_read.sort();
        self.loaded.not_read.dedup();
    }
}

/// The names that the root's folders have as roots of their own. A baseline may hold entries under them.
fn folder_names(root: &Root) -> Vec<Text> {
    let folders = match &root.renderer {
        Renderer::Kustomize { inputs, .. } if root.deployer.is_some() => inputs
            .kustomizations
            .iter()
            .map(|each| &each.folder)
            .collect(),
        _ => vec![&root.folder],
    };
    let names = folders.into_iter().map(|folder| Text::from(shown(folder)));
    names.filter(|name| *name != root.name).collect()
}
