//! `lint --base`: what a change does.

use serde_json::json;

use super::values::shared_chart;
use crate::repository::*;
use crate::support::objects::{
    USES, Vary, budget, deployment, hpa, pool_in_config_map, pool_settings,
};

fn up_to(name: &str, max: u64) -> Value {
    hpa("shop", name).with("/spec/maxReplicas", max)
}

/// 270 of 427 connections: `api` has 12 x 10, `mail` 6 x 10 from a ConfigMap, and `web` 9 x 10. Each is an Application.
fn shop() -> Repository {
    let mut repository = Repository::of(&[("budget.yaml", &budget("orders-db", 427).to_string())]);
    for (name, max) in [("api", 12), ("mail", 6), ("web", 9)] {
        let deployer = application(name, &format!("path: apps/{name}"), "{}")
            .replace("name: prod,", "name: prod-eu,");
        repository
            .write(&format!("argocd/{name}.yaml"), deployer)
            .write(
                &format!("apps/{name}/deployment.yaml"),
                pool_in_config_map("shop", name, "orders-db").to_string(),
            )
            .write(
                &format!("apps/{name}/settings.yaml"),
                pool_settings("shop", name, 10).to_string(),
            )
            .write(
                &format!("apps/{name}/hpa.yaml"),
                up_to(name, max).to_string(),
            );
    }
    repository.commit();
    repository
}

fn is_one_quiet_line(run: &Run) -> bool {
    run.status == 0
        && run.stdout.lines().count() == 1
        && run.stdout.contains("No change to scaling")
}

#[test]
fn a_reviewer_sees_each_budget_move_and_who_moves_it() {
    let repository = shop();
    repository
        .write("apps/api/hpa.yaml", up_to("api", 16).to_string())
        .write(
            "apps/mail/settings.yaml",
            pool_settings("shop", "mail", 20).to_string(),
        );
    let changes = &repository.report(". --base main", 0)["changes"];
    let moved = only(&changes["budgets"]);
    assert_eq!(
        (text(&moved["name"]), text(&moved["cluster"])),
        ("orders-db", "prod-eu")
    );
    assert_eq!(
        [&moved["before"], &moved["after"], &moved["available"]],
        [270, 370, 427]
    );
    let consumers = items(&moved["consumers"])
        .iter()
        .map(|it| json!([it["object"]["name"], it["before"], it["after"]]));
    assert_eq!(
        Value::from_iter(consumers),
        json!([["mail", 60, 120], ["api", 120, 160]])
    );
    let changed = only(&changes["autoscalers"]);
    assert_eq!(
        [&changed["change"], &changed["roots"][0]],
        ["changed", "Application/api"]
    );
    assert_eq!(
        changed["fields"],
        json!([{"name": "maxReplicas", "before": 12, "after": 16}])
    );

    let commit = &text(&changes["base"])[..7];
    for format in ["text", "markdown"] {
        let shown = repository
            .lint(&format!(". --base main --format {format}"))
            .stdout;
        insta::assert_snapshot!(
            format!("change_as_{format}"),
            shown.replace(commit, "1a2b3c4")
        );
    }
}

#[test]
fn only_who_grew_is_blamed_and_an_exemption_lets_that_pass() {
    let mut repository = shop();
    let grown = up_to("api", 40);
    repository.write("apps/api/hpa.yaml", grown.to_string());
    assert_eq!(items(&repository.report(".", 1)["findings"]).len(), 3);
    let report = repository.report(". --base main", 1);
    assert_eq!(
        findings(&report),
        ["error budget-exceeded shop/api in Application/api"]
    );

    let exempted = grown
        .annotated("scaleguard.dev/ignore", "budget-exceeded")
        .annotated("scaleguard.dev/ignore-reason", "the sale")
        .annotated("scaleguard.dev/ignore-until", "2999-01-01");
    let report = repository
        .write("apps/api/hpa.yaml", exempted.to_string())
        .report(". --base main", 0);
    let waiver = only(&report["changes"]["waivers"]);
    assert!(
        waiver["kind"] == "exemption" && text(&waiver["message"]).ends_with("the sale"),
        "{waiver}"
    );

    // Others may still shrink, and nobody may grow.
    repository
        .commit()
        .write("apps/web/hpa.yaml", up_to("web", 8).to_string())
        .report(". --base main", 0);
    repository
        .write("apps/web/hpa.yaml", up_to("web", 10).to_string())
        .report(". --base main", 1);
}

