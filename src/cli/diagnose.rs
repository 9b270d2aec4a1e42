//! `scaleguard diagnose`.

use std::path::{Path, PathBuf};

use anyhow::Context as _;

use super::cluster_args::{Connection, NamespaceArgs};
use super::output::{note, print_text};
use super::policy_args::{PolicyArgs, pick_autoscaler};
use super::rules::TextOrJson;
use super::status::Status;
use crate::diagnose::bundle::Bundle;
use crate::diagnose::fetch::Fetcher;
use crate::diagnose::{acting_hpa, diagnose, share, terminal};
use crate::engine::Checker;
use crate::engine::scope::Scope;
use crate::index::View;
use crate::input::files::source::Source;
use crate::input::repository;
use crate::model::autoscaler::Autoscaler;
use crate::model::kinds::Kind;
use crate::model::loaded::Contents;
use crate::model::object::Typed;
use crate::policy::Policy;
use crate::report::{Entry, Report};
use crate::rules::context::{Context, Environment};
use crate::text::Text;

#[derive(clap::Args)]
pub struct Args {
    /// The HPA or ScaledObject
    name: String,
    /// Its namespace, where the name is not unique
    #[arg(long, short)]
    namespace: Option<String>,
    /// Read exports of `kubectl get -o yaml` from these files or folders, and use no cluster
    #[arg(long, value_name = "PATH", conflicts_with_all = ["kubeconfig", "context"])]
    from: Vec<PathBuf>,
    /// Write what was read into this folder, without environment values or secrets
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
        save(&share::scrubbed_list(&bundle, &view, autoscaler), folder)
            .with_context(|| format!("cannot write into {}", folder.display()))?;
    }

    let mut environment = Environment {
        lacks_variables: !is_live,
        ..Environment::offline()
    };
    // A bundle with gaps is not all that the cluster holds, so it is checked as files are.
    if is_live && bundle.gaps.is_empty() {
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
        TextOrJson::Json => serde_json::to_string_pretty(&diagnosis)? + "\n",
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
    std::fs::create_dir_all(folder)?;
    let file = folder.join("bundle.json");
    std::fs::write(&file, serde_json::to_string_pretty(list)? + "\n")?;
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
        for file in repository::files(&self.from)? {
            bundle.documents.extend(Source::open(&file)?.documents()?);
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
