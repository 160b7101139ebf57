//! What Java makes of a scalar's text where it wants a number or a boolean.

use alloc::borrow::Cow;
use alloc::string::String;
use core::{fmt, iter};

/// A fraction is cut off, as in Java. What does not fit the type is none, where Java may wrap or clamp it.
pub(crate) fn integer<T: TryFrom<i128>>(text: &str) -> Option<T> {
    let value = match text.parse() {
        Ok(usual) => usual,
        Err(_) => Decimal::parse(as_number(text).as_bytes())?.truncated()?,
    };
    value.try_into().ok()
}

pub(super) fn double(text: &str) -> Option<f64> {
    as_number(text.trim_ascii()).parse().ok().filter(|value: &f64| value.is_finite())
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    if text.eq_ignore_ascii_case("true") || matches!(text, "1" | "T" | "Y" | "y") {
        Some(true)
    } else if text.eq_ignore_ascii_case("false") || matches!(text, "0" | "F" | "f" | "N") {
        Some(false)
    } else {
        None
    }
}

/// Booleans count as numbers, and commas may group the digits.
fn as_number(text: &str) -> Cow<'_, str> {
    match text {
        "true" => "1".into(),
        "false" => "0".into(),
        _ if text.contains(',') => text.replace(',', "").into(),
        _ => text.into(),
    }
}

/// A bare number may end with a letter for its Java type, as in `5L`.
pub(super) fn without_suffix(word: &[u8]) -> &[u8] {
    match word {
        [number @ .., b'L' | b'S' | b'B' | b'F' | b'D'] => number,
        _ => word,
    }
}

/// A number such as `-1.50e3`, exactly. Unlike in JSON, `+5`, `007`, `1.` and `.5` are numbers too.
pub(super) struct Decimal<'a> {
    is_negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i32,
}

impl<'a> Decimal<'a> {
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let (is_negative, rest) = match text {
            [b'-', rest @ ..] => (true, rest),
            [b'+', rest @ ..] | rest => (false, rest),
        };
        let (whole, rest) = split_digits(rest);
        let (fraction, rest) = split_digits(rest.strip_prefix(b".").unwrap_or(rest));
        let exponent = match rest {
            [] => 0,
            [b'e' | b'E', exponent @ ..] => parse_exponent(exponent)?,
            _ => return None,
        };
        (whole.len() + fraction.len() > 0).then_some(Self { is_negative, whole, fraction, exponent })
    }

    /// The digits from the first that is no zero.
    fn digits(&self) -> impl Iterator<Item = u8> {
        self.whole.iter().chain(self.fraction).copied().skip_while(|&digit| digit == b'0')
    }

    /// How many of the last digits stand after the point. It is negative if zeros are missing before the point.
    fn scale(&self) -> i64 {
        self.fraction.len() as i64 - i64::from(self.exponent)
    }

    fn truncated(&self) -> Option<i128> {
        let count = self.digits().count();
        if count == 0 {
            return Some(0);
        }
        // The first digit is no zero, so the loop overflows within 40 rounds however large the exponent is.
        let mut value = 0i128;
        for (digit, _) in self.digits().chain(iter::repeat(b'0')).zip(self.scale()..count as i64) {
            value = value.checked_mul(10)?.checked_add((digit - b'0').into())?;
        }
        Some(if self.is_negative { -value } else { value })
    }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// Saturates: no type here can tell such exponents apart.
fn parse_exponent(text: &[u8]) -> Option<i32> {
    let (sign, digits) = match text {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    let (digits @ [_, ..], []) = split_digits(digits) else { return None };
    let push = |value: i32, digit: &u8| value.saturating_mul(10).saturating_add((digit - b'0').into());
    Some(sign * digits.iter().fold(0, push))
}

/// As Java's `BigDecimal` shows it: `1.50`, `0.01`, `1E+2`, `1E-7`.
impl fmt::Display for Decimal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = String::from_iter(self.digits().map(char::from));
        if digits.is_empty() {
            digits.push('0');
        } else if self.is_negative {
            f.write_str("-")?;
        }
        let before_point = digits.len() as i64 - self.scale();
        match before_point {
            _ if self.scale() == 0 => f.write_str(&digits),
            1.. if self.scale() > 0 => {
                let (whole, fraction) = digits.split_at(before_point as usize);
                write!(f, "{whole}.{fraction}")
            }
            -5..=0 => write!(f, "0.{}{digits}", "0".repeat(-before_point as usize)),
            _ => {
                let (first, rest) = digits.split_at(1);
                let point = if rest.is_empty() { "" } else { "." };
                write!(f, "{first}{point}{rest}E{:+}", before_point - 1)
            }
        }
    }
}
