//! Joining the pages of a table as text, so that members which this crate does not know survive.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use super::Error;
use super::scan::{Fault, Item, Scanner};

/// A member of an object, as it is written: a key has its quotes.
struct Member<'a> {
    key: &'a [u8],
    value: &'a [u8],
}

/// Joins pages, each an object, without reading them into types: each member as it first comes, except that
/// one named in `tables` has its entries from all pages.
pub(crate) fn merge_pages(pages: &[&[u8]], tables: &[&str]) -> Result<Vec<u8>, Error> {
    let mut members = Vec::new();
    for page in pages {
        read_members(page, &mut members)?;
    }
    let mut seen = BTreeSet::new();
    let mut merged = Vec::new();
    for &Member { key, value } in &members {
        if !seen.insert(key) {
            continue;
        }
        let name = key.get(1..key.len() - 1);
        if tables.iter().any(|table| name == Some(table.as_bytes())) {
            merged.push([key, b":{", &entries_of(key, &members), b"}"].concat());
        } else {
            merged.push([key, b":", value].concat());
        }
    }
    Ok([b"{", &merged.join(&b',')[..], b"}"].concat())
}

/// The insides of all objects with this key, with commas between.
fn entries_of(key: &[u8], members: &[Member<'_>]) -> Vec<u8> {
    let objects = members.iter().filter(|member| member.key == key).map(|member| member.value);
    let insides =
        objects.filter_map(|object| Some(object.strip_prefix(b"{")?.strip_suffix(b"}")?.trim_ascii()));
    Vec::from_iter(insides.filter(|inside| !inside.is_empty())).join(&b',')
}

fn read_members<'a>(page: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<(), Fault> {
    let mut scanner = Scanner { input: page, at: 0 };
    scanner.expect(b'{', "an object")?;
    let mut item = Item::First;
    while scanner.next_item(b'}', item)? {
        item = Item::Later;
        let key = &page[scanner.bare_value(1)?.range()];
        scanner.expect(b':', "a colon")?;
        let value = &page[scanner.bare_value(1)?.range()];
        members.push(Member { key, value });
    }
    Ok(())
}
