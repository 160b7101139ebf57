//! A server's settings as a body.

use alloc::borrow::Cow;
use alloc::string::String;
use core::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Body, ReadError};
use crate::basics::{Text, excerpt, lossy};
use crate::frame::{EncodeError, Frame};

/// Settings as lines of `key=value`, kept as their wire text. Equality is that of the text.
///
/// Java writes the lines without escapes, but reads them as a Latin-1 properties file. So a backslash or anything
/// beyond ASCII does not reach a Java server as it was sent.
///
/// ```
/// use rocketmq_wire::protocol::ConfigText;
///
/// let mut config = ConfigText::default();
/// config.push("brokerPermission", "4")?;
/// assert_eq!(config.as_str(), "brokerPermission=4\n");
/// assert_eq!(config.get("brokerPermission"), Some("4"));
/// # Ok::<(), rocketmq_wire::protocol::ConfigTextError>(())
/// ```
#[doc(alias = "properties2String", alias = "string2Properties")]
#[derive(Clone, Default, PartialEq, Eq)]
pub struct ConfigText(String);

impl ConfigText {
    /// Wraps wire text. Any text is valid.
    pub fn from_wire(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The wire text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The keys and values in order, without the white space that Java skips. Blank lines and comments are none.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        let lines = self.0.split(LINE_ENDS).map(str::trim_ascii_start);
        lines.filter(|line| !line.is_empty() && !line.starts_with(COMMENTS)).map(|line| {
            let (key, rest) = line.split_at(line.find(ends_key).unwrap_or(line.len()));
            let rest = rest.trim_ascii_start();
            (key, rest.strip_prefix(ASSIGNMENTS).unwrap_or(rest).trim_ascii_start())
        })
    }

    /// The value of a key. Of a repeated key the last counts.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().rfind(|(found, _)| *found == key).map(|(_, value)| value)
    }

    /// Adds a line, which overrides earlier ones of the same key.
    ///
    /// # Errors
    ///
    /// If Java would read another key, or more or less than one line. The text is then as it was.
    pub fn push(&mut self, key: &str, value: &str) -> Result<(), ConfigTextError> {
        let bad_key =
            key.is_empty() || key.starts_with(COMMENTS) || key.contains(ends_key) || key.contains('\\');
        if bad_key || value.contains(LINE_ENDS) || value.ends_with('\\') {
            return Err(ConfigTextError { key: excerpt(key) });
        }
        if !self.0.is_empty() && !self.0.ends_with(LINE_ENDS) {
            self.0.push('\n');
        }
        self.0.extend([key, "=", value, "\n"]);
        Ok(())
    }
}

const LINE_ENDS: [char; 2] = ['\n', '\r'];
const COMMENTS: [char; 2] = ['#', '!'];
const ASSIGNMENTS: [char; 2] = ['=', ':'];

fn ends_key(letter: char) -> bool {
    ASSIGNMENTS.contains(&letter) || letter.is_ascii_whitespace()
}

/// Shows the keys but not the values, since a broker's settings include credentials.
impl fmt::Debug for ConfigText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ConfigText ")?;
        f.debug_set().entries(self.iter().map(|(key, _)| key)).finish()
    }
}

/// As its wire text, with any secrets in it.
impl Serialize for ConfigText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for ConfigText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self)
    }
}

impl Body for ConfigText {
    fn read(frame: &Frame) -> Result<Self, ReadError> {
        Ok(Self::from_wire(lossy(frame.body())))
    }

    fn to_bytes(&self) -> Result<Cow<'_, [u8]>, EncodeError> {
        Ok(self.0.as_bytes().into())
    }
}

/// A setting that cannot be written as one line of a [`ConfigText`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the setting {key:?} does not make one line of `key=value`")]
#[non_exhaustive]
pub struct ConfigTextError {
    /// Its key, shortened if it is long.
    pub key: Text,
}
