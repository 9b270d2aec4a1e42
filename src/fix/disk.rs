//! A file's bytes on the disk, and the way to change them.

use std::fs::OpenOptions;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// The text with any byte order mark that the file has, and its encoding. Like kubectl, this takes UTF-8 unless a mark says otherwise.
pub fn read(path: &Path) -> io::Result<(String, &'static Encoding)> {
    let bytes = std::fs::read(path)?;
    let (text, encoding, _) = UTF_8.decode(&bytes);
    let mut spellings = [text.to_string(), format!("\u{feff}{text}")].into_iter();
    // What cannot be written back as it was must not be edited.
    match spellings.find(|text| encode(text, encoding) == bytes) {
        Some(text) => Ok((text, encoding)),
        None => Err(io::Error::other(format!(
            "it is not valid {}",
            encoding.name()
        ))),
    }
}

/// encoding_rs reads UTF-16, but does not write it.
fn encode(text: &str, encoding: &'static Encoding) -> Vec<u8> {
    if encoding == UTF_16LE {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == UTF_16BE {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        text.into()
    }
}

/// Writes into the file itself, which so keeps its owner, its hard links and its extended attributes, and needs no temporary one.
///
/// Blank lines first make up the difference in length. A run that is stopped between two steps, or finds the disk full, therefore
/// leaves the old text or the new one.
pub fn replace(path: &Path, old: &str, new: &str, encoding: &'static Encoding) -> io::Result<()> {
    let (old, mut new) = (encode(old, encoding), encode(new, encoding));
    let mut file = OpenOptions::new().read(true).write(true).open(path)?;
    let mut present = Vec::new();
    file.read_to_end(&mut present)?;
    if present != old {
        return Err(io::Error::other("something else changed it meanwhile"));
    }
    let blank_lines =
        |bytes| Vec::from_iter(encode("\n", encoding).into_iter().cycle().take(bytes));
    let length = new.len();
    if let Err(error) = file.write_all(&blank_lines(length.saturating_sub(old.len()))) {
        file.set_len(old.len() as u64)?;
        return Err(error);
    }
    new.extend(blank_lines(old.len().saturating_sub(length)));
    file.rewind()?;
    file.write_all(&new)?;
    file.set_len(length as u64)?;
    file.sync_all()
}
