//! `{"$ref":"$.member[0]"}`: fastjson's way to write an object that it has written before.
//!
//! A reference may name only a value that ends before it, so a chain of them cannot loop.

use alloc::collections::BTreeMap;
use alloc::collections::btree_map::Entry;
use alloc::string::{String, ToString};
use core::ops::Range;

use super::scan::{Item, Scanner};
use super::{Error, MAX_EXPANSION};
use crate::basics::excerpt;

/// Where the objects and lists in a container are, by member name or by index.
type Children = BTreeMap<String, Range<usize>>;

/// About the memory that an entry of [`Children`] takes.
const ENTRY_COST: usize = 64;

/// Finds the values that references name.
pub(super) struct References {
    /// Where the value that `$` names starts.
    root: usize,
    /// The objects and lists that paths have gone through, by position. Each is scanned once.
    containers: BTreeMap<usize, Children>,
    /// The bytes counted against [`MAX_EXPANSION`] so far.
    expanded: usize,
}

impl References {
    pub fn new(root: usize) -> Self {
        Self { root, containers: BTreeMap::new(), expanded: 0 }
    }

    /// If the scanner is at a reference, moves past it and gives the position of the value that it names.
    pub fn follow(&mut self, scanner: &mut Scanner<'_>) -> Result<Option<usize>, Error> {
        let Some(mut at) = self.follow_one(scanner)? else { return Ok(None) };
        while let Some(earlier) = self.follow_one(&mut Scanner { at, ..*scanner })? {
            at = earlier;
        }
        Ok(Some(at))
    }

    fn follow_one(&mut self, scanner: &mut Scanner<'_>) -> Result<Option<usize>, Error> {
        let here = scanner.at;
        let mut ahead = *scanner;
        let Some(path) = read_path(&mut ahead) else { return Ok(None) };
        let target =
            self.find(scanner.input, &path)?.filter(|target| target.end <= here).ok_or_else(|| {
                Error::new(format_args!("the $ref {:?} names no earlier value", excerpt(&path))).at(here)
            })?;
        charge(&mut self.expanded, target.len(), here)?;
        *scanner = ahead;
        Ok(Some(target.start))
    }

    fn find(&mut self, text: &[u8], path: &str) -> Result<Option<Range<usize>>, Error> {
        let Some(mut rest) = path.strip_prefix('$') else { return Ok(None) };
        let mut found = self.root..text.len();
        while !rest.is_empty() {
            let children = match self.containers.entry(found.start) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(children(text, found.start, &mut self.expanded)?),
            };
            match next_step(&mut rest).and_then(|step| children.get(&step)) {
                Some(child) => found = child.clone(),
                None => return Ok(None),
            }
        }
        Ok(Some(found))
    }
}

/// Moves past `{"$ref":`, if that is next. With an escape in it, the name is that of plain data.
fn eat_reference_start(scanner: &mut Scanner<'_>) -> bool {
    if !scanner.eat(b'{') {
        return false;
    }
    scanner.peek();
    (scanner.eat_literal(b"\"$ref\"") || scanner.eat_literal(b"'$ref'") || scanner.eat_literal(b"$ref"))
        && scanner.eat(b':')
}

/// Any other object with a `$ref` member is plain data.
fn read_path(scanner: &mut Scanner<'_>) -> Option<String> {
    if !eat_reference_start(scanner) {
        return None;
    }
    let path = scanner.string().ok()?.text(scanner.input);
    let is_path = path.starts_with("$.") || path.starts_with("$[") || ["$", "@", ".."].contains(&&*path);
    if !is_path {
        return None;
    }
    let has_more_members = scanner.next_item(b'}', Item::Later).ok()?;
    if has_more_members { None } else { Some(path.into()) }
}

/// Takes `[index]` or `.name` off the front. In a name, a backslash protects the next character.
fn next_step(path: &mut &str) -> Option<String> {
    if let Some(rest) = path.strip_prefix('[') {
        let (index, rest) = rest.split_once(']')?;
        *path = rest;
        return Some(index.into());
    }
    let mut characters = path.strip_prefix('.')?.chars();
    let mut name = String::new();
    loop {
        *path = characters.as_str();
        match characters.next() {
            None | Some('.' | '[') => return Some(name),
            Some('\\') => name.push(characters.next()?),
            Some(character) => name.push(character),
        }
    }
}

/// The objects and lists in the one at `at`; nothing else is ever shared. The index counts against the limit.
fn children(text: &[u8], at: usize, expanded: &mut usize) -> Result<Children, Error> {
    let mut scanner = Scanner { input: text, at };
    let mut children = Children::new();
    let close = if scanner.eat(b'{') {
        b'}'
    } else if scanner.eat(b'[') {
        b']'
    } else {
        return Ok(children);
    };
    let mut item = Item::First;
    let mut index = 0usize;
    while scanner.next_item(close, item)? {
        item = Item::Later;
        let mut key = None;
        if close == b'}' {
            key = Some(scanner.key(0)?);
            scanner.expect(b':', "a colon")?;
        }
        let value = scanner.bare_value(0)?;
        if matches!(text[value.start], b'{' | b'[') {
            charge(expanded, ENTRY_COST, value.start)?;
            let step = key.map_or_else(|| index.to_string(), |key| key.text(text).into());
            children.insert(step, value.range());
        }
        index += 1;
    }
    Ok(children)
}

fn charge(expanded: &mut usize, cost: usize, at: usize) -> Result<(), Error> {
    *expanded += cost;
    if *expanded > MAX_EXPANSION {
        return Err(Error::new(format_args!("$ref expands past the limit of {MAX_EXPANSION} bytes")).at(at));
    }
    Ok(())
}
