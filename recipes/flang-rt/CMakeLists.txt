# LLVM's own build files need the rest of LLVM, and compile every intrinsic for every type.
cmake_minimum_required(VERSION 3.20)
project(flang-rt CXX)

# Input and output, STOP, strings, scalar arithmetic and allocatable arrays, and what these call.
# The intrinsics of whole arrays, such as MATMUL, would be most of the size and of the build time.
set(sources
    ISO_Fortran_binding allocatable allocator-registry assign buffer character complex-powi
    connection derived descriptor descriptor-io edit-input edit-output environment external-unit
    file format internal-unit io-api io-api-minimal io-error io-stmt iostat main memory namelist
    non-tbp-dio numeric pointer stat stop terminator tools type-code type-info unit unit-map utf
    work-queue
)
list(TRANSFORM sources REPLACE ".+" "${LLVM_SOURCE}/flang-rt/lib/runtime/\\0.cpp")
file(GLOB decimal "${LLVM_SOURCE}/flang/lib/Decimal/*.cpp")

set(HAVE_STRERROR_R ON)
configure_file("${LLVM_SOURCE}/flang-rt/cmake/config.h.cmake.in" config.h)
file(WRITE "${CMAKE_BINARY_DIR}/exports.map" "{ global: _Fortran*; local: *; };\n")

# Shared, so that a wheel's modules have one copy of it, and one table of open units.
add_library(flang_rt.runtime SHARED ${sources} ${decimal})
target_compile_features(flang_rt.runtime PRIVATE cxx_std_17)
target_compile_options(flang_rt.runtime PRIVATE -fno-exceptions -fno-rtti)
target_include_directories(flang_rt.runtime PRIVATE
    "${CMAKE_BINARY_DIR}" "${LLVM_SOURCE}/flang-rt/include" "${LLVM_SOURCE}/flang/include"
)
target_link_options(flang_rt.runtime PRIVATE LINKER:--version-script=exports.map LINKER:--no-undefined)

install(TARGETS flang_rt.runtime)
install(PROGRAMS cross-flang TYPE BIN)
