//! Reads a time or a demand from one cell of a CSV file, in the many ways that spreadsheets write them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::model::Seconds;
use crate::model::quantity::Quantity;
use crate::text;

/// A plain number above this is in milliseconds since the epoch.
const EPOCH_MILLISECONDS_FROM: f64 = 1e11;
/// The years 2000 to 2100 as a spreadsheet counts days.
const SERIAL_DAYS: std::ops::Range<f64> = 36_526.0..73_051.0;
const CLOCK_FORMATS: [&str; 4] = ["%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
/// What exports write where a metric could not be read.
const NO_VALUE: [&str; 6] = ["", "null", "nan", "undefined", "n/a", "#n/a"];
const LONGEST_QUOTE: usize = 40;

/// Each holds the cell.
#[derive(Debug, thiserror::Error)]
pub enum CellError {
    #[error(
        "{} may be a spreadsheet's day number: format the column as dates, or use whole seconds",
        text::clip(.0, LONGEST_QUOTE)
    )]
    DayNumber(String),
    #[error(
        "\"{}\" is not a time: use seconds, hh:mm:ss, or a date as 2026-01-31 12:00:00",
        text::clip(.0, LONGEST_QUOTE)
    )]
    NotATime(String),
    #[error(
        "\"{}\" is not a demand: use a plain number or a quantity such as 1.5 or 1500m, with no unit or thousands separator",
        text::clip(.0, LONGEST_QUOTE)
    )]
    NotADemand(String),
}

/// How to read 01/02/2026.
#[derive(Clone, Copy)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Delimiter {
    Comma = b',',
    Semicolon = b';',
    Tab = b'\t',
}

pub fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

pub fn time(cell: &str, order: DateOrder) -> Result<Seconds, CellError> {
    if let Ok(number) = cell.parse::<f64>()
        && number.is_finite()
    {
        if SERIAL_DAYS.contains(&number) && number.fract() != 0.0 {
            return Err(CellError::DayNumber(cell.into()));
        }
        if number > EPOCH_MILLISECONDS_FROM {
            return Ok((number / 1000.0) as Seconds);
        }
        return Ok(number as Seconds);
    }
    timestamp(cell, order)
        .map(Timestamp::as_second)
        .or_else(|| clock_time(cell))
        .or_else(|| text::parse_duration(cell))
        .ok_or_else(|| CellError::NotATime(cell.into()))
}

/// A date with no offset is taken to be in UTC.
fn timestamp(cell: &str, order: DateOrder) -> Option<Timestamp> {
    if let Ok(timestamp) = cell.parse() {
        return Some(timestamp);
    }
    let date = match cell.replace('/', "-").parse() {
        Ok(year_first) => year_first,
        Err(_) => local_date(cell, order)?,
    };
    TimeZone::UTC.to_timestamp(date).ok()
}

/// A date as a spreadsheet's locale writes it.
fn local_date(cell: &str, order: DateOrder) -> Option<DateTime> {
    let with_slashes = match order {
        DateOrder::DayFirst => "%d/%m/%Y",
        DateOrder::MonthFirst => "%m/%d/%Y",
    };
    for day in [with_slashes, "%d.%m.%Y", "%d %b %Y"] {
        for clock in CLOCK_FORMATS {
            if let Ok(date) = DateTime::strptime(format!("{day} {clock}"), cell) {
                return Some(date);
            }
        }
    }
    None
}

/// `hh:mm` or `hh:mm:ss`.
fn clock_time(cell: &str) -> Option<Seconds> {
    let number = |part: &str| part.parse::<u16>().ok().map(Seconds::from);
    let mut parts = cell.split(':');
    let hours = number(parts.next()?)?;
    let minutes = number(parts.next()?)?;
    let seconds = number(parts.next().unwrap_or("0"))?;
    Some(hours * 3600 + minutes * 60 + seconds)
}

/// In milli-units. `None` is a metric that could not be read.
pub fn demand(cell: &str, delimiter: Delimiter) -> Result<Option<f64>, CellError> {
    if NO_VALUE.contains(&cell.to_lowercase().as_str()) {
        return Ok(None);
    }
    let number = if is_comma_decimal(cell, delimiter) {
        cell.replace(',', ".")
    } else {
        cell.into()
    };
    // Kubernetes reads a bare suffix such as `m` as 0.
    if has_digit(&number)
        && let Ok(quantity) = number.parse::<Quantity>()
        && quantity.milli().0 >= 0
    {
        return Ok(Some(quantity.milli().0 as f64));
    }
    Err(CellError::NotADemand(cell.into()))
}

/// Semicolons come with decimal commas. Between tabs, 1,500 could have a decimal comma or a thousands separator.
fn is_comma_decimal(cell: &str, delimiter: Delimiter) -> bool {
    let may_be_thousands = cell
        .split_once(',')
        .is_some_and(|(whole, rest)| whole != "0" && rest.len() == 3);
    match delimiter {
        Delimiter::Comma => false,
        Delimiter::Semicolon => true,
        Delimiter::Tab => !may_be_thousands,
    }
}
