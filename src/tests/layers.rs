//! Holds the source to the layout in docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::{Item, UseTree, Visibility};

use crate::model::kinds::{self, Watched};
use crate::rules::RuleSet;

/// Each layer imports only those before it.
const LAYERS: [&str; 24] = [
    "text",
    "redact",
    "document",
    "model",
    "hpa",
    "index",
    "rules",
    "policy",
    "engine",
    "admission",
    "progress",
    "repository",
    "lint",
    "cluster",
    "usage",
    "fix",
    "budgets",
    "change",
    "report",
    "server",
    "simulate",
    "diagnose",
    "cli",
    "fuzz",
];

/// Layers that know nothing of each other, although their order would allow it.
const APART: [(&str, &str); 4] = [
    ("repository", "rules"),
    ("repository", "policy"),
    ("repository", "engine"),
    ("cluster", "repository"),
];

/// What no layer before `repository` may import.
const INPUT_AND_OUTPUT: [&str; 7] = [
    "std::fs",
    "std::net",
    "std::process",
    "tokio",
    "axum",
    "reqwest",
    "kube::Client",
];

/// The paths that each file imports, by the file's module path, such as `index::view`. Paths in this crate have no `crate::`.
#[derive(Default)]
struct Imports {
    by_module: BTreeMap<String, Vec<String>>,
    /// From the short path that a `pub use` makes to the one that it stands for.
    reexports: BTreeMap<String, String>,
}

impl Imports {
    fn read() -> Imports {
        let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let mut imports = Imports::default();
        for entry in ignore::Walk::new(&src) {
            let path = entry.unwrap().into_path();
            let relative = path.strip_prefix(&src).unwrap().to_str().unwrap();
            let Some(stem) = relative.strip_suffix(".rs") else {
                continue;
            };
            if stem != "main" && !stem.starts_with("tests") {
                let module = stem.trim_end_matches("/mod").replace('/', "::");
                imports.add_file(&module, &std::fs::read_to_string(&path).unwrap());
            }
        }
        assert!(imports.by_module.len() > 100, "the source was not found");
        imports
    }

    fn add_file(&mut self, module: &str, text: &str) {
        let items = syn::parse_file(text).unwrap().items;
        let is_child = |name: &str| {
            items
                .iter()
                .any(|item| matches!(item, Item::Mod(child) if child.ident == name))
        };
        let mut paths = Vec::new();
        for item in &items {
            let Item::Use(statement) = item else { continue };
            for written in leaves(&statement.tree) {
                let path = absolute(module, &written, is_child(first_segment(&written)));
                if !matches!(statement.vis, Visibility::Inherited) {
                    let name = path.rsplit("::").next().unwrap();
                    self.reexports
                        .insert(format!("{module}::{name}"), path.clone());
                }
                paths.push(path);
            }
        }
        self.by_module.insert(module.into(), paths);
    }

    /// The file that defines what `path` names. `None` for another crate's.
    fn file_of<'a>(&'a self, path: &'a str) -> Option<&'a str> {
        let mut path = self.reexports.get(path).map_or(path, String::as_str);
        while !self.by_module.contains_key(path) {
            path = path.rsplit_once("::")?.0;
        }
        Some(path)
    }

    /// Every pair of a file and one that it imports.
    fn edges(&self) -> BTreeSet<(&str, &str)> {
        let mut edges = BTreeSet::new();
        for (module, paths) in &self.by_module {
            let files = paths.iter().filter_map(|path| self.file_of(path));
            edges.extend(
                files
                    .filter(|file| file != module)
                    .map(|file| (module.as_str(), file)),
            );
        }
        edges
    }
}

fn leaves(tree: &UseTree) -> Vec<String> {
    match tree {
        UseTree::Path(path) => leaves(&path.tree)
            .iter()
            .map(|rest| format!("{}::{rest}", path.ident))
            .collect(),
        UseTree::Group(group) => group.items.iter().flat_map(leaves).collect(),
        UseTree::Name(name) => vec![name.ident.to_string()],
        UseTree::Rename(rename) => vec![rename.ident.to_string()],
        UseTree::Glob(_) => vec!["*".into()],
    }
}

fn absolute(module: &str, written: &str, starts_at_a_child: bool) -> String {
    let is_relative = starts_at_a_child || ["self", "super"].contains(&first_segment(written));
    let mut path: Vec<_> = if is_relative {
        module.split("::").collect()
    } else {
        Vec::new()
    };
    for segment in written.split("::") {
        match segment {
            "crate" | "self" => {}
            "super" => path.truncate(path.len() - 1),
            name => path.push(name),
        }
    }
    path.join("::")
}

fn first_segment(path: &str) -> &str {
    path.split("::").next().unwrap()
}

fn rank(module: &str) -> usize {
    let layer = first_segment(module);
    LAYERS
        .iter()
        .position(|known| *known == layer)
        .unwrap_or_else(|| panic!("{layer} is in no layer"))
}

#[test]
fn imports_follow_the_layers() {
    let imports = Imports::read();
    let edges = imports.edges();
    let is_rule = |module: &str| module.starts_with("rules::checks::");
    let mut faults = Vec::new();
    for &(from, to) in &edges {
        if rank(to) > rank(from) || APART.contains(&(first_segment(from), first_segment(to))) {
            faults.push(format!("{from} imports {to}, which points up"));
        }
        if is_rule(to) && (is_rule(from) || from.starts_with("rules::support")) {
            faults.push(format!("{from} imports the rule {to}"));
        }
    }
    for (module, paths) in &imports.by_module {
        for path in paths {
            let does_io = INPUT_AND_OUTPUT
                .iter()
                .any(|prefix| path.starts_with(prefix));
            if does_io && rank(module) < rank("repository") {
                faults.push(format!("{module} imports {path}, but must do no I/O"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_id_that_names_a_rule_finds_one() {
    let rules = RuleSet::built_in();
    for id in rules.iter().flat_map(|rule| rule.symptom_of) {
        assert!(rules.get(id).is_some(), "{id} is no rule");
    }
}

#[test]
fn a_kind_is_watched_for_rules_exactly_if_one_reads_it() {
    let rules = RuleSet::built_in();
    for kind in kinds::ALL {
        let is_for_rules = [Watched::ForRules, Watched::ForReferences].contains(&kind.watched);
        let is_read = rules.iter().any(|rule| rule.reads.contains(kind));
        assert_eq!(is_for_rules, is_read, "{}", kind.name);
    }
}
