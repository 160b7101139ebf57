//! A bound on the memory that the values of a text take. Three bytes, `{},`, can stand for hundreds.

use super::{Error, MAX_MEMORY_AHEAD, MAX_MEMORY_PER_BYTE};

/// The first entry of a collection is counted as a whole node of a B-tree, which has room for so many.
pub(super) const FIRST_ENTRY_SLOTS: usize = 11;

/// Later ones count twice: nodes may stay half empty, and a `Vec` doubles.
pub(super) const LATER_ENTRY_SLOTS: usize = 2;

/// The bytes of memory that the entries of lists and maps may still take.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    left: usize,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    /// It grows with the text that has been read, and not with the whole, so that a flood is refused early.
    Growing {
        earned_up_to: usize,
    },
    Fixed {
        limit: usize,
    },
}

impl Budget {
    pub(super) fn growing() -> Self {
        Self { left: MAX_MEMORY_AHEAD, kind: Kind::Growing { earned_up_to: 0 } }
    }

    pub fn fixed(limit: usize) -> Self {
        Self { left: limit, kind: Kind::Fixed { limit } }
    }

    /// Takes some bytes, when the text has been read up to `at`.
    #[inline]
    pub fn spend(&mut self, bytes: usize, at: usize) -> Result<(), Error> {
        match self.left.checked_sub(bytes) {
            Some(left) => self.left = left,
            None => self.earn_and_spend(bytes, at)?,
        }
        Ok(())
    }

    /// Adds what the text up to `at` allows. It is put off until it is needed, or until a `$ref` moves `at` back.
    pub(super) fn earn(&mut self, at: usize) {
        if let Kind::Growing { earned_up_to } = &mut self.kind
            && at > *earned_up_to
        {
            self.left = self.left.saturating_add((at - *earned_up_to).saturating_mul(MAX_MEMORY_PER_BYTE));
            *earned_up_to = at;
        }
    }

    #[cold]
    fn earn_and_spend(&mut self, bytes: usize, at: usize) -> Result<(), Error> {
        self.earn(at);
        if let Some(left) = self.left.checked_sub(bytes) {
            self.left = left;
            return Ok(());
        }
        Err(match self.kind {
            Kind::Growing { .. } => Error::new(format_args!(
                "the entries need more memory than the limit of {MAX_MEMORY_AHEAD} bytes and \
                 {MAX_MEMORY_PER_BYTE} for each byte of text"
            )),
            Kind::Fixed { limit } => {
                Error::new(format_args!("the entries need more memory than the limit of {limit} bytes"))
            }
        })
    }
}
