//! Java's `hashCode`, bit for bit, since queues and tag filters are chosen by it.

/// Java's `hashCode` of a key. `&str`, `i32` and `i64` convert into it as `String`, `Integer` and `Long` do.
///
/// Rust and Java producers that send by the same key therefore pick the same queue.
///
/// ```
/// use rocketmq_wire::route::JavaHash;
///
/// assert_eq!(JavaHash::from("ab"), JavaHash(31 * 97 + 98));
/// assert_eq!(JavaHash::from(-7).index(4), Some(3));
/// ```
#[doc(alias = "SelectMessageQueueByHash", alias = "hashCode")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JavaHash(pub i32);

impl JavaHash {
    /// The position that this key picks among `count` queues, unless there are none.
    pub fn index(self, count: usize) -> Option<usize> {
        (self.0.unsigned_abs() as usize).checked_rem(count)
    }
}

impl From<&str> for JavaHash {
    fn from(key: &str) -> Self {
        Self(key.encode_utf16().fold(0, |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(unit.into())))
    }
}

impl From<&alloc::string::String> for JavaHash {
    fn from(text: &alloc::string::String) -> Self {
        text.as_str().into()
    }
}

impl From<i32> for JavaHash {
    fn from(key: i32) -> Self {
        Self(key)
    }
}

impl From<i64> for JavaHash {
    fn from(key: i64) -> Self {
        Self((key ^ (key >> 32)) as i32)
    }
}
