# Read at onnxruntime's project() call; acts once all of its targets exist.

include("${CMAKE_CURRENT_LIST_DIR}/shortcuts.cmake")

# This function and the next name files and targets, so they hold only for the pinned sources.
function(wheelforge_leave_out_unused)
  # The linker would take nothing from these.
  wheelforge_leave_out(flatbuffers "idl_|reflection")
  if(TARGET XNNPACK)
    wheelforge_leave_out(subgraph "/(memory-planner\\.c|subgraph\\.c|subgraph/|tensor\\.c)")
    wheelforge_leave_out(reference-ukernels ".")
    wheelforge_leave_out(XNNPACK "/(memory-planner|subgraph|tensor)\\.c$")
    wheelforge_leave_out(operators "elementwise|nchw|/(batch-matrix|dynamic|reduce|rope|scaled|slice|transpose)")
    wheelforge_leave_out(microkernels-prod
      "/src/[a-z0-9-]+-(v(clamp|cmul|cvt|elu|exp|gelu|hswish|log|lrelu|relu|rnd|rsqrt|sigmoid|sqrt|tanh|unary)|spmm|[a-z0-9-]*chw)/")
  endif()
  wheelforge_merge(abseil "${abseil_cpp_SOURCE_DIR}/absl"
    "_(cord|crc|flags|random|status|log_(flags|initialize))|failure_signal|leak_check|periodic|poison|scoped")
  wheelforge_batch(abseil)
  wheelforge_batch(libprotobuf-lite)
endfunction()

function(wheelforge_shorten_compile)
  # What is unused differs by CPU, and is known for this one.
  if(ANDROID_ABI STREQUAL "arm64-v8a")
    wheelforge_leave_out_unused()
  endif()

  set(graphs framework graph optimizer providers_nnapi providers_xnnpack session)
  list(TRANSFORM graphs PREPEND onnxruntime_)
  foreach(target microkernels-prod onnx re2 ${graphs}
      onnxruntime_common onnxruntime_flatbuffers onnxruntime_providers onnxruntime_pybind11_state)
    if(TARGET ${target})
      wheelforge_batch(${target})
    endif()
  endforeach()

  # ccache could not see through GCC's precompiled headers, and MLAS's flags differ on other CPUs.
  if(ANDROID_ABI STREQUAL "arm64-v8a")
    set(headers
      <filesystem> <fstream> <iomanip> <iostream> <queue> <random>
      <core/framework/op_kernel.h> <core/framework/tensorprotoutils.h>)
    wheelforge_precompile(TARGETS ${graphs}
      HEADERS ${headers} <core/framework/session_state.h> <core/graph/graph_utils.h> <core/graph/model.h>)
    wheelforge_precompile(TARGETS onnxruntime_providers onnxruntime_util
      HEADERS ${headers} <core/util/math_cpuonly.h>)
    wheelforge_precompile(TARGETS onnxruntime_mlas HEADERS <mlasi.h>)
    wheelforge_precompile(TARGETS onnx HEADERS <onnx/defs/function.h> <onnx/defs/schema.h>)
  endif()
endfunction()

function(wheelforge_find_acl)
  find_path(acl_headers arm_compute/core/Types.h PATH_SUFFIXES arm-compute-library REQUIRED)
  target_include_directories(onnxruntime_providers_acl PRIVATE "${acl_headers}" "${acl_headers}/include")
  # Upstream links a library that the provider never calls, and a folder from LD_LIBRARY_PATH.
  add_library(arm_compute_graph INTERFACE)
  set_property(TARGET onnxruntime_providers_acl PROPERTY INTERFACE_LINK_LIBRARIES arm_compute)
endfunction()

# Upstream defines it for every file. With few, ccache serves the rest from a build without ACL.
function(wheelforge_confine_acl_macro)
  remove_definitions(-DUSE_ACL=1)
  get_directory_property(targets BUILDSYSTEM_TARGETS)
  list(FILTER targets EXCLUDE REGEX "_(acl|pybind11_state)$")
  foreach(target IN LISTS targets)
    get_property(definitions TARGET ${target} PROPERTY COMPILE_DEFINITIONS)
    list(REMOVE_ITEM definitions USE_ACL=1)
    set_property(TARGET ${target} PROPERTY COMPILE_DEFINITIONS ${definitions})
  endforeach()
  set_property(SOURCE "${ONNXRUNTIME_ROOT}/core/providers/get_execution_providers.cc"
    APPEND PROPERTY COMPILE_DEFINITIONS USE_ACL=1)
endfunction()

function(wheelforge_tune)
  # Everything else (graphs, optimisers, schemas, bindings) runs once a session, or little.
  target_compile_options(onnxruntime_mlas PRIVATE -O3)
  foreach(target onnxruntime_providers onnxruntime_util pthreadpool)
    if(TARGET ${target})
      target_compile_options(${target} PRIVATE -O2)
    endif()
  endforeach()
  if(WHEELFORGE_PINNED AND ANDROID_ABI STREQUAL "arm64-v8a")
    # Huge functions that only register things, and that compile a fifth faster with less inlining.
    target_compile_options(onnx PRIVATE -Oz -mno-outline)
    target_compile_options(onnxruntime_pybind11_state PRIVATE -Oz -mno-outline)
  endif()

  if(onnxruntime_USE_ACL)
    wheelforge_find_acl()
  endif()
  if(onnxruntime_USE_ACL AND WHEELFORGE_PINNED)
    wheelforge_confine_acl_macro()
  endif()
  if(WHEELFORGE_PINNED)
    wheelforge_shorten_compile()
  endif()
endfunction()

cmake_language(DEFER CALL wheelforge_tune)
