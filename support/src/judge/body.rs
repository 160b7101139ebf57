//! Compares bodies as Java would read them, guided by the schema.
//!
//! A `kind` is a type of the schema, such as `Map<String,TopicConfig>`, or `""` where there is none.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

use super::dialect::{self, Node};
use super::load::schema;
use super::verdict::{Verdict, ensure, mismatch};

pub fn compare_text(kind: &str, want: &str, got: &str, path: &str) -> Verdict {
    compare(kind, &dialect::parse(want)?, &dialect::parse(got)?, path)
}

pub fn compare(kind: &str, want: &Node, got: &Node, path: &str) -> Verdict {
    let (outer, inner) = kind.strip_suffix('>').and_then(|kind| kind.split_once('<')).unwrap_or((kind, ""));
    match (want, got) {
        (Node::List(wants), Node::List(gots)) => {
            ensure(wants.len() == gots.len(), &format!("{path} length"), wants.len(), gots.len())?;
            if outer == "Set" {
                return compare_sets(inner, wants, gots, &format!("{path}[*]"));
            }
            (0..wants.len())
                .try_for_each(|at| compare(inner, &wants[at], &gots[at], &format!("{path}[{at}]")))
        }
        (Node::Object(want_pairs), Node::Object(got_pairs)) => {
            let wants = by_key(want_pairs);
            let gots = by_key(got_pairs);
            ensure(gots.len() == got_pairs.len(), path, "no repeated key", got)?;
            match (schema()["bodies"][outer]["members"].as_object(), inner.split_once(',')) {
                (Some(members), _) => compare_classes(members, &wants, &gots, path),
                (None, Some((_, values))) => compare_maps(values, wants, gots, path),
                (None, None) => compare_untyped(&wants, &gots, path),
            }
        }
        _ => ensure(equal_scalars(kind, want, got), path, want, got),
    }
}

/// A key as Java sees it: quotes around an integer do not count, nor do an object's order and blank members.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Plain(String),
    Object(Vec<(String, String)>),
}

impl Key {
    fn of(node: &Node) -> Key {
        let Node::Object(members) = node else { return Key::Plain(node.unquoted()) };
        let set = members.iter().filter(|(_, value)| !value.is_blank());
        let mut members: Vec<_> = set.map(|(key, value)| (key.to_string(), value.unquoted())).collect();
        members.sort();
        Key::Object(members)
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Key::Plain(text) => write!(f, "{text}"),
            Key::Object(members) => {
                let members: Vec<_> = members.iter().map(|(key, value)| format!("{key}:{value}")).collect();
                write!(f, "{{{}}}", members.join(","))
            }
        }
    }
}

type Entries<'a> = BTreeMap<Key, &'a Node>;

fn by_key(pairs: &[(Node, Node)]) -> Entries<'_> {
    pairs.iter().map(|(key, value)| (Key::of(key), value)).collect()
}

fn compare_classes(members: &Map<String, Value>, wants: &Entries, gots: &Entries, path: &str) -> Verdict {
    for key in gots.keys().filter(|key| !wants.contains_key(key)) {
        ensure(members.contains_key(&key.to_string()), path, "only members of the class", key)?;
    }
    for (name, member) in members {
        let key = Key::Plain(name.clone());
        let want = wants.get(&key).copied();
        let got = gots.get(&key).copied();
        if member["derived"] == true || want.is_none() && (got.is_none() || member["clock"] == true) {
            continue;
        }
        // Only 5.5.1 keeps this member, and 5.5.0 refuses it.
        if got.is_none() && name == "pullOffsetTable" {
            continue;
        }
        let kind = member["type"].as_str().expect("every member has a type");
        let default = dialect::parse(&member["default"].to_string())?;
        let want = want.unwrap_or(&default);
        let got = got.unwrap_or(&default);
        let empty = *got == Node::text("") || got.is_empty_collection();
        if *want == Node::Null && empty && empty_stands_for_null(name, kind) {
            continue;
        }
        compare(kind, if *want == Node::Null { &default } else { want }, got, &format!("{path}.{name}"))?;
    }
    Ok(())
}

