//! KEDA's triggers, and what is known of the scalers that read them.

pub mod authentication;
pub mod condition;
pub mod cron;
pub mod formula;
pub mod promql;
pub mod scalers;
pub mod trigger;
