//! Takes the input out of an error of Helm, Kustomize or a parser, and leaves its words, its paths and its names.
//!
//! They print single values, and also whole objects, in which a value may be encoded or cut short. So what is known to be private goes
//! first, and then whatever has the form of data.

use std::cmp::Reverse;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

use super::credentials::{HIDDEN, without_credentials};

/// How much of an error is looked at, and how much of it is kept, in bytes.
const LONGEST_READ: usize = 64 << 10;
const LONGEST_KEPT: usize = 600;
/// A shorter value is hidden only in quotes, since it could as well be a line number.
const SHORTEST_WORD: usize = 4;
/// A shorter value is hidden only as a word of its own, since it could as well be a part of a path.
const SHORTEST_PART: usize = 8;
/// The errors would make no sense without these, which are also common values.
const TOOLS_OWN_WORDS: [&str; 6] = ["error", "template", "required", "string", "object", "value"];

static DATA: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        // Harmless: an index, a Go type, or Kustomize's `[noNs]`.
        r"(?<kept>\[\w*\]|interface \{\})",
        // A bracket or a backtick in the data would end it early, so the last one counts.
        r"\[.*\]|\{.*\}|`.*`|[\[{`].*",
        // The text in a template's action, and the number that a schema refused.
        r#"(?<lead><[^<>"]*)"[^>]*|(?<got>\bgot )-?\d(?:\S*[^\s,])?"#,
        // Kustomize nests whole sentences in single quotes.
        r#""(?<double>(?:[^"\\]|\\.)*)"|\B'(?<single>\S*)'\B"#,
    ];
    Regex::new(&forms.join("|")).expect("the pattern is valid")
});

/// `private` are the values in the tool's input that may be passwords. None is a part of `folder`, which every report prints.
pub fn tool_error(error: &str, private: &[String], folder: &str) -> String {
    let mut text = error[..error.floor_char_boundary(LONGEST_READ)].to_owned();
    for value in spellings(private) {
        if value.len() < SHORTEST_WORD || !folder.contains(&value) {
            text = hide(&text, &value);
        }
    }
    let text = DATA.replace_all(&text, |found: &Captures| {
        let quoted = found.name("double").or(found.name("single"));
        let lead = found.name("lead").or(found.name("got"));
        if found.name("kept").is_some() || quoted.is_some_and(|text| is_a_name(text.as_str())) {
            found[0].to_owned()
        } else {
            lead.map_or("", |lead| lead.as_str()).to_owned() + HIDDEN
        }
    });
    let text = without_credentials(&text);
    // Both tools wrap an error in its context, so the cause is at the end.
    match text.len().checked_sub(LONGEST_KEPT) {
        Some(cut) => format!("{HIDDEN}{}", &text[text.ceil_char_boundary(cut)..]),
        None => text,
    }
}

/// Each value whole, as the value of `KEY=value`, and by those of its words that no language has, which survive any escaping.
/// The longest come first, since hiding a part would keep the whole from being found.
fn spellings(private: &[String]) -> Vec<String> {
    let mut all = Vec::new();
    for value in private {
        for line in value.lines().chain([value.as_str()]) {
            let line = line.split_whitespace().join(" ");
            all.extend(
                line.split_once('=')
                    .map(|(_, value)| value.trim().to_owned()),
            );
            all.push(line);
        }
        let words = value.split(|c: char| !c.is_alphanumeric());
        let is_made_up =
            |word: &&str| word.contains(char::is_numeric) && word.contains(char::is_alphabetic);
        all.extend(words.filter(is_made_up).map(String::from));
    }
    all.retain(|value| !value.is_empty() && !TOOLS_OWN_WORDS.contains(&value.as_str()));
    all.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
    all.dedup();
    all
}

fn hide(text: &str, value: &str) -> String {
    let mut shown = String::new();
    let mut done = 0;
    for (start, _) in text.match_indices(value) {
        let (before, after) = (&text[..start], &text[start + value.len()..]);
        let is_quoted = before.ends_with(['"', '\'']) && after.starts_with(['"', '\'']);
        let ends_a_sentence = after == "." || after.starts_with(". ");
        let is_a_word = !before.ends_with(is_in_a_name)
            && (ends_a_sentence || !after.starts_with(is_in_a_name));
        if is_quoted || value.len() >= SHORTEST_PART || (is_a_word && value.len() >= SHORTEST_WORD)
        {
            shown += &text[done..start];
            shown += HIDDEN;
            done = start + value.len();
        }
    }
    shown + &text[done..]
}

fn is_in_a_name(c: char) -> bool {
    c.is_alphanumeric() || "._/-".contains(c)
}

/// That of a file, a field or a template.
fn is_a_name(text: &str) -> bool {
    text.chars().all(|c| is_in_a_name(c) || HIDDEN.contains(c))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_cause_stays_and_the_input_goes() {
        let private = [
            "hunter2",
            "pw",
            "A=correct horse",
            "shop",
            "required",
            "checkout",
        ]
        .map(String::from);
        for (error, shown) in [
            (
                "lstat apps/checkout/rbac.yaml: no such file",
                "lstat apps/checkout/rbac.yaml: no such file",
            ),
            (
                "at '/db/password': 'hunter2' does not match pattern '^[a-z]+$'",
                "at '/db/password': '…' does not match pattern …",
            ),
            (
                "at '/pin': maximum: got 123,456, want 9",
                "at '/pin': maximum: got …, want 9",
            ),
            (
                "execution error at (shop/templates/a.yaml:1:3): \"pw\" is required by shop.",
                "execution error at (shop/templates/a.yaml:1:3): \"…\" is required by ….",
            ),
            (
                "literal sources [B=x] y]: invalid literal source correct horse",
                "literal sources …: invalid literal source …",
            ),
            (
                "missing name in object {\"data\": {\"a\": \"aHVudGVyMg==\"}}",
                "missing name in object …",
            ),
            (
                "cannot unmarshal !!str `hunte...` into map[string]interface {}",
                "cannot unmarshal !!str … into map[string]interface {}",
            ),
            (
                "at <default \"letmein\" .Values.a>: no template \"lib.name\"",
                "at <default …>: no template \"lib.name\"",
            ),
            (
                "err='reading from 'a.yaml': it doesn't exist': no Pod.v1/a.[noNs]",
                "err='reading from 'a.yaml': it doesn't exist': no Pod.v1/a.[noNs]",
            ),
        ] {
            assert_eq!(super::tool_error(error, &private, "apps/checkout"), shown);
        }
    }
}
