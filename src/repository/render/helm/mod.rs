//! Reads Helm charts, and renders them with the real `helm`.

pub mod chart;
mod copy;
pub mod markers;
pub mod merged_values;
pub mod reading;
pub mod release;
mod schemas;
mod stand_ins;
pub mod switch_on;
pub mod switches;
pub mod values_files;
