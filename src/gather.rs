/// Collects into a B-tree by inserting. `collect` would compile a sort and a bulk load for each type of tree.
pub(crate) fn gather<C: Default + Extend<T>, T>(items: impl IntoIterator<Item = T>) -> C {
    let mut all = C::default();
    all.extend(items);
    all
}
