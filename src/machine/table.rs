use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::borrow::Borrow;
use core::fmt;

/// An ordered map whose B-tree holds only positions.
///
/// All tables with one type of key share the code of that tree, which is slow to compile, and large values stay
/// where they are when it is rebalanced.
#[derive(Clone)]
pub(crate) struct Table<K, V> {
    index: BTreeMap<K, usize>,
    values: Vec<Option<V>>,
    free: Vec<usize>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { index: BTreeMap::new(), values: Vec::new(), free: Vec::new() }
    }
}

impl<K: Ord, V> Table<K, V> {
    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    pub fn contains<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.index.contains_key(key)
    }

    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.values[*self.index.get(key)?].as_ref()
    }

    pub fn get_mut<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        self.values[*self.index.get(key)?].as_mut()
    }

    pub fn insert(&mut self, key: K, value: V) {
        *self.slot(key) = Some(value);
    }

    pub fn get_or_insert(&mut self, key: K, value: impl FnOnce() -> V) -> &mut V {
        self.slot(key).get_or_insert_with(value)
    }

    pub fn get_or_default(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        self.get_or_insert(key, V::default)
    }

    pub fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let at = self.index.remove(key)?;
        self.free.push(at);
        let value = self.values[at].take();
        // A burst must not hold its memory for ever.
        if self.index.is_empty() && self.values.len() > KEPT {
            *self = Self::default();
        }
        value
    }

    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.index.keys()
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.iter().map(|(_, value)| value)
    }

    /// In no particular order, though in the same for the same calls.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.values.iter_mut().flatten()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.index.iter().filter_map(|(key, at)| Some((key, self.values[*at].as_ref()?)))
    }

    /// The keys of the entries that `which` picks, for changing the table while going through them.
    pub fn keys_where(&self, mut which: impl FnMut(&K, &V) -> bool) -> Vec<K>
    where
        K: Clone,
    {
        let mut keys = Vec::new();
        for (key, value) in self.iter() {
            if which(key, value) {
                keys.push(key.clone());
            }
        }
        keys
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&K, &V) -> bool)
    where
        K: Clone,
    {
        for key in self.keys_where(|key, value| !keep(key, value)) {
            self.remove(&key);
        }
    }

    fn slot(&mut self, key: K) -> &mut Option<V> {
        let at = position(&mut self.index, &mut self.free, key);
        if at == self.values.len() {
            self.values.push(None);
        }
        &mut self.values[at]
    }
}

/// How many places an empty table keeps.
const KEPT: usize = 256;

/// The place of a key's value. For a new key that is a free one, or else the first that has never been used.
fn position<K: Ord>(index: &mut BTreeMap<K, usize>, free: &mut Vec<usize>, key: K) -> usize {
    let unused = index.len();
    *index.entry(key).or_insert_with(|| free.pop().unwrap_or(unused))
}

impl<K: Ord + fmt::Debug, V: fmt::Debug> fmt::Debug for Table<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_behaves_as_a_btree_map_and_uses_its_places_again() {
        let (mut random, mut table, mut model) =
            (fastrand::Rng::with_seed(1), Table::default(), BTreeMap::new());
        for step in 0..20_000 {
            let key = random.u16(..400);
            match random.u8(..4) {
                0 => assert_eq!(table.remove(&key), model.remove(&key)),
                1 => assert_eq!(table.get_or_insert(key, || step), model.entry(key).or_insert(step)),
                2 => _ = (table.insert(key, step), model.insert(key, step)),
                _ => assert_eq!(table.get(&key), model.get(&key)),
            }
        }
        assert!(table.iter().eq(&model) && table.values.len() <= 400);
        assert_eq!(table.values_mut().count(), model.len());
        table.retain(|_, _| false);
        assert_eq!((table.len(), table.values.capacity()), (0, 0));
    }
}
