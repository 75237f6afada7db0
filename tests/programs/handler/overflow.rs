// Starts Faultline after Rust's runtime has installed its own handler, and overflows the stack.
#[link(name = "faultline")]
extern "C" {
    fn faultline_init(options: *const u8) -> i32;
}

fn descend(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { descend(depth + 1) + 1 }
}

fn main() {
    assert_eq!(unsafe { faultline_init(std::ptr::null()) }, 0);
    println!("{}", descend(0));
}
