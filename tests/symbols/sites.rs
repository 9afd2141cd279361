// Prints, for each call of mark(), a label, the return address as the ELF file numbers it, and the source line.
extern "C" {
    static __executable_start: u8;
    fn backtrace(addresses: *mut usize, count: i32) -> i32;
}

// Keeps the call before it from becoming a jump.
fn keep_frame() {
    unsafe { std::ptr::read_volatile(&__executable_start) };
}

#[inline(never)]
fn mark(label: &str, line: u32) {
    let mut addresses = [0usize; 2];
    let base = unsafe {
        backtrace(addresses.as_mut_ptr(), 2);
        &__executable_start as *const u8 as usize
    };
    println!("{} {:x} {}", label, addresses[1] - base, line);
}

mod shop {
    pub struct Cart;

    impl Cart {
        #[inline(always)]
        pub fn add(&self) {
            super::mark("member", line!());
        }
    }

    #[inline(never)]
    pub fn checkout() {
        Cart.add();
        super::mark("plain", line!());
        super::keep_frame();
    }
}

fn main() {
    shop::checkout();
    keep_frame();
}
