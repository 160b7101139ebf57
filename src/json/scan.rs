//! The tokens of the dialect. Frame headers and bodies are both read with this scanner.
//!
//! What Java writes is read inline. All else that it reads is left to calls, which take the scanner by value and
//! give a position back, so that their callers can keep theirs in registers.
//!
//! A *shortcut*, here and in the files that use the scanner, takes only the form that Java writes. When it gives up it
//! has moved nothing, and the general reader starts from the same byte. To `eat` is to move past a token if it is next.

use alloc::borrow::Cow;
use core::ops::Range;

use super::MAX_DEPTH;
use super::escape::{find_delimiter, read_escape, unescape};
use super::scalar::{self, Decimal};
use crate::basics::lossy;
use crate::scan::word::leading_digits;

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
    /// Whether the text differs from the bytes. The scanner sets it for a string with escapes.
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

    /// The text of a string or a name.
    pub fn text(self, input: &[u8]) -> Cow<'_, str> {
        let text = lossy(&input[self.range()]);
        if self.escaped { unescape(&text).into() } else { text }
    }
}

pub(super) const TOO_DEEP: &str = "no more than 64 levels of nesting";

/// The ways to write null. Python writes `NaN`, and JavaScript `undefined`.
const NULLS: [&[u8]; 4] = [b"null", b"NULL", b"NaN", b"undefined"];

/// Whether a value that starts with this byte starts right there, and is no null.
#[inline]
pub(super) fn starts_plain_value(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = b'!';
        while byte <= b'~' {
            table[byte as usize] = !matches!(byte, b'/' | b'n' | b'N' | b'u');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// Which item of an object or a list is next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Item {
    /// The one after the opening bracket.
    First,
    /// One that Java writes a comma before.
    Later,
}

/// A position in a text. To look ahead, work on a copy.
#[derive(Clone, Copy)]
pub(crate) struct Scanner<'a> {
    pub input: &'a [u8],
    /// The next byte to read. Never beyond the end of `input`.
    pub at: usize,
}

/// Between values.
impl Scanner<'_> {
    #[inline]
    pub fn fault(&self, expected: &'static str) -> Fault {
        Fault { expected, at: self.at }
    }

    /// Moves past white space and comments, and gives the byte that follows.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        match *self.input.get(self.at)? {
            byte if byte > b' ' && byte != b'/' => Some(byte),
            _ => {
                self.at = end_of_gap(self.input, self.at);
                self.input.get(self.at).copied()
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
        // The compiler compares up to 32 constant bytes without a call, so a longer literal is compared in two parts.
        let (front, back) = literal.split_at(literal.len().min(32));
        let here = self.input.get(self.at..self.at + literal.len());
        let found = here.is_some_and(|here| here.starts_with(front) && here.ends_with(back));
        if found {
            self.at += literal.len();
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8, expected: &'static str) -> Result<(), Fault> {
        if self.eat(byte) { Ok(()) } else { Err(self.fault(expected)) }
    }

    /// Moves past what may stand before a whole text: an editor's byte order mark, and control characters.
    #[inline(always)]
    pub fn begin(&mut self) {
        if self.input.get(self.at) != Some(&b'{') {
            self.at = self.end_of_lead_in();
        }
    }

    #[inline(never)]
    fn end_of_lead_in(mut self) -> usize {
        self.eat_literal("\u{FEFF}".as_bytes());
        while self.peek().is_some_and(|byte| byte.is_ascii_control()) {
            self.at += 1;
        }
        self.at
    }

    /// Checks what stands after a whole text: a comma, and control characters such as the NUL of a C string.
    #[inline(always)]
    pub fn expect_end(&mut self) -> Result<(), Fault> {
        if self.at == self.input.len() { Ok(()) } else { self.check_lead_out() }
    }

    #[inline(never)]
    fn check_lead_out(mut self) -> Result<(), Fault> {
        self.eat(b',');
        while self.peek().is_some_and(|byte| byte.is_ascii_control()) {
            self.at += 1;
        }
        if self.at == self.input.len() { Ok(()) } else { Err(self.fault("nothing after the value")) }
    }

    /// Moves to the next item of an object or list, and says whether there is one. If not, it moves past `close`.
    #[inline(always)]
    pub fn next_item(&mut self, close: u8, item: Item) -> Result<bool, Fault> {
        match self.input.get(self.at..) {
            Some([byte, ..]) if *byte == close => {
                self.at += 1;
                return Ok(false);
            }
            Some([b'"' | b'{', ..]) if item == Item::First => return Ok(true),
            Some([b',', b'"' | b'{', ..]) => {
                self.at += 1;
                return Ok(true);
            }
            _ => self.at = self.start_of_item(close)?,
        }
        Ok(!self.eat_literal(&[close]))
    }

    /// Where the next item or `close` is. fastjson 1 takes extra commas, and fastjson2 does without any.
    #[inline(never)]
    pub fn start_of_item(mut self, close: u8) -> Result<usize, Fault> {
        while self.eat(b',') {}
        match self.peek() {
            Some(byte) if byte == close || is_word_byte(byte) || b"\"'{[".contains(&byte) => Ok(self.at),
            _ => Err(self.fault("a comma or a closing bracket")),
        }
    }
}

