//! What a manifest says stays text in every format.

use serde_json::Value;

use crate::support::binary::{FORMATS, Run, lint_command, scaleguard};
use crate::support::input::{folder, list};
use crate::support::json::{items, text};
use crate::support::objects::{Vary, budget, deployment, hpa};

const NAME: &str = "::error::a\u{fffe}b\u{202e}c\u{200f}d##[error]e##vso[task.complete]f\u{9b}";

#[test]
fn a_name_gives_no_runner_a_command_and_reorders_no_text() {
    let workload = deployment(NAME, NAME).without("/spec/template/spec/containers/0/resources");
    let autoscaler = hpa(NAME, NAME).annotated("scaleguard.dev/uses", &format!("{NAME}=1"));
    // YAML allows some of these characters only as escapes.
    let manifests = list([&workload, &autoscaler, &budget(NAME, 100)])
        .replace('\u{fffe}', "\\ufffe")
        .replace('\u{9b}', "\\u009b");
    let files = folder(&[("::notice::##[group].json", &manifests)]);

    let mut commands: Vec<_> = FORMATS
        .iter()
        .map(|format| lint_command(&[".", "--format", format]))
        .collect();
    commands.push(lint_command(&[".", "--group-by", "namespace"]));
    for args in [
        "simulate .",
        "simulate . --format json",
        "diagnose hpa/NAME --from .",
        "diagnose NAME --from . --format json",
        "view --from .",
        "budgets --from .",
        "budgets --from . --format json",
    ] {
        let mut command = scaleguard();
        command.args(args.split(' ').map(|arg| arg.replace("NAME", NAME)));
        commands.push(command);
    }
    for mut command in commands {
        let run = Run::of(command.current_dir(&files), "");
        assert!(
            run.status < 2 && run.stdout.contains("error"),
            "{command:?}: {run:?}"
        );
        let shown = run.stdout + &run.stderr;
        for part in [
            "\u{fffe}", "\u{202e}", "\u{200f}", "\u{9b}", "##[", "##vso[",
        ] {
            assert!(!shown.contains(part), "{command:?} shows {part:?}: {shown}");
        }
        assert!(
            !shown
                .lines()
                .any(|line| line.trim_start().starts_with("::error::")
                    || line.trim_start().starts_with("::notice::")),
            "{command:?}: {shown}"
        );
    }

    let report: Value = Run::of(
        lint_command(&[".", "--format=json"]).current_dir(&files),
        "",
    )
    .json();
    assert!(
        items(&report["findings"])
            .iter()
            .all(|finding| text(&finding["object"]["name"]) == NAME)
    );
}
