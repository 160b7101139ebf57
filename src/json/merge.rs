use alloc::collections::BTreeSet;
use alloc::string::String;
use alloc::vec::Vec;

use super::Error;
use super::scan::Scanner;
use crate::basics::Text;

/// Joins pages, each an object, without reading them into types: each member as it first comes, except that
/// one named in `tables` has its entries from all pages.
pub(crate) fn merge_pages(pages: &[&[u8]], tables: &[&str]) -> Result<Vec<u8>, Error> {
    let pages = pages.iter().map(|page| members(page)).collect::<Result<Vec<_>, _>>()?;
    let merge = |&(key, value): &(&[u8], &[u8])| {
        if !tables.iter().any(|table| key.get(1..key.len() - 1) == Some(table.as_bytes())) {
            return [key, b":", value].concat();
        }
        let objects = pages.iter().flatten().filter(|(other, _)| *other == key).map(|(_, value)| value);
        let entries =
            objects.filter_map(|object| Some(object.strip_prefix(b"{")?.strip_suffix(b"}")?.trim_ascii()));
        [key, b":{", &Vec::from_iter(entries.filter(|entries| !entries.is_empty())).join(&b','), b"}"]
            .concat()
    };
    let mut seen = BTreeSet::<Text>::new();
    let merged = Vec::from_iter(
        pages.iter().flatten().filter(|(key, _)| seen.insert(String::from_utf8_lossy(key).into())).map(merge),
    );
    Ok([b"{", &merged.join(&b',')[..], b"}"].concat())
}

type Member<'a> = (&'a [u8], &'a [u8]);

/// The text of each key and value.
fn members(input: &[u8]) -> Result<Vec<Member<'_>>, Error> {
    let (mut scanner, mut members) = (Scanner { input, at: 0 }, Vec::new());
    let next = |scanner: &mut Scanner<'_>| {
        scanner.peek();
        let start = scanner.at;
        scanner.skip(1).map(|()| &input[start..scanner.at])
    };
    scanner.expect(b'{', "an object")?;
    while scanner.next_item(b'}', members.is_empty())? {
        let key = next(&mut scanner)?;
        scanner.expect(b':', "a colon")?;
        members.push((key, next(&mut scanner)?));
    }
    Ok(members)
}
