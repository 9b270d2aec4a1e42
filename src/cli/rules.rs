//! `scaleguard rules`.

use serde_json::json;

use super::output::{TextOrJson, print, print_text};
use super::policy_args::PolicyChoice;
use super::status::Status;
use crate::report::write_json;
use crate::rules::page;

#[derive(clap::Args)]
pub struct Args {
    /// The rule whose page to print
    id: Option<String>,
    #[command(flatten)]
    policy: PolicyChoice,
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let rules = args.policy.load()?.rules;
    let chosen = match &args.id {
        Some(id) => Some(
            rules
                .find(id)
                .map_err(|advice| anyhow::anyhow!("{id} is not a rule; {advice}"))?,
        ),
        None => None,
    };
    match (args.format, chosen) {
        (TextOrJson::Text, Some(rule)) => print_text(&page::page(&rules, rule)),
        (TextOrJson::Text, None) => print_text(
            &rules
                .iter()
                .map(|rule| {
                    format!(
                        "{:<31} {:<8} {}\n",
                        rule.id,
                        rule.severity.word(),
                        rules.summary(rule)
                    )
                })
                .collect::<String>(),
        ),
        (TextOrJson::Json, _) => {
            let listed = rules
                .iter()
                .filter(|rule| chosen.is_none_or(|chosen| chosen.id == rule.id));
            let list: Vec<_> = listed
                .map(|rule| json!({"id": rule.id, "severity": rule.severity, "summary": rules.summary(rule), "page": page::page(&rules, rule)}))
                .collect();
            print(|out| write_json(&list, out)).map(|()| Status::Clean)
        }
    }
}