/// Where the white space and the comments from `at` end.
#[inline(never)]
fn end_of_gap(input: &[u8], mut at: usize) -> usize {
    loop {
        let rest = input.get(at..).unwrap_or_default();
        at += match rest {
            [b' ' | b'\t' | b'\n' | b'\r' | 0x08 | 0x0C, ..] => 1,
            [b'/', b'/', ..] => rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len()),
            [b'/', b'*', text @ ..] => {
                text.windows(2).position(|pair| pair == b"*/").map_or(rest.len(), |len| len + 4)
            }
            _ => return at,
        };
    }
}

/// Whether a byte can be part of a number, or of a word such as `true`.
fn is_word_byte(byte: u8) -> bool {
    is_name_byte(byte) || matches!(byte, b'+' | b'-' | b'.')
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

/// Values.
impl<'a> Scanner<'a> {
    #[inline(always)]
    pub fn eat_null(&mut self) -> bool {
        if !matches!(self.peek(), Some(b'n' | b'N' | b'u')) {
            return false;
        }
        let len = self.null_len();
        self.at += len;
        len > 0
    }

    #[inline(never)]
    fn null_len(self) -> usize {
        let word = self.run_of(is_word_byte);
        if NULLS.contains(&word) { word.len() } else { 0 }
    }

    /// Moves past a null, or past a string that Java takes for one where it wants no text.
    pub fn eat_blank(&mut self) -> bool {
        if self.eat_null() {
            return true;
        }
        let mut ahead = *self;
        let is_blank =
            ahead.string().is_ok_and(|span| matches!(&self.input[span.range()], b"" | b"null" | b"NULL"));
        if is_blank {
            *self = ahead;
        }
        is_blank
    }

    /// Moves past the opening bracket of a list. fastjson can write a set as `Set[1,2]`.
    pub fn eat_list_start(&mut self) -> bool {
        self.eat(b'[') || self.eat_literal(b"Set[") || self.eat_literal(b"TreeSet[")
    }

    /// If the next value is a list of just one item, moves to that and says where the list ends. fastjson2 takes
    /// such a list for a number, a boolean or a map.
    pub fn enter_list_of_one(&mut self) -> Option<usize> {
        let mut ahead = *self;
        if !ahead.eat(b'[') {
            return None;
        }
        let item = ahead;
        ahead.skip(1).ok()?;
        if !ahead.eat(b']') {
            return None;
        }
        *self = item;
        Some(ahead.at)
    }

    /// Whether the next value is a string.
    #[inline(always)]
    pub fn at_string(&mut self) -> bool {
        matches!(self.peek(), Some(b'"' | b'\''))
    }

    /// Whether a member's name follows, as a string or without quotes.
    pub fn at_name(&mut self) -> bool {
        if self.at_string() {
            return true;
        }
        !matches!(self.run_of(is_name_byte), [] | [b'0'..=b'9', ..] | b"true" | b"false" | b"null")
    }

    #[inline]
    pub fn string(&mut self) -> Result<Span, Fault> {
        if self.eat(b'"') { self.rest_of_string() } else { self.single_quoted_string() }
    }

    /// Reads a string whose opening quote has been passed.
    pub fn rest_of_string(&mut self) -> Result<Span, Fault> {
        self.string_up_to(b'"', find_delimiter)
    }

    #[cold]
    fn single_quoted_string(&mut self) -> Result<Span, Fault> {
        self.expect(b'\'', "a string")?;
        self.string_up_to(b'\'', |input, at| {
            input[at..].iter().position(|byte| matches!(byte, b'\'' | b'\\')).map(|len| at + len)
        })
    }

    /// `find` gives the next such quote or backslash.
    #[inline]
    fn string_up_to(
        &mut self,
        quote: u8,
        find: impl Fn(&[u8], usize) -> Option<usize>,
    ) -> Result<Span, Fault> {
        let mut span = Span::plain(self.at..self.at);
        loop {
            let at = find(self.input, span.end).ok_or(self.fault("a closing quote"))?;
            if self.input[at] == quote {
                self.at = at + 1;
                return Ok(Span { end: at, ..span });
            }
            let (_, len) = read_escape(&self.input[at..]).ok_or(Fault { expected: "a valid escape", at })?;
            span.end = at + len;
            span.escaped = true;
        }
    }

    /// Reads a member's name.
    #[inline]
    pub fn name(&mut self) -> Result<Span, Fault> {
        if self.eat(b'"') { self.rest_of_string() } else { self.unusual_name() }
    }

    #[cold]
    fn unusual_name(&mut self) -> Result<Span, Fault> {
        if self.at_string() || !self.at_name() {
            return self.string();
        }
        let start = self.at;
        self.at += self.run_of(is_name_byte).len();
        Ok(Span::plain(start..self.at))
    }

    /// Reads the key of an object that lies `depth` levels down: a name, or any value.
    pub fn key(&mut self, depth: usize) -> Result<Span, Fault> {
        if self.at_name() { self.name() } else { self.bare_value(depth) }
    }

    /// Reads a value that lies `depth` levels down, as it is written: a string would keep its quotes.
    pub fn bare_value(&mut self, depth: usize) -> Result<Span, Fault> {
        self.peek();
        let start = self.at;
        self.skip(depth)?;
        Ok(Span::plain(start..self.at))
    }

    /// Reads a value that should be a number or a boolean, as the text that [`scalar`] takes.
    pub fn scalar(&mut self) -> Result<Cow<'a, str>, Fault> {
        let end_of_list = self.enter_list_of_one();
        let text = if self.at_string() {
            self.string()?.text(self.input)
        } else {
            lossy(scalar::without_suffix(&self.input[self.bare_value(0)?.range()]))
        };
        self.at = end_of_list.unwrap_or(self.at);
        Ok(text)
    }

    /// Reads anything that Java takes for an integer.
    #[inline(always)]
    pub fn integer<T: From<u8> + TryFrom<i64>>(&mut self, expected: &'static str) -> Result<T, Fault> {
        match self.lone_digit() {
            Some(digit) => Ok(digit.into()),
            None => self.any_integer(expected),
        }
    }

    /// A shortcut for [`any_integer`](Self::any_integer): takes one of one digit.
    #[inline(always)]
    pub fn lone_digit(&mut self) -> Option<u8> {
        let &[digit @ b'0'..=b'9', b',' | b'}' | b':'] = self.input.get(self.at..self.at + 2)? else {
            return None;
        };
        self.at += 1;
        Some(digit - b'0')
    }

    /// Another shortcut for [`any_integer`](Self::any_integer): takes bare digits that fit the type.
    #[inline(always)]
    pub fn usual_integer<T: TryFrom<i64>>(&mut self) -> Option<T> {
        let (value, len) = leading_digits(self.input, self.at)?;
        if !matches!(self.input.get(self.at + len), Some(b',' | b'}' | b':' | b']')) {
            return None;
        }
        let value = T::try_from(value).ok()?;
        self.at += len;
        Some(value)
    }

    #[inline(always)]
    pub fn any_integer<T: TryFrom<i64>>(&mut self, expected: &'static str) -> Result<T, Fault> {
        if let Some(value) = self.usual_integer() {
            return Ok(value);
        }
        let fault = self.fault(expected);
        let (value, end) = self.unusual_integer();
        self.at = end;
        value.and_then(|value| T::try_from(value).ok()).ok_or(fault)
    }

    /// The integer, if the next value is one, and where that value ends.
    #[inline(never)]
    fn unusual_integer(mut self) -> (Option<i64>, usize) {
        let value = self.scalar().ok().and_then(|text| scalar::integer(&text));
        (value, self.at)
    }

    /// Checks and passes one value, which lies `depth` levels down.
    #[inline]
    pub fn skip(&mut self, depth: usize) -> Result<(), Fault> {
        self.at = self.end_of_value(depth)?;
        Ok(())
    }

    fn end_of_value(mut self, depth: usize) -> Result<usize, Fault> {
        let too_deep = self.fault(TOO_DEEP);
        let close = if self.at_string() {
            self.string()?;
            return Ok(self.at);
        } else if self.eat(b'{') {
            b'}'
        } else if self.eat_list_start() {
            b']'
        } else {
            return self.end_of_word();
        };
        if depth >= MAX_DEPTH {
            return Err(too_deep);
        }
        let mut item = Item::First;
        while self.next_item(close, item)? {
            item = Item::Later;
            if close == b'}' {
                self.key(depth + 1)?;
                self.expect(b':', "a colon")?;
            }
            self.skip(depth + 1)?;
        }
        Ok(self.at)
    }

    fn end_of_word(self) -> Result<usize, Fault> {
        let word = self.run_of(is_word_byte);
        let is_value = Decimal::parse(scalar::without_suffix(word)).is_some()
            || matches!(word, b"true" | b"false")
            || NULLS.contains(&word);
        if is_value { Ok(self.at + word.len()) } else { Err(self.fault("a value")) }
    }

    /// The bytes from here that are of a kind.
    fn run_of(&self, is_of_kind: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.input.get(self.at..).unwrap_or_default();
        &rest[..rest.iter().position(|&byte| !is_of_kind(byte)).unwrap_or(rest.len())]
    }
}
