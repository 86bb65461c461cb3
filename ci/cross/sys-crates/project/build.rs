fn main() {
    let out = std::env::var("OUT_DIR").unwrap();
    bindgen::Builder::default()
        .header_contents("all.h", "#include <lzma.h>\n#include <sys/stat.h>\n")
        .allowlist_type("stat")
        .allowlist_function("lzma_check_is_supported")
        .generate()
        .unwrap()
        .write_to_file(format!("{out}/bindings.rs"))
        .unwrap();

    cc::Build::new().file("native/size.c").define("NAME", "by_cc").compile("by_cc");

    let installed = cmake::build("native");
    println!("cargo:rustc-link-search={}/lib", installed.display());
    println!("cargo:rustc-link-lib=static=by_cmake");

    pkg_config::probe_library("liblzma").unwrap();
}
