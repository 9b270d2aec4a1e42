//! Reads demand over time from CSV, as Grafana or a spreadsheet exports it.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::load::{Load, Row};
use crate::document::ReadError;
use crate::input::files::source::Source;
use crate::model::Seconds;
use crate::model::quantity::Quantity;
use crate::text;

const LONGEST: Seconds = 31 * 86_400;
/// A plain number above this is in milliseconds since the epoch.
const EPOCH_MILLISECONDS_FROM: f64 = 1e11;

/// The years 2000 to 2100 as a spreadsheet counts days.
const SERIAL_DAYS: std::ops::Range<f64> = 36_526.0..73_051.0;
const DAY_FIRST: &str = "%d/%m/%Y";
const MONTH_FIRST: &str = "%m/%d/%Y";

/// A date as a spreadsheet's locale writes it. `slashed` says how to read 01/02/2026.
fn local_date(cell: &str, slashed: &str) -> Option<DateTime> {
    let clocks = ["%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
    let mut formats = [slashed, "%d.%m.%Y", "%d %b %Y"]
        .into_iter()
        .flat_map(|day| clocks.map(|clock| format!("{day} {clock}")));
    formats.find_map(|format| DateTime::strptime(format, cell).ok())
}

fn time(cell: &str, slashed: &str) -> Result<Seconds, String> {
    if cell
        .parse::<f64>()
        .is_ok_and(|number| SERIAL_DAYS.contains(&number) && number.fract() != 0.0)
    {
        return Err(format!(
            "{} may be a spreadsheet's day number: format the column as dates, or use whole seconds",
            text::clip(cell, 40)
        ));
    }
    let number = || {
        cell.parse::<f64>()
            .ok()
            .filter(|number| number.is_finite())
            .map(|number| if number > EPOCH_MILLISECONDS_FROM { number / 1000.0 } else { number } as Seconds)
    };
    let date = || {
        let civil = || {
            cell.replace('/', "-")
                .parse()
                .ok()
                .or_else(|| local_date(cell, slashed))
        };
        cell.parse()
            .ok()
            .or_else(|| TimeZone::UTC.to_timestamp(civil()?).ok())
            .map(jiff::Timestamp::as_second)
    };
    let clock = || {
        cell.split(':')
            .chain(["0"])
            .take(3)
            .try_fold(0, |sum: Seconds, part| {
                Some(sum * 60 + Seconds::from(part.parse::<u16>().ok()?))
            })
            .filter(|_| cell.contains(':'))
    };
    number()
        .or_else(date)
        .or_else(clock)
        .or_else(|| text::parse_duration(cell))
        .ok_or_else(|| {
            format!(
                "\"{}\" is not a time: use seconds, hh:mm:ss, or a date as 2026-01-31 12:00:00",
                text::clip(cell, 40)
            )
        })
}

/// `None` is a metric that could not be read.
fn demand(cell: &str, delimiter: u8) -> Result<Option<f64>, String> {
    if ["", "null", "nan", "undefined", "n/a", "#n/a"].contains(&cell.to_lowercase().as_str()) {
        return Ok(None);
    }
    // Semicolons come with decimal commas. Between tabs, 1,500 could be either.
    let may_be_thousands = cell
        .split_once(',')
        .is_some_and(|(whole, rest)| whole != "0" && rest.len() == 3);
    let decimal_comma = delimiter == b';' || (delimiter == b'\t' && !may_be_thousands);
    let plain = if decimal_comma {
        cell.replace(',', ".")
    } else {
        cell.into()
    };
    let amount = plain
        .parse::<Quantity>()
        .ok()
        .filter(|_| plain.contains(|c: char| c.is_ascii_digit()))
        .map(|amount| amount.milli().0 as f64)
        .filter(|amount| *amount >= 0.0);
    amount.map(Some).ok_or_else(|| {
        format!(
            "\"{}\" is not a demand: use a plain number or a quantity such as 1.5 or 1500m, with no unit or thousands separator",
            text::clip(cell, 40)
        )
    })
}

pub fn read(path: &Path) -> Result<Load, ReadError> {
    let source = Source::open(path)?;
    // Only the time between rows matters, so the order of day and month seldom does.
    match (parse(&source, DAY_FIRST), parse(&source, MONTH_FIRST)) {
        (Ok(one), Ok(other)) if one.rows != other.rows => Err(ReadError::in_file(
            source.name(),
            "its dates could have the day or the month first: write them as 2026-01-31 12:00:00",
        )),
        (Ok(load), _) | (_, Ok(load)) => Ok(load),
        (Err(one), Err(other)) => Err(std::cmp::max_by_key(one, other, |error| {
            error.line.unwrap_or(u32::MAX)
        })),
    }
}

fn parse(source: &Source, slashed: &str) -> Result<Load, ReadError> {
    let last = source
        .text
        .lines()
        .rfind(|line| line.contains(|c: char| c.is_ascii_digit()))
        .unwrap_or_default();
    let delimiter = [b'\t', b';']
        .into_iter()
        .find(|delimiter| last.contains(char::from(*delimiter)))
        .unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(source.text.as_bytes());
    let (mut columns, mut rows) = (Vec::new(), BTreeMap::new());
    for record in reader.records() {
        let record = record.map_err(|error| ReadError::in_file(source.name(), error))?;
        let error = |message| ReadError {
            file: source.name(),
            line: record.position().map(|position| position.line() as u32),
            message,
        };
        let cells = record.iter().skip(1);
        match time(record.get(0).unwrap_or_default(), slashed) {
            _ if record.iter().all(str::is_empty) => {}
            // Titles and the header come first, and the last of them names the columns.
            Err(_)
                if rows.is_empty()
                    && !cells
                        .clone()
                        .any(|cell| demand(cell, b';').is_ok_and(|amount| amount.is_some())) =>
            {
                columns = cells.map(String::from).collect()
            }
            Err(why) => return Err(error(why)),
            Ok(_)
                if !columns.is_empty()
                    && cells
                        .clone()
                        .skip(columns.len())
                        .any(|cell| !cell.is_empty()) =>
            {
                return Err(error(
                    "has more cells than the header; write decimals with a point".into(),
                ));
            }
            Ok(at) => {
                // Words beside the first column of demand are notes.
                let is_note =
                    |column, cell: &str| column > 0 && !cell.contains(|c: char| c.is_ascii_digit());
                let cells = cells.enumerate().map(|(column, cell)| {
                    if is_note(column, cell) {
                        Ok(None)
                    } else {
                        demand(cell, delimiter)
                    }
                });
                let cells = cells.collect::<Result<Vec<_>, _>>().map_err(error)?;
                if rows
                    .insert(at, cells.clone())
                    .is_some_and(|earlier| earlier != cells)
                {
                    return Err(error(
                        "has the same time as an earlier row: give one total a time, in seconds or as a date in UTC".into(),
                    ));
                }
            }
        }
    }
    let rows = Vec::from_iter(rows);
    let width = rows
        .iter()
        .filter_map(|(_, cells)| cells.iter().rposition(Option::is_some))
        .max()
        .map_or(0, |last| last + 1);
    let (start, lasts) = rows
        .first()
        .zip(rows.last())
        .map_or((0, 0), |(first, last)| {
            (first.0, last.0.saturating_sub(first.0))
        });
    if width == 0 || lasts == 0 || lasts > LONGEST {
        return Err(ReadError::in_file(
            source.name(),
            format!(
                "needs two or more rows of time and demand, over at most {}",
                text::duration(LONGEST)
            ),
        ));
    }
    // While a metric is lost, demand stays what it was.
    let mut known: Vec<_> = (0..width)
        .map(|column| {
            rows.iter()
                .find_map(|(_, cells)| *cells.get(column)?)
                .unwrap_or(0.0)
        })
        .collect();
    let rows = rows.iter().map(|(at, cells)| {
        let cells = known.iter_mut().enumerate().map(|(column, known)| {
            let cell = cells.get(column).copied().flatten();
            *known = cell.unwrap_or(*known);
            (*known, cell.is_some())
        });
        Row {
            at: at - start,
            cells: cells.collect(),
        }
    });
    columns.resize(width, String::new());
    Ok(Load {
        name: source.name(),
        columns,
        rows: rows.collect(),
    })
}
