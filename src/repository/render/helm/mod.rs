//! Reads Helm charts, and renders them with the real `helm`.

pub mod chart;
pub mod charts;
mod copy;
pub mod fetch;
pub mod markers;
pub mod reading;
pub mod release;
pub mod remote;
mod schemas;
mod stand_ins;
pub mod switch_on;
pub mod switches;
pub mod values;
pub mod values_files;
