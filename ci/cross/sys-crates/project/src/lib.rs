#![allow(warnings)]
include!(concat!(env!("OUT_DIR"), "/bindings.rs"));

extern "C" {
    fn by_cc() -> i32;
    fn by_cmake() -> i32;
}

#[no_mangle]
pub extern "C" fn stat_size_by_bindgen() -> i32 {
    std::mem::size_of::<stat>() as i32
}

#[no_mangle]
pub unsafe extern "C" fn stat_size_by_cc() -> i32 {
    by_cc()
}

#[no_mangle]
pub unsafe extern "C" fn stat_size_by_cmake() -> i32 {
    by_cmake()
}

#[no_mangle]
pub unsafe extern "C" fn sha256_of_abc(digest: *mut u8) {
    openssl_sys::SHA256(b"abc".as_ptr(), 3, digest);
}

#[no_mangle]
pub unsafe extern "C" fn xz_has(check: u32) -> i32 {
    lzma_check_is_supported(check) as i32
}
