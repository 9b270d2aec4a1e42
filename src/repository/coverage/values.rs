//! The autoscalers that values switch on in a chart whose templates are not in this repository.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use rayon::prelude::*;
use serde_json::Value as Json;

use super::{Covered, WhyNot};
use crate::model::kinds;
use crate::model::loaded::Certainty;
use crate::repository::cache::RepositoryCache;
use crate::repository::deployers::deployer::NotRendered;
use crate::repository::find::discover::{File, Role};
use crate::repository::find::scan::{definitions, switches as scan};
use crate::repository::locate::location::Location;
use crate::repository::locate::written_values::WrittenValues;
use crate::repository::paths::{has_extension, real, shown};
use crate::repository::reading::{Decoded, Reading};
use crate::repository::render::helm::chart::Chart;
use crate::repository::render::helm::release::Release;
use crate::repository::render::helm::switches;
use crate::repository::render::helm::values::{Keys, children, value_at};
use crate::repository::render::judged::definitions_in;
use crate::repository::root::{Renderer, Root};
use crate::repository::skipped::Reason;
use crate::repository::source::Source;
use crate::text::Text;

const RENDER_IT: &str = "render the chart with these values, and pipe that to `scaleguard lint -`";

/// A release, with its root and what it rendered, or why it did not.
struct Outcome<'a> {
    release: &'a Release,
    rendered: Result<(&'a Root, &'a str), WhyNot>,
}

/// Where the template is that a switch is for.
#[derive(PartialEq)]
enum Template {
    Here,
    InTheCache,
    Absent,
}

/// A line may come several times, once for each release that it is a value of.
pub fn of(reading: &Reading, cache: &RepositoryCache) -> Vec<Covered> {
    let written = WrittenValues::default();
    let mut outcomes = Vec::from_iter(reading.decoded.iter().flat_map(outcomes_of));
    for skipped in &reading.skipped {
        let why_not = WhyNot::new(&skipped.error.message, skipped.help.unwrap_or(RENDER_IT));
        let releases = skipped.releases.iter();
        outcomes.extend(
            releases
                .filter(|_| skipped.why != Reason::SwitchedOn)
                .map(|release| Outcome {
                    release,
                    rendered: Err(why_not.clone()),
                }),
        );
    }
    let each = outcomes
        .par_iter()
        .map(|it| of_release(it, &written, cache));
    let (of_releases, known): (Vec<_>, Vec<_>) = each.unzip();

    let releases = outcomes.iter().map(|it| it.release);
    let releases = releases.chain(reading.postponed.iter().flat_map(Root::releases));
    let used = Used {
        files: releases
            .clone()
            .flat_map(|it| it.values.files())
            .map(|it| real(&it))
            .collect(),
        deployers: releases
            .filter_map(|it| Some(&it.declared.as_ref()?.name))
            .collect(),
        lines: known.into_iter().flatten().collect(),
    };
    let files = cache.found.files.iter();
    let others = files.flat_map(|file| of_no_release(file, &used, &written, cache));
    of_releases.into_iter().flatten().chain(others).collect()
}

fn outcomes_of(decoded: &Decoded) -> Vec<Outcome<'_>> {
    let Some(root) = decoded
        .root
        .as_ref()
        .filter(|it| it.certainty != Certainty::SwitchedOn)
    else {
        return Vec::new();
    };
    match &root.renderer {
        Renderer::Helm(release) => vec![Outcome {
            release,
            rendered: Ok((root, &decoded.source.text)),
        }],
        Renderer::Kustomize(inputs) => Vec::from_iter(inputs.charts.iter().map(|chart| {
            Outcome {
                release: &chart.release,
                rendered: chart
                    .output
                    .as_deref()
                    .map(|text| (root, text))
                    .map_err(why_not),
            }
        })),
        Renderer::Directory(_) => Vec::new(),
    }
}

fn why_not(reason: &NotRendered) -> WhyNot {
    WhyNot::new(reason.to_string(), reason.help())
}

/// Also returns the file and line of each of its switches, whether or not that is an entry.
fn of_release(
    outcome: &Outcome,
    written: &WrittenValues,
    cache: &RepositoryCache,
) -> (Vec<Covered>, Vec<(String, u32)>) {
    let Outcome { release, rendered } = outcome;
    let values = release.merged_values();
    let output = rendered
        .as_ref()
        .map_or(Vec::new(), |(_, text)| definitions::find(text));
    let mut switches = switches::that_are_on(&values);
    if !output.is_empty() {
        whole_autoscalers(&values, &mut Vec::new(), &mut switches);
    }
    let entry = |location: &Location, kind: &str, why_not: Option<WhyNot>| Covered {
        file: location.file.clone(),
        line: location.line,
        kind: kind.into(),
        judged: why_not.is_none(),
        roots: match rendered {
            Ok((root, _)) if why_not.is_none() => [root.id.name()].into(),
            _ => BTreeSet::new(),
        },
        why_not,
    };
    let (mut entries, mut lines) = (Vec::new(), Vec::new());
    for keys in switches {
        let location = written.find(release, &keys).map(|it| it.location());
        lines.extend(location.as_ref().map(|it| (it.file.clone(), it.line)));
        let meant = switches::kind_of(&keys.join("."));
        let kind = output
            .iter()
            .map(|it| &*it.kind)
            .max_by_key(|kind| *kind == meant);
        let why_not = match (template_of(&release.chart, &keys, cache), rendered, kind) {
            (Template::Here, ..) | (Template::InTheCache, Ok(_), None) => continue,
            (_, Err(why_not), _) => Some(why_not.clone()),
            (Template::InTheCache, ..) => None,
            (Template::Absent, ..) => Some(WhyNot::new(
                "it is for a dependency that is neither here nor in the cache",
                NotRendered::NotInCache.help(),
            )),
        };
        // A default of a chart from elsewhere is no line of this repository.
        let is_given = |it: &Json| value_at(it, &keys).is_some();
        let layers = release.values.all_layers();
        let location = location.or_else(|| {
            let is_own = layers.iter().any(|layer| is_given(&layer.to_json()));
            written.declaration(release).filter(|_| is_own)
        });
        let kind = kind.filter(|_| why_not.is_none()).unwrap_or(meant);
        entries.extend(location.map(|location| entry(&location, kind, why_not)));
    }
    if let Some(first) = output.first()
        && release.chart.remote.is_some()
        && entries.is_empty()
    {
        entries.extend(
            written
                .declaration(release)
                .map(|it| entry(&it, &first.kind, None)),
        );
    }
    if rendered
        .as_ref()
        .is_ok_and(|(root, _)| root.lineage.is_context)
    {
        entries.clear();
    }
    (entries, lines)
}

