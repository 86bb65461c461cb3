# XNNPACK with only the kernels that PyTorch calls: convolution, matrix products and pooling of floats.

foreach(option
    XNNPACK_BUILD_ALL_MICROKERNELS XNNPACK_BUILD_BENCHMARKS XNNPACK_BUILD_TESTS XNNPACK_ENABLE_KLEIDIAI
    XNNPACK_ENABLE_ARM_SME XNNPACK_ENABLE_ARM_SME2 FXDIV_BUILD_BENCHMARKS FXDIV_BUILD_TESTS
    CCACHE_BINARY) # XNNPACK would put a second ccache before the wrappers' own
  set(${option} OFF CACHE BOOL "")
endforeach()
set(XNNPACK_LIBRARY_TYPE static CACHE STRING "")
add_subdirectory("${XNNPACK_SOURCE}" xnnpack EXCLUDE_FROM_ALL)

function(keep_sources target pattern)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "${pattern}")
  set_property(TARGET ${target} PROPERTY SOURCES ${sources})
endfunction()

keep_sources(microkernels-prod "src/(f32-(dwconv|i?gemm|maxpool|vmulcaddc)|x32-packw)/")
