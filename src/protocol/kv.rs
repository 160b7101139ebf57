//! The name server's store of keys and values.

use super::prelude::*;

bodies! {
    /// Keys and their values.
    #[doc(alias = "KVTable")]
    #[derive(Eq)]
    KvTable, new(table: BTreeMap<Text, Text>) {
        /// The entries.
        table: BTreeMap<Text, Text> = "table";
    }
}
