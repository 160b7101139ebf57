//! The state of reading one text, and the steps that need no serde visitor.

use core::mem;

use serde::de::Deserialize;

use super::bare::bare_text;
use super::budget::Budget;
use super::escape::find_delimiter;
use super::key::Key;
use super::reference::References;
use super::scan::{Scanner, TOO_DEEP};
use super::{Error, MAX_DEPTH, scalar};

/// What a type wants to find between brackets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    List,
    Map,
    /// An object whose members have their room already.
    Struct,
}

pub(super) struct Reader<'de> {
    /// The input as far as it is UTF-8, which is nearly always all. The shortcuts give up beyond it.
    pub text: &'de str,
    pub scanner: Scanner<'de>,
    pub budget: Budget,
    /// How many objects and lists are open. Never over [`MAX_DEPTH`].
    pub depth: usize,
    references: References,
}

/// How a list, a map or a struct has been entered.
pub(super) struct Opening {
    /// Where to go on afterwards, if that is not after the closing bracket.
    pub resume_at: Option<usize>,
    /// False for one value that stands for a list of it.
    pub has_brackets: bool,
}

impl<'de> Reader<'de> {
    pub fn new(input: &'de [u8], budget: Budget) -> Self {
        let text = simdutf8::basic::from_utf8(input)
            .unwrap_or_else(|_| input.utf8_chunks().next().map_or("", |chunk| chunk.valid()));
        let mut scanner = Scanner { input, at: 0 };
        scanner.begin();
        Self { text, scanner, budget, depth: 0, references: References::new(scanner.at) }
    }

    /// A shortcut for [`any_text`](Self::any_text): takes a string without escapes.
    #[inline(always)]
    pub fn usual_string(&mut self) -> Option<&'de str> {
        let bytes = self.text.as_bytes();
        // Searching from any other value could go through all the text, for each item of a list.
        if bytes.get(self.scanner.at) != Some(&b'"') {
            return None;
        }
        let start = self.scanner.at + 1;
        let end = find_delimiter(bytes, start).filter(|&end| bytes[end] == b'"')?;
        let text = self.text.get(start..end)?;
        self.scanner.at = end + 1;
        Some(text)
    }

    /// The next value, where text is wanted.
    pub fn any_text(&mut self) -> Result<Key<'de>, Error> {
        self.refuse_null()?;
        let input = self.scanner.input;
        if self.scanner.at_string() {
            Ok(Key(self.scanner.string()?.text(input)))
        } else {
            Ok(Key(bare_text(&input[self.scanner.bare_value(0)?.range()])))
        }
    }

    /// The next value, where a number or a boolean is wanted.
    pub fn scalar(&mut self) -> Result<Key<'de>, Error> {
        self.refuse_null()?;
        Ok(Key(self.scanner.scalar()?))
    }

    fn refuse_null(&self) -> Result<(), Error> {
        let mut ahead = self.scanner;
        if ahead.eat_null() { Err(self.scanner.fault("a value that is not null").into()) } else { Ok(()) }
    }

    /// A call, so that what is left of reading an integer is small enough for serde's own code to be inlined.
    #[inline(never)]
    pub fn any_integer<T: TryFrom<i64>>(&mut self, expected: &'static str) -> Result<T, Error> {
        Ok(self.scanner.any_integer(expected)?)
    }

    /// As in Java, of the bare numbers only 1 is true.
    #[inline(never)]
    pub fn unusual_bool(&mut self) -> Result<bool, Error> {
        let is_bare = !self.scanner.at_string();
        let text = self.scalar()?;
        match scalar::integer::<i64>(&text.0) {
            Some(number) if is_bare => Ok(number == 1),
            _ => bool::deserialize(text),
        }
    }

    /// Goes to the value that the next one refers to, if it is a `$ref`, and says where to come back to.
    pub fn follow_reference(&mut self) -> Result<Option<usize>, Error> {
        let Some(target) = self.references.follow(&mut self.scanner)? else { return Ok(None) };
        self.budget.earn(self.scanner.at);
        Ok(Some(mem::replace(&mut self.scanner.at, target)))
    }

    /// Moves into the next value, or into the one that it refers to.
    #[inline(never)]
    pub fn open_unusual(&mut self, shape: Shape) -> Result<Opening, Error> {
        let mut resume_at = self.follow_reference()?;
        if self.depth == MAX_DEPTH {
            return Err(self.scanner.fault(TOO_DEEP).into());
        }
        // Java bends the shape only of what lies within the text's one value.
        let is_inner = self.depth > 0;
        if shape == Shape::List {
            let has_brackets = self.scanner.eat_list_start();
            let mut ahead = self.scanner;
            if !has_brackets && (!is_inner || ahead.eat_blank()) {
                return Err(self.scanner.fault("a list").into());
            }
            return Ok(Opening { resume_at, has_brackets });
        }
        if shape == Shape::Map && is_inner {
            let end_of_list = self.scanner.enter_list_of_one();
            resume_at = resume_at.or(end_of_list);
        }
        self.scanner.expect(b'{', "an object")?;
        Ok(Opening { resume_at, has_brackets: true })
    }

    /// Passes the member's value at `start`, which its type has refused, if Java would take that for null.
    #[cold]
    pub fn pass_blank(&mut self, start: usize, refusal: Error) -> Result<(), Error> {
        let mut ahead = Scanner { at: start, ..self.scanner };
        // PHP writes an empty object as `[]`.
        if !(ahead.eat_blank() || ahead.eat(b'[') && ahead.eat(b']')) {
            return Err(refusal);
        }
        self.scanner = ahead;
        Ok(())
    }
}
