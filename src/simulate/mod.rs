//! Replays load against an autoscaler. The controller's part is exact; the pods and the load are assumptions.

mod activation;
pub mod built_in;
pub mod csv;
mod csv_cell;
mod figures;
pub mod html;
pub mod load;
mod metric;
mod pods;
pub mod replay;
pub mod simulation;
pub mod suggest;
pub mod terminal;
pub mod workload;
