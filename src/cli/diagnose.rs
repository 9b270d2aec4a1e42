//! `scaleguard diagnose`.

use std::path::{Path, PathBuf};

use anyhow::Context as _;

use super::cluster_args::{Connection, NamespaceArgs};
use super::output::{TextOrJson, note, print_text, write_file};
use super::policy_args::{PolicyArgs, pick_autoscaler};
use super::status::Status;
use crate::diagnose::bundle::{Bundle, OTHER_NAMESPACES};
use crate::diagnose::fetch::Fetcher;
use crate::diagnose::{acting_hpa, diagnose, share, terminal};
use crate::document::yaml::AliasAllowance;
use crate::engine::Checker;
use crate::engine::scope::Scope;
use crate::index::View;
use crate::model::autoscaler::Autoscaler;
use crate::model::kinds::Kind;
use crate::model::loaded::Contents;
use crate::model::object::Typed;
use crate::policy::Policy;
use crate::report::{self, Entry, Report};
use crate::repository::boundary;
use crate::repository::find::discover::plain_files_in;
use crate::repository::source::Source;
use crate::rules::context::{Context, Environment};
use crate::text::Text;

#[derive(clap::Args)]
pub struct Args {
    /// The HPA or ScaledObject: NAME, hpa/NAME or so/NAME
    name: String,
    /// Its namespace, where the name is not unique
    #[arg(long, short)]
    namespace: Option<String>,
    /// Read exports of `kubectl get -o yaml` from these files or folders, and use no cluster
    #[arg(long, value_name = "PATH", conflicts_with_all = ["kubeconfig", "context"])]
    from: Vec<PathBuf>,
    /// Write the fields that a diagnosis reads into this folder, for sharing
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    policy: PolicyArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Status> {
    let policy = args.policy.load()?;
    let is_live = args.from.is_empty();
    let bundle = if is_live {
        args.fetch(&policy).await?
    } else {
        args.read_exports()?
    };
    let index = bundle.index()?;
    let view = View::of(&index);
    let autoscaler = pick_autoscaler(&index, Some(&args.name), args.namespace.as_deref())?;
    if let Some(folder) = &args.save {
        save(&share::saved_list(&bundle, &view, autoscaler), folder)
            .with_context(|| format!("cannot write into {}", folder.display()))?;
    }

    let mut environment = Environment {
        lacks_variables: !is_live,
        lacks_other_namespaces: bundle.lacks(OTHER_NAMESPACES),
        ..Environment::offline(jiff::Timestamp::now())
    };
    // A bundle with gaps is not all that the cluster holds, so it is checked as files are.
    if is_live && bundle.gaps.is_empty() && bundle.forbidden().is_empty() {
        environment.live_kinds = Some(kinds_to_read(&policy).into());
    }
    let checker = Checker {
        policy: &policy,
        environment: &environment,
        user: None,
    };
    let findings = findings(&checker, &view, autoscaler);
    let effective = checker.effective(&view, autoscaler.id());
    let cx = Context {
        view: &view,
        environment: &environment,
        settings: &effective.settings,
    };
    let diagnosis = diagnose(&cx, &bundle, autoscaler, findings);
    print_text(&match args.format {
        TextOrJson::Text => terminal::render(&diagnosis),
        TextOrJson::Json => report::json(&diagnosis)?,
    })
}

/// What the rules report for the autoscaler.
fn findings(checker: &Checker, view: &View, autoscaler: Typed<Autoscaler>) -> Vec<Entry> {
    let results = checker.check_scope(&Scope {
        name: "",
        below: Some(view),
        objects: std::slice::from_ref(autoscaler.object),
        sources: &[],
        skip: &|_| false,
    });
    Report::new(&results, &[], &Contents::default(), &checker.policy.rules).findings
}

fn save(list: &serde_json::Value, folder: &Path) -> anyhow::Result<()> {
    boundary::check_stays_inside(folder)?;
    std::fs::create_dir_all(folder)?;
    let file = folder.join("bundle.json");
    write_file(&file, serde_json::to_string_pretty(list)? + "\n")?;
    note(&format!("saved {}", file.display()));
    Ok(())
}

/// A diagnosis is often saved and shared, so it never reads ConfigMaps.
fn kinds_to_read(policy: &Policy) -> Vec<&'static Kind> {
    let mut kinds = policy.kinds_needed();
    kinds.retain(|kind| !kind.is_only_referenced());
    kinds
}

