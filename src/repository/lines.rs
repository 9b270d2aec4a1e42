//! Turns byte offsets into lines and columns, each with a binary search.

#[derive(Debug)]
pub struct Lines {
    starts: Vec<u32>,
    /// The bytes that are not the first of their character.
    continuations: Vec<u32>,
}

pub struct Position {
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
    /// The offset of the line's first byte.
    pub line_start: usize,
}

impl Lines {
    pub fn of(text: &str) -> Lines {
        let after_newlines = text
            .match_indices('\n')
            .map(|(newline, _)| newline as u32 + 1);
        let unsure = if text.is_ascii() { 0 } else { text.len() };
        Lines {
            starts: std::iter::once(0).chain(after_newlines).collect(),
            continuations: (0..unsure)
                .filter(|offset| !text.is_char_boundary(*offset))
                .map(|offset| offset as u32)
                .collect(),
        }
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = offset as u32;
        let line = self.starts.partition_point(|start| *start <= offset);
        let start = self.starts[line - 1];
        let characters_before =
            |offset: u32| offset - self.continuations.partition_point(|byte| *byte < offset) as u32;
        Position {
            line: line as u32,
            column: characters_before(offset) - characters_before(start) + 1,
            line_start: start as usize,
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_column_counts_characters() {
        let text = "é\n\nnäme: 😀 x";
        let lines = super::Lines::of(text);
        let at = |offset| (lines.position(offset).line, lines.position(offset).column);
        assert_eq!(
            [0, 2, 3, 4, text.len() - 1].map(at),
            [(1, 1), (1, 2), (2, 1), (3, 1), (3, 9)]
        );
    }
}
