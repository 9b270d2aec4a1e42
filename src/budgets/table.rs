//! Columns of text for a terminal.

use std::io::{self, Write};

use crate::text::one_line;

/// The first row is the heading. Each cell is made one line, since names and reasons are users' text.
pub fn write(rows: &[Vec<String>], out: &mut dyn Write) -> io::Result<()> {
    lines(rows)
        .iter()
        .try_for_each(|line| writeln!(out, "{line}"))
}

pub fn lines(rows: &[Vec<String>]) -> Vec<String> {
    let mut lines = Vec::new();
    let rows: Vec<Vec<_>> = rows
        .iter()
        .map(|row| row.iter().map(|cell| one_line(cell)).collect())
        .collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    for row in &rows {
        let padding = |cell: &str, width: usize| " ".repeat(width - cell.chars().count());
        let cells: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", padding(cell, *width)))
            .collect();
        lines.push(cells.join("  ").trim_end().into());
    }
    lines
}
