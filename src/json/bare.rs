//! What Java makes of a value that is no string where it wants text: it parses the value, and writes it again.

use alloc::borrow::Cow;
use alloc::string::{String, ToString};

use super::scalar::{Decimal, without_suffix};
use super::scan::{Fault, Item, Scanner};
use super::to_vec;
use crate::basics::lossy;

/// Whether a value's text is surely its bytes, as that of an integer or a boolean is.
pub(crate) fn is_own_text(value: &[u8]) -> bool {
    let digits = value.strip_prefix(b"-").unwrap_or(value);
    digits.iter().all(u8::is_ascii_digit) || matches!(value, b"true" | b"false")
}

/// The text of a value that the scanner has accepted.
pub(crate) fn bare_text(value: &[u8]) -> Cow<'_, str> {
    if is_own_text(value) {
        return lossy(value);
    }
    let mut text = String::new();
    let written = rewrite(&mut Scanner { input: value, at: 0 }, &mut text);
    debug_assert!(written.is_ok(), "the scanner has accepted the value");
    text.into()
}

/// Appends the next value without white space, comments or null members, and with double quotes.
fn rewrite(scanner: &mut Scanner<'_>, out: &mut String) -> Result<(), Fault> {
    if scanner.at_string() {
        quote(&scanner.string()?.text(scanner.input), out);
    } else if scanner.eat_null() {
        out.push_str("null");
    } else if scanner.eat(b'{') {
        rewrite_items(scanner, *b"{}", out)?;
    } else if scanner.eat_list_start() {
        rewrite_items(scanner, *b"[]", out)?;
    } else {
        rewrite_word(&scanner.input[scanner.bare_value(0)?.range()], out);
    }
    Ok(())
}

fn rewrite_items(scanner: &mut Scanner<'_>, [open, close]: [u8; 2], out: &mut String) -> Result<(), Fault> {
    out.push(open.into());
    let mut item = Item::First;
    while scanner.next_item(close, item)? {
        item = Item::Later;
        let item_start = out.len();
        if open == b'{' {
            if scanner.at_name() {
                quote(&scanner.name()?.text(scanner.input), out);
            } else {
                rewrite(scanner, out)?;
            }
            scanner.expect(b':', "a colon")?;
            out.push(':');
            if scanner.eat_null() {
                out.truncate(item_start);
                continue;
            }
        }
        rewrite(scanner, out)?;
        out.push(',');
    }
    if out.ends_with(',') {
        out.pop();
    }
    out.push(close.into());
    Ok(())
}

fn rewrite_word(word: &[u8], out: &mut String) {
    let Some(number) = Decimal::parse(without_suffix(word)) else {
        out.push_str(&lossy(word));
        return;
    };
    let text = number.to_string();
    out.push_str(&text);
    let is_floating = matches!(word.last(), Some(b'F' | b'D'));
    if is_floating && !text.contains(['.', 'E']) {
        out.push_str(".0");
    }
}

fn quote(text: &str, out: &mut String) {
    out.push_str(&lossy(&to_vec(text).unwrap_or_default()));
}
