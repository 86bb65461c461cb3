# Upstream's CMake project compiles every operator, and its SVE kernels, for ARMv8.2 and later.
# This one is for ARMv8.0. The matrix kernels still choose newer instructions at run time.
cmake_minimum_required(VERSION 3.20)
project(arm-compute-library CXX)

set(operators Activation BatchNormalize Concatenate Conv2d DepthwiseConv2d FullyConnected Gemm MatMul Pool2d)
execute_process(
  COMMAND python3 "${CMAKE_CURRENT_LIST_DIR}/list_sources.py" "${ACL_SOURCE}" ${operators}
  OUTPUT_VARIABLE sources COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT arm_compute_version.embed CONTENT "\"arm_compute_version=v${ACL_VERSION}\"")
string(REPLACE "." ";" version "${ACL_VERSION}")
list(POP_FRONT version major minor)

add_library(arm_compute STATIC ${sources})
set_target_properties(arm_compute PROPERTIES CXX_STANDARD 14 POSITION_INDEPENDENT_CODE ON)

set(folders
  . include src src/core src/cpu/kernels/assembly src/core/NEON/kernels/assembly
  src/core/NEON/kernels/arm_gemm src/core/NEON/kernels/arm_conv
  src/core/NEON/kernels/arm_conv/depthwise src/core/NEON/kernels/arm_conv/pooling
  src/core/NEON/kernels/convolution/common src/core/NEON/kernels/convolution/winograd)
list(TRANSFORM folders PREPEND "${ACL_SOURCE}/")
target_include_directories(arm_compute PRIVATE ${folders} "${CMAKE_BINARY_DIR}")

set(kernels FP32 QASYMM8 QASYMM8_SIGNED NCHW NHWC)
list(TRANSFORM kernels REPLACE ".+" "ENABLE_\\0_KERNELS")
target_compile_definitions(arm_compute PRIVATE
  ${kernels} ARCH_ARM ENABLE_NEON ARM_COMPUTE_ENABLE_NEON ARM_COMPUTE_CPU_ENABLED ARM_COMPUTE_CPP_SCHEDULER=1
  ARM_COMPUTE_VERSION_MAJOR=${major} ARM_COMPUTE_VERSION_MINOR=${minor} ARM_COMPUTE_VERSION_PATCH=0)

# Half of the compile time would go into these.
set(common "${ACL_SOURCE}/arm_compute/core/Helpers.h" "${ACL_SOURCE}/arm_compute/core/Validate.h" <arm_neon.h>)
target_precompile_headers(arm_compute PRIVATE ${common})
set(standalone ${sources})
list(FILTER standalone INCLUDE REGEX "/NEON/kernels/(arm_conv|arm_gemm|convolution)/")
set_source_files_properties(${standalone} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

install(TARGETS arm_compute)
# onnxruntime includes the private headers too, by their paths in the source tree.
install(DIRECTORY "${ACL_SOURCE}/arm_compute" "${ACL_SOURCE}/include" "${ACL_SOURCE}/src" "${ACL_SOURCE}/support"
  DESTINATION include/arm-compute-library FILES_MATCHING REGEX "\\.(h|hpp|inl)$")