/// Some charts take whole objects as values. This gives the keys of each autoscaler's `kind`.
fn whole_autoscalers(values: &Json, keys: &mut Keys, found: &mut Vec<Keys>) {
    let is_an_object = !values["spec"].is_null();
    for (key, child) in children(values) {
        keys.push(key);
        if is_an_object
            && keys.ends_with(&["kind".into()])
            && kinds::autoscalers().any(|it| child == it.name)
        {
            found.push(keys.clone());
        }
        whole_autoscalers(child, keys, found);
        keys.pop();
    }
}

fn template_of(chart: &Chart, keys: &[Text], cache: &RepositoryCache) -> Template {
    if chart.files.is_empty() {
        return Template::Absent;
    }
    if chart.remote.is_some() {
        return Template::InTheCache;
    }
    let is_under = |name: &str| {
        keys.first()
            .is_some_and(|it| chart.keys_of(name).contains(&&**it))
    };
    if let Some(subchart) = chart.subcharts.iter().find(|it| is_under(&it.name)) {
        return template_of(subchart, &keys[1..], cache);
    }
    if chart.absent.iter().any(|(name, _)| is_under(name)) {
        return Template::Absent;
    }
    // A chart that has no autoscaler of its own may take one from a library.
    let mut own = chart.sources();
    own.retain(|file| chart.remote_with(file).is_none());
    if !definitions_in(&own, &cache.scans).is_empty() {
        Template::Here
    } else if !chart.absent.is_empty() {
        Template::Absent
    } else if chart.subcharts.iter().any(|it| it.remote.is_some()) {
        Template::InTheCache
    } else {
        Template::Here
    }
}

/// What the releases account for.
struct Used<'a> {
    /// By their real paths.
    files: HashSet<PathBuf>,
    deployers: HashSet<&'a Text>,
    lines: HashSet<(String, u32)>,
}

/// The switches of helmfile, Terraform and whatever else installs charts in a way that is not followed here.
fn of_no_release(
    file: &File,
    used: &Used,
    written: &WrittenValues,
    cache: &RepositoryCache,
) -> Vec<Covered> {
    if file.is_context
        || file.is_under_a_chart
        || file.role == Role::InChart
        || !cache.scans.of(&file.path).mentions.switch
        || used.files.contains(&file.real)
        || cache.is_a_sample(&file.path)
    {
        return Vec::new();
    }
    let Some(source) = Source::reopen(&file.path).filter(may_hold_values) else {
        return Vec::new();
    };
    let name = shown(&file.path);
    let mut switches = scan::find(&source.text);
    switches.retain(|switch| {
        let mut entries = written.with_key(&file.path, &source.text[switch.bytes.clone()]);
        entries.retain(|it| !it.entry.is_a_pair && it.location().line == switch.line);
        let is_accounted_for = entries
            .iter()
            .any(|it| !it.entry.may_be_among_values() || used.deployers.contains(&it.entry.object));
        // A parameter has its name on one line and its value on the next.
        let mut lines = switch.line..=switch.line + u32::from(entries.is_empty());
        !is_accounted_for && !lines.any(|line| used.lines.contains(&(name.clone(), line)))
    });
    let why_not = WhyNot::new(
        "these values switch it on in a chart that is not rendered here",
        RENDER_IT,
    );
    let entry = |switch: definitions::Definition| Covered {
        file: name.clone(),
        line: switch.line,
        kind: switch.kind,
        judged: false,
        roots: BTreeSet::new(),
        why_not: Some(why_not.clone()),
    };
    switches.into_iter().map(entry).collect()
}

/// Clouds and other programs have settings called `autoscaling` too.
fn may_hold_values(Source { path, text, .. }: &Source) -> bool {
    let has = |words: &[&str]| {
        words
            .iter()
            .any(|it| text.contains(it) || is_in_path(path, it))
    };
    if has_extension(path, &["tf", "hcl"]) {
        return has(&["helm", "maxReplica"]);
    }
    has(&["helm", "values", "maxReplica", "minReplica"]) || has_extension(path, &["gotmpl"])
}

fn is_in_path(path: &Path, word: &str) -> bool {
    path.to_string_lossy().contains(word)
}
