"""A PyO3 extension, built by maturin or by setuptools-rust."""

from support.projects import write_files

BACKENDS = {
    "maturin": 'requires = ["maturin"]\nbuild-backend = "maturin"',
    "setuptools-rust": 'requires = ["setuptools", "setuptools-rust"]\n'
    'build-backend = "setuptools.build_meta"\n'
    "[tool.setuptools]\npackages = []\n"
    '[[tool.setuptools-rust.ext-modules]]\ntarget = "oxide"\nbinding = "NoBinding"',
}


def rust_project(folder, backend):
    return write_files(
        folder,
        {
            "pyproject.toml": '[project]\nname = "oxide"\nversion = "1.0"\n\n'
            f"[build-system]\n{BACKENDS[backend]}\n",
            "Cargo.toml": """
                [package]
                name = "oxide"
                version = "1.0.0"
                edition = "2021"

                [lib]
                crate-type = ["cdylib"]

                [dependencies]
                pyo3-ffi = { version = "0.27", features = ["extension-module"] }
            """,
            # What bindgen and the cc crate would do, without the minute that they take to compile.
            "build.rs": """
                fn main() {
                    let script = r#"set -e; cd "$OUT_DIR"; ls "$LIBCLANG_PATH"/libclang.so*
                        eval "flags=\\$BINDGEN_EXTRA_CLANG_ARGS_$(echo $TARGET | tr - _)"
                        echo '#include <sys/stat.h>' >size.c
                        [ $CARGO_CFG_TARGET_ARCH = arm ] && size=88 || size=128
                        echo "char right[sizeof(struct stat) == $size ? 1 : -1];" >>size.c
                        eval "\\$CLANG_PATH $flags -fsyntax-only size.c"
                        [ $CARGO_CFG_TARGET_OS = linux ] ||
                            $CC --target=$TARGET -dM -E size.c | grep 'MIN_SDK_VERSION__ 24'
                        echo '#include <build.rs>' >crate.c
                        $CC -M -I"$(realpath "$CARGO_HOME"/../vendor/pyo3-ffi-*)" crate.c
                        echo 'int main(void) { return 0; }' | $HOST_CC -xc - -o native; ./native"#;
                    let status = std::process::Command::new("sh").args(["-c", script]).status();
                    assert!(status.unwrap().success());
                }
            """,
            # The bare bindings, which compile in seconds. The import itself checks the answer.
            "src/lib.rs": """
                use pyo3_ffi::*;
                use std::ptr::{addr_of_mut, null, null_mut};

                static mut MODULE: PyModuleDef = PyModuleDef {
                    m_base: PyModuleDef_HEAD_INIT, m_name: c"oxide".as_ptr(), m_doc: null(),
                    m_size: -1, m_methods: null_mut(), m_slots: null_mut(), m_traverse: None,
                    m_clear: None, m_free: None,
                };

                #[no_mangle]
                pub unsafe extern "C" fn PyInit_oxide() -> *mut PyObject {
                    assert!(std::thread::spawn(|| panic!("unwinds")).join().is_err());
                    assert_eq!(PyLong_AsLong(PyLong_FromLong(42)), 42);
                    PyModule_Create(addr_of_mut!(MODULE))
                }
            """,
        },
    )
