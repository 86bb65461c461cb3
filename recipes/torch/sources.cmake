# The sources of each part, in variables named PART_sources.

function(add_globs result folder)
  list(TRANSFORM ARGN PREPEND "${folder}/")
  file(GLOB found ${ARGN})
  list(FILTER found EXCLUDE REGEX "_test\\.c[a-z]+$")
  set(${result} ${${result}} ${found} PARENT_SCOPE)
endfunction()

# Upstream keeps these lists in Starlark, which Python can read.
function(add_listed result expression)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "exec(open('build_variables.bzl').read()); print(*${expression}, sep=';')"
    WORKING_DIRECTORY "${SOURCE}" OUTPUT_VARIABLE listed OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  list(TRANSFORM listed PREPEND "${SOURCE}/")
  set(${result} ${${result}} ${listed} PARENT_SCOPE)
endfunction()

function(move_matching from to pattern)
  set(moved ${${from}})
  list(FILTER moved INCLUDE REGEX "${pattern}")
  list(FILTER ${from} EXCLUDE REGEX "${pattern}")
  set(${from} ${${from}} PARENT_SCOPE)
  set(${to} ${${to}} ${moved} PARENT_SCOPE)
endfunction()

add_globs(c10_sources "${SOURCE}/c10" core/*.cpp core/impl/*.cpp mobile/*.cpp util/*.cpp)
add_globs(c10_sources "${SOURCE}/caffe2" core/common.cc perfkernels/embedding_lookup_idx.cc
  serialize/*_adapter*.cc serialize/crc.cc serialize/inline_container.cc utils/string_utils.cc
  utils/threadpool/ThreadPool.cc utils/threadpool/pthreadpool-cpp.cc utils/threadpool/thread_pool_guard.cpp)
add_globs(c10_sources "${SOURCE}/torch/lib/libshm" core.cpp)

set(ATEN "${SOURCE}/aten/src/ATen")
add_globs(aten_sources "${ATEN}" *.cpp cpu/*.cpp detail/*.cpp metal/*.cpp quantized/*.cpp vulkan/*.cpp
  core/*.cpp core/boxing/*.cpp core/dispatch/*.cpp core/op_registration/*.cpp)
add_globs(aten_sources "${ATEN}/native" *.cpp ao_sparse/*.cpp ao_sparse/quantized/cpu/*.cpp
  mkl/*.cpp mkldnn/*.cpp nested/*.cpp quantized/*.cpp quantized/cpu/*.cpp
  sparse/*.cpp transformers/*.cpp utils/*.cpp xnnpack/*.cpp)
# Only the mobile build calls these, and they would bring in all of XNNPACK's elementwise kernels.
list(FILTER aten_sources EXCLUDE REGEX "/xnnpack/(Activation|AveragePooling|ChannelShuffle)\\.cpp$")

add_globs(dispatch_sources "${ATEN}" functorch/*.cpp)
add_globs(dispatch_sources "${GENERATED}/ATen" *.cpp core/*.cpp)
list(FILTER dispatch_sources EXCLUDE REGEX "/[^/]*(CUDA|Everything)[^/]*$")

add_globs(kernels_sources "${ATEN}/native" cpu/*.cpp quantized/cpu/kernels/*.cpp)
move_matching(dispatch_sources kernels_sources "/UfuncCPUKernel_[^/]+$")
# Where networks spend the time that is not spent in XNNPACK or OpenBLAS.
move_matching(kernels_sources hot_kernels_sources
  "/(Activation|[a-z]+_norm_kernel|(Cat|DepthwiseConv|MaxPool|SoftMax|UpSample)Kernel|UfuncCPUKernel_add|Unfold2d)\\.cpp$")

set(CSRC "${SOURCE}/torch/csrc")
add_listed(jit_sources "jit_core_sources + libtorch_cmake_sources + libtorch_lite_eager_symbolication")
add_globs(jit_sources "${CSRC}" autograd/FunctionsManual.cpp autograd/*TypeManual.cpp
  autograd/generated/ADInplace*_?.cpp autograd/generated/Functions.cpp autograd/generated/VariableType_?.cpp
  autograd/generated/ViewFuncs.cpp utils/byte_order.cpp utils/out_types.cpp)
add_globs(jit_sources "${CSRC}/jit" api/module_save.cpp mobile/*.cpp mobile/compatibility/*.cpp
  mobile/train/export_data.cpp serialization/export_bytecode.cpp serialization/export_module.cpp serialization/flatbuffer_serializer.cpp)

add_listed(python_sources libtorch_python_core_sources)
add_globs(python_sources "${CSRC}/autograd/generated" python_*.cpp)
list(APPEND python_sources left_out.cpp)

# Compilers for other devices and runtimes, ONNX export and the C++ front end. left_out.cpp stands in for them.
set(left_out
  "api/src/.*" "export/.*" "inductor/aoti_.*" "jit/(mobile/nnc|passes/onnx|runtime/static|tensorexpr)/.*"
  "jit/passes/onnx.cpp" "jit/mobile/profiler_edge.cpp" "lazy/.*"
  "onnx/.*" "autograd/generated/.*Everything.cpp")
list(JOIN left_out "|" left_out)
foreach(part jit python)
  list(REMOVE_DUPLICATES ${part}_sources)
  list(FILTER ${part}_sources EXCLUDE REGEX "/torch/csrc/(${left_out})$")
endforeach()

set(c_sources "${SOURCE}/third_party/miniz-3.0.2/miniz.c")
move_matching(python_sources c_sources "\\.c$")
