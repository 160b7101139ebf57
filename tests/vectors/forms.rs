//! Forms of JSON that fastjson 1 or 2 tolerates, and seeded bodies and frame headers that have one in one place.

use fastrand::Rng;
use serde_json::Value;
use support::judge::schema;

use Site::*;

/// A kind of place in a text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Site {
    Whole,
    Integer,
    Double,
    Boolean,
    Text,
    Constant,
    Bits,
    /// The value of a member that has no clock for its default, and is no text, list of texts, set or constant.
    NoText,
    /// The value of a member or of a map's entry that is text.
    NamedText,
    /// A list of one item.
    List,
    ListOfObjects,
    Set,
    Map,
    Struct,
    MemberName,
    BooleanName,
    TextKey,
    IntegerKey,
    ObjectKey,
    Colon,
    MemberComma,
    EntryComma,
    ItemComma,
}

#[derive(Clone, Copy)]
enum Bend {
    /// `§` stands for the plain text, `¶` for that without its first and last character, and `¤` for bytes in GBK.
    Pattern(&'static str),
    By(fn(&str) -> String),
}

#[derive(Clone, Copy)]
pub struct Form {
    pub name: &'static str,
    pub site: Site,
    bend: Bend,
    /// Whether the crate refuses it on purpose. `docs/differences.md` has a row for each of these.
    pub is_refused: bool,
}

impl Form {
    /// Whether it only spells a name otherwise. Some releases pass over such a name without a word.
    pub fn is_respelling(self) -> bool {
        matches!(self.bend, Bend::By(_)) || matches!(self.site, MemberName | BooleanName)
    }
}

const READ: &[(Site, &[&str])] = &[
    (
        Whole,
        &[
            "\u{FEFF}§",
            " \n§\t",
            "\u{1}§",
            "§\0",
            "§\u{1a}",
            "§,",
            "/* a */§",
            "// a\n§",
            "§/* a */",
            "§// a",
        ],
    ),
    (
        Integer,
        &[
            "§.0", "§.9", "-§.9", "§.", "§e0", "§E+2", "§0e-1", "+§", "00§", "§L", "§D", "§.5F", ".5", "7S",
            "7B",
        ],
    ),
    (Integer, &[r#""§""#, "'§'", r#""+§""#, r#""§.0""#, r#""§.5""#, r#""§e1""#, r#""§,000""#, r#""\u0031""#]),
    (Integer, &["true", "false", r#""true""#, "[§]", r#"["§"]"#]),
    (Double, &["7", "7L", "§e2", "+§", "§F", ".5", r#""§""#, r#"" § ""#, r#""1,000""#, "true", "[§]"]),
    (Boolean, &["0", "1", "2", "1.0", r#""§""#, "'§'", r#""TRUE""#, r#""False""#, r#""0""#, r#""1""#]),
    (Boolean, &[r#""T""#, r#""F""#, r#""Y""#, r#""N""#, r#""y""#, r#""f""#]),
    (
        Text,
        &[
            "5",
            "-5",
            "+5",
            "5L",
            "5F",
            "1.50",
            "1e2",
            "1E-2",
            "0.0000001",
            "-0.0",
            "true",
            "123456789012345678901",
        ],
    ),
    (
        Text,
        &["'¶'", r#"'¶"\''"#, r#""¶\x41\xe9\0\7\v\F\'""#, r#""¶\.\#\&\(\)\,\@\[\]\_\~\ ""#, "\"¶\n\u{1}\""],
    ),
    (Text, &[r#""¶¤""#, r#"{ "a" : 1, "b" : [2.50, "x"] }"#, "{'a':'x'}", "[1, 2]"]),
    (Constant, &["'¶'", "1", "1L", "1.0", r#""1""#]),
    (Bits, &[r#""AQ""#, r#""AR==""#]),
    (NoText, &[r#""""#, r#""null""#, r#""NULL""#, "null", "NULL", "NaN", "undefined"]),
    (NamedText, &["null", "undefined", "NaN", "/* a */null"]),
    (List, &["null", "¶", "[¶,]", "[,¶]", "[/* a */¶/* a */]"]),
    (Set, &["Set§", "TreeSet§"]),
    (Map, &["[§]", "{¶,}", "{,¶}", "{/* a */¶// a\n}"]),
    (Struct, &["{¶,}", "{¶,,}", "{,¶}", "{/* a */¶}", "{\u{8}¶\u{c}}", r#"{"x":'a',"y":[5L,+1,Set[1]],¶}"#]),
    (Struct, &["{$x:{a:1,},y:[1 2,NaN],¶}"]),
    (MemberName, &["¶", "'¶'", r#""_¶""#, r#""¶-""#]),
    (BooleanName, &[r#""is¶""#, r#""is_¶""#]),
    (TextKey, &["¶", "'¶'", "$_¶", r#""¶¤""#]),
    (IntegerKey, &[r#""§""#, "'§'", "§.0", r#""§.0""#, "§L", "+§", "0§", "§e0"]),
    (Colon, &[" : ", ":/* a */", ":// a\n"]),
    (MemberComma, &[" ", ",,", ",/* a */", "/* a */,", ",// a\n"]),
    (EntryComma, &[" ", ",,", ",/* a */"]),
    (ItemComma, &[" ", ",,", ",/* a */"]),
];

const REFUSED: &[(Site, &[&str])] = &[
    (Integer, &["1e30", "-", "1e", r#""2020-01-01 00:00:00""#]),
    (Bits, &["[1]", "x'01'"]),
    (ListOfObjects, &["[¶,null]"]),
    (Struct, &[r#"{"x":new Date(5),¶}"#]),
    (Whole, &["§\u{1a}x"]),
];

const RESPELT: &[(Site, &str, Respell)] = &[
    (MemberName, "in upper case", |name| name.to_uppercase()),
    (MemberName, "in lower case", |name| name.to_lowercase()),
    (MemberName, "with a capital", |name| name[..2].to_uppercase() + &name[2..]),
    (MemberName, "in snake case", |name| with_separator(name, '_')),
    (MemberName, "with hyphens", |name| with_separator(name, '-')),
    (MemberName, "with an escape", |name| format!("\"\\u{:04x}{}", name.as_bytes()[1], &name[2..])),
    (BooleanName, "as its getter", |name| format!("\"is{}{}", name[1..2].to_uppercase(), &name[2..])),
    (Constant, "in lower case", |name| name.to_lowercase()),
    (Constant, "without underscores", |name| name.replace('_', "")),
    (Constant, "with hyphens", |name| name.replace('_', "-")),
    (Constant, "as its ordinal", ordinal),
    (Constant, "as its quoted ordinal", |name| format!("\"{}\"", ordinal(name))),
    (ObjectKey, "in a string", |key| Value::from(key).to_string()),
];

type Respell = fn(&str) -> String;

fn with_separator(name: &str, separator: char) -> String {
    let apart =
        |letter: char| letter.is_uppercase().then_some(separator).into_iter().chain(letter.to_lowercase());
    name.chars().flat_map(apart).collect()
}

fn ordinal(quoted: &str) -> String {
    let mut enums = schema()["enums"].as_object().unwrap().values().map(|names| names.as_array().unwrap());
    enums
        .find_map(|names| names.iter().position(|name| name == quoted.trim_matches('"')))
        .unwrap()
        .to_string()
}

pub fn all() -> Vec<Form> {
    let mut forms = Vec::new();
    for (table, is_refused) in [(READ, false), (REFUSED, true)] {
        for &(site, patterns) in table {
            forms.extend(patterns.iter().map(|&name| Form {
                name,
                site,
                bend: Bend::Pattern(name),
                is_refused,
            }));
        }
    }
    for &(site, name, respell) in RESPELT {
        forms.push(Form { name, site, bend: Bend::By(respell), is_refused: false });
    }
    forms
}

/// Stands for a frame's JSON header where a class is wanted.
pub const FRAME_HEADER: &str = "RemotingCommand";

const FRAME_MEMBERS: [(&str, &str); 7] = [
    ("code", "int"),
    ("extFields", "Map<String,String>"),
    ("flag", "int"),
    ("language", "LanguageCode"),
    ("opaque", "int"),
    ("remark", "String"),
    ("version", "int"),
];

/// Two Chinese characters. The second starts as an encoded surrogate would.
const GBK: &[u8] = b"\xD6\xD0\xED\xA3";

/// A value of a class in its plain form, and the same with `form` in one place. None if it has no such place.
pub fn sample(class: &str, form: Form, seed: u64) -> Option<[Vec<u8>; 2]> {
    let write = |bent_site| {
        let mut writer = Writer { random: Rng::with_seed(seed), form, bent_site, sites: 0, serial: 0 };
        let value = writer.value(class);
        (writer.site(Whole, value), writer.sites)
    };
    let (plain, sites) = write(None);
    let (bent, _) = write(Some(Rng::with_seed(seed).choice(0..sites)?));
    Some([plain.into_bytes(), Vec::from_iter(bent.split('¤').map(str::as_bytes)).join(GBK)])
}

struct Writer {
    random: Rng,
    form: Form,
    /// Which of the sites of the form's kind is bent.
    bent_site: Option<usize>,
    sites: usize,
    /// Makes values differ, so that no key or item of a set repeats.
    serial: usize,
}

impl Writer {
    fn site(&mut self, site: Site, plain: String) -> String {
        if site != self.form.site {
            return plain;
        }
        self.sites += 1;
        match self.form.bend {
            _ if self.bent_site != Some(self.sites - 1) => plain,
            Bend::By(respell) => respell(&plain),
            Bend::Pattern(pattern) => {
                pattern.replace('§', &plain).replace('¶', plain.get(1..plain.len() - 1).unwrap_or_default())
            }
        }
    }

    fn next_serial(&mut self) -> usize {
        self.serial += self.random.usize(1..50);
        self.serial
    }

    fn value(&mut self, kind: &str) -> String {
        let serial = self.next_serial();
        let (site, plain) = match kind.strip_suffix('>').and_then(|kind| kind.split_once('<')) {
            Some(("Map", both)) => (Map, self.map(both)),
            Some(("Set", item)) if self.form.site == Set => (Set, self.list(item)),
            Some((_, item)) => (List, self.list(item)),
            None => match kind {
                "String" => (Text, format!("\"text{serial}\"")),
                "boolean" | "Boolean" => (Boolean, self.random.bool().to_string()),
                "int" | "Integer" | "long" | "Long" | "AtomicLong" => (Integer, serial.to_string()),
                "double" => (Double, format!("{serial}.25")),
                "BitSet" => (Bits, r#""Aw==""#.into()),
                _ => match schema()["enums"][kind].as_array() {
                    // Older releases lack some of the later names.
                    Some(names) if self.form.site != Constant || !self.form.is_respelling() => {
                        (Constant, names[serial % 2].to_string())
                    }
                    Some(names) => (Constant, names[serial % names.len()].to_string()),
                    None => (Struct, self.object(kind)),
                },
            },
        };
        self.site(site, plain)
    }

    fn list(&mut self, item: &str) -> String {
        let mut inside = self.value(item);
        if self.form.site == ItemComma {
            inside += &self.site(ItemComma, ",".into());
            inside += &self.value(item);
        }
        let list = format!("[{inside}]");
        if inside.starts_with('{') { self.site(ListOfObjects, list) } else { list }
    }

    fn map(&mut self, both: &str) -> String {
        let mut inside = self.entry(both);
        if self.form.site == EntryComma {
            inside += &self.site(EntryComma, ",".into());
            inside += &self.entry(both);
        }
        format!("{{{inside}}}")
    }

    fn entry(&mut self, both: &str) -> String {
        let (key_kind, value_kind) = both.split_once(',').unwrap();
        let serial = self.next_serial();
        let key = match key_kind {
            "String" => self.site(TextKey, format!("\"key{serial}\"")),
            "Integer" | "Long" => self.site(IntegerKey, serial.to_string()),
            class => {
                let object = self.object(class);
                self.site(ObjectKey, object)
            }
        };
        let colon = self.site(Colon, ":".into());
        let value = self.value(value_kind);
        key + &colon + &if value_kind == "String" { self.site(NamedText, value) } else { value }
    }

    fn object(&mut self, class: &str) -> String {
        let mut inside = String::new();
        for (name, kind, has_clock) in members(class) {
            if !inside.is_empty() {
                inside += &self.site(MemberComma, ",".into());
            }
            let key = self.site(MemberName, format!("\"{name}\""));
            inside += &if kind.eq_ignore_ascii_case("boolean") { self.site(BooleanName, key) } else { key };
            inside += &self.site(Colon, ":".into());
            let value = self.value(kind);
            inside += &match kind {
                "String" => self.site(NamedText, value),
                _ if has_clock || kind == "List<String>" || kind.starts_with("Set<") => value,
                _ if schema()["enums"][kind].is_array() => value,
                _ => self.site(NoText, value),
            };
        }
        format!("{{{inside}}}")
    }
}

/// The name and type of each member that all releases with the class have alike, and whether a clock is its default.
fn members(class: &str) -> Vec<(&'static str, &'static str, bool)> {
    if class == FRAME_HEADER {
        // Java counts up a default for the opaque.
        return FRAME_MEMBERS.map(|(name, kind)| (name, kind, name == "opaque")).into();
    }
    let members = schema()["bodies"][class]["members"].as_object().unwrap().iter();
    members
        .filter(|(_, member)| ["releases", "was", "derived"].iter().all(|mark| member[mark].is_null()))
        // Java's `Properties` holds any value as it comes, where the schema and the crate have text.
        .filter(|(name, _)| *name != "properties")
        .map(|(name, member)| (name.as_str(), member["type"].as_str().unwrap(), member["clock"] == true))
        .collect()
}
