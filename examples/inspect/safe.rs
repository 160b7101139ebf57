//! Makes what came over the wire safe to show: no secrets, and nothing that steers a terminal.

use std::fmt::Write;

use serde_json::{Map, Value};

pub const MASK: &str = "***";
/// A name with one of these in it, in any case, is that of a secret.
const SECRET_WORDS: [&str; 5] = ["signature", "token", "secret", "password", "credential"];

/// Masks the members that have the name of a secret, at any depth.
pub fn mask(members: &mut Map<String, Value>) {
    for (name, value) in members {
        // An object under such a name is more likely the entry of a topic or a group.
        if is_secret(name) && !value.is_object() { *value = MASK.into() } else { mask_within(value) }
    }
}

fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

fn mask_within(value: &mut Value) {
    match value {
        Value::Object(members) => mask(members),
        Value::Array(items) => items.iter_mut().for_each(mask_within),
        Value::String(text) => *text = mask_text(text),
        _ => {}
    }
}

/// Masks what follows `name=` or `"name":` in text, as when a remark quotes a request, or a setting holds JSON.
fn mask_text(text: &str) -> String {
    let mut out = String::new();
    let mut rest = text;
    while let Some(at) = rest.find(['=', ':']) {
        let (before, after) = rest.split_at(at + 1);
        let name = before[..at].trim_end_matches(['"', '\\', ' ']);
        let name = name.rsplit(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap_or_default();
        (out, rest) = (out + before, after);
        if is_secret(name) {
            let value = after.trim_start_matches(['"', '\\', ' ']);
            let opening = &after[..after.len() - value.len()];
            let ends: &[char] =
                if opening.contains('"') { &['"'] } else { &[',', '}', ']', '&', ' ', '\n', '\u{2}'] };
            (out, rest) = (out + opening + MASK, &value[value.find(ends).unwrap_or(value.len())..]);
        }
    }
    out + rest
}

/// A value as JSON in which all that does not print is escaped, also C1 controls and marks of direction.
pub fn printable(value: &Value) -> String {
    let mut out = String::new();
    for character in value.to_string().chars() {
        if (' '..='~').contains(&character) || character.escape_debug().len() == 1 {
            out.push(character);
        } else {
            character.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(out, "\\u{unit:04x}"));
        }
    }
    out
}
