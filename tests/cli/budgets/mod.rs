//! `scaleguard budgets` and `scaleguard exemptions`, on files.

use serde_json::{Value, json};

use crate::support::binary::{Run, scaleguard};
use crate::support::input::{folder, list};
use crate::support::json::{items, text};
use crate::support::objects::{
    Vary, budget, deployment, hpa, owned_by, pool_in_config_map, pool_in_env, pool_settings,
    scaled_object,
};
use crate::support::tools::tool;

const ENV: &str = "/spec/template/spec/containers/0/env";

fn run(args: &[&str], objects: &[Value]) -> Run {
    let files = folder(&[("all.json", &list(objects))]);
    Run::of(scaleguard().args(args).arg("--from").arg(files.path()), "")
}

fn shop() -> Vec<Value> {
    vec![
        budget("db", 120).with("/spec/reserved", 20),
        pool_in_config_map("shop", "api", "db"),
        pool_settings("shop", "api", 10),
        hpa("shop", "api"),
        pool_in_env("shop", "mail", "db", 5).with("/spec/replicas", 2),
        pool_in_config_map("shop", "unseen", "db"),
    ]
}

#[test]
fn each_consumer_has_its_demand_and_its_room_to_grow() {
    let report = run(&["budgets", "--format=json"], &shop()).json();
    let db = &report["budgets"][0];
    assert_eq!(
        [&db["capacity"], &db["reserved"], &db["claimed"]],
        [120, 20, 70]
    );
    let rows: Vec<_> = items(&db["consumers"])
        .iter()
        .map(|row| {
            json!([
                row["object"]["name"],
                row["perReplica"],
                row["replicas"],
                row["demand"],
                row["maxReplicasThatFit"]
            ])
        })
        .collect();
    assert_eq!(
        rows,
        [
            json!(["api", 10, 6, 60, 9]),
            json!(["mail", 5, 2, 10, 8]),
            json!(["unseen", null, 1, null, null])
        ]
    );
}

#[test]
fn the_table_says_where_a_claim_comes_from() {
    let table = run(&["budgets", "db"], &shop()).stdout;
    assert!(
        table.starts_with("db: at least 70 of 100 connections claimed"),
        "{table}"
    );
    let row = table
        .lines()
        .find(|line| line.contains("shop/api"))
        .unwrap();
    assert!(
        row.contains("60%") && row.contains("DB_POOL=10 in ConfigMap api"),
        "{row}"
    );
    assert!(!table.contains('█'), "bars are for terminals: {table}");
}

#[test]
fn budgets_and_lint_go_by_one_count() {
    let scaler = scaled_object("shop", "api");
    let lagging = hpa("shop", "api")
        .with("/metadata/name", "keda-hpa-api")
        .with("/spec/maxReplicas", 15);
    let secret = json!({"secretRef": {"name": "passwords"}});
    let objects = [
        budget("db", 120),
        pool_in_config_map("shop", "api", "db")
            .with("/spec/template/spec/containers/0/envFrom/-", secret),
        pool_settings("shop", "api", 10),
        owned_by(&lagging, &scaler),
        scaler,
    ];
    let report = run(&["budgets", "--format=json"], &objects).json();
    let db = &report["budgets"][0];
    assert_eq!(
        (&db["claimed"], &db["claimedIsPartial"]),
        (&json!(150), &json!(false))
    );
    assert_eq!(
        db["consumers"][0]["note"],
        "DB_POOL is counted as 10, but the Secret passwords could override it"
    );
    let linted = Run::of(scaleguard().args(["lint", "-"]), list(&objects));
    assert!(
        linted.stdout.contains("api can open 150 connections"),
        "{linted:?}"
    );
}

fn with_env(name: &str, variables: &[(&str, &str)]) -> Value {
    let env = variables
        .iter()
        .map(|(name, value)| json!({"name": name, "value": value}));
    deployment("shop", name).with(ENV, Vec::from_iter(env))
}

#[test]
fn the_overcommitted_example_has_no_finding() {
    let linted = Run::of(
        scaleguard().args(["lint", "--format=json", "examples/overcommit"]),
        "",
    );
    assert_eq!(linted.json()["findings"], json!([]));
}

