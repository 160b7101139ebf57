//! Periods as people type them: `500ms`, `1.5s`, `1m 30s`. The crates for this need `std`.

use alloc::format;
use alloc::string::String;
use core::fmt;
use core::time::Duration;

use serde::de::{Error, Unexpected, Visitor};

const SECOND: u128 = 1_000_000_000;

/// Each with its nanoseconds, the largest first.
const UNITS: [(&str, u128); 7] = [
    ("d", 86_400 * SECOND),
    ("h", 3600 * SECOND),
    ("m", 60 * SECOND),
    ("s", SECOND),
    ("ms", 1_000_000),
    ("us", 1000),
    ("ns", 1),
];

/// Writes a period in the largest unit that it is a whole number of.
pub(super) fn to_text(period: Duration) -> String {
    let nanos = period.as_nanos();
    match UNITS.into_iter().find(|&(_, size)| nanos >= size && nanos.is_multiple_of(size)) {
        Some((unit, size)) => format!("{}{unit}", nanos / size),
        None => "0s".into(),
    }
}

/// Adds up one or more numbers, each with its unit.
fn parse(text: &str) -> Option<Duration> {
    let mut rest = text.trim();
    let mut nanos = 0u128;
    loop {
        let number = take_while(&mut rest, |c| c.is_ascii_digit() || c == '.');
        let unit = take_while(&mut rest, |c| c.is_ascii_alphabetic());
        let (_, size) = UNITS.into_iter().find(|&(known, _)| known == unit)?;
        nanos = nanos.checked_add(times(number, size)?)?;
        if rest.is_empty() {
            return Some(Duration::new((nanos / SECOND).try_into().ok()?, (nanos % SECOND) as u32));
        }
    }
}

/// Takes some characters off the front, and the white space after them.
fn take_while<'a>(text: &mut &'a str, is_wanted: impl Fn(char) -> bool) -> &'a str {
    let (taken, rest) = text.split_at(text.find(|c| !is_wanted(c)).unwrap_or(text.len()));
    *text = rest.trim_start();
    taken
}

/// A decimal number times `size`, rounded down.
fn times(number: &str, size: u128) -> Option<u128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let without_point: u128 = [whole, fraction].concat().parse().ok()?;
    Some(without_point.checked_mul(size)? / 10u128.checked_pow(fraction.len().try_into().ok()?)?)
}

pub(super) struct PeriodVisitor;

impl Visitor<'_> for PeriodVisitor {
    type Value = Duration;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a period with its unit, such as "500ms", "3s" or "1h 30m""#)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Duration, E> {
        parse(text).ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
    }
}
