//! Reads Helm charts, and renders them with the real `helm`.

pub mod chart;
mod copy;
mod guards;
pub mod markers;
pub mod merged_values;
pub mod reading;
pub mod release;
mod schemas;
pub mod switch_on;
pub mod values_files;
