//! `scaleguard init`.

use crate::repository::*;

fn init(repository: &Repository, args: &[&str]) -> Run {
    let mut command = scaleguard();
    command
        .current_dir(repository.top.path())
        .env("PATH", env::join_paths(&repository.programs).unwrap());
    Run::of(command.arg("init").args(args), "")
}

#[test]
fn the_policy_is_the_recommended_one_until_its_suggestions_are_taken() {
    let Some(fleet) = Repository::fleet() else {
        return;
    };
    fleet
        .write("charts/api/values-prod.yaml", "max: 9")
        .write("config/data: base.yml", "a: [");
    let before = fleet.report(". --policy recommended", 1);
    let run = init(&fleet, &[]);
    assert!(
        run.status == 0 && run.stderr.contains("reads 2 of 2 autoscalers"),
        "{run:?}"
    );
    assert_eq!(fleet.report(".", 1)["findings"], before["findings"]);

    let written = fleet.read(".scaleguard.yaml");
    assert!(written.contains("overlays/prod"), "{written}");
    assert!(written.contains("\nextends: recommended\n"), "{written}");
    let report = fleet
        .write(".scaleguard.yaml", written.replace("#  ", "  "))
        .report(".", 1);
    assert_eq!(
        findings(&report),
        ["error budget-exceeded default/api in charts/api[values-prod.yaml]"]
    );
    assert_eq!((not_read(&before).len(), not_read(&report).len()), (1, 0));
}

#[test]
fn a_policy_that_is_there_is_kept_unless_forced() {
    let repository = Repository::of(&[(".scaleguard.yaml", POLICY)]);
    assert_eq!(init(&repository, &[]).status, 2);
    assert_eq!(repository.read(".scaleguard.yaml"), POLICY);
    assert_eq!(init(&repository, &["--force"]).status, 0);
    assert_ne!(repository.read(".scaleguard.yaml"), POLICY);
}

#[test]
fn clusters_are_grouped_by_their_destinations() {
    let Some(repository) = Repository::chart() else {
        return;
    };
    for (name, cluster) in [("web", "prod-eu"), ("mail", "prod-eu"), ("try", "dev")] {
        let application = application(name, "path: charts/api", "{}")
            .replace("name: prod,", &format!("name: {cluster},"));
        repository.write(&format!("apps/{name}.yaml"), application);
    }
    assert_eq!(init(&repository, &[]).status, 0);
    let written = repository.read(".scaleguard.yaml");
    let groups = "#  \"dev\": [\"Application/try\"]\n#  \"prod-eu\": [\"Application/mail\", \"Application/web\"]\n";
    assert!(written.ends_with(groups), "{written}");
}
