//! Escapes whatever could steer a terminal: C0 and C1 controls, marks of direction, and all else that does not print.

use std::fmt::Write;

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
pub fn json(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    for character in json.chars() {
        if prints(character) {
            out.push(character);
        } else {
            for unit in character.encode_utf16(&mut [0; 2]) {
                _ = write!(out, "\\u{unit:04x}");
            }
        }
    }
    out
}

fn prints(character: char) -> bool {
    if character.is_ascii() {
        return !character.is_ascii_control();
    }
    // The standard library has the table. It leaves a combining mark alone only after a letter.
    character.escape_debug().len() == 1 || format!("a{character}").escape_debug().count() == 2
}
