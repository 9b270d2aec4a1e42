//! `scaleguard diagnose`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, anyhow};
use kube::api::ListParams;

use super::cluster_args::{Connection, NamespaceArgs};
use super::output::{note, print_text};
use super::policy_args::{PolicyArgs, pick_autoscaler};
use super::rules::TextOrJson;
use super::status::Status;
use crate::diagnose::bundle::{Bundle, namespace_of};
use crate::diagnose::{acting, diagnose, fetch, terminal};
use crate::document::Value;
use crate::engine::Checker;
use crate::engine::scope::Scope;
use crate::index::View;
use crate::input::files::source::Source;
use crate::input::repository;
use crate::model::autoscaler::Autoscaler;
use crate::model::decode::{self, Provenance};
use crate::model::kinds::{self, Kind};
use crate::model::loaded::Contents;
use crate::model::object::Typed;
use crate::policy::Policy;
use crate::report::Report;
use crate::rules::context::{Context, Environment};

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
    let (bundle, visible) = if args.from.is_empty() {
        (
            args.fetch(&policy).await?,
            Some(policy.kinds_needed().into()),
        )
    } else {
        (args.read()?, None)
    };
    let index = bundle.index().map_err(|why| anyhow!(why))?;
    let (view, environment) = (
        View::of(&index),
        Environment {
            visible: visible.filter(|_| bundle.gaps.is_empty()),
            ..Environment::offline()
        },
    );
    let autoscaler = pick_autoscaler(&index, Some(&args.name), args.namespace.as_deref())?;
    if let Some(folder) = &args.save {
        save(&bundle, &view, autoscaler, folder)
            .with_context(|| format!("cannot write into {}", folder.display()))?;
    }
    let checker = Checker {
        policy: &policy,
        environment: &environment,
        user: None,
    };
    let results = checker.check_scope(&Scope {
        name: "",
        below: Some(&view),
        objects: std::slice::from_ref(autoscaler.object),
        paths: &[],
        skip: &|_| false,
    });
    let effective = checker.effective(&view, autoscaler.id());
    let cx = Context {
        view: &view,
        environment: &environment,
        settings: &effective.settings,
    };
    let diagnosis = diagnose(
        &cx,
        &bundle,
        autoscaler,
        Report::new(&results, &[], &Contents::default(), &policy.rules).findings,
    );
    print_text(&match args.format {
        TextOrJson::Text => terminal::render(&diagnosis),
        TextOrJson::Json => serde_json::to_string_pretty(&diagnosis)? + "\n",
    })
}

impl Args {
    fn read(&self) -> anyhow::Result<Bundle> {
        let documents = repository::files(&self.from)?
            .iter()
            .map(|file| Source::open(file)?.nodes())
            .collect::<Result<Vec<_>, _>>()?;
        Ok(Bundle {
            documents: documents.concat(),
            ..Bundle::default()
        })
    }

    async fn fetch(&self, policy: &Policy) -> anyhow::Result<Bundle> {
        let client = self.connection.client().await?;
        let scope = NamespaceArgs {
            namespace: self.namespace.clone(),
            all_namespaces: self.namespace.is_none(),
        }
        .resolve(&client)?;
        let mut autoscalers = Bundle::default();
        fetch::add(
            &client,
            &kinds::HPA,
            &scope,
            ListParams::default(),
            &mut autoscalers,
        )
        .await
        .context("cannot list HPAs; if you may read only one namespace, pass -n")?;
        fetch::try_add(
            &client,
            &kinds::SCALED_OBJECT,
            &scope,
            ListParams::default(),
            &mut autoscalers,
        )
        .await;
        let namespace = pick_autoscaler(
            &autoscalers.index().map_err(|why| anyhow!(why))?,
            Some(&self.name),
            self.namespace.as_deref(),
        )?
        .id()
        .namespace
        .clone();

        let mut bundle = Bundle::default();
        fetch::try_add(
            &client,
            &kinds::BUDGET,
            "",
            ListParams::default(),
            &mut bundle,
        )
        .await;
        // A budget's sum takes in its consumers everywhere.
        let has_budgets = !bundle.documents.is_empty();
        for kind in policy
            .kinds_needed()
            .into_iter()
            .filter(|kind| **kind != kinds::BUDGET)
        {
            if !has_budgets
                || fetch::add(&client, kind, "", ListParams::default(), &mut bundle)
                    .await
                    .is_err()
            {
                bundle.gaps.extend(
                    has_budgets
                        .then(|| {
                            format!(
                                "budget sums leave out the {} of other namespaces",
                                kind.plural
                            )
                        })
                        .filter(|_| kind.namespaced),
                );
                fetch::try_add(
                    &client,
                    kind,
                    &namespace,
                    ListParams::default(),
                    &mut bundle,
                )
                .await;
            }
        }
        let index = bundle.index().map_err(|why| anyhow!(why))?;
        let view = View::of(&index);
        let hpa = acting(
            &view,
            pick_autoscaler(&index, Some(&self.name), Some(&namespace))?,
        );
        let sources: Vec<_> = hpa
            .metrics
            .iter()
            .map(|metric| metric.source.clone())
            .collect();
        fetch::add_runtime(
            &client,
            hpa.id(),
            &sources,
            view.scale_target(&hpa.target)
                .selector()
                .map(|(_, selector)| selector),
            &mut bundle,
        )
        .await;
        Ok(Bundle {
            taken: Some(jiff::Timestamp::now().as_second()),
            ..bundle
        })
    }
}

/// Keeps the autoscaler's namespace, the other consumers of its budgets, and nothing of a kind that no diagnosis reads.
fn save(
    bundle: &Bundle,
    view: &View,
    autoscaler: Typed<Autoscaler>,
    folder: &Path,
) -> anyhow::Result<()> {
    let namespace = &autoscaler.id().namespace;
    let consumers: BTreeSet<_> = view
        .budgets_claimed(&view.scale_target(&autoscaler.target))
        .into_iter()
        .flat_map(|budget| view.consumers(budget))
        .collect();
    let keep = |document: &Value| match (
        document.get("kind").as_str(),
        decode::object(document, "default", Provenance::Manifest)
            .ok()
            .flatten(),
    ) {
        (Some("Pod" | "PodMetrics" | "Event"), _) => namespace_of(document) == namespace,
        (_, Some(object)) => {
            let (id, own) = (&object.meta.id, object.judged_under());
            let is_near = id.namespace == *namespace
                || (id.namespace.is_empty() && (!kinds::NAMESPACE.is(id) || id.name == *namespace));
            (is_near
                && (kinds::of(id).is_some_and(Kind::is_read_by_rules) || *own == autoscaler.target))
                || consumers.contains(own)
        }
        _ => !document.get("timestamp").is_null() || !document.get("metricName").is_null(),
    };
    std::fs::create_dir_all(folder)?;
    let file = folder.join("bundle.json");
    std::fs::write(
        &file,
        serde_json::to_string_pretty(&bundle.shareable(keep))? + "\n",
    )?;
    note(&format!("saved {}", file.display()));
    Ok(())
}