#[test]
fn the_use_the_limits_and_the_uncounted_workloads_are_in_the_json_the_table_and_the_page() {
    let spec = json!({"capacity": 100, "unit": "connections", "overcommit": 1.15, "match": {"hosts": ["orders.db"]}, "shares": [{"namespaces": ["sh*"], "capacity": 70}]});
    let objects = [
        budget("db", 0).with("/spec", spec),
        pool_in_env("shop", "api", "db", 10).with("/spec/replicas", 4),
        hpa("shop", "api"),
        pool_in_env("mail", "worker", "db", 5).with("/spec/replicas", 0),
        scaled_object("mail", "worker").with("/spec/minReplicaCount", 0),
        with_env("stranger", &[("DB_HOST", "orders.db")]),
    ];
    let db = run(&["budgets", "--format=json"], &objects).json()["budgets"][0].take();
    assert_eq!(
        [
            &db["claimed"],
            &db["inUse"],
            &db["peak"]["claimed"],
            &db["shares"][0]["claimed"]
        ],
        [90, 45, 65, 60]
    );
    assert_eq!(
        [
            &db["consumers"][0]["maxReplicasThatFit"],
            &db["consumers"][1]["maxReplicasThatFit"]
        ],
        [7, 11]
    );
    assert_eq!(db["uncounted"][0]["name"], "stranger");

    let files = folder(&[("all.json", &list(&objects))]);
    let page = Run::of(
        scaleguard()
            .args(["lint", "--format=html"])
            .arg(files.path()),
        "",
    )
    .stdout;
    for shown in [run(&["budgets"], &objects).stdout, page] {
        for words in [
            "90 of 115 connections",
            "45 of 100",
            "no limitScaling",
            "sh*: 60 of 70",
            "shop/stranger connects to it",
        ] {
            assert!(shown.contains(words), "{words}: {shown}");
        }
    }
}

#[test]
fn a_default_counts_a_workload_in_a_root_that_mentions_no_autoscaler() {
    let Some(kustomize) = tool("kustomize") else {
        return;
    };
    let db = budget("db", 100)
        .with("/spec/match/hosts", json!(["orders.db"]))
        .with("/spec/defaultPerReplica", 10);
    let files = folder(&[
        ("budget.json", &db.to_string()),
        ("api/kustomization.yaml", "resources: [api.json]"),
        (
            "api/api.json",
            &with_env("api", &[("DB_HOST", "orders.db")])
                .with("/spec/replicas", 11)
                .to_string(),
        ),
    ]);
    let linted = Run::of(
        scaleguard()
            .env("PATH", kustomize.parent().unwrap())
            .arg("lint")
            .arg(files.path()),
        "",
    );
    assert!(
        linted.status == 1 && linted.stdout.contains("api can open 110"),
        "{linted:?}"
    );
}

#[test]
fn a_draft_says_what_is_unknown_and_knows_dotnet_rails_and_redis() {
    let draft = |objects: &[Value]| run(&["budgets", "--discover"], objects).stdout;
    let no_pool = with_env("api", &[("DB_HOST", "sql.example.com")]);
    let dotnet = with_env(
        "web",
        &[(
            "ConnectionStrings__Main",
            "Data Source=tcp:sql.example.com,1433;Initial Catalog=shop;Max Pool Size=30",
        )],
    );
    let rails = with_env(
        "store",
        &[("RAILS_MAX_THREADS", "5"), ("WEB_CONCURRENCY", "2")],
    )
    .with(
        "/spec/template/spec/containers/0/envFrom",
        json!([{"secretRef": {"name": "store-env"}}]),
    );
    let redis = deployment("shop", "cache")
        .with("/spec/template/spec/containers/0/image", "redis:8")
        .with(
            "/spec/template/spec/containers/0/args",
            json!(["--maxclients", "500"]),
        );
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "cache", "namespace": "shop"}, "spec": {"selector": {"app": "cache"}}});
    let both = with_env(
        "api",
        &[
            ("REDIS_URL", "redis://cache:6379"),
            ("REDIS_POOL_SIZE", "7"),
            ("DB_HOST", "sql.example.com"),
            ("DB_POOL", "3"),
        ],
    );
    for (objects, said) in [
        (vec![no_pool.clone()], &["come to is unknown"][..]),
        (vec![no_pool, dotnet], &["at least 30", "perReplica: 30"]),
        (
            vec![rails],
            &[
                r#"secrets: ["store-env"]"#,
                "env.RAILS_MAX_THREADS * env.WEB_CONCURRENCY",
            ],
        ),
        (
            vec![redis, service, both],
            &[
                "capacity: 500",
                "come to 7.",
                "env.REDIS_POOL_SIZE",
                "come to 3.",
            ],
        ),
    ] {
        let draft = draft(&objects);
        assert!(
            said.iter().all(|words| draft.contains(words)) && !draft.contains("come to 0"),
            "{draft}"
        );
    }
}

#[test]
fn a_budget_that_does_not_exist_is_an_error() {
    let run = run(&["budgets", "bd"], &shop());
    assert!(
        run.status == 2 && run.stderr.contains("no budget named bd"),
        "{run:?}"
    );
}

