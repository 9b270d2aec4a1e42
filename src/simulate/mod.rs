//! Replays load against an autoscaler. The controller's part is exact; the pods and the load are assumptions.

mod activation;
pub mod built_in;
mod candidates;
mod chart;
pub mod csv;
mod csv_cell;
mod figures;
pub mod fleet;
pub mod fleet_report;
pub mod gates;
pub mod html;
pub mod load;
pub mod metric;
pub mod patch;
mod pods;
pub mod real_load;
pub mod replay;
mod search;
pub mod simulation;
mod sizing;
pub mod subject;
pub mod suggest;
pub mod terminal;
pub mod tuning;
pub mod workload;
