// Allocates through the standard library only, on two threads and while a panic unwinds.
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

const PAGES: usize = 64;
const PAGE_BYTES: usize = 1 << 18;
const TITLES: usize = 20000;

// Exactly 16 MiB in pages, and 1,536 bytes for the list of them.
#[inline(never)]
fn load_pages() -> Vec<Vec<u8>> {
    let mut loaded = Vec::with_capacity(PAGES);
    for i in 0..PAGES {
        loaded.push(vec![i as u8; PAGE_BYTES]);
    }
    loaded
}

#[inline(never)]
fn index_titles() -> usize {
    let mut by_title = BTreeMap::new();
    let mut by_number = HashMap::new();
    for i in 0..TITLES {
        let title = format!("{} {}, {:?}", "title number", i, Some(i as f64));
        by_title.insert(title.clone(), Arc::new(i));
        by_number.insert(i, title);
    }
    by_title.len() + by_number.len()
}

fn main() {
    let indexer = std::thread::spawn(index_titles);
    let loaded = load_pages();
    std::panic::set_hook(Box::new(|_| {}));
    let rejected = std::panic::catch_unwind(|| panic!("no order {}", loaded.len())).is_err();
    let checksum: usize = loaded.iter().map(|page| page[PAGE_BYTES - 1] as usize).sum();
    println!("{} {} {}", checksum, indexer.join().unwrap(), rejected);
}
