//! Puts back the comments that an edit took away with the lines around them.

use similar::{Algorithm, capture_diff_slices};

use super::layout::indentation;
use crate::document::{stream, yaml};

/// Each comment of `old` that `new` lacks gets a line of its own, where its line was.
pub fn restore(old: &str, new: &str, line_end: &str) -> String {
    let old_lines: Vec<_> = old.split_inclusive('\n').collect();
    let new_lines: Vec<_> = new.split_inclusive('\n').collect();
    let steps = capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines);
    let mut above = vec![String::new(); new_lines.len() + 1];
    for (line, comment) in lost(old, new) {
        let step = steps.iter().find(|step| step.old_range().contains(&line));
        let place = step.map_or(new_lines.len(), |step| step.new_range().start);
        let margin = &old_lines[line][..indentation(old_lines[line])];
        above[place] += &format!("{margin}{comment}{line_end}");
    }
    let at_the_end = above.pop().unwrap_or_default();
    let lines = above.into_iter().zip(new_lines);
    let text: String = lines.map(|(comments, line)| comments + line).collect();
    if at_the_end.is_empty() || text.ends_with('\n') {
        text + &at_the_end
    } else {
        text + line_end + at_the_end.trim_end()
    }
}

/// Each with its line in `old`, counted from 0.
pub fn lost<'a>(old: &'a str, new: &str) -> Vec<(usize, &'a str)> {
    let mut kept: Vec<_> = yaml::comments(new)
        .into_iter()
        .map(|bytes| &new[bytes])
        .collect();
    let mut lost = Vec::new();
    for bytes in yaml::comments(old) {
        let comment = &old[bytes.clone()];
        match kept.iter().position(|other| *other == comment) {
            Some(position) => drop(kept.remove(position)),
            None => lost.push((stream::newlines(&old[..bytes.start]) as usize, comment)),
        }
    }
    lost
}
