//! Compares compressed broker registrations, as the bodies that their plain forms would be.

use super::body;
use super::dialect::{self, Node};
use super::reader::{Reader, inflate};
use super::verdict::{Verdict, ensure, mismatch};

pub const CLASS: &str = "RegisterBrokerBody";

pub fn compare(want: &[u8], got: &[u8], path: &str) -> Verdict {
    let want = parse(want)?;
    let got = parse(got)?;
    ensure(got.has_mappings || !want.has_mappings, path, "a mapping section", "none")?;
    body::compare(CLASS, &want.body, &got.body, path)
}

struct Registration {
    body: Node,
    /// 4.x ends before the section of static topic mappings.
    has_mappings: bool,
}

fn parse(data: &[u8]) -> Verdict<Registration> {
    let data = inflate(data)?;
    let mut data = Reader(&data);
    let version = dialect::parse(data.text(4)?)?;
    let topics = section(&mut data, topic)?;
    let filter_servers = dialect::parse(data.text(4)?)?;
    let has_mappings = !data.is_empty();
    let mappings = if has_mappings { section(&mut data, mapping)? } else { Node::object([]) };
    let wrapper = Node::object([
        ("dataVersion", version),
        ("topicConfigTable", topics),
        ("topicQueueMappingInfoMap", mappings),
    ]);
    let body = Node::object([("topicConfigSerializeWrapper", wrapper), ("filterServerList", filter_servers)]);
    Ok(Registration { body, has_mappings })
}

/// A count, then that many texts, each an entry of a map.
fn section(data: &mut Reader, entry: fn(&str) -> Verdict<(Node, Node)>) -> Verdict<Node> {
    (0..data.number(4)?).map(|_| entry(data.text(4)?)).collect::<Verdict<_>>().map(Node::Object)
}

fn topic(line: &str) -> Verdict<(Node, Node)> {
    let words: Vec<_> = line.splitn(6, ' ').collect();
    let [name, read, write, perm, filter, rest @ ..] = words.as_slice() else {
        return Err(mismatch("topic", "at least five words", line));
    };
    let attributes = rest.first().filter(|text| !text.is_empty()).unwrap_or(&"{}");
    let config = Node::object([
        ("topicName", Node::text(name)),
        ("readQueueNums", Node::text(read)),
        ("writeQueueNums", Node::text(write)),
        ("perm", Node::text(perm)),
        ("topicFilterType", Node::text(filter)),
        ("attributes", dialect::parse(attributes)?),
    ]);
    Ok((Node::text(name), config))
}

fn mapping(text: &str) -> Verdict<(Node, Node)> {
    let mapping = dialect::parse(text)?;
    Ok((mapping.member("topic").cloned().unwrap_or(Node::Null), mapping))
}
