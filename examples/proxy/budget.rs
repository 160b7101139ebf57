//! Caps the connections, and the bytes that all of them buffer together.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Instant;

use tokio::sync::Notify;

/// A connection that holds no more than this is evicted only if none holds more.
const SMALL_LEN: usize = 256 << 10;

pub struct Budget {
    max_accounts: usize,
    max_len: usize,
    ledger: RefCell<Ledger>,
}

#[derive(Default)]
struct Ledger {
    /// The accounts that are open and have not been evicted.
    balances: BTreeMap<u64, Balance>,
    /// The sum of their `len`.
    len: usize,
    last_id: u64,
}

struct Balance {
    len: usize,
    last_charged: Instant,
    eviction: Rc<Notify>,
}

/// One connection's share of the budget.
pub struct Account {
    budget: Rc<Budget>,
    id: u64,
    eviction: Rc<Notify>,
}

/// Bytes that count against the budget until this is dropped.
pub struct Charge<'a> {
    account: &'a Account,
    len: usize,
}

impl Budget {
    pub fn new(max_accounts: usize, max_len: usize) -> Rc<Self> {
        Rc::new(Self { max_accounts, max_len, ledger: RefCell::default() })
    }

    /// `None` at the cap on connections.
    pub fn open_account(self: &Rc<Self>) -> Option<Account> {
        let mut ledger = self.ledger.borrow_mut();
        if ledger.balances.len() >= self.max_accounts {
            return None;
        }
        ledger.last_id += 1;
        let id = ledger.last_id;
        let eviction = Rc::new(Notify::new());
        ledger
            .balances
            .insert(id, Balance { len: 0, last_charged: Instant::now(), eviction: eviction.clone() });
        Some(Account { budget: self.clone(), id, eviction })
    }
}

impl Ledger {
    /// Refusing the newcomer instead would let a few stalled peers keep every large frame out.
    fn evict_stalest(&mut self) {
        let holders = self.balances.iter().filter(|(_, balance)| balance.len > 0);
        let stalest = holders.min_by_key(|(_, balance)| (balance.len <= SMALL_LEN, balance.last_charged));
        if let Some((&id, balance)) = stalest {
            balance.eviction.notify_one();
            self.close(id);
        }
    }

    fn close(&mut self, id: u64) {
        if let Some(balance) = self.balances.remove(&id) {
            self.len -= balance.len;
        }
    }
}

impl Account {
    /// Always succeeds, but may evict any account, this one too.
    pub fn charge(&self, len: usize) -> Charge<'_> {
        let ledger = &mut *self.budget.ledger.borrow_mut();
        if let Some(balance) = ledger.balances.get_mut(&self.id) {
            balance.len += len;
            balance.last_charged = Instant::now();
            ledger.len += len;
        }
        while ledger.len > self.budget.max_len {
            ledger.evict_stalest();
        }
        Charge { account: self, len }
    }

    /// Ends when this connection must close to make room. Its bytes no longer count by then.
    pub async fn evicted(&self) {
        self.eviction.notified().await;
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.budget.ledger.borrow_mut().close(self.id);
    }
}

impl Drop for Charge<'_> {
    fn drop(&mut self) {
        let ledger = &mut *self.account.budget.ledger.borrow_mut();
        if let Some(balance) = ledger.balances.get_mut(&self.account.id) {
            balance.len -= self.len;
            ledger.len -= self.len;
        }
    }
}
