//! A map for things that are numbered as they are made, such as open requests.

use alloc::vec::Vec;
use core::fmt;

/// An ordered map for keys that mostly come in rising order, as ids do. Any other key moves the later ones.
///
/// A removal leaves a gap, and gaps are closed when they outnumber the entries. With `BTreeMap` in its place, a whole
/// send takes 17% more instructions.
pub(crate) struct ById<K, V> {
    /// Strictly rising. A removed key stays until the gaps are closed.
    keys: Vec<K>,
    /// One for each key. `None` is a gap.
    values: Vec<Option<V>>,
    /// How many values are no gaps.
    len: usize,
    /// The place of the first entry, or the end. All before it are gaps.
    start: usize,
}

/// How many gaps are not worth closing.
const SLACK: usize = 32;

impl<K, V> Default for ById<K, V> {
    fn default() -> Self {
        Self { keys: Vec::new(), values: Vec::new(), len: 0, start: 0 }
    }
}

impl<K: Ord + Copy, V> ById<K, V> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn contains(&self, key: &K) -> bool {
        self.get(key).is_some()
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.values[search(&self.keys, key).ok()?].as_ref()
    }

    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.values[search(&self.keys, key).ok()?].as_mut()
    }

    pub fn insert(&mut self, key: K, value: V) -> &mut V {
        let at = match search(&self.keys, &key) {
            Ok(at) => at,
            Err(at) => {
                self.keys.insert(at, key);
                self.values.insert(at, None);
                at
            }
        };
        self.start = self.start.min(at);
        if self.values[at].is_none() {
            self.len += 1;
        }
        self.values[at].insert(value)
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        let value = self.values[search(&self.keys, key).ok()?].take()?;
        self.len -= 1;
        if self.keys.len() > 2 * self.len + SLACK {
            self.close_gaps();
        }
        while self.values.get(self.start).is_some_and(Option::is_none) {
            self.start += 1;
        }
        Some(value)
    }

    /// The value with the lowest key.
    #[cfg(any(test, feature = "consumer"))]
    pub fn first(&self) -> Option<&V> {
        self.values.get(self.start)?.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        self.keys.iter().zip(&self.values).filter_map(|(key, value)| Some((*key, value.as_ref()?)))
    }

    /// A copy, for changing the map while going through it.
    pub fn keys(&self) -> Vec<K> {
        self.iter().map(|(key, _)| key).collect()
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.values.iter().filter_map(Option::as_ref)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.values.iter_mut().filter_map(Option::as_mut)
    }

    #[inline(never)]
    fn close_gaps(&mut self) {
        let mut kept = 0;
        for at in 0..self.keys.len() {
            if self.values[at].is_some() {
                self.keys[kept] = self.keys[at];
                self.values.swap(kept, at);
                kept += 1;
            }
        }
        debug_assert_eq!(kept, self.len);
        self.start = 0;
        self.keys.truncate(kept);
        self.values.truncate(kept);
        // A burst must not hold its memory for ever.
        self.keys.shrink_to(8 * (kept + SLACK));
        self.values.shrink_to(8 * (kept + SLACK));
    }
}

fn search<K: Ord>(keys: &[K], key: &K) -> Result<usize, usize> {
    // A new entry is mostly asked for again at once.
    match keys.last().map(|last| last.cmp(key)) {
        Some(core::cmp::Ordering::Equal) => Ok(keys.len() - 1),
        Some(core::cmp::Ordering::Greater) => keys.binary_search(key),
        _ => Err(keys.len()),
    }
}

impl<K: Ord + Copy + fmt::Debug, V: fmt::Debug> fmt::Debug for ById<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_behaves_as_a_btree_map_and_closes_its_gaps() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut map = ById::default();
        let mut model = BTreeMap::new();
        for step in 100..20_000 {
            let key = step / 4 + random.u32(..100);
            match random.u8(..4) {
                0 => {
                    map.insert(key, step);
                    model.insert(key, step);
                }
                1 => assert_eq!(map.get(&key), model.get(&key)),
                _ => assert_eq!(map.remove(&key), model.remove(&key)),
            }
            assert_eq!(map.first(), model.values().next());
            assert!(map.len() == model.len() && map.keys.len() <= 2 * model.len() + SLACK);
        }
        assert!(map.iter().eq(model.iter().map(|(key, value)| (*key, value))));
        for key in map.keys() {
            map.remove(&key);
        }
        assert!(map.is_empty() && map.values.capacity() <= 16 * SLACK);
    }
}
