//! Wording that messages share: paths, lists, counts and nearest matches.

use std::borrow::Cow;
use std::fmt::Display;

use jsonptr::Pointer;

/// A name or other short text. Most fit inline, and the rest clone without copying.
pub type Text = smol_str::SmolStr;

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lowercase = name.to_lowercase();
    let allowed_edits = (name.len() / 3).clamp(2, 8);
    let (_, nearest) = candidates
        .into_iter()
        .filter(|candidate| *candidate != name)
        .filter_map(|candidate| {
            let distance = distance(&lowercase, &candidate.to_lowercase(), allowed_edits)?;
            Some((distance, candidate))
        })
        .min()?;
    Some(nearest)
}

/// `None` if the two are too far apart for one to be meant as the other.
fn distance(name: &str, candidate: &str, allowed_edits: usize) -> Option<usize> {
    if name.len().abs_diff(candidate.len()) <= allowed_edits {
        let edits = strsim::osa_distance(name, candidate);
        if edits <= allowed_edits && edits < name.len() {
            return Some(edits);
        }
    }
    // A name that a prefix or suffix was added to is a match too, after any true misspelling.
    let long_enough = name.len().min(candidate.len()) >= 3;
    if long_enough && (candidate.contains(name) || name.contains(candidate)) {
        return Some(allowed_edits + 1);
    }
    None
}

/// `did you mean "x"?`, or else all the choices.
pub fn suggest(name: &str, choices: &[&str]) -> String {
    match nearest(name, choices.iter().copied()) {
        Some(choice) => format!("did you mean \"{choice}\"?"),
        None if choices.is_empty() => "there are none here".into(),
        None => format!("use one of: {}", choices.join(", ")),
    }
}

/// A pointer as people write it: `spec.metrics[0].type`.
pub fn path(pointer: &Pointer) -> String {
    let mut path = String::new();
    for token in pointer.tokens() {
        let token = token.decoded();
        path += &match token.parse::<usize>() {
            Ok(index) => format!("[{index}]"),
            Err(_) if path.is_empty() => token.into_owned(),
            Err(_) => format!(".{token}"),
        };
    }
    path
}

/// `1 replica`, `2 replicas`.
pub fn count<N: Display>(number: N, noun: &str) -> String {
    let number = number.to_string();
    let ending = if number == "1" { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// At most `limit` characters, with an ellipsis where some were cut. A number is kept whole or not at all.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.chars().nth(limit).is_none() {
        return text.into();
    }
    let mut clipped: String = text.chars().take(limit.saturating_sub(1)).collect();
    if text[clipped.len()..].starts_with(is_in_a_number) {
        clipped.truncate(clipped.trim_end_matches(is_in_a_number).len());
    }
    clipped.push('…');
    clipped.into()
}

fn is_in_a_number(character: char) -> bool {
    character.is_ascii_digit() || character == '.'
}

/// In lower case, with a dash for whatever Kubernetes allows in no name. `None` if nothing is left.
pub fn as_object_name(text: &str) -> Option<String> {
    let dashed = text.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    Some(dashed.trim_matches('-').to_ascii_lowercase()).filter(|name| !name.is_empty())
}