/// An empty `orderTopicConf` turns a static topic's queues off, and a null one does not.
fn empty_stands_for_null(name: &str, kind: &str) -> bool {
    (kind == "String" || kind.ends_with('>')) && name != "orderTopicConf"
}

/// A null value is no entry.
fn compare_maps(kind: &str, mut wants: Entries, mut gots: Entries, path: &str) -> Verdict {
    wants.retain(|_, value| **value != Node::Null);
    gots.retain(|_, value| **value != Node::Null);
    if let Some((key, got)) = gots.iter().find(|(key, _)| !wants.contains_key(key)) {
        return Err(mismatch(&format!("{path}.{key}"), "no such key", got));
    }
    wants.iter().try_for_each(|(key, want)| {
        let path = format!("{path}.{key}");
        compare(kind, want, gots.get(key).ok_or_else(|| mismatch(&path, want, "no such key"))?, &path)
    })
}

/// Without a class there are no defaults, so only blank members may be added.
fn compare_untyped(wants: &Entries, gots: &Entries, path: &str) -> Verdict {
    for (key, got) in gots.iter().filter(|(key, _)| !wants.contains_key(key)) {
        ensure(got.is_blank(), &format!("{path}.{key}"), "no such member", got)?;
    }
    wants.iter().try_for_each(|(key, want)| {
        compare("", want, gots.get(key).unwrap_or(&&Node::Null), &format!("{path}.{key}"))
    })
}

/// Sorting puts the likely partner first, for speed and for the most telling failure.
fn compare_sets(kind: &str, wants: &[Node], gots: &[Node], path: &str) -> Verdict {
    let [wants, mut left] = [wants, gots].map(|items| {
        let mut items: Vec<_> = items.iter().collect();
        items.sort_by_cached_key(ToString::to_string);
        items
    });
    for want in wants {
        match left.iter().position(|got| compare(kind, want, got, path).is_ok()) {
            Some(partner) => _ = left.remove(partner),
            None => return compare(kind, want, left[0], path),
        }
    }
    Ok(())
}

fn equal_scalars(kind: &str, want: &Node, got: &Node) -> bool {
    match kind {
        "double" => double(want).zip(double(got)).is_some_and(|(a, b)| a == b || close(a, b)),
        "BitSet" => bits(want).is_some_and(|want| Some(want) == bits(got)),
        "int" | "long" | "Integer" | "Long" | "AtomicLong" => {
            unquote(want).zip(unquote(got)).is_some_and(|(want, got)| equal_scalars("", &want, &got))
        }
        _ => match (want, got) {
            (Node::Integer(a), Node::Double(b)) | (Node::Double(b), Node::Integer(a)) => {
                b.fract() == 0.0 && *b as i128 == *a
            }
            _ => want == got || want.is_empty_collection() && got.is_empty_collection(),
        },
    }
}

fn close(a: f64, b: f64) -> bool {
    (a - b).is_finite() && (a - b).abs() <= 1e-14 * a.abs().max(b.abs())
}

/// Java writes NaN as null, and reads null as 0.
fn double(node: &Node) -> Option<f64> {
    match node {
        Node::Integer(number) => Some(*number as f64),
        Node::Double(number) => Some(*number),
        _ => (*node == Node::Null || node.is_empty_collection()).then_some(0.0),
    }
}

/// Trailing zero bytes hold no bits.
fn bits(node: &Node) -> Option<Vec<u8>> {
    let mut bytes = match node {
        Node::Text(text) => BASE64_STANDARD.decode(text).ok()?,
        _ if node.is_blank() => Vec::new(),
        _ => return None,
    };
    while bytes.pop_if(|byte| *byte == 0).is_some() {}
    Some(bytes)
}

fn unquote(node: &Node) -> Option<Node> {
    match node {
        Node::Text(digits) => digits.trim().parse().ok().map(Node::Integer),
        other => Some(other.clone()),
    }
}
