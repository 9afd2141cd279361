// As warehouse.c.
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

static KEPT: AtomicUsize = AtomicUsize::new(0);

#[inline(always)]
fn fill_shelf(size: usize) {
    let shelf = Vec::<u8>::with_capacity(size); /* In fill_shelf. */
    KEPT.store(shelf.leak().as_ptr() as usize, SeqCst);
}

#[inline(never)]
fn restock(size: usize) {
    fill_shelf(size); /* In restock. */
}

fn main() {
    restock(100000 * std::env::args().count()); /* In main. */
    assert!(KEPT.load(SeqCst) != 0);
}
