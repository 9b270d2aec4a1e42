//! Files as people save them, and files that nobody should.

use crate::repository::*;

#[test]
fn how_a_file_was_saved_changes_neither_finding_nor_column() {
    let spec = "scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}, maxReplicas: 9";
    let metadata =
        "metadata: {name: api, annotations: {note: é日本, scaleguard.dev/max-replicas: '6'}}";
    let line = format!(
        "{{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, {metadata}, spec: {{{spec}}}}}"
    );
    let column = line[..line.rfind('9').unwrap()].chars().count() + 1;
    for (clean, row) in [(format!("{line}\n"), 1), (format!("# café\n\n{line}\n"), 3)] {
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let utf16 =
            |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
        for saved in [
            clean.into_bytes(),
            windows.clone().into_bytes(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ] {
            let repository =
                Repository::of(&[("deployment.yaml", &DEPLOYMENT.replace("500m", "0.5"))]);
            let report = repository.write("Café.YML", saved).report(".", 1);
            let errors = items(&report["findings"])
                .iter()
                .filter(|finding| finding["severity"] == "error")
                .cloned()
                .collect();
            let finding = only(&errors);
            assert_eq!(
                (place(finding), &finding["location"]["column"]),
                (("Café.YML", row), &column.into())
            );
        }
    }
}

#[test]
fn what_kubernetes_would_refuse_is_named() {
    for (manifest, cause) in [
        (hpa_up_to("\"10\""), "quote"),
        (
            DEPLOYMENT.replace(
                "{requests: {cpu: 500m}}",
                "\n            requests:\n              cpu: 0,5",
            ),
            "0.5",
        ),
        (HPA.replace("  minReplicas", "\tminReplicas"), "tab"),
    ] {
        let run =
            Repository::of(&[("app.yaml", &manifest), ("hpa.yaml", HPA)]).lint(". --format github");
        let names_it =
            |line: &str| line.starts_with("::error file=app.yaml,") && line.contains(cause);
        assert!(
            run.status != 0 && run.stdout.lines().any(names_it),
            "{cause}: {run:?}"
        );
    }
}

#[test]
fn input_past_a_limit_is_refused_with_the_limit() {
    let nested =
        |levels: usize| format!("kind: X\na: {}{}", "[".repeat(levels), "]".repeat(levels));
    let aliased = |levels: usize| {
        let lists = (1..=levels).map(|level| {
            format!(
                "a{level}: &a{level} [{}]\n",
                format!("*a{},", level - 1).repeat(10)
            )
        });
        format!("kind: X\na0: &a0 x\n{}", lists.collect::<String>())
    };
    let repository = Repository::of(&[("deep.yaml", &nested(100)), ("wide.yaml", &aliased(4))]);
    assert_eq!(repository.report(".", 0)["summary"]["skipped"], 2);
    repository
        .write("deep.yaml", nested(200))
        .write("wide.yaml", aliased(12));
    fs::File::create(repository.path("huge.yaml"))
        .unwrap()
        .set_len((256 << 20) + 1)
        .unwrap();
    for (file, limit) in [
        ("deep.yaml", "128"),
        ("wide.yaml", "200000"),
        ("huge.yaml", "256 MiB"),
    ] {
        let report = repository.report(file, 2);
        assert!(
            text(&only(&report["errors"])["message"])
                .replace(',', "")
                .contains(limit),
            "{report:#}"
        );
    }
}

#[test]
fn symlink_loops_end_and_each_file_is_read_once() {
    let repository = Repository::broken();
    for (link, target) in [
        ("here", "."),
        ("again.yaml", "hpa.yaml"),
        ("ping", "pong"),
        ("pong", "ping"),
    ] {
        std::os::unix::fs::symlink(target, repository.path(link)).unwrap();
    }
    let report = repository.report(".", 1);
    assert_eq!(
        (
            text(&only(&report["findings"])["rule"]),
            &report["summary"]["files"]
        ),
        ("budget-exceeded", &2.into())
    );
}

#[test]
fn a_named_pipe_is_read_once() {
    let repository = Repository::of(&[]);
    let pipe = repository.path("pipe");
    run(Command::new("mkfifo").arg(&pipe));
    let release = super::deployers::release("web", 1).to_string();
    let writer = std::thread::spawn(move || fs::write(pipe, joined(&[HPA, &release, "kind: ["])));
    assert_eq!(coverage(&repository.report("pipe", 2)), ["pipe:2"]);
    writer.join().unwrap().unwrap();
}

#[test]
fn context_is_no_input() {
    let repository = Repository::of(&[("context/hpa.yaml", HPA), ("apps/empty.yaml", "")]);
    let report = repository.report("apps --with context", 2);
    assert!(text(&only(&report["errors"])["message"]).starts_with("no input"));
}
