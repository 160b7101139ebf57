//! fastjson's dialect: JSON in which a key may be any value, and `$ref` stands for another value.

use std::fmt::{self, Display};

use super::verdict::{Verdict, ensure, mismatch};

/// Deeper than any body; it also ends a `$ref` that contains itself.
const MAX_DEPTH: usize = 128;

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Null,
    Bool(bool),
    Integer(i128),
    Double(f64),
    Text(String),
    List(Vec<Node>),
    Object(Vec<(Node, Node)>),
}

/// Parses one value, and resolves the `$ref` paths that start at its root.
pub fn parse(text: &str) -> Verdict<Node> {
    let mut parser = Parser(text);
    let root = parser.value(0)?;
    parser.skip_space();
    ensure(parser.0.is_empty(), "JSON", "one value", parser.0)?;
    resolve(&root, &root, 0)
}

impl Node {
    pub fn text(text: &str) -> Node {
        Node::Text(text.into())
    }

    pub fn object<const N: usize>(members: [(&str, Node); N]) -> Node {
        Node::Object(members.map(|(key, value)| (Node::text(key), value)).into())
    }

    pub fn member(&self, name: &str) -> Option<&Node> {
        let Node::Object(members) = self else { return None };
        members.iter().find(|(key, _)| key.unquoted() == name).map(|(_, value)| value)
    }

    /// The same text for `0` and `"0"`.
    pub fn unquoted(&self) -> String {
        if let Node::Text(text) = self { text.clone() } else { self.to_string() }
    }

    pub fn is_empty_collection(&self) -> bool {
        matches!(self, Node::List(items) if items.is_empty())
            || matches!(self, Node::Object(members) if members.is_empty())
    }

    /// Null, false, zero or empty.
    pub fn is_blank(&self) -> bool {
        match self {
            Node::Null | Node::Bool(false) | Node::Integer(0) | Node::Double(0.0) => true,
            Node::Text(text) => text.is_empty(),
            _ => self.is_empty_collection(),
        }
    }
}

impl Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let comma = |at| if at > 0 { "," } else { "" };
        match self {
            Node::Null => write!(f, "null"),
            Node::Bool(value) => write!(f, "{value}"),
            Node::Integer(value) => write!(f, "{value}"),
            Node::Double(value) => write!(f, "{value:?}"),
            Node::Text(text) => write!(f, "{}", serde_json::Value::from(text.as_str())),
            Node::List(items) => {
                write!(f, "[")?;
                for (at, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma(at))?;
                }
                write!(f, "]")
            }
            Node::Object(members) => {
                write!(f, "{{")?;
                for (at, (key, value)) in members.iter().enumerate() {
                    write!(f, "{}{key}:{value}", comma(at))?;
                }
                write!(f, "}}")
            }
        }
    }
}

/// The text that is left to read.
struct Parser<'a>(&'a str);

impl Parser<'_> {
    fn value(&mut self, depth: usize) -> Verdict<Node> {
        ensure(depth < MAX_DEPTH, "JSON", "less nesting", self.0)?;
        if self.eat("[") {
            self.items("]", |parser| parser.value(depth + 1)).map(Node::List)
        } else if self.eat("{") {
            self.items("}", |parser| parser.member(depth + 1)).map(Node::Object)
        } else {
            self.scalar().ok_or_else(|| mismatch("JSON", "a value", self.0))
        }
    }

    fn member(&mut self, depth: usize) -> Verdict<(Node, Node)> {
        let key = self.value(depth)?;
        ensure(self.eat(":"), "JSON", "a colon", self.0)?;
        Ok((key, self.value(depth)?))
    }

    fn items<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Verdict<T>) -> Verdict<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            ensure(items.is_empty() || self.eat(","), "JSON", "a comma", self.0)?;
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// serde_json checks the grammar and finds the end. Numbers are read from the token, to keep every digit.
    fn scalar(&mut self) -> Option<Node> {
        let mut tokens = serde_json::Deserializer::from_str(self.0).into_iter::<serde::de::IgnoredAny>();
        tokens.next()?.ok()?;
        let (token, rest) = self.0.split_at(tokens.byte_offset());
        let node = match token {
            "null" => Node::Null,
            "true" | "false" => Node::Bool(token == "true"),
            _ if token.starts_with('"') => Node::Text(serde_json::from_str(token).ok()?),
            _ => token.parse().map(Node::Integer).or_else(|_| token.parse().map(Node::Double)).ok()?,
        };
        self.0 = rest;
        Some(node)
    }

    fn eat(&mut self, mark: &str) -> bool {
        self.skip_space();
        self.0.strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn skip_space(&mut self) {
        self.0 = self.0.trim_start_matches([' ', '\t', '\r', '\n']);
    }
}

fn resolve<'a>(root: &'a Node, mut node: &'a Node, depth: usize) -> Verdict<Node> {
    ensure(depth < MAX_DEPTH, "JSON", "a $ref that ends", node)?;
    if let Node::Object(members) = node
        && let [(Node::Text(key), Node::Text(path))] = members.as_slice()
        && key == "$ref"
        && path.starts_with("$.")
    {
        node = follow(root, &path[1..]).ok_or_else(|| mismatch("JSON", "a $ref to a value", path))?;
    }
    let inner = |node| resolve(root, node, depth + 1);
    match node {
        Node::List(items) => items.iter().map(inner).collect::<Verdict<_>>().map(Node::List),
        Node::Object(members) => {
            let members = members.iter().map(|(key, value)| Ok((inner(key)?, inner(value)?)));
            members.collect::<Verdict<_>>().map(Node::Object)
        }
        scalar => Ok(scalar.clone()),
    }
}

/// Walks steps of `.member` and `[index]`. A backslash escapes the next character of a name.
fn follow<'a>(node: &'a Node, path: &str) -> Option<&'a Node> {
    if path.is_empty() {
        return Some(node);
    }
    if let (Node::List(items), Some(step)) = (node, path.strip_prefix('[')) {
        let (index, rest) = step.split_once(']')?;
        return follow(items.get(index.parse::<usize>().ok()?)?, rest);
    }
    let mut name = String::new();
    let mut rest = path.strip_prefix('.')?.chars();
    while !rest.as_str().starts_with(['.', '[']) {
        match rest.next() {
            Some('\\') => name.push(rest.next()?),
            Some(letter) => name.push(letter),
            None => break,
        }
    }
    follow(node.member(&name)?, rest.as_str())
}
