//! Masks the secrets in what came over the wire.

use serde_json::{Map, Value};

pub const MASK: &str = "***";
/// What the names of secrets are made of, in any case.
const SECRET_WORDS: [&str; 8] =
    ["signature", "token", "secret", "secretkey", "password", "credential", "credentials", "authorization"];

/// Masks the members that have the name of a secret, at any depth. The body of a message stays as it is.
pub fn mask(members: &mut Map<String, Value>) {
    for (name, value) in members {
        let plain = plain(name);
        // An object with such a word somewhere in its name is more likely the entry of a topic or a group.
        if ends_as_a_secret(&plain)
            || !value.is_object() && SECRET_WORDS.iter().any(|word| plain.contains(word))
        {
            *value = MASK.into();
        } else if let ("messages", Value::Array(messages)) = (name.as_str(), &mut *value) {
            for properties in messages.iter_mut().filter_map(|message| message.get_mut("properties")) {
                mask_within(properties);
            }
        } else {
            mask_within(value);
        }
    }
}

fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

fn ends_as_a_secret(plain_name: &str) -> bool {
    SECRET_WORDS.iter().any(|word| plain_name.ends_with(word))
}

fn mask_within(value: &mut Value) {
    match value {
        Value::Object(members) => mask(members),
        Value::Array(items) => {
            for item in items {
                mask_within(item);
            }
        }
        Value::String(text) => *text = mask_text(text),
        _ => {}
    }
}

/// Masks what follows `name=` or `"name":` in text, as when a remark quotes a request, or a setting holds JSON.
fn mask_text(text: &str) -> String {
    let mut out = String::new();
    let mut rest = text;
    while let Some(at) = rest.find(['=', ':', '\u{1}']) {
        let (name, after) = rest.split_at(at + 1);
        out += name;
        rest = after;
        if ends_as_a_secret(&plain(name)) {
            // A quoted value may hold any mark, so all the rest goes with it.
            let is_quoted = after.trim_start().starts_with(['"', '\'', '\\', '{']);
            let end = after.find([',', '&', '\n', '\u{2}']).filter(|_| !is_quoted);
            out += MASK;
            rest = &after[end.unwrap_or(after.len())..];
        }
    }
    out + rest
}
