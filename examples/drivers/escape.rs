//! Escapes whatever could steer a terminal: C0 and C1 controls, marks of direction, and all else that does not print.

use std::fmt::{self, Display, Formatter, Write};

/// Text with escapes such as `\n` and `\u{1b}`. Quotes and backslashes stay, so escaping twice changes nothing.
pub fn text(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        if prints(character) {
            out.push(character);
        } else {
            out.extend(character.escape_debug());
        }
    }
    out
}

/// Compact JSON with escapes such as `\u009b`, which mean the same. JSON itself only demands them for C0 controls.
///
/// It is escaped as it is written, so a large value is not copied.
pub struct Json<T>(pub T);

impl<T: Display> Display for Json<T> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(JsonEscaper(f), "{}", self.0)
    }
}

struct JsonEscaper<W>(W);

impl<W: Write> Write for JsonEscaper<W> {
    fn write_str(&mut self, mut rest: &str) -> fmt::Result {
        while let Some((at, character)) = rest.char_indices().find(|&(_, character)| !prints(character)) {
            self.0.write_str(&rest[..at])?;
            for unit in character.encode_utf16(&mut [0; 2]) {
                write!(self.0, "\\u{unit:04x}")?;
            }
            rest = &rest[at + character.len_utf8()..];
        }
        self.0.write_str(rest)
    }
}

fn prints(character: char) -> bool {
    if character.is_ascii() {
        return !character.is_ascii_control();
    }
    // The standard library has the table. It leaves a combining mark alone only after a letter.
    character.escape_debug().len() == 1 || format!("a{character}").escape_debug().count() == 2
}
