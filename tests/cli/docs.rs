//! The manual shows what the program really does.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::repository::*;
use crate::support::binary::program;
use crate::support::server::Server;

const TOP: &str = env!("CARGO_MANIFEST_DIR");

static BLOCK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?ms)^ *```(\w*)\n(.*?)^ *```$").unwrap());

/// Each with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let beside_the_manual = [
        "README.md",
        "CHANGELOG.md",
        "CONTRIBUTING.md",
        "certs-dev/README.md",
    ];
    let manual =
        ignore::Walk::new(Path::new(TOP).join("docs")).map(|entry| entry.unwrap().into_path());
    let files = manual.chain(beside_the_manual.map(|name| Path::new(TOP).join(name)));
    let pages = files.filter(|file| file.extension().is_some_and(|it| it == "md"));
    pages
        .map(|page| (page.clone(), fs::read_to_string(page).unwrap()))
        .collect()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    let own = BLOCK
        .captures_iter(page)
        .filter(move |it| it[1] == *language);
    own.map(|it| it.get(2).unwrap().as_str())
}

/// `...` stands for any lines on a line of its own, and else for any part of a line.
fn is_shown_by(shown: &str, printed: &str) -> bool {
    let line = |line: &str| match line {
        "..." => r"(?:.*\n)*".to_owned(),
        _ => regex::escape(line).replace(r"\.\.\.", ".*") + r" *\n",
    };
    let pattern = format!(r"\A{}\z", String::from_iter(shown.lines().map(line)));
    Regex::new(&pattern).unwrap().is_match(printed)
}

/// Whether the page has a `text` block that shows this.
pub fn page_shows(page: &str, printed: &str) -> bool {
    let page = fs::read_to_string(Path::new(TOP).join(page)).unwrap();
    blocks(&page, "text").any(|shown| is_shown_by(shown, printed))
}

/// A Git checkout with the examples, and with the program on `PATH`.
fn checkout() -> Repository {
    let mut checkout = Repository::of(&[]);
    run(Command::new("cp")
        .arg("-R")
        .arg(Path::new(TOP).join("examples"))
        .arg(checkout.top.path()));
    checkout.programs.push(program().parent().unwrap().into());
    checkout.commit();
    checkout
}

/// With standard error among standard output, as on a terminal.
fn in_a_shell(checkout: &Repository, line: &str) -> Run {
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", &format!("exec 2>&1; {line}")])
        .current_dir(checkout.top.path());
    shell
        .env_clear()
        .env("PATH", env::join_paths(&checkout.programs).unwrap());
    Run::of(&mut shell, "")
}

#[test]
fn each_console_block_shows_what_its_commands_print() {
    let mut count = 0;
    for (path, page) in pages()
        .iter()
        .filter(|(_, page)| page.contains("```console"))
    {
        let checkout = checkout();
        for block in blocks(page, "console") {
            for step in format!("\n{block}").split("\n$ ").skip(1) {
                let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
                let printed = in_a_shell(&checkout, line).stdout;
                assert!(
                    is_shown_by(shown, &printed),
                    "{}: `{line}` prints\n{printed}",
                    path.display()
                );
                count += 1;
            }
        }
    }
    assert!(count > 10, "{count}");
}

/// A command on the examples is run. Any other needs a cluster or the reader's own files, so only its flags are tried.
#[test]
fn each_other_command_is_one_that_the_program_takes() {
    let command = Regex::new(r#"(?m)(?:^|^ +- |`|\| )(scaleguard [a-z][^`\n#>&]*)"#).unwrap();
    let checkout = checkout();
    let mut lines = BTreeSet::new();
    for (_, page) in pages() {
        let found = command.captures_iter(&page).map(|it| it[0].to_owned());
        let quoted = found
            .filter(|it| !it.starts_with("scaleguard"))
            .map(|it| it[it.find("scaleguard").unwrap()..].to_owned());
        let in_blocks = blocks(&page, "sh")
            .flat_map(|it| command.captures_iter(it))
            .map(|it| it[1].to_owned());
        lines.extend(quoted.chain(in_blocks));
    }
    assert!(lines.len() > 30, "{lines:?}");
    for line in lines {
        let line = line
            .replace("\"$URL\"", "URL")
            .replace("URL", "http://localhost:9090");
        let can_run = line.contains(" examples/") && !line.contains("serve");
        let run = in_a_shell(
            &checkout,
            &if can_run {
                line.clone()
            } else {
                format!("{line} --help")
            },
        );
        assert!(run.status < 2, "{line}: {}", run.stdout);
    }
}

#[test]
fn the_denial_is_the_one_that_the_webhook_gives() {
    let server = Server::start(&["--objects", &format!("{TOP}/examples/shop/fixed")]);
    let answer = server.review(&include_str!("../../examples/review.json").parse().unwrap());
    let message = format!("{}\n", text(&answer["response"]["status"]["message"]));
    assert!(page_shows("docs/install.md", &message), "{message}");
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        let words = heading
            .trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for (path, page) in pages() {
        for found in link.captures_iter(&BLOCK.replace_all(&page, "")) {
            let target = match &found[1] {
                "" => path.clone(),
                relative => path.with_file_name(relative),
            };
            let has_heading = |wanted: regex::Match| {
                let text = fs::read_to_string(&target).unwrap();
                text.lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            assert!(
                target.exists() && found.get(2).is_none_or(has_heading),
                "{}: {}",
                path.display(),
                &found[0]
            );
        }
    }
}
