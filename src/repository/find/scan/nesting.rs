//! Tells from indentation and braces whether a `kind` key declares an object, or only refers to one.

/// How far from the key to look, in bytes. It keeps the cost of a huge list in proportion to its length.
const REACH: usize = 8192;

const OBJECT_KEYS: [&str; 2] = ["metadata", "spec"];

/// What lies under these keys changes or describes an object that is declared elsewhere.
const REFERRING_KEYS: [&str; 6] = [
    "patch",
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "postRenderers",
    "annotations",
];

/// What a ConfigMap or a Secret holds is text, and is not deployed.
const TEXT_FIELDS: [&str; 2] = ["data:", "stringData:"];

/// `at` is the first byte of the key, or of its opening quote.
pub fn declares_an_object(text: &str, at: usize) -> bool {
    let before = &text[text.ceil_char_boundary(at.saturating_sub(REACH))..at];
    let after = &text[at..text.floor_char_boundary(at + REACH)];
    let (above, line_start) = before.rsplit_once(['\n', '\r']).unwrap_or(("", before));
    let lead = line_start.trim_start();
    if lead.starts_with('#') || lead.starts_with("//") {
        return false;
    }
    if line_start.is_empty() {
        return true;
    }
    let column = line_start.len();
    let has_object_keys = if lead.trim_matches(['-', ' ']).is_empty() {
        let starts_an_item = !lead.is_empty();
        has_sibling_below(after, column) || (!starts_an_item && has_sibling_above(above, column))
    } else {
        has_key_in_braces(before, after)
    };
    has_object_keys && !is_under_a_referring_key(above, line_start)
}

struct Line<'a> {
    indentation: usize,
    /// Where the key starts, after any dash.
    column: usize,
    key: &'a str,
}

/// `None` for a blank line, a comment, or a template's directive.
fn parse(line: &str) -> Option<Line<'_>> {
    let content = line.trim_start();
    let is_skipped = ["#", "//", "{{", "{%", "<%", "%{"]
        .iter()
        .any(|start| content.starts_with(start));
    if content.trim_end().is_empty() || is_skipped {
        return None;
    }
    let from_key = content.trim_start_matches("- ").trim_start();
    Some(Line {
        indentation: line.len() - content.len(),
        column: line.len() - from_key.len(),
        key: first_word(from_key),
    })
}

fn first_word(text: &str) -> &str {
    let mut words = text
        .trim_start_matches(['"', '\''])
        .split(|c: char| !c.is_alphanumeric());
    words.next().unwrap_or_default()
}

fn has_sibling_below(after: &str, column: usize) -> bool {
    let lines = after.lines().skip(1).filter_map(parse);
    lines
        .take_while(|line| line.indentation >= column)
        .any(|line| line.column == column && OBJECT_KEYS.contains(&line.key))
}

fn has_sibling_above(above: &str, column: usize) -> bool {
    for line in above.lines().rev().filter_map(parse) {
        if line.column == column && OBJECT_KEYS.contains(&line.key) {
            return true;
        }
        if line.indentation < column {
            break;
        }
    }
    false
}

fn has_key_in_braces(before: &str, after: &str) -> bool {
    let ahead = at_this_level(after.chars(), '{', '}');
    let behind: String = at_this_level(before.chars().rev(), '}', '{')
        .chars()
        .rev()
        .collect();
    let mut entries = ahead.split([',', '\n']).chain(behind.split([',', '\n']));
    entries.any(|entry| OBJECT_KEYS.contains(&first_word(entry.trim_start())))
}

/// The characters up to the end of the enclosing braces, less those in inner braces.
fn at_this_level(characters: impl Iterator<Item = char>, deeper: char, shallower: char) -> String {
    let mut kept = String::new();
    let mut depth = 0;
    for character in characters {
        if character == deeper {
            depth += 1;
        } else if character == shallower && depth == 0 {
            break;
        } else if character == shallower {
            depth -= 1;
        } else if depth == 0 {
            kept.push(character);
        }
    }
    kept
}

fn is_under_a_referring_key(above: &str, line_start: &str) -> bool {
    let own = parse(line_start);
    if own.is_some_and(|line| REFERRING_KEYS.contains(&line.key)) {
        return true;
    }
    let mut column = line_start.len() - line_start.trim_start_matches([' ', '\t', '-']).len();
    for (written, line) in above
        .lines()
        .rev()
        .filter_map(|line| Some((line, parse(line)?)))
    {
        if column == 0 {
            break;
        }
        if line.column < column {
            if REFERRING_KEYS.contains(&line.key) || TEXT_FIELDS.contains(&written.trim_end()) {
                return true;
            }
            column = line.column;
        }
    }
    false
}
