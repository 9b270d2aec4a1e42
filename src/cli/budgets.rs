//! `scaleguard budgets`.

use std::io::IsTerminal;

use anyhow::{bail, ensure};

use super::duration::duration;
use super::objects_args::ObjectsArgs;
use super::output::{TextOrJson, note, print};
use super::prometheus_args::PrometheusArgs;
use super::status::Status;
use crate::budgets::summary::Summary;
use crate::budgets::{discover, in_clusters, measure};
use crate::index::View;
use crate::model::kinds;
use crate::report::write_json;
use crate::repository::clusters::sums::why_not_added_up;
use crate::repository::clusters::{Clusters, choice};
use crate::text;
use crate::usage::prometheus::DEFAULT_WINDOW;

#[derive(clap::Args)]
pub struct Args {
    /// Show only this budget
    name: Option<String>,
    /// Print draft budgets, as YAML, for the databases that workloads name
    #[arg(long)]
    discover: bool,
    #[command(flatten)]
    objects: ObjectsArgs,
    #[command(flatten)]
    prometheus: PrometheusArgs,
    /// How far back to measure the budgets that have spec.measure [default: 7d]
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "prometheus_url")]
    window: Option<std::time::Duration>,
}

#[derive(serde::Serialize)]
struct Output {
    budgets: Vec<Summary>,
}

pub async fn run(args: Args) -> anyhow::Result<Status> {
    if args.discover
        && let Some(name) = &args.name
    {
        bail!("--discover takes no name; to read files, use --from {name}");
    }
    ensure!(
        !args.discover || args.objects.format == TextOrJson::Text,
        "--discover prints only YAML"
    );
    let prometheus = args.prometheus.connect()?;
    let mut kinds = kinds::spending();
    if args.discover {
        kinds.extend(kinds::DATABASES);
    }
    let objects = args.objects.read(&kinds).await?;
    if args.discover {
        let drafts = discover::drafts(&View::of(&choice::everything(&objects.sources)));
        print(|out| drafts.iter().try_for_each(|draft| draft.write(out)))?;
        note(&format!(
            "drafted {}; read each before you apply it",
            text::count(drafts.len(), "budget")
        ));
        return Ok(objects.status);
    }

    let clusters = Clusters::of(&objects.sources);
    let mut budgets = in_clusters::budgets(&clusters, objects.clock);
    if let Some(name) = &args.name {
        if budgets.iter().all(|budget| budget.name != name) {
            let names = budgets.iter().map(|budget| budget.name.as_str());
            match text::nearest(name, names) {
                Some(nearest) => bail!("found no budget named {name}; did you mean \"{nearest}\"?"),
                None => bail!("found no budget named {name}"),
            }
        }
        budgets.retain(|budget| budget.name == name);
    }
    for (name, places) in &clusters.spread_budgets {
        if budgets.iter().any(|budget| budget.name == *name) {
            note(&why_not_added_up(name, *places));
        }
    }
    if let Some(prometheus) = prometheus {
        let window = args
            .window
            .map_or(DEFAULT_WINDOW, |window| window.as_secs() as i64);
        let measurements = measure::all(&prometheus, &budgets, window).await;
        if measurements.is_empty() {
            note("nothing was measured, since no budget has spec.measure");
        }
        budgets
            .iter_mut()
            .for_each(|budget| budget.add_measurement(&measurements));
    }
    let with_bars = std::io::stdout().is_terminal();
    print(|out| match args.objects.format {
        TextOrJson::Json => write_json(&Output { budgets }, out),
        TextOrJson::Text if budgets.is_empty() && objects.status == Status::Clean => writeln!(
            out,
            "There are no budgets. `scaleguard budgets --discover` drafts some."
        ),
        TextOrJson::Text => budgets
            .iter()
            .enumerate()
            .try_for_each(|(position, summary)| {
                if position > 0 {
                    writeln!(out)?;
                }
                summary.write(with_bars, out)
            }),
    })?;
    Ok(objects.status)
}
