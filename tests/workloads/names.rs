// Spends its time in a Rust function whose name holds a semicolon and spaces.
trait Work {
    fn work(&self);
}

impl Work for [u8; 4] {
    #[inline(never)]
    fn work(&self) {
        for i in 0..100_000u32 {
            unsafe { std::ptr::read_volatile(&i) };
        }
    }
}

fn main() {
    loop {
        [1u8; 4].work();
    }
}