impl Args {
    fn read_exports(&self) -> anyhow::Result<Bundle> {
        let mut bundle = Bundle::default();
        let mut allowance = AliasAllowance::default();
        for file in plain_files_in(&self.from)? {
            bundle
                .documents
                .extend(Source::open(&file)?.documents_within(&mut allowance)?);
        }
        Ok(bundle)
    }

    async fn fetch(&self, policy: &Policy) -> anyhow::Result<Bundle> {
        let client = self.connection.client().await?;
        let namespace = self.find_namespace(&client).await?;

        let mut fetcher = Fetcher::new(&client);
        fetcher
            .add_objects(&kinds_to_read(policy), &namespace)
            .await;
        let index = fetcher.bundle.index()?;
        let view = View::of(&index);
        let autoscaler = pick_autoscaler(&index, Some(&self.name), Some(&namespace))?;
        fetcher
            .add_activity(&view, acting_hpa(&view, autoscaler))
            .await;

        Ok(Bundle {
            fetched_at: Some(jiff::Timestamp::now().as_second()),
            ..fetcher.bundle
        })
    }

    /// The namespace of the autoscaler. Without `--namespace`, all are searched for its name.
    async fn find_namespace(&self, client: &kube::Client) -> anyhow::Result<Text> {
        let scope = NamespaceArgs {
            namespace: self.namespace.clone(),
            all_namespaces: self.namespace.is_none(),
        };
        let mut fetcher = Fetcher::new(client);
        fetcher
            .add_autoscalers(&scope.resolve(client)?)
            .await
            .context("cannot list HPAs; if you may read only one namespace, pass -n")?;
        let index = fetcher.bundle.index()?;
        let autoscaler = pick_autoscaler(&index, Some(&self.name), self.namespace.as_deref())?;
        Ok(autoscaler.id().namespace.clone())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::document::ABSENT;
    use crate::index::Index;
    use crate::model::id::Id;

    fn broken_rules(index: &Index, id: &Id) -> BTreeSet<Text> {
        let view = View::of(index);
        let environment = Environment {
            lacks_variables: true,
            ..Environment::offline(jiff::Timestamp::now())
        };
        let checker = Checker {
            policy: &Policy::read(&ABSENT).unwrap(),
            environment: &environment,
            user: None,
        };
        let found = findings(&checker, &view, view.get(id).unwrap());
        found.into_iter().map(|entry| entry.rule).collect()
    }

    #[test]
    fn the_fields_that_a_saved_bundle_lacks_cause_no_finding() {
        let mut compared = 0;
        let mut lost = BTreeSet::new();
        for file in plain_files_in(&["tests/cases".into()]).unwrap() {
            let documents = Source::open(&file).unwrap().documents().unwrap_or_default();
            let bundle = Bundle {
                documents,
                ..Bundle::default()
            };
            let Ok(index) = bundle.index() else { continue };
            let view = View::of(&index);
            for autoscaler in view
                .every_object()
                .into_iter()
                .filter_map(Typed::<Autoscaler>::of)
            {
                // The API server would not have stored it.
                if !autoscaler.errors.is_empty() {
                    continue;
                }
                let before = broken_rules(&index, autoscaler.id());
                let saved = share::saved_list(&bundle, &view, autoscaler).to_string();
                let documents = Source::of("bundle.json", saved).documents().unwrap();
                let saved = Bundle {
                    documents,
                    ..Bundle::default()
                };
                let after = broken_rules(&saved.index().unwrap(), autoscaler.id());
                // A finding whose cause was lost is true, and was only folded into that cause.
                let was_folded = |rule: &Text| {
                    let mut causes = crate::rules::described(rule).symptom_of.iter();
                    causes.any(|cause| before.contains(*cause))
                };
                assert!(
                    after.difference(&before).all(was_folded),
                    "{file:?}: {after:?}, from {before:?}"
                );
                lost.extend(before.difference(&after).cloned());
                compared += 1;
            }
        }
        assert!(compared > 200, "{compared}");
        // These read unknown fields, addresses, commands, volumes or objects that are not saved.
        let expected = [
            "keda-invalid",
            "max-above-partitions",
            "memory-scaling-jvm",
            "metric-not-served",
            "metric-type-mismatch",
            "singleton-autoscaled",
            "trigger-unreachable",
            "volume-not-shareable",
        ];
        assert_eq!(Vec::from_iter(lost), expected);
    }
}
