//! `scaleguard generate`.

use super::Status;
use super::output::print_text;
use crate::rules::page;

#[derive(Clone, Copy, clap::ValueEnum)]
enum File {
    /// The rule reference, in Markdown
    Rules,
}

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum)]
    file: File,
}

fn generate(file: File) -> anyhow::Result<String> {
    match file {
        File::Rules => Ok(page::reference()),
    }
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    print_text(&generate(args.file)?)
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    #[test]
    fn committed_files_are_current() {
        for (file, path) in [(File::Rules, "docs/rules.md")] {
            let committed = std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
            let name = file.to_possible_value().unwrap();
            assert!(committed == generate(file).unwrap(), "stale: run `cargo run -- generate {} > {path}`", name.get_name());
        }
    }
}