#[test]
fn a_draft_holds_no_password_and_assumes_no_capacity() {
    let strings = [
        "postgres://app:hunter2@orders.example.com:5432/orders",
        "postgres://app:hun/ter2@orders.example.com/orders",
        "postgres://app:p@hunter2@orders.example.com/orders",
        "jdbc:postgresql://orders.example.com/orders?user=app&password=hunter2",
        "Host=orders.example.com;Username=app;Password=hunter2",
        "host=orders.example.com user=app password=hunter2",
    ];
    for string in strings {
        let env = json!([{"name": "DATABASE_URL", "value": string}, {"name": "DB_POOL_SIZE", "value": "7"}]);
        let run = run(
            &["budgets", "--discover"],
            &[deployment("shop", "api").with(ENV, env)],
        );
        assert!(
            !format!("{run:?}").contains("hun") && !run.stdout.contains("ter2"),
            "{run:?}"
        );
        let draft: Value = serde_saphyr::from_str(&run.stdout).unwrap();
        let consumer = json!({"namespace": "shop", "kind": "Deployment", "name": "api", "perReplicaFrom": "env.DB_POOL_SIZE"});
        assert_eq!(
            draft["spec"],
            json!({"unit": "connections", "match": {"hosts": ["orders.example.com"]}, "consumers": [consumer]}),
            "{string}"
        );
    }
}

#[test]
fn workloads_that_name_one_secret_share_a_draft_until_a_budget_matches_it() {
    let env = json!([{"name": "DATABASE_URL", "valueFrom": {"secretKeyRef": {"name": "orders-app", "key": "uri"}}}, {"name": "DB_POOL", "value": "7"}]);
    let mut objects = ["api", "mail"]
        .map(|name| deployment("shop", name).with(ENV, env.clone()))
        .to_vec();
    let draft: Value =
        serde_saphyr::from_str(&run(&["budgets", "--discover"], &objects).stdout).unwrap();
    assert_eq!(draft["spec"]["match"], json!({"secrets": ["orders-app"]}));
    assert_eq!(items(&draft["spec"]["consumers"]).len(), 2);

    objects.push(draft.with("/spec/capacity", 100));
    assert_eq!(run(&["budgets", "--discover"], &objects).stdout, "");
}

#[test]
fn exemptions_are_listed_by_expiry_with_their_state() {
    let exempted = |name, until| {
        deployment("shop", name)
            .annotated("scaleguard.dev/ignore", "budget-exceeded")
            .annotated("scaleguard.dev/ignore-reason", "load\ntest")
            .annotated("scaleguard.dev/ignore-until", until)
    };
    let objects = [
        exempted("late", "2999-01-01"),
        exempted("past", "2020-01-01"),
        deployment("shop", "plain"),
    ];
    let states = |flags: &[&str]| {
        let report = run(
            &[&["exemptions", "--format=json"], flags].concat(),
            &objects,
        )
        .json();
        items(&report["exemptions"])
            .iter()
            .map(|row| format!("{} {}", text(&row["object"]["name"]), text(&row["state"])))
            .collect::<Vec<_>>()
    };
    assert_eq!(states(&[]), ["past lapsed", "late active"]);
    let policy = folder(&[(
        "policy.yaml",
        "kind: Policy\nexemptions: {maxDuration: 30d}",
    )]);
    let flag = format!("--policy={}", policy.path().join("policy.yaml").display());
    assert_eq!(states(&[&flag]), ["past lapsed", "late void"]);

    let table = run(&["exemptions"], &objects).stdout;
    assert_eq!(
        table.lines().count(),
        3,
        "a reason stays on its line: {table}"
    );
    assert!(
        table.contains("budget-exceeded") && table.contains("2999-01-01"),
        "{table}"
    );
}

#[test]
fn what_cannot_be_read_is_never_said_to_be_absent() {
    let broken = [budget("db", 1).with("/spec/capacity", "many")];
    for command in ["budgets", "exemptions"] {
        let run = run(&[command], &broken);
        assert!(
            run.status == 2 && run.stdout.is_empty() && run.stderr.contains("capacity"),
            "{run:?}"
        );
    }
}

#[test]
fn discover_says_how_to_name_files_or_a_cluster() {
    let refusal = |args: &[&str]| {
        let run = Run::of(
            scaleguard()
                .env_clear()
                .env("KUBECONFIG", "absent")
                .args(args),
            "",
        );
        assert_eq!(run.status, 2);
        run.stderr
    };
    assert!(refusal(&["budgets", "--discover", "apps"]).contains("--from apps"));
    let said = refusal(&["budgets", "--discover"]);
    assert!(
        said.contains("--kubeconfig") && said.matches("absent").count() == 1,
        "{said}"
    );
}
