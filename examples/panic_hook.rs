//! Puts the message of a Rust panic in the crash report.
//!
//!     rustc -g -C panic=abort panic_hook.rs -L PREFIX/lib
//!
//! Without `panic=abort`, a panic ends only its thread, and is a crash only if it cannot unwind.
use std::ffi::CString;
use std::os::raw::{c_char, c_int, c_void};

#[link(name = "faultline")]
extern "C" {
    fn faultline_init(options: *const c_void) -> c_int;
    fn faultline_set_fatal_message(message: *const c_char);
}

fn report_panics() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if let Ok(message) = CString::new(panic.to_string().replace('\0', "\\0")) {
            // Faultline copies the text.
            unsafe { faultline_set_fatal_message(message.as_ptr()) };
        }
        print(panic);
    }));
}

#[inline(never)]
fn price(prices: &[u32], item: usize) -> u32 {
    prices[item]
}

fn main() {
    if unsafe { faultline_init(std::ptr::null()) } != 0 {
        eprintln!("no crash reports");
    }
    report_panics();
    println!("{}", price(&[3, 5], std::env::args().count() + 6));
}