#[test]
fn what_is_fixed_and_what_loosens_the_checks_are_listed() {
    let mut repository = shop();
    let pinned = pool_in_config_map("shop", "api", "orders-db").with("/spec/replicas", 3);
    repository
        .write("apps/api/deployment.yaml", pinned.to_string())
        .write("known.json", r#"{"version": 1}"#);
    repository.commit();
    repository
        .write(
            "apps/api/deployment.yaml",
            deployment("shop", "api").to_string(),
        )
        .write(
            "apps/web/deployment.yaml",
            deployment("shop", "web")
                .annotated(USES, "orders-db=1")
                .to_string(),
        )
        .write("budget.yaml", budget("orders-db", 500).to_string())
        .write(".scaleguard.yaml", POLICY)
        .write("known.json", r#"{"version": 1, "findings": []}"#);
    let changes = &repository.report(". --base main --baseline known.json", 0)["changes"];
    let fixed = only(&changes["fixed"]);
    assert_eq!(
        (text(&fixed["rule"]), place(fixed).0),
        ("replicas-pinned", "apps/api/deployment.yaml")
    );
    let waivers: Vec<_> = items(&changes["waivers"])
        .iter()
        .map(|it| text(&it["message"]))
        .collect();
    assert_eq!(
        waivers,
        [
            "The policy .scaleguard.yaml is added",
            "The baseline known.json is edited",
            "DownstreamBudget orders-db now allows 500 connections, not 427",
            "Deployment shop/api no longer claims orders-db: the totals here leave it out, but the webhook still counts it at first",
            "Deployment shop/web changes its claim on orders-db from env.DB_POOL to 1",
        ]
    );
}

#[test]
fn a_renamed_file_or_folder_is_no_change_and_neither_is_an_old_fault() {
    let Some(mut fleet) = Repository::fleet() else {
        return;
    };
    fleet
        .write("base/hpa.yaml", hpa_up_to(9))
        .write("charts/api/values-prod.yaml", "max: 9")
        .write(
            "plain/all.yaml",
            joined(&[&without_request(), HPA])
                .replace("api", "web")
                .replace("webVersion", "apiVersion"),
        )
        .write("broken/hpa.yaml", "kind: HorizontalPodAutoscaler\n[");
    fleet.commit();
    fleet.report(".", 2);
    for step in [
        "mv overlays environments",
        "mv charts/api/values-prod.yaml charts/api/values-live.yaml",
        "mv charts helm",
        "mv plain/all.yaml all.yaml",
        "mv broken later",
    ] {
        fleet.git(step);
        for format in ["text", "markdown", "github"] {
            let run = fleet.lint(&format!(". --base main --format {format}"));
            assert!(is_one_quiet_line(&run), "{step}: {run:?}");
        }
    }
    fleet
        .git("mv all.yaml later/all.yaml")
        .write("later/kustomization.yaml", "resources: [all.yaml]");
    assert!(is_one_quiet_line(&fleet.lint(". --base main")));

    // The same paths name the same things from a folder below, and from the root of the file system.
    let mut from_below = fleet.scaleguard(&["lint", "--base=main", "prod"]);
    assert!(is_one_quiet_line(&Run::of(
        fleet
            .git("mv environments overlays")
            .scaleguard(&["lint", "--base=main"])
            .arg(fleet.path("overlays")),
        ""
    )));
    assert!(is_one_quiet_line(&Run::of(
        from_below.current_dir(fleet.path("overlays")),
        ""
    )));

    fleet.write(
        "overlays/eu/kustomization.yaml",
        "namespace: eu\nresources: [../../base]",
    );
    let report = fleet.report(". --base main", 1);
    assert_eq!(
        findings(&report),
        ["error budget-exceeded eu/api in overlays/eu"]
    );
    assert_eq!(only(&report["changes"]["autoscalers"])["change"], "added");
    fleet.write("later/hpa.yaml", "kind: HorizontalPodAutoscaler\n[[");
    fs::remove_file(fleet.path("later/kustomization.yaml")).unwrap();
    fleet.report(". --base main", 2);
}

#[test]
fn the_merge_base_is_compared_and_the_checkout_is_left_alone() {
    let mut repository = shop();
    repository
        .git("branch feature")
        .write("apps/web/hpa.yaml", up_to("web", 3).to_string());
    repository
        .commit()
        .git("switch --quiet feature")
        .write("notes.txt", "staged")
        .git("add notes.txt");
    let state = || {
        let files = ignore::WalkBuilder::new(repository.path(""))
            .standard_filters(false)
            .sort_by_file_path(Ord::cmp)
            .build();
        Vec::from_iter(files.flatten().map(|it| {
            (
                it.path().to_owned(),
                it.metadata().unwrap().modified().unwrap(),
            )
        }))
    };
    let before = state();
    let scratch = tempfile::tempdir().unwrap();
    assert!(is_one_quiet_line(&Run::of(
        repository
            .command(". --base main")
            .env("TMPDIR", scratch.path()),
        ""
    )));
    assert_eq!(state(), before);
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
}

#[test]
fn a_root_whose_inputs_did_not_change_is_rendered_once() {
    let Some(mut repository) = Repository::fleet() else {
        return;
    };
    for (name, max) in [("a", 3), ("b", 4)] {
        repository.write(
            &format!("charts/api/values-{name}.yaml"),
            format!("max: {max}"),
        );
    }
    repository
        .commit()
        .write("charts/api/values-b.yaml", "max: 5");
    let runs = repository.log_the_tools();
    let report = repository.report(". --base main", 0);
    assert_eq!(
        only(&report["changes"]["autoscalers"])["roots"],
        json!(["charts/api[values-b.yaml]"])
    );
    let log = runs();
    assert_eq!(
        ["helm", "kustomize"].map(|name| log.iter().filter(|run| run.starts_with(name)).count()),
        [4, 3]
    );
}

#[test]
fn a_root_that_the_base_cannot_render_is_all_new_and_the_report_says_why() {
    let Some(mut repository) = shared_chart() else {
        return;
    };
    repository
        .write(
            "charts/api/values-prod.yaml",
            "autoscaling: {maxReplicas: 9}",
        )
        .write("charts/api/templates/bad.yaml", "{{ fail \"no tag\" }}");
    repository
        .commit()
        .git("rm --quiet charts/api/templates/bad.yaml");
    let run = repository.lint(". --base main");
    assert!(
        run.status == 1
            && run
                .stdout
                .contains("charts/api[values-prod.yaml] could not be read in the base")
            && run.stdout.contains("no tag"),
        "{run:?}"
    );
}

#[test]
fn what_a_broken_root_held_is_neither_removed_nor_fixed() {
    let Some(mut repository) = shared_chart() else {
        return;
    };
    repository.write(
        "charts/api/values-prod.yaml",
        "autoscaling: {maxReplicas: 9}",
    );
    repository
        .commit()
        .write("charts/api/templates/bad.yaml", "{{ fail \"no tag\" }}");
    let changes = &repository.report(". --base main", 2)["changes"];
    assert_eq!(
        [&changes["autoscalers"], &changes["fixed"]],
        [&json!([]); 2]
    );
}

#[test]
fn a_change_to_what_cannot_be_read_is_never_called_no_change() {
    let release = |max: u32| {
        let source = "repoURL: https://charts.example.com, chart: api, targetRevision: 1.0.0";
        application(
            "web",
            source,
            &format!("valuesObject: {{autoscaling: {{enabled: true, maxReplicas: {max}}}}}"),
        )
    };
    let library = "scaledObject.new('web') + scaledObject.spec.withMaxReplicaCount(9)";
    let mut repository = Repository::of(&[("app.yaml", &release(9)), ("web.libsonnet", library)]);
    assert!(is_one_quiet_line(
        &repository.commit().lint(". --base main")
    ));
    repository
        .write("app.yaml", release(90))
        .write("web.libsonnet", library.replace('9', "90"));
    let report = repository.report(". --base main", 0);
    let names: Vec<_> = items(&report["changes"]["notRead"])
        .iter()
        .map(|it| text(&it["name"]))
        .collect();
    assert_eq!(names, ["Application/web", "web.libsonnet"]);
}

#[test]
fn bad_input_says_what_to_do() {
    let refusal = |repository: &Repository, args: &str| {
        let run = repository.lint(&format!(". {args}"));
        assert!(run.status == 2 && run.stdout.is_empty(), "{run:?}");
        run.stderr
    };
    let mut repository = shop();
    assert!(refusal(&repository, "--base mian").contains("no commit called mian"));
    assert!(refusal(&repository, "--base=--output=x").contains("no commit called"));

    repository.git("branch feature").write("a.txt", "a");
    repository
        .commit()
        .git("switch --quiet feature")
        .write("b.txt", "b");
    repository.commit();
    let mut clone = Repository::of(&[]);
    clone.programs = repository.programs.clone();
    assert!(refusal(&clone, "--base main").contains("needs a Git checkout"));
    clone.git(&format!(
        "clone --quiet --depth=1 --no-single-branch file://{} .",
        repository.path("").display()
    ));
    for reference in ["origin/main", "HEAD~1"] {
        assert!(refusal(&clone, &format!("--base {reference}")).contains("git fetch --unshallow"));
    }
    repository.programs.clear();
    assert!(refusal(&repository, "--base main").contains("needs git"));
}

#[test]
fn a_partial_clone_may_lack_a_picture_but_no_manifest() {
    let mut repository = shop();
    repository.write("logo.png", "picture");
    repository.commit();
    let status_without = |file: &str| {
        let mut git = std::process::Command::new("git");
        let id = git
            .arg("hash-object")
            .arg(repository.path(file))
            .output()
            .unwrap();
        let id = String::from_utf8(id.stdout).unwrap();
        std::fs::remove_file(repository.path(&format!(
            ".git/objects/{}/{}",
            &id[..2],
            id[2..].trim()
        )))
        .unwrap();
        repository.lint(". --base HEAD")
    };
    assert!(is_one_quiet_line(&status_without("logo.png")));
    let run = status_without("budget.yaml");
    assert_eq!(run.status, 2);
    assert_eq!(
        run.stderr.matches("lacks budget.yaml").count(),
        1,
        "{run:?}"
    );
}

#[test]
fn markdown_fits_in_a_comment_and_shows_no_password_and_no_markup() {
    let many = |max: u64| {
        let objects = (0..1500).map(|number| {
            up_to(&format!("service-{number}"), max)
                .annotated("scaleguard.dev/max-replicas", "6")
                .to_string()
        });
        Vec::from_iter(objects).join("\n---\n")
    };
    let trigger = |password: &str, name: &str| {
        let metadata = json!({"address": "queue:6379", "password": password, "listName": "mail", "listLength": "5"});
        let triggers = json!([{"type": "redis", "name": name, "metadata": metadata}]);
        crate::support::objects::scaled_object("a", "a")
            .with("/spec/triggers", triggers)
            .to_string()
    };
    let mut repository = Repository::of(&[
        ("many.yaml", &many(6)),
        ("keda.yaml", &trigger("hunter2", "a")),
    ]);
    repository
        .commit()
        .write("many.yaml", many(7))
        .write("keda.yaml", trigger("hunter3", "@all | <b>"));
    let comment = repository.lint(". --base main --format markdown").stdout;
    assert!(
        (60_000..=65_536).contains(&comment.len()),
        "{}",
        comment.len()
    );
    assert_eq!(comment.matches("more left out").count(), 2);
    let short = repository
        .write("many.yaml", many(6))
        .lint(". --base main --format markdown")
        .stdout;
    assert!(
        short.contains("&#64;all") && !short.contains("<b>") && !short.contains("hunter"),
        "{short}"
    );
    for format in ["text", "json"] {
        let shown = repository
            .lint(&format!(". --base main --format {format}"))
            .stdout;
        assert!(shown.contains("triggers[0].metadata.password") && !shown.contains("hunter"));
    }
}

#[test]
fn on_a_pull_request_the_action_finds_the_base_and_writes_the_summary() {
    let action: Value = serde_saphyr::from_str(include_str!("../../../action.yml")).unwrap();
    let lint = items(&action["runs"]["steps"])
        .iter()
        .find(|step| step["name"] == "Lint")
        .unwrap();
    let mut origin = shop();
    origin
        .git("switch --quiet --create feature")
        .write("apps/api/hpa.yaml", up_to("api", 16).to_string());
    origin
        .commit()
        .git("switch --quiet --create merged main")
        .git("merge --quiet --no-ff --message=. feature");
    let checkout = Repository::of(&[]);
    checkout.git(&format!(
        "clone --quiet --depth=1 file://{} .",
        origin.path("").display()
    ));
    let merge = origin.read(".git/refs/heads/merged");

    let summary = origin.path("summary.md");
    let mut bash = Command::new("bash");
    bash.args(["-eo", "pipefail", "-c", text(&lint["run"])])
        .current_dir(checkout.path(""));
    bash.env("SCALEGUARD", crate::support::binary::program())
        .env("GITHUB_STEP_SUMMARY", &summary);
    bash.envs([
        ("PATHS", "."),
        ("FORMAT", "github"),
        ("GITHUB_BASE_REF", "main"),
        ("GITHUB_SHA", merge.trim()),
    ]);
    let run = Run::of(&mut bash, "");
    assert_eq!(run.status, 0, "{run:?}");
    assert!(
        origin
            .read("summary.md")
            .contains("orders-db, prod-eu: 270 -> 310 of 427")
    );
}

#[test]
fn a_dropped_claim_still_counts_and_the_report_says_so() {
    let api = |replicas: u64| deployment("shop", "api").with("/spec/replicas", replicas);
    let mut repository = Repository::of(&[
        ("budget.yaml", &budget("db", 100).to_string()),
        ("api.yaml", &api(5).annotated(USES, "db=10").to_string()),
    ]);
    repository.commit().write("api.yaml", api(15).to_string());
    let report = repository.report(". --base main", 1);
    let waiver = only(&report["changes"]["waivers"]);
    assert!(
        text(&waiver["message"]).contains("still counts"),
        "{waiver}"
    );
}

#[test]
fn a_reviewer_is_told_how_the_owner_loosens_a_budget() {
    let before = budget("db", 100)
        .with("/spec/overcommit", 2)
        .with("/spec/match/hosts", json!(["orders.db"]))
        .with("/spec/defaultPerReplica", 5)
        .with(
            "/spec/consumers",
            json!([{"namespace": "shop", "kind": "Deployment", "name": "api", "perReplica": 20}]),
        );
    let mut repository = Repository::of(&[
        ("budget.yaml", &before.to_string()),
        ("api.yaml", &deployment("shop", "api").to_string()),
    ]);
    repository.commit();
    for (after, said) in [
        (
            before.with("/spec/consumers/0/perReplica", 1),
            "from 20 to 1",
        ),
        (
            before.with("/spec/defaultPerReplica", 4),
            "lowers defaultPerReplica from 5 to 4",
        ),
        (
            before
                .without("/spec/overcommit")
                .with("/spec/capacity", 200),
            "200 connections available, not 100",
        ),
    ] {
        repository.write("budget.yaml", after.to_string());
        let report = repository.report(". --base main", 0);
        let waiver = only(&report["changes"]["waivers"]);
        assert!(text(&waiver["message"]).contains(said), "{waiver}");
    }
}
