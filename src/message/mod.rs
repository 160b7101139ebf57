//! Messages and their properties.

mod properties;
mod sys_flags;

pub use properties::{Properties, PropertyError};
pub use sys_flags::SysFlags;
