//! Plain JSON equality, and the wording of a failure.

use std::fmt::Display;

use serde_json::Value;

/// The error says where an answer first goes wrong.
pub type Verdict<T = ()> = Result<T, String>;

/// Long values are cut to the part around their first difference.
pub fn mismatch(path: &str, want: impl Display, got: impl Display) -> String {
    let want = want.to_string();
    let got = got.to_string();
    let skip = want.chars().zip(got.chars()).take_while(|(a, b)| a == b).count().saturating_sub(40);
    let cut = if skip > 0 { "…" } else { "" };
    let excerpt = |text: &str| text.chars().skip(skip).take(120).collect::<String>();
    format!("{path}: want {cut}{}, got {cut}{}", excerpt(&want), excerpt(&got))
}

pub fn ensure(holds: bool, path: &str, want: impl Display, got: impl Display) -> Verdict {
    if holds { Ok(()) } else { Err(mismatch(path, want, got)) }
}

/// Member order is free; `1`, `1.0`, `"1"` and `true` all differ.
pub fn same(want: &Value, got: &Value, path: &str) -> Verdict {
    match (want, got) {
        _ if want == got => Ok(()),
        (Value::Object(want), Value::Object(got)) => want.keys().chain(got.keys()).try_for_each(|key| {
            let path = format!("{path}.{key}");
            match (want.get(key), got.get(key)) {
                (Some(want), Some(got)) => same(want, got, &path),
                (Some(want), None) => Err(mismatch(&path, want, "no such member")),
                (None, _) => Err(mismatch(&path, "no such member", &got[key])),
            }
        }),
        (Value::Array(want), Value::Array(got)) if want.len() == got.len() => {
            (0..want.len()).try_for_each(|at| same(&want[at], &got[at], &format!("{path}[{at}]")))
        }
        _ => Err(mismatch(path, want, got)),
    }
}

/// The member `key`, which must be text.
pub fn text<'a>(object: &'a Value, key: &str) -> Verdict<&'a str> {
    object[key].as_str().ok_or_else(|| mismatch(key, "text", &object[key]))
}

/// The member `key`, which must be hex.
pub fn bytes(object: &Value, key: &str) -> Verdict<Vec<u8>> {
    hex::decode(text(object, key)?).map_err(|error| mismatch(key, "hex", error))
}
