//! Spins under a known chain, in the main thread or, given any argument, in another.

#[inline(never)]
fn hot(mut value: u64) -> u64 {
    while unsafe { std::ptr::read_volatile(&value) } > 1 {
        value = value.wrapping_mul(value) | 3;
    }
    value
}

#[inline(never)]
fn inner() -> u64 {
    hot(u64::from(std::process::id()) + 2) + 1
}

#[inline(never)]
fn outer() -> u64 {
    println!();
    inner() + 1
}

fn main() {
    let result = match std::env::args().nth(1) {
        Some(_) => std::thread::spawn(outer).join().unwrap(),
        None => outer(),
    };
    std::process::exit(result as i32);
}
