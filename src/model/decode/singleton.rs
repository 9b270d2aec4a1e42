//! Recognises, from a container's command line, the schedulers that send each periodic task once for every copy of them.

use crate::document::Value;
use crate::text::Text;

/// Programs that need no option to be such a scheduler: the words of the command, and its name.
const SCHEDULERS: [(&[&str], &str); 7] = [
    (&["celerybeat"], "Celery's beat"),
    (&["sentry", "run", "cron"], "Sentry's cron"),
    (&["artisan", "schedule:work"], "Laravel's scheduler"),
    (&["artisan", "schedule:run"], "Laravel's scheduler"),
    (&["clockwork"], "Clockwork"),
    (&["taskiq", "scheduler"], "Taskiq's scheduler"),
    (&["dagster-daemon", "run"], "Dagster's daemon"),
];
/// Every command that is recognised holds one of these, so most containers need no closer look.
const HINTS: [&str; 7] = [
    "beat",
    "-B",
    "cron",
    "schedule",
    "clockwork",
    "dagster",
    "huey",
];

/// The scheduler's name.
pub fn scheduler(container: &Value) -> Option<Text> {
    let parts = ["command", "args"]
        .into_iter()
        .flat_map(|key| container.get(key).items())
        .filter_map(Value::as_str);
    if !parts
        .clone()
        .any(|part| HINTS.iter().any(|hint| part.contains(hint)))
    {
        return None;
    }
    let script = parts.collect::<Vec<_>>().join(" ").replace("\\\n", " ");
    let commands = commands_in(&script);
    // A script that branches may start it in only one pod, and RedBeat takes a lock.
    let branches = commands
        .iter()
        .flatten()
        .any(|word| matches!(*word, "if" | "case"));
    if branches || mentions_redbeat(container, &script) {
        return None;
    }
    let name = commands.iter().find_map(|words| scheduler_in(words))?;
    Some(Text::new_static(name))
}

/// The words of each command, with programs less their folders.
fn commands_in(script: &str) -> Vec<Vec<&str>> {
    let lines = script.lines().filter_map(|line| line.split('#').next());
    let commands = lines.flat_map(|line| line.split([';', '&', '|']));
    let words_of = |command| {
        let words = str::split_whitespace(command).map(|word| word.trim_matches(['"', '\'']));
        words.filter_map(|word| word.rsplit('/').next()).collect()
    };
    let mut commands: Vec<Vec<&str>> = commands.map(words_of).collect();
    commands.retain(|words| !words.contains(&"echo"));
    commands
}

fn mentions_redbeat(container: &Value, script: &str) -> bool {
    let variables = container.get("env").items().iter();
    let texts = variables.flat_map(|variable| [variable.get("name"), variable.get("value")]);
    texts
        .filter_map(Value::as_str)
        .chain([script])
        .any(|text| text.to_lowercase().contains("redbeat"))
}

fn scheduler_in(words: &[&str]) -> Option<&'static str> {
    let has = |word| words.contains(&word);
    // `-Q beat` names a queue, so the subcommand is a `beat` with no `worker`.
    let runs_beat = if has("worker") {
        has("--beat") || (has("-B") && has("celery"))
    } else {
        has("celery") && has("beat")
    };
    if runs_beat {
        return Some("Celery's beat");
    }
    let runs_huey = has("run_huey") || has("huey_consumer") || has("huey_consumer.py");
    if runs_huey && !has("-n") && !has("--no-periodic") {
        return Some("Huey's periodic tasks");
    }
    let (_, name) = SCHEDULERS
        .iter()
        .find(|(command, _)| words.windows(command.len()).any(|run| run == *command))?;
    Some(name)
}
