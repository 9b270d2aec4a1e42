//! `scaleguard exemptions`.

use serde_json::json;

use super::objects_args::ObjectsArgs;
use super::output::{TextOrJson, print};
use super::status::Status;
use crate::budgets::{exemptions, in_clusters};
use crate::model::kinds;
use crate::report::write_json;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    objects: ObjectsArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Status> {
    let mut kinds = kinds::spending();
    kinds.retain(|kind| **kind != kinds::CONFIG_MAP);
    kinds.extend([
        &kinds::NAMESPACE,
        &kinds::VPA,
        &kinds::DISRUPTION_BUDGET,
        &kinds::QUOTA,
    ]);
    let objects = args.objects.read(&kinds).await?;
    let all = in_clusters::exemptions(&objects.sources, objects.clock);
    print(|out| match args.objects.format {
        TextOrJson::Json => write_json(&json!({"exemptions": all}), out),
        TextOrJson::Text if all.is_empty() && objects.status != Status::Clean => Ok(()),
        TextOrJson::Text => exemptions::write(&all, out),
    })?;
    Ok(objects.status)
}