/// Whether a character reorders or breaks the text around it, or cannot stand in XML.
pub fn is_hidden(c: char) -> bool {
    matches!(c, '\u{7f}'..='\u{9f}' | '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// GitHub's and Azure's runners obey these anywhere in a line of a job's log.
pub const LOG_COMMANDS: [&str; 2] = ["##[", "##vso["];

/// One line that can neither move a terminal's cursor, nor reorder the text around it, nor give a CI runner a command.
pub fn one_line(text: &str) -> String {
    let mut line: String = text
        .chars()
        .map(|c| {
            if c.is_control() || is_hidden(c) {
                ' '
            } else {
                c
            }
        })
        .collect();
    for command in LOG_COMMANDS {
        if line.contains(command) {
            line = line.replace(command, &command.replace("##", "## "));
        }
    }
    // GitHub's runner obeys this at the start of a line.
    if line.trim_start().starts_with("::") {
        line = line.replacen("::", ": :", 1);
    }
    line
}

/// An object that we generate, as YAML in which every text is [`one_line`].
pub fn yaml(mut object: serde_json::Value) -> Result<String, impl std::error::Error + Send + Sync> {
    fn clean(value: &mut serde_json::Value) {
        match value {
            serde_json::Value::String(text) => *text = one_line(text),
            serde_json::Value::Array(items) => items.iter_mut().for_each(clean),
            serde_json::Value::Object(fields) => fields.values_mut().for_each(clean),
            _ => {}
        }
    }
    clean(&mut object);
    serde_saphyr::to_string(&object)
}

/// For the text of an HTML element, or an attribute in double quotes.
pub fn html(text: &str) -> String {
    one_line(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// Reads `90s`, `1m30s`, `24h` or `7d`, rounding up to whole seconds.
pub fn parse_duration(text: &str) -> Option<i64> {
    let span: jiff::Span = text.trim().parse().ok()?;
    let seconds = span
        .total(jiff::SpanTotal::from(jiff::Unit::Second).days_are_24_hours())
        .ok()?;
    if seconds < 0.0 {
        return None;
    }
    Some(seconds.ceil() as i64)
}

/// A length of time in the largest unit that leaves a readable number.
pub fn duration(seconds: i64) -> String {
    let units = [(86_400, "d"), (3_600, "h"), (60, "m")];
    let fitting = units
        .into_iter()
        .find(|(size, _)| seconds >= 3 * size || (seconds > 0 && seconds % size == 0));
    let (size, unit) = fitting.unwrap_or((1, "s"));
    format!("{}{unit}", (seconds + size / 2) / size)
}

/// `a, b, c and 4 more`
pub fn first_few(names: &[String]) -> String {
    match names.split_at_checked(3) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}

/// Such as `1.34`, `v1.34.2` or `1.34.2-gke.1`.
pub fn is_kubernetes_version(text: &str) -> bool {
    let release = text.trim_start_matches('v').split(['-', '+']).next();
    let numbers: Vec<_> = release.unwrap_or_default().split('.').collect();
    (2..=3).contains(&numbers.len()) && numbers.iter().all(|number| number.parse::<u16>().is_ok())
}

/// The first hexadecimal digits of the text's SHA-256.
pub fn short_hash(text: &str, digits: usize) -> String {
    let hash = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    let bytes = hash.as_ref().iter().take(digits / 2);
    bytes.map(|byte| format!("{byte:02x}")).collect()
}

/// Whether two words differ by no more than a slip of the finger.
pub fn is_a_typo_of(written: &str, meant: &str) -> bool {
    strsim::osa_distance(&written.to_lowercase(), &meant.to_lowercase()) <= 2
}

/// A JSON string is a YAML string too, and stays on one line.
pub fn yaml_string(text: &str) -> String {
    serde_json::Value::from(one_line(text)).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearest_finds_slips_and_affixes_but_not_strangers() {
        let names = ["carts", "checkout-api", "shop-payments"];
        assert_eq!(nearest("cart", names), Some("carts"));
        assert_eq!(nearest("Checkuot-api", names), Some("checkout-api"));
        assert_eq!(nearest("payments", names), Some("shop-payments"));
        assert_eq!(nearest("inventory", names), None);
    }

    #[test]
    fn durations_need_a_unit_and_no_sign() {
        for (text, seconds) in [
            ("90s", Some(90)),
            (" 1m30s ", Some(90)),
            ("1.5h", Some(5400)),
            ("7d", Some(604_800)),
            ("90", None),
            ("-5s", None),
            ("", None),
        ] {
            assert_eq!(parse_duration(text), seconds, "{text}");
        }
    }
}
