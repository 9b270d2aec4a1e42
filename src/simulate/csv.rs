//! Reads demand over time from CSV, as Grafana or a spreadsheet exports it.

use std::collections::BTreeMap;
use std::path::Path;

use csv::StringRecord;

use super::csv_cell::{self, CellError, DateOrder, Delimiter, has_digit};
use super::load::{Demand, Load, Row};
use crate::document::ReadError;
use crate::model::Seconds;
use crate::repository::boundary;
use crate::repository::source::Source;
use crate::text;

pub const LONGEST: Seconds = 31 * 86_400;
const MOST_COLUMNS: usize = 1000;
/// Every row takes as much memory as the widest.
const MOST_CELLS: usize = 20_000_000;

#[derive(Debug, thiserror::Error)]
enum RowError {
    #[error(transparent)]
    Cell(#[from] CellError),
    #[error("has more cells than the header; write decimals with a point")]
    TooManyCells,
    #[error(
        "has the same time as an earlier row: give one total a time, in seconds or as a date in UTC"
    )]
    RepeatedTime,
    #[error(
        "has more than the limit of {MOST_COLUMNS} columns: export one series that is summed over the pods"
    )]
    TooManyColumns,
    #[error("takes the rows times the columns past the limit of {MOST_CELLS}: keep fewer columns")]
    TooLarge,
}

pub fn read(path: &Path) -> Result<Load, ReadError> {
    of(&boundary::open_named(path)?)
}

pub fn of(source: &Source) -> Result<Load, ReadError> {
    // Only the time between rows matters, so the order of day and month seldom does.
    let day_first = parse(source, DateOrder::DayFirst);
    let month_first = parse(source, DateOrder::MonthFirst);
    match (day_first, month_first) {
        (Ok(one), Ok(other)) if one.rows != other.rows => Err(ReadError::in_file(
            source.name(),
            "its dates could have the day or the month first: write them as 2026-01-31 12:00:00",
        )),
        (Ok(load), _) | (_, Ok(load)) => Ok(load),
        // The order that got further through the file is the likelier one.
        (Err(one), Err(other)) => Err(std::cmp::max_by_key(one, other, |error| {
            error.line.unwrap_or(u32::MAX)
        })),
    }
}

fn parse(source: &Source, order: DateOrder) -> Result<Load, ReadError> {
    let delimiter = guess_delimiter(&source.text);
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter as u8)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(source.text.as_bytes());
    let mut table = Table::default();
    for record in reader.records() {
        let record = record.map_err(|error| ReadError::in_file(source.name(), error))?;
        table
            .add(&record, order, delimiter)
            .map_err(|error| ReadError {
                file: source.name(),
                line: record.position().map(|position| position.line() as u32),
                message: error.to_string(),
                source: None,
            })?;
    }
    table.into_load(source.name()).ok_or_else(|| {
        let longest = text::duration(LONGEST);
        let message = format!("needs two or more rows of time and demand, over at most {longest}");
        ReadError::in_file(source.name(), message)
    })
}

/// Goes by the last row of data, since a title or a header may hold any character.
fn guess_delimiter(text: &str) -> Delimiter {
    let last_row = text
        .lines()
        .rfind(|line| has_digit(line))
        .unwrap_or_default();
    if last_row.contains('\t') {
        Delimiter::Tab
    } else if last_row.contains(';') {
        Delimiter::Semicolon
    } else {
        Delimiter::Comma
    }
}

/// The file's cells, without the column of times.
#[derive(Default)]
struct Table {
    header: Vec<String>,
    /// By time. `None` is a metric that could not be read.
    rows: BTreeMap<Seconds, Vec<Option<f64>>>,
    widest: usize,
}

impl Table {
    fn add(
        &mut self,
        record: &StringRecord,
        order: DateOrder,
        delimiter: Delimiter,
    ) -> Result<(), RowError> {
        if record.iter().all(str::is_empty) {
            return Ok(());
        }
        // A spreadsheet may pad each row with any number of empty cells.
        let padding = record
            .iter()
            .rev()
            .take_while(|cell| cell.is_empty())
            .count();
        if record.len() - padding > MOST_COLUMNS {
            return Err(RowError::TooManyColumns);
        }
        let cells: Vec<_> = record.iter().take(MOST_COLUMNS).skip(1).collect();
        let time = csv_cell::time(record.get(0).unwrap_or_default(), order);
        // Titles and the header come first, and the last of them names the columns.
        if time.is_err()
            && self.rows.is_empty()
            && !cells.iter().any(|cell| looks_like_demand(cell))
        {
            self.header = cells.into_iter().map(String::from).collect();
            return Ok(());
        }
        let time = time?;

        let mut past_header = cells.iter().skip(self.header.len());
        if !self.header.is_empty() && past_header.any(|cell| !cell.is_empty()) {
            return Err(RowError::TooManyCells);
        }
        let mut amounts = Vec::new();
        for (column, cell) in cells.into_iter().enumerate() {
            // Words beside the first column of demand are notes.
            if column > 0 && !has_digit(cell) {
                amounts.push(None);
            } else {
                amounts.push(csv_cell::demand(cell, delimiter)?);
            }
        }
        while amounts.pop_if(|last| last.is_none()).is_some() {}
        amounts.shrink_to_fit();
        self.widest = self.widest.max(amounts.len());
        if self.widest * self.rows.len() > MOST_CELLS {
            return Err(RowError::TooLarge);
        }
        if self
            .rows
            .get(&time)
            .is_some_and(|earlier| *earlier != amounts)
        {
            return Err(RowError::RepeatedTime);
        }
        self.rows.insert(time, amounts);
        Ok(())
    }

    /// `None` if there is no demand, or the rows span no time or too long a one.
    fn into_load(mut self, name: String) -> Option<Load> {
        let start = *self.rows.keys().next()?;
        let end = *self.rows.keys().next_back()?;
        if start == end || end.saturating_sub(start) > LONGEST {
            return None;
        }
        let last_column = self
            .rows
            .values()
            .filter_map(|amounts| amounts.iter().rposition(Option::is_some))
            .max()?;

        // While a metric is lost, demand stays what it was. Before its first value, it is that value.
        let mut latest: Vec<_> = (0..=last_column)
            .map(|column| self.first_amount(column))
            .collect();
        let mut rows = Vec::new();
        for (time, amounts) in &self.rows {
            let mut demands = Vec::new();
            for (column, latest) in latest.iter_mut().enumerate() {
                let amount = amounts.get(column).copied().flatten();
                *latest = amount.unwrap_or(*latest);
                demands.push(Demand {
                    amount: *latest,
                    is_readable: amount.is_some(),
                });
            }
            rows.push(Row {
                at: time - start,
                demands,
            });
        }
        self.header.resize(last_column + 1, String::new());
        Some(Load {
            real_replicas: Vec::new(),
            name,
            columns: self.header,
            rows,
        })
    }

    fn first_amount(&self, column: usize) -> f64 {
        let mut rows = self.rows.values();
        rows.find_map(|amounts| *amounts.get(column)?)
            .unwrap_or(0.0)
    }
}

/// With a decimal point or a decimal comma.
fn looks_like_demand(cell: &str) -> bool {
    matches!(csv_cell::demand(cell, Delimiter::Semicolon), Ok(Some(_)))
}
