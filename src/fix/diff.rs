//! Shows edits as a unified diff, or as a replacement for SARIF. Neither repeats a password from the lines around them.

use std::ops::Range;

use itertools::Itertools;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::document::private::PrivateValues;
use crate::redact;

const CONTEXT_LINES: usize = 3;

#[derive(Default)]
pub struct Diff {
    pub text: String,
    /// The files of which so much is hidden that `git apply` would refuse the rest.
    pub incomplete: Vec<String>,
}

struct Line<'a> {
    text: &'a str,
    /// Less its private values.
    shown: String,
}

impl Line<'_> {
    fn is_whole(&self) -> bool {
        self.shown == self.text
    }
}

/// Some lines of the old text, and those of the new one that take their place.
#[derive(Clone)]
struct Change {
    old: Range<usize>,
    new: Range<usize>,
}

impl Diff {
    pub fn add(&mut self, file: &str, old: &str, new: &str) {
        let name = file.trim_start_matches('/');
        self.text += &format!("--- a/{name}\n+++ b/{name}\n");
        let (old, new) = (lines_of(old), lines_of(new));
        let share_a_hunk = |first: &Change, next: &Change| {
            let between = &old[first.old.end..next.old.start];
            between.len() <= 2 * CONTEXT_LINES && between.iter().all(Line::is_whole)
        };
        let mut is_complete = true;
        for hunk in changes(&old, &new).chunk_by(share_a_hunk) {
            is_complete &= self.add_hunk(hunk, &old, &new);
        }
        if !is_complete {
            self.incomplete.push(file.into());
        }
    }

    /// The context ends before a line with a private value. Returns whether Git can apply the hunk.
    fn add_hunk(&mut self, changes: &[Change], old: &[Line], new: &[Line]) -> bool {
        let (first, last) = (&changes[0], &changes[changes.len() - 1]);
        let before = context(old[..first.old.start].iter().rev());
        let after = context(old[last.old.end..].iter());
        let header = |start: usize, end: usize| match end + after - (start - before) {
            0 => format!("{start},0"),
            count => format!("{},{count}", start - before + 1),
        };
        self.text += &format!(
            "@@ -{} +{} @@\n",
            header(first.old.start, last.old.end),
            header(first.new.start, last.new.end)
        );
        let mut lines = Vec::new();
        let mut done = first.old.start - before;
        for change in changes {
            lines.extend(old[done..change.old.start].iter().map(|line| (' ', line)));
            lines.extend(old[change.old.clone()].iter().map(|line| ('-', line)));
            lines.extend(new[change.new.clone()].iter().map(|line| ('+', line)));
            done = change.old.end;
        }
        lines.extend(old[done..done + after].iter().map(|line| (' ', line)));
        for (sign, line) in &lines {
            self.text += &format!("{sign}{}", line.shown);
            if !line.shown.ends_with('\n') {
                self.text += "\n\\ No newline at end of file\n";
            }
        }
        // To Git, a hunk with no context after it is at the end of the file.
        lines.iter().all(|(_, line)| line.is_whole()) && (after > 0 || done == old.len())
    }
}

fn context<'a>(lines: impl Iterator<Item = &'a Line<'a>>) -> usize {
    let nearest = lines.take(CONTEXT_LINES);
    nearest.take_while(|line| line.is_whole()).count()
}

fn changes(old: &[Line], new: &[Line]) -> Vec<Change> {
    let [old, new] = [old, new].map(|lines| lines.iter().map(|line| line.text).collect_vec());
    let steps = capture_diff_slices(Algorithm::Myers, &old, &new).into_iter();
    steps
        .map(|step| step.as_tag_tuple())
        .filter(|(tag, ..)| *tag != DiffTag::Equal)
        .map(|(_, old, new)| Change { old, new })
        .collect()
}

fn lines_of(text: &str) -> Vec<Line<'_>> {
    let mut is_private = vec![false; text.len()];
    for place in PrivateValues::in_text(text).places {
        is_private[place].fill(true);
    }
    let mut lines = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let is_hidden = |(at, c): &(usize, char)| is_private[start + at] && !"\r\n".contains(*c);
        let mut shown = String::new();
        for (is_hidden, run) in &line.char_indices().chunk_by(is_hidden) {
            if is_hidden {
                shown += redact::HIDDEN;
            } else {
                shown.extend(run.map(|(_, c)| c));
            }
        }
        lines.push(Line {
            text: line,
            shown: redact::without_credentials(&shown),
        });
        start += line.len();
    }
    lines
}

/// The bytes of `old` to replace, and what takes their place: whole lines, or else as little as can be.
/// `None` if even that would repeat a private value.
pub fn replacement<'a>(old: &str, new: &'a str) -> Option<(Range<usize>, &'a str)> {
    let private = PrivateValues::in_text(new);
    let by_lines = |text| Vec::from_iter(str::split_inclusive(text, '\n'));
    let by_characters = |text| Vec::from_iter(str::split_inclusive(text, |_| true));
    let tries = [
        shared_ends(&by_lines(old), &by_lines(new)),
        shared_ends(&by_characters(old), &by_characters(new)),
    ];
    tries.into_iter().find_map(|(before, after)| {
        let bytes = before..new.len() - after;
        let text = &new[bytes.clone()];
        let is_harmless = !private.overlap(&bytes) && redact::without_credentials(text) == text;
        is_harmless.then_some((before..old.len() - after, text))
    })
}

/// How many bytes of equal parts the two have at their start, and at their end.
fn shared_ends(old: &[&str], new: &[&str]) -> (usize, usize) {
    let before = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let from_the_end = old[before..].iter().rev().zip(new[before..].iter().rev());
    let after = from_the_end.take_while(|(a, b)| a == b);
    (
        old[..before].iter().map(|part| part.len()).sum(),
        after.map(|(part, _)| part.len()).sum(),
    )
}
