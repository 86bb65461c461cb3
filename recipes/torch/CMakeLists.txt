# PyTorch as one library. The linker can then drop whatever Python and torchvision never call.
cmake_minimum_required(VERSION 3.24)
project(torch C CXX ASM)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG -w")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -w")
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(xnnpack.cmake)
include(generate.cmake)
include(sources.cmake)

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE
  "${GENERATED}" "${SOURCE}" "${SOURCE}/aten/src" "${SOURCE}/torch/csrc" "${SOURCE}/torch/csrc/api/include"
  "${SOURCE}/torch/lib" "${SOURCE}/torch/lib/libshm" "${SOURCE}/third_party/miniz-3.0.2"
  "${FLATBUFFERS}/include" "${FMT}/include" "${PACKAGING}/kineto/libkineto/include" "${PACKAGING}/pocketfft"
  "${CPUINFO_SOURCE_DIR}/include" "${FXDIV_SOURCE_DIR}/include" "${PTHREADPOOL_SOURCE_DIR}/include"
  "${XNNPACK_SOURCE}/include")
target_compile_definitions(settings INTERFACE
  C10_BUILD_MAIN_LIB CAFFE2_BUILD_MAIN_LIB THP_BUILD_MAIN_LIB FMT_HEADER_ONLY ONNX_NAMESPACE=onnx
  HAVE_MMAP=1 HAVE_MALLOC_USABLE_SIZE=1 USE_EXTERNAL_MZCRC MINIZ_DISABLE_ZIP_READER_CRC32_CHECKS
  USE_PTHREADPOOL USE_XNNPACK)
target_compile_options(settings INTERFACE -fno-math-errno -fno-trapping-math)

add_library(torch SHARED ${c_sources})
target_include_directories(torch PRIVATE "${Python_INCLUDE_DIR}")
target_link_libraries(torch PRIVATE settings)

# Each part has its own optimisation level, and so its own precompiled header.
function(add_part name level)
  add_library(${name}_settings INTERFACE)
  target_link_libraries(${name}_settings INTERFACE settings)
  target_compile_options(${name}_settings INTERFACE ${level})

  file(CONFIGURE OUTPUT ${name}_headers.cpp CONTENT "")
  add_library(${name}_headers OBJECT "${CMAKE_BINARY_DIR}/${name}_headers.cpp")
  target_link_libraries(${name}_headers PRIVATE ${name}_settings)
  list(TRANSFORM ARGN REPLACE ".+" "<\\0>" OUTPUT_VARIABLE headers)
  target_precompile_headers(${name}_headers PRIVATE ${headers})
  # The result names the work folder, so ccache keeps none, and hashes the headers in its place.
  set_property(TARGET ${name}_headers PROPERTY CXX_COMPILER_LAUNCHER env CCACHE_DISABLE=1)
  file(CONFIGURE OUTPUT CMakeFiles/${name}_headers.dir/cmake_pch.hxx.pch.sum CONTENT "${ARGN}")

  add_library(${name} OBJECT ${${name}_sources})
  target_link_libraries(${name} PRIVATE ${name}_settings)
  target_precompile_headers(${name} REUSE_FROM ${name}_headers)
  target_link_libraries(torch PRIVATE ${name})
endfunction()

set(standard fstream iomanip iostream map random regex set sstream thread unordered_set)
set(aten ATen/ATen.h ATen/NativeFunctions.h ATen/Parallel.h ATen/TensorIterator.h torch/library.h
  ATen/core/dispatch/Dispatcher.h)
set(kernel ATen/Dispatch.h ATen/Parallel.h ATen/core/Tensor.h ATen/cpu/vec/functional.h ATen/native/cpu/Loops.h)
set(jit torch/csrc/autograd/function.h torch/csrc/jit/api/module.h torch/csrc/jit/ir/alias_analysis.h
  torch/csrc/jit/runtime/custom_operator.h)

add_part(c10 -Os ${standard} c10/util/Exception.h)
add_part(aten -Os ${standard} ${aten})
add_part(dispatch -Oz ${standard} ${aten})
add_part(kernels -Os ${standard} ${kernel})
add_part(hot_kernels -O2 ${standard} ${kernel})
add_part(jit -Oz ${standard} ${aten} ${jit})
add_part(python -Oz torch/csrc/python_headers.h ${standard} ${aten} ${jit} torch/csrc/Exceptions.h
  torch/csrc/utils/python_arg_parser.h torch/csrc/jit/python/pybind_utils.h)

# These must define a thing before the headers use it.
set_source_files_properties("${GENERATED}/ATen/core/TensorMethods.cpp" "${GENERATED}/ATen/UfuncCPU_add.cpp"
  "${CSRC}/utils/object_ptr.cpp" PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
# These call XNNPACK only for the QNNPACK engine, which is left out.
set_source_files_properties("${ATEN}/native/quantized/cpu/BinaryOps.cpp" "${ATEN}/native/quantized/cpu/qmul.cpp"
  PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -UUSE_XNNPACK)

target_compile_definitions(c10_settings INTERFACE SUPPORTS_BACKTRACE=0)
foreach(part kernels hot_kernels)
  target_compile_definitions(${part}_settings INTERFACE CPU_CAPABILITY=DEFAULT CPU_CAPABILITY_DEFAULT)
endforeach()
target_compile_definitions(python_settings INTERFACE USE_NUMPY)
target_compile_options(python_settings INTERFACE -fno-strict-aliasing)
target_include_directories(python_settings INTERFACE
  "${Python_INCLUDE_DIR}" "${PYBIND11}/pybind11/include" "${SITE}/numpy/_core/include")

target_link_libraries(torch PRIVATE XNNPACK cpuinfo pthreadpool openblas log)
target_link_options(torch PRIVATE
  "LINKER:--version-script=${CMAKE_SOURCE_DIR}/exports.map" LINKER:-Bsymbolic,-O2,--pack-dyn-relocs=android
  LINKER:--icf=all) # many wrappers of operators compile to the same bytes

add_library(_C MODULE "${SOURCE}/torch/csrc/stub.c")
target_include_directories(_C PRIVATE "${Python_INCLUDE_DIR}")
target_link_libraries(_C PRIVATE torch)
