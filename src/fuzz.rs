//! Gives any text to the parsers, and to the editor behind `--fix`. None may panic, hang or run out of memory.
//!
//! `scripts/fuzz.sh` runs a target under libFuzzer. The inputs in `tests/fuzz/TARGET/` are its seeds, and run as a test.

use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use jsonptr::PointerBuf;
use serde_json::{Value as Json, json};

use crate::admission::reply::response::reply;
use crate::admission::request::change::Change;
use crate::admission::request::parse::Request;
use crate::admission::state::ClusterState;
use crate::cli::policy_file;
use crate::document::private::PrivateValues;
use crate::engine::Checker;
use crate::engine::scope::Scope;
use crate::fix::editor;
use crate::model::amount::{self, Amount};
use crate::model::edit::Edit;
use crate::model::keda::promql::Query;
use crate::model::keda::{cron, formula};
use crate::model::quantity::Quantity;
use crate::model::setting::{self, Setting};
use crate::policy::Policy;
use crate::report::{Fleet, Format, Report, Style};
use crate::repository::deployers::argocd::go_template;
use crate::repository::deployers::flux::substitute::Variables;
use crate::repository::find::scan::mentions::Mentions;
use crate::repository::find::scan::{definitions, switches};
use crate::repository::locate::template_lines;
use crate::repository::render::helm::values::children;
use crate::repository::root::AfterRendering;
use crate::repository::source::{Placeholders, Source};
use crate::rules::context::Environment;
use crate::simulate::csv;
use crate::{redact, text};

type Target = fn(&str);

const TARGETS: [(&str, Target); 8] = [
    ("manifests", manifests),
    ("templates", templates),
    ("go-templates", go_templates),
    ("fields", fields),
    ("policies", policies),
    ("loads", loads),
    ("reviews", reviews),
    ("edits", edits),
];

#[cfg(feature = "fuzz")]
libfuzzer_sys::fuzz_target!(
    // libFuzzer's own hook would also stop at a panic that the program catches.
    init: drop(std::panic::take_hook()),
    |text: &str| {
        static NAME: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap_or_default());
        let (_, target) = TARGETS.iter().find(|(name, _)| *name == *NAME).expect("FUZZ_TARGET names a target");
        target(text);
    }
);

static POLICY: LazyLock<Arc<Policy>> = LazyLock::new(|| {
    policy_file::load("strict".as_ref())
        .expect("it is built in")
        .into()
});

/// From YAML or JSON to a report with snippets.
fn check(policy: &Policy, text: &str) {
    let source = Source::of("input.yaml", text);
    let contents = source.contents("shop", Placeholders::Unknown);
    let checker = Checker {
        policy,
        environment: &Environment::offline(Timestamp::UNIX_EPOCH),
        user: None,
    };
    let results = checker.check_scope(&Scope::of(&contents.objects));
    let report = Report::new(&results, &[source], &contents, &policy.rules);
    let style = Style {
        format: Format::Text,
        fail_on: None,
        explain_unchecked: true,
        all_warnings: true,
        include_exempted: false,
        group_by: None,
    };
    report
        .write(&Fleet::of(&[], checker), style, &mut Vec::new())
        .expect("writing to memory cannot fail");
}

fn manifests(text: &str) {
    check(&POLICY, text);
}

/// All that reads a file which need not parse.
fn templates(text: &str) {
    Mentions::of(text);
    PrivateValues::in_text(text);
    for found in [definitions::find(text), switches::find(text)].concat() {
        assert!(text.get(found.bytes).is_some());
    }
    let sources = [Source::of("template.yaml", text)];
    for line in template_lines::of(&sources[0], &sources) {
        line.value();
    }
    let variables = Variables {
        known: [("A".into(), "größe".into()), ("EMPTY".into(), "".into())].into(),
        may_be_more: false,
    };
    variables.apply(text);
}

fn go_templates(text: &str) {
    let parameters =
        json!({"name": "größe", "count": 3, "list": ["a", 2], "map": {"key": "value"}});
    go_template::render(text, &parameters).ok();
}

/// The small languages that one field can hold.
fn fields(text: &str) {
    if let Ok(printed) = Amount::parse(text).map(|it| it.to_string())
        && printed.chars().count() <= amount::LONGEST
    {
        assert_eq!(Amount::parse(&printed).unwrap().to_string(), printed);
    }
    text.parse::<Quantity>().map(Quantity::milli).ok();
    Query::parse(text).ok();
    formula::mistake(text);
    formula::unknown_name(text, &["a"]);
    cron::check_schedule(text).ok();
    Setting::of_variable("DATABASE_URL", text);
    setting::expand(text, |_| Ok::<_, ()>(7)).ok();
    text::parse_duration(text);
    redact::quoted(text);
    redact::tool_error(text, &["hunter2".into()], "charts/api");
}

/// With their custom rules.
fn policies(text: &str) {
    if let Ok(policy) = policy_file::read(&Source::of("policy.yaml", text)) {
        check(&policy, include_str!("../tests/fuzz/manifests/shop"));
    }
}

fn loads(text: &str) {
    csv::of(&Source::of("load.csv", text)).ok();
}

fn reviews(text: &str) {
    static CLUSTER: LazyLock<ClusterState> = LazyLock::new(|| {
        let source = Source::of("", include_str!("../tests/fuzz/manifests/shop"));
        let objects = source.contents("shop", Placeholders::Literal).objects;
        let mut state = ClusterState::default();
        state.index = objects.into_iter().collect();
        state
    });
    let Ok(request) = serde_json::from_str::<Request>(text) else {
        return;
    };
    if let Ok(Some(mut change)) = Change::of(&request, &POLICY, &*CLUSTER) {
        let verdict = change.decide_on(&CLUSTER, Timestamp::UNIX_EPOCH);
        reply(&request, Some(&change), &verdict, Timestamp::UNIX_EPOCH);
    }
}

/// Each kind of edit, on some fields of a document.
fn edits(text: &str) {
    let Some(tree) = editor::tree(text) else {
        return;
    };
    let fields = fields_of(&tree, &PointerBuf::root());
    for field in fields.iter().step_by(fields.len() / 3 + 1) {
        let path = || field.clone();
        for edit in [
            Edit::replace(path(), "it's new"),
            Edit::replace(path(), json!({"a": [{"b": 1}]})),
            Edit::add(field.with_trailing_token("added"), 300),
            Edit::Remove { path: path() },
            Edit::rename(path(), "renamed"),
            Edit::Move {
                from: path(),
                path: PointerBuf::from_tokens(["moved"]),
            },
        ] {
            let edits = [edit];
            editor::edit(text, &edits).ok();
            editor::edit_inline(text, field, &edits).ok();
        }
    }
}

/// Each field comes after those below it.
fn fields_of(value: &Json, at: &PointerBuf) -> Vec<PointerBuf> {
    let mut fields = Vec::new();
    for (key, child) in children(value) {
        let field = at.with_trailing_token(key.as_str());
        fields.extend(fields_of(child, &field));
        fields.push(field);
    }
    fields
}

#[test]
fn every_kept_input_passes() {
    for (name, target) in TARGETS {
        let folder = format!("{}/tests/fuzz/{name}", env!("CARGO_MANIFEST_DIR"));
        for file in std::fs::read_dir(folder).unwrap() {
            let file = file.unwrap().path();
            println!("{}", file.display());
            // The fuzzer hands a target the start of its input that is UTF-8, but saves all of it.
            let bytes = std::fs::read(file).unwrap();
            target(bytes.utf8_chunks().next().map_or("", |it| it.valid()));
        }
    }
}
