//! Finds the files and the roots under some paths, without rendering anything.

pub mod checkout;
pub mod discover;
pub mod git;
pub mod listing;
pub mod plain_files;
pub mod scan;
pub mod standalone;
pub mod values_by_content;
pub mod walk;
