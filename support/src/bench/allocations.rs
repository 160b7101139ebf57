//! Counts each thread's allocations, in a program whose `#[global_allocator]` is [`Counting`].

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local!(static COUNTS: Cell<(u64, usize)> = const { Cell::new((0, 0)) });

/// How often this thread has allocated or reallocated.
pub fn allocations() -> u64 {
    COUNTS.get().0
}

/// How many bytes it has asked for in all.
pub fn allocated_bytes() -> usize {
    COUNTS.get().1
}

fn count(bytes: usize) {
    let (calls, total) = COUNTS.get();
    COUNTS.set((calls + 1, total.wrapping_add(bytes)));
}

pub struct Counting;

// SAFETY: every call goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        unsafe { System.alloc(layout) }
    }
    unsafe fn realloc(&self, ptr: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size);
        unsafe { System.realloc(ptr, layout, size) }
    }
    unsafe fn dealloc(&self, ptr: *mut u8, layout: Layout) {
        unsafe { System.dealloc(ptr, layout) }
    }
}

thread_local!(static HELD: Cell<isize> = const { Cell::new(0) });

/// Under [`Holding`]: how many more bytes this thread has allocated than freed.
pub fn held_bytes() -> isize {
    HELD.get()
}

/// For finding leaks. [`Counting`] does not do this, since it would slow the benchmarks' peers.
pub struct Holding;

// SAFETY: as above.
unsafe impl GlobalAlloc for Holding {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD.set(HELD.get().wrapping_add_unsigned(layout.size()));
        unsafe { System.alloc(layout) }
    }
    unsafe fn dealloc(&self, ptr: *mut u8, layout: Layout) {
        HELD.set(HELD.get().wrapping_sub_unsigned(layout.size()));
        unsafe { System.dealloc(ptr, layout) }
    }
}
