//! One run as an SVG chart.

use super::replay::{Run, SyncRecord};
use crate::model::{Replicas, Seconds};
use crate::text;

const PLOT_WIDTH: f64 = 480.0;
const PLOT_HEIGHT: f64 = 180.0;
/// The parts that each axis is divided into.
pub const DIVISIONS: i32 = 4;

/// A longer timeline is drawn in groups of syncs, each with its highest values.
const MOST_POINTS: usize = 1500;
const MOST_POINTS_IN_A_ROW: usize = 200;

pub struct Chart {
    timeline: Vec<SyncRecord>,
    /// The most pods that the budgets leave room for.
    ceiling: Option<Replicas>,
    /// The time at the right edge.
    duration: Seconds,
    /// The replica count at the upper edge.
    top: f64,
}

fn highest(earlier: SyncRecord, later: SyncRecord) -> SyncRecord {
    SyncRecord {
        demand: earlier.demand.max(later.demand),
        replicas: earlier.replicas.max(later.replicas),
        warm: earlier.warm.max(later.warm),
        overloaded: earlier.overloaded || later.overloaded,
        real_replicas: earlier.real_replicas.max(later.real_replicas),
        ..earlier
    }
}

impl Chart {
    pub fn new(run: &Run, top: f64) -> Chart {
        Chart::with_points(run, top, MOST_POINTS, highest)
    }

    /// The replicas and the demand with no axes, for a row of a table. A dashed line is the maximum.
    pub fn small(run: &Run, max: Replicas) -> String {
        let top = run
            .timeline
            .iter()
            .map(|sync| sync.demand)
            .fold(max as f64, f64::max)
            * 1.05;
        let chart = Chart::with_points(run, top, MOST_POINTS_IN_A_ROW, highest);
        // One point stands for many syncs, so flapping shows as a band between the fewest replicas and the most.
        let fewest = |a: SyncRecord, b: SyncRecord| SyncRecord {
            replicas: a.replicas.min(b.replicas),
            ..a
        };
        let floor = Chart::with_points(run, top, MOST_POINTS_IN_A_ROW, fewest);
        format!(
            "<svg viewBox=\"0 0 {PLOT_WIDTH} {PLOT_HEIGHT}\" preserveAspectRatio=\"none\" role=\"img\" aria-label=\"Replicas and demand over time\">\
             <path class=\"replicas\" d=\"{}V{PLOT_HEIGHT}H0\"/><path class=\"warm\" d=\"{}V{PLOT_HEIGHT}H0\"/>\
             <path class=\"demand\" d=\"{}\"/><path class=\"ceiling\" d=\"M0 {:.1}H{PLOT_WIDTH}\"/></svg>",
            chart.step_line(|sync| sync.replicas as f64),
            floor.step_line(|sync| sync.replicas as f64),
            chart.step_line(|sync| sync.demand),
            chart.y(max as f64)
        )
    }

    fn with_points(
        run: &Run,
        top: f64,
        points: usize,
        merge: fn(SyncRecord, SyncRecord) -> SyncRecord,
    ) -> Chart {
        let groups = run
            .timeline
            .chunks(run.timeline.len().div_ceil(points).max(1));
        Chart {
            timeline: groups
                .filter_map(|syncs| syncs.iter().copied().reduce(merge))
                .collect(),
            ceiling: run.ceiling,
            duration: run.timeline.last().map_or(1, |sync| sync.seconds.max(1)),
            top,
        }
    }

    pub fn svg(&self) -> String {
        format!(
            "<svg viewBox=\"-36 -10 {} {}\" role=\"img\" aria-label=\"Replicas and demand over time\">{}\
             <path class=\"replicas\" d=\"{}V{PLOT_HEIGHT}H0\"/>\
             <path class=\"warm\" d=\"{}V{PLOT_HEIGHT}H0\"/>\
             <path class=\"demand\" d=\"{}\"/>{}{}{}</svg>",
            PLOT_WIDTH + 56.0,
            PLOT_HEIGHT + 34.0,
            self.axes(),
            self.step_line(|sync| sync.replicas as f64),
            self.step_line(|sync| sync.warm as f64),
            self.step_line(|sync| sync.demand),
            self.real_replicas(),
            self.overload(),
            self.ceiling()
        )
    }

    fn real_replicas(&self) -> String {
        if self
            .timeline
            .iter()
            .all(|sync| sync.real_replicas.is_none())
        {
            return String::new();
        }
        format!(
            "<path class=\"real\" d=\"{}\"/>",
            self.step_line(|sync| sync.real_replicas.unwrap_or(0) as f64)
        )
    }

    /// A band over each stretch of time in which it is overloaded.
    fn overload(&self) -> String {
        let stretches: Vec<_> = self
            .timeline
            .chunk_by(|a, b| a.overloaded == b.overloaded)
            .map(|syncs| syncs[0])
            .collect();
        let mut svg = String::new();
        for (position, first) in stretches
            .iter()
            .enumerate()
            .filter(|(_, first)| first.overloaded)
        {
            let left = self.x(first);
            let width = stretches
                .get(position + 1)
                .map_or(PLOT_WIDTH, |next| self.x(next))
                - left;
            svg += &format!(
                "<rect class=\"overload\" x=\"{left:.1}\" width=\"{:.1}\" height=\"{PLOT_HEIGHT}\"/>",
                width.max(0.5)
            );
        }
        svg
    }

    fn ceiling(&self) -> String {
        let Some(pods) = self.ceiling.filter(|pods| *pods as f64 <= self.top) else {
            return String::new();
        };
        let y = self.y(pods as f64);
        format!(
            "<path class=\"ceiling\" d=\"M0 {y:.1}H{PLOT_WIDTH}\"/><text class=\"limit\" x=\"{}\" y=\"{:.1}\">{pods}</text>",
            PLOT_WIDTH + 4.0,
            y + 4.0
        )
    }

    fn x(&self, sync: &SyncRecord) -> f64 {
        sync.seconds as f64 / self.duration as f64 * PLOT_WIDTH
    }

    fn y(&self, replicas: f64) -> f64 {
        PLOT_HEIGHT * (1.0 - replicas / self.top)
    }

    /// The grid lines, and the labels of both axes.
    fn axes(&self) -> String {
        let mut svg = String::new();
        for tick in 0..=DIVISIONS {
            let share = f64::from(tick) / f64::from(DIVISIONS);
            let x = PLOT_WIDTH * share;
            let y = PLOT_HEIGHT * (1.0 - share);
            let replicas = self.top * share;
            let time = text::duration(self.duration * i64::from(tick) / i64::from(DIVISIONS));
            svg += &format!(
                "<path class=\"grid\" d=\"M0 {y}H{PLOT_WIDTH}\"/>\
                 <text x=\"-6\" y=\"{}\" text-anchor=\"end\">{replicas}</text>\
                 <text x=\"{x}\" y=\"{}\" text-anchor=\"middle\">{time}</text>",
                y + 4.0,
                PLOT_HEIGHT + 16.0
            );
        }
        svg
    }

    /// The path of a line that holds each value until the next.
    fn step_line(&self, value: fn(&SyncRecord) -> f64) -> String {
        let y = |sync: &SyncRecord| self.y(value(sync));
        let mut changes = self.timeline.clone();
        changes.dedup_by(|a, b| value(a) == value(b));

        let mut path = format!("M0 {:.1}", changes.first().map_or(PLOT_HEIGHT, y));
        for sync in &changes {
            path += &format!("H{:.1}V{:.1}", self.x(sync), y(sync));
        }
        path + &format!("H{PLOT_WIDTH}")
    }
}
