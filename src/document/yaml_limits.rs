//! The limits on a YAML document, and the problems for which one is refused.

use super::value::Value;

/// The deepest nesting. A CRD's schema, the deepest real manifest, stays below 50.
pub const MAX_DEPTH: usize = 128;
/// The most YAML nodes that aliases may add to one document.
pub const MAX_ALIASED_NODES: usize = 200_000;
/// A long text counts as one node for each this many bytes.
const BYTES_PER_NODE: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("holds a NUL byte: save it as UTF-8, or as UTF-16 with a byte-order mark")]
    NulByte,
    #[error("this is an unrendered template ({{{{ }}}}): render it first, or exclude the file")]
    UnrenderedTemplate,
    #[error("a tab is used for indentation: YAML allows only spaces")]
    TabIndentation,
    /// Holds the parser's own words.
    #[error("invalid YAML: {0}")]
    Invalid(String),
    #[error("invalid YAML: a key must be a scalar")]
    CollectionAsKey,
    #[error("an alias refers to the node that holds it")]
    RecursiveAlias,
    #[error("aliases expand to more than {MAX_ALIASED_NODES} nodes")]
    TooManyAliasedNodes,
    #[error(
        "with the documents before this one, aliases expand to more than {MAX_ALIASED_NODES} nodes"
    )]
    TooManyAliasedNodesInAll,
    #[error("nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("a merge key (<<) needs a map or a list of maps")]
    InvalidMerge,
}

/// The number of YAML nodes in a tree that is to stand at `depth`.
pub fn count_nodes(tree: &Value, depth: usize) -> Result<usize, Problem> {
    if depth > MAX_DEPTH {
        return Err(Problem::TooDeep);
    }
    let mut count = 1 + tree.as_str().map_or(0, |text| text.len() / BYTES_PER_NODE);
    for item in tree.items() {
        count += count_nodes(item, depth + 1)?;
    }
    for (key, child) in tree.entries() {
        count += key.len() / BYTES_PER_NODE + count_nodes(child, depth + 1)?;
    }
    Ok(count)
}
