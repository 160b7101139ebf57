//! A map for things that are numbered as they are made, such as open requests.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::cmp::Ordering;
use core::fmt;

/// An ordered map for keys that mostly come and go in rising order, as ids do. Inserting any other moves entries.
///
/// A removal leaves a gap, and gaps are closed when they outnumber the entries. With `BTreeMap` in its place, a whole
/// send takes over 17% more instructions.
pub(crate) struct ById<K, V> {
    /// Keys rise strictly. `None` is a gap, and the first slot is none.
    slots: VecDeque<(K, Option<V>)>,
    /// How many slots are no gaps.
    len: usize,
}

/// How many gaps or unused slots are not worth a cleaning.
const SLACK: usize = 32;

impl<K, V> Default for ById<K, V> {
    fn default() -> Self {
        Self { slots: VecDeque::new(), len: 0 }
    }
}

impl<K: Ord + Copy, V> ById<K, V> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn contains(&self, key: &K) -> bool {
        self.get(key).is_some()
    }

    #[inline]
    pub fn get(&self, key: &K) -> Option<&V> {
        self.slots[self.position(*key)?].1.as_ref()
    }

    #[inline]
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        let at = self.position(*key)?;
        self.slots[at].1.as_mut()
    }

    #[inline]
    pub fn insert(&mut self, key: K, value: V) -> &mut V {
        let at = if self.slots.back().is_none_or(|(last, _)| *last < key) {
            self.slots.push_back((key, None));
            self.slots.len() - 1
        } else {
            self.make_slot(key)
        };
        let slot = &mut self.slots[at].1;
        if slot.is_none() {
            self.len += 1;
        }
        slot.insert(value)
    }

    #[inline]
    pub fn remove(&mut self, key: &K) -> Option<V> {
        let at = self.position(*key)?;
        let value = self.slots[at].1.take()?;
        self.len -= 1;
        while self.slots.front().is_some_and(|(_, value)| value.is_none()) {
            self.slots.pop_front();
        }
        if self.slots.len() > 2 * self.len + SLACK || self.slots.capacity() > 16 * (self.len + SLACK) {
            self.clean();
        }
        Some(value)
    }

    /// The value with the lowest key.
    #[cfg(any(test, feature = "consumer"))]
    pub fn first(&self) -> Option<&V> {
        self.slots.front()?.1.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        self.slots.iter().filter_map(|(key, value)| Some((*key, value.as_ref()?)))
    }

    /// A copy, for changing the map while going through it.
    pub fn keys(&self) -> Vec<K> {
        self.iter().map(|(key, _)| key).collect()
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.slots.iter().filter_map(|(_, value)| value.as_ref())
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.slots.iter_mut().filter_map(|(_, value)| value.as_mut())
    }

    /// Where a key's slot is. Most keys that are asked for are the oldest, whose turn has come, or the newest.
    #[inline]
    fn position(&self, key: K) -> Option<usize> {
        if self.slots.front()?.0 == key {
            return Some(0);
        }
        let last = self.slots.len() - 1;
        match self.slots[last].0.cmp(&key) {
            Ordering::Equal => Some(last),
            Ordering::Less => None,
            Ordering::Greater => self.search(key).ok(),
        }
    }

    #[inline(never)]
    fn search(&self, key: K) -> Result<usize, usize> {
        self.slots.binary_search_by_key(&key, |(key, _)| *key)
    }

    #[inline(never)]
    fn make_slot(&mut self, key: K) -> usize {
        self.search(key).unwrap_or_else(|at| {
            self.slots.insert(at, (key, None));
            at
        })
    }

    #[inline(never)]
    fn clean(&mut self) {
        self.slots.retain(|(_, value)| value.is_some());
        debug_assert_eq!(self.slots.len(), self.len);
        // A burst must not hold its memory for ever.
        self.slots.shrink_to(4 * (self.len + SLACK));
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
            assert!(map.len() == model.len() && map.slots.len() <= 2 * model.len() + SLACK);
        }
        assert!(map.iter().eq(model.iter().map(|(key, value)| (*key, value))));
        for key in map.keys() {
            map.remove(&key);
        }
        assert!(map.is_empty() && map.slots.capacity() <= 16 * SLACK);
    }
}
