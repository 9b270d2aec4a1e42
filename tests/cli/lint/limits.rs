//! Trees that would take for ever, or take all the memory.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::repository::*;

/// Thirty folders, each with two links to the next, make a billion ways to the last.
fn link_twice(repository: &Repository, under: &str) {
    for level in 0..30 {
        fs::create_dir_all(repository.path(&format!("{under}/{level}"))).unwrap();
        for name in ["a", "b"] {
            let link = repository.path(&format!("{under}/{level}/{name}"));
            symlink(format!("../{}", level + 1), link).unwrap();
        }
    }
}

#[test]
fn a_folder_that_many_links_lead_to_is_read_once() {
    let repository = Repository::of(&[("deep/30/hpa.yaml", &hpa_up_to(9))]);
    link_twice(&repository, "deep");
    only(&repository.report(".", 1)["coverage"]);
    // To leave out the files behind a link is not to leave them out where they are.
    only(&repository.report(". --exclude **/a/*.yaml", 1)["coverage"]);
}

#[test]
fn a_chart_reads_a_folder_through_each_link_up_to_a_limit() {
    let Some(repository) = Repository::chart() else {
        return;
    };
    let sum = "{{ add (.Files.Get \"a/max\") (.Files.Get \"b/max\") }}";
    repository
        .write("shared/max", "4")
        .write("charts/api/templates/hpa.yaml", hpa_up_to(sum));
    for name in ["a", "b"] {
        symlink("../../shared", repository.path("charts/api").join(name)).unwrap();
    }
    assert!(text(&only(&repository.report(".", 1)["findings"])["message"]).contains('8'));

    repository.write("charts/api/files/30/a", "");
    link_twice(&repository, "charts/api/files");
    let report = repository.report(".", 0);
    assert!(
        not_read(&report)
            .concat()
            .contains("its links repeat more than 2000 files"),
        "{report}"
    );
}

#[test]
fn dependencies_that_charts_share_are_rendered_up_to_a_limit() {
    for (count, aliases, is_cut) in [(4, 1, false), (30, 1, true), (30, 2, true)] {
        let last = format!("c{}/templates/hpa.yaml", count - 1);
        let Some(repository) = Repository::with_tools(&[(&last, &hpa_up_to(9))]) else {
            return;
        };
        for number in 0..count {
            let next = (number + 1..count).take(2 / aliases);
            let dependencies = next.flat_map(|next| {
                (0..aliases).map(move |alias| json!({"name": format!("c{next}"), "alias": format!("c{next}-{alias}"), "repository": format!("file://../c{next}")}))
            });
            let chart = json!({"apiVersion": "v2", "name": format!("c{number}"), "version": "1.0.0", "dependencies": Vec::from_iter(dependencies)});
            repository.write(&format!("c{number}/Chart.yaml"), chart.to_string());
        }
        let report = repository.lint("c0 --format json").json();
        assert_eq!(
            not_read(&report)
                .concat()
                .contains("repeat more than 256 times"),
            is_cut,
            "{report}"
        );
        assert_eq!(
            findings(&report).concat().contains("budget-exceeded"),
            aliases == 1,
            "{report}"
        );
    }
}

#[test]
fn helm_is_stopped_at_each_of_its_limits() {
    let mut limits = vec![("{{ fail (repeat 9000000 \"x\") }}", "8 MiB of errors")];
    if cfg!(target_os = "linux") {
        limits.push(("{{ repeat 3000000000 \"x\" }}", "1024 MiB of memory"));
    }
    for (template, limit) in limits {
        let Some(repository) = Repository::chart() else {
            return;
        };
        let report = repository
            .write("charts/api/templates/a.yaml", template)
            .report(".", 2);
        let expected = format!("helm was stopped, since it passed the limit of {limit}");
        assert_eq!(only(&report["errors"])["message"], expected);
    }
}

#[test]
fn a_tool_that_prints_without_end_is_stopped() {
    let mut repository = Repository::of(&[
        ("app/kustomization.yaml", "resources: [hpa.yaml]"),
        ("app/hpa.yaml", HPA),
    ]);
    fs::create_dir(repository.path("bin")).unwrap();
    symlink("/usr/bin/yes", repository.path("bin/kustomize")).unwrap();
    repository.programs = vec![repository.path("bin")];
    let report = repository.report("app", 2);
    assert!(text(&only(&report["errors"])["message"]).ends_with("the limit of 256 MiB of output"));
}
