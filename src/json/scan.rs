//! The tokens of the dialect. Frame headers and bodies are both read with this scanner.

use core::ops::Range;

use super::MAX_DEPTH;
use super::escape::{find_delimiter, read_escape};
use crate::word::leading_digits;

/// What should have stood at a position.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fault {
    pub expected: &'static str,
    pub at: usize,
}

/// Where some text is: the inside of a string, or all of any other value.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
    pub escaped: bool,
}

impl Span {
    #[inline]
    pub fn plain(range: Range<usize>) -> Self {
        Self { start: range.start, end: range.end, escaped: false }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

pub(super) const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();
pub(super) const TOO_DEEP: &str = "no more than 64 levels of nesting";

#[derive(Clone, Copy)]
pub(crate) struct Scanner<'a> {
    pub input: &'a [u8],
    pub at: usize,
}

impl Scanner<'_> {
    #[inline(always)]
    pub fn fault(&self, expected: &'static str) -> Fault {
        Fault { expected, at: self.at }
    }

    /// Moves past white space, and gives the byte that follows.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.input.get(self.at)? {
                byte if byte > b' ' || !byte.is_ascii_whitespace() => return Some(byte),
                _ => self.at += 1,
            }
        }
    }

    /// Moves past `byte` if it is the next after white space.
    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.input.get(self.at) == Some(&byte) || self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    /// Moves past `literal` if it starts right here.
    #[inline(always)]
    pub fn eat_literal(&mut self, literal: &[u8]) -> bool {
        // Up to 32 bytes are compared without a call.
        let (front, back) = literal.split_at(literal.len().min(32));
        let here = self.input.get(self.at..self.at + literal.len());
        let found = here.is_some_and(|here| here.starts_with(front) && here.ends_with(back));
        if found {
            self.at += literal.len();
        }
        found
    }

    #[inline(always)]
    pub fn eat_null(&mut self) -> bool {
        self.peek() == Some(b'n') && self.eat_literal(b"null")
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8, expected: &'static str) -> Result<(), Fault> {
        if self.eat(byte) { Ok(()) } else { Err(self.fault(expected)) }
    }

    #[inline(always)]
    pub fn expect_end(&mut self) -> Result<(), Fault> {
        self.peek().map_or(Ok(()), |_| Err(self.fault("nothing after the value")))
    }

    /// Moves to the next item of an object or list, or past `close` if there is none.
    #[inline(always)]
    pub fn next_item(&mut self, close: u8, first: bool) -> Result<bool, Fault> {
        if first {
            Ok(!self.eat(close))
        } else if self.eat(b',') {
            Ok(true)
        } else {
            self.expect(close, "a comma or a closing bracket").map(|()| false)
        }
    }

    #[inline(always)]
    pub fn string(&mut self) -> Result<Span, Fault> {
        self.expect(b'"', "a string")?;
        self.rest_of_string()
    }

    /// Reads a string whose opening quote has been passed.
    pub fn rest_of_string(&mut self) -> Result<Span, Fault> {
        let (start, mut at, mut escaped) = (self.at, self.at, false);
        loop {
            at = find_delimiter(self.input, at).ok_or(self.fault("a closing quote"))?;
            if self.input[at] == b'"' {
                self.at = at + 1;
                return Ok(Span { start, end: at, escaped });
            }
            at += read_escape(&self.input[at..]).ok_or(Fault { expected: "a valid escape", at })?.1;
            escaped = true;
        }
    }

    /// Reads any value as text.
    #[inline(always)]
    pub fn text(&mut self) -> Result<Span, Fault> {
        // Working on a copy lets the callers keep their scanner in registers.
        let mut copy = *self;
        copy.any_text().inspect(|_| self.at = copy.at)
    }

    fn any_text(&mut self) -> Result<Span, Fault> {
        if self.eat(b'"') {
            return self.rest_of_string();
        }
        let start = self.at;
        if self.input.get(start).is_some_and(u8::is_ascii_digit) {
            self.skip_number()?
        } else {
            self.skip(0)?
        }
        Ok(Span::plain(start..self.at))
    }

    /// Reads an integer, bare or quoted.
    #[inline(always)]
    pub fn integer<T: TryFrom<i64>>(&mut self, expected: &'static str) -> Result<T, Fault> {
        if let Some(&[digit @ b'0'..=b'9', b',' | b'}' | b':']) = self.input.get(self.at..self.at + 2)
            && let Ok(value) = T::try_from((digit - b'0').into())
        {
            self.at += 1;
            return Ok(value);
        }
        let start = self.at;
        let value = match leading_digits(self.input, start) {
            Some((value, len)) if !matches!(self.input.get(start + len), Some(b'.' | b'e' | b'E')) => {
                self.at += len;
                Some(value)
            }
            _ => {
                let value;
                (value, self.at) = self.unusual_integer();
                value
            }
        };
        value.and_then(|value| T::try_from(value).ok()).ok_or(Fault { expected, at: start })
    }

    #[inline(never)]
    fn unusual_integer(mut self) -> (Option<i64>, usize) {
        (self.text().ok().and_then(|span| crate::text::parse_integer(&self.input[span.range()])), self.at)
    }

    /// Checks and passes one value, which lies `depth` levels down.
    #[inline(always)]
    pub fn skip(&mut self, depth: usize) -> Result<(), Fault> {
        self.at = self.end_of_value(depth)?;
        Ok(())
    }

    fn end_of_value(mut self, depth: usize) -> Result<usize, Fault> {
        match self.peek() {
            Some(b'"') => drop(self.string()?),
            Some(b'{' | b'[') if depth >= MAX_DEPTH => return Err(self.fault(TOO_DEEP)),
            Some(open @ (b'{' | b'[')) => {
                self.at += 1;
                let (close, mut first) = (if open == b'{' { b'}' } else { b']' }, true);
                while self.next_item(close, core::mem::take(&mut first))? {
                    if open == b'{' {
                        self.skip(depth + 1)?;
                        self.expect(b':', "a colon")?;
                    }
                    self.skip(depth + 1)?;
                }
            }
            Some(b'-' | b'0'..=b'9') => self.skip_number()?,
            _ if self.eat_literal(b"true") || self.eat_literal(b"false") || self.eat_literal(b"null") => {}
            _ => return Err(self.fault("a value")),
        }
        Ok(self.at)
    }

    #[inline(always)]
    fn skip_number(&mut self) -> Result<(), Fault> {
        self.eat_literal(b"-");
        self.skip_digits()?;
        if self.eat_literal(b".") {
            self.skip_digits()?;
        }
        if self.eat_literal(b"e") || self.eat_literal(b"E") {
            _ = self.eat_literal(b"+") || self.eat_literal(b"-");
            self.skip_digits()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn skip_digits(&mut self) -> Result<(), Fault> {
        let count = self.input[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count > 0 { Ok(()) } else { Err(self.fault("a digit")) }
    }
}
