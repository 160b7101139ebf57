//! The limits on reading. They bound the stack, the time and the memory that a peer's text can take.

/// How deep objects and lists may nest.
pub const MAX_DEPTH: usize = 64;

/// How many bytes all the `$ref`s of one text may stand for.
pub const MAX_EXPANSION: usize = 16 << 20;

/// How many bytes of memory the entries of lists and maps may take for each byte of text that has been read.
///
/// An entry counts as twice its size, and the first of its collection as eleven times, which is a B-tree's node.
/// The text of long strings comes on top.
pub const MAX_MEMORY_PER_BYTE: usize = 16;

/// How many bytes they may take beyond [`MAX_MEMORY_PER_BYTE`].
pub const MAX_MEMORY_AHEAD: usize = 32 << 20;
