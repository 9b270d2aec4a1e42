//! `scaleguard rules`.

use serde_json::json;

use super::Status;
use super::output::{print, print_text};
use crate::report::write_json;
use crate::rules::{self, ALL, page};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum TextOrJson {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct Args {
    /// The rule whose page to print
    id: Option<String>,
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let chosen =
        args.id.as_ref().map(|id| rules::find(id).map_err(|hint| anyhow::anyhow!("{id} is not a rule; {hint}"))).transpose()?;
    match (args.format, chosen) {
        (TextOrJson::Text, Some(rule)) => print_text(&page::page(rule)),
        (TextOrJson::Text, None) => print_text(
            &ALL.iter().map(|rule| format!("{:<31} {:<8} {}\n", rule.id, rule.severity.word(), rule.summary)).collect::<String>(),
        ),
        (TextOrJson::Json, _) => {
            let listed = ALL.iter().filter(|rule| chosen.is_none_or(|chosen| chosen.is(rule)));
            let list: Vec<_> = listed
                .map(|rule| json!({"id": rule.id, "severity": rule.severity, "summary": rule.summary, "page": page::page(rule)}))
                .collect();
            print(|out| write_json(&list, out)).map(|()| Status::Clean)
        }
    }
}
