#!/bin/sh
# sysinfo 0.39 asks for Rust 1.95 because it uses cfg_select, which the pinned Rust has as an
# unstable feature. Only that crate is allowed it.
if [ "$CARGO_PKG_NAME" = sysinfo ]; then
  RUSTC_BOOTSTRAP=sysinfo exec "$@" '-Zcrate-attr=feature(cfg_select)'
fi
exec "$@"
