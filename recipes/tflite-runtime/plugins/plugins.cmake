# Each delegate is a library of its own, which load_delegate() opens. Upstream's
# TFLITE_ENABLE_GPU would put it where Python cannot reach it, and recompile every kernel.

function(wheelforge_plugin name)
  set(target tflite_${name}_delegate)
  add_library(${target} SHARED EXCLUDE_FROM_ALL "${WHEELFORGE_RECIPE}/plugins/${name}.cc" ${ARGN})
  target_link_libraries(${target} PRIVATE tensorflow-lite)
  target_link_options(${target} PRIVATE "LINKER:--exclude-libs,ALL")
  target_compile_options(${target} PRIVATE -Os)
endfunction()

if(ANDROID)
  wheelforge_plugin(nnapi)
endif()

if(OPENCL_HEADERS_DIR)
  set(gpu "${TFLITE_SOURCE_DIR}/delegates/gpu")
  file(GLOB_RECURSE sources "${gpu}/cl/*.cc" "${gpu}/common/*.cc")
  list(FILTER sources EXCLUDE REGEX "/testing/|/google/|/mediapipe/|_test(_util)?\\.cc$")
  list(FILTER sources EXCLUDE REGEX "/(gl_interop|gpu_api_delegate|egl_sync)\\.cc$")

  # Its Android part is the asynchronous API, which needs OpenGL and which Python cannot call.
  file(READ "${gpu}/delegate.cc" text)
  string(REPLACE "defined(__ANDROID__)" "0" text "${text}")
  file(WRITE "${CMAKE_BINARY_DIR}/gpu_delegate.in" "${text}")
  configure_file("${CMAKE_BINARY_DIR}/gpu_delegate.in" gpu_delegate.cc COPYONLY)

  wheelforge_plugin(gpu ${sources} "${CMAKE_BINARY_DIR}/gpu_delegate.cc"
    "${gpu}/api.cc" "${gpu}/delegate_options.cc" "${gpu}/tflite_profile.cc"
    "${TFLITE_SOURCE_DIR}/experimental/acceleration/compatibility/android_info.cc"
    "${TFLITE_SOURCE_DIR}/tools/versioning/gpu_compatibility.cc"
    "${TFLITE_SOURCE_DIR}/tools/versioning/op_signature.cc")
  target_include_directories(tflite_gpu_delegate PRIVATE "${OPENCL_HEADERS_DIR}" "${gpu}/common" "${gpu}/common/task")
  target_compile_definitions(tflite_gpu_delegate PRIVATE CL_DELEGATE_NO_GL CL_TARGET_OPENCL_VERSION=220 EGL_NO_X11
    # Newer headers hide the command buffer extension, and have renamed one of its types.
    CL_ENABLE_BETA_EXTENSIONS cl_ndrange_kernel_command_properties_khr=cl_command_properties_khr)
  if(NOT ANDROID)
    # Only the NDK has these, and the delegate calls nothing in them.
    foreach(header EGL/egl.h GLES2/gl2.h GLES2/gl2ext.h GLES3/gl31.h GLES3/gl32.h vulkan/vulkan.h)
      configure_file("${WHEELFORGE_RECIPE}/plugins/graphics.h" graphics/${header} COPYONLY)
    endforeach()
    target_include_directories(tflite_gpu_delegate PRIVATE "${CMAKE_BINARY_DIR}/graphics")
  endif()
  target_link_libraries(tflite_gpu_delegate PRIVATE absl::any absl::flat_hash_map absl::flat_hash_set)
  # The first for speed; the second because some files count on an older Abseil to include it.
  target_precompile_headers(tflite_gpu_delegate PRIVATE "${gpu}/common/task/gpu_operation.h" <absl/strings/str_cat.h>)
endif()
