# Read at TensorFlow Lite's project() call; acts once all of its targets exist.

set(WHEELFORGE_RECIPE "${CMAKE_CURRENT_LIST_DIR}")

function(wheelforge_python_module)
  # Only the bindings see Python's headers, so another Python version recompiles only them.
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import pybind11; print(pybind11.get_include(), end='')"
    OUTPUT_VARIABLE pybind11 COMMAND_ERROR_IS_FATAL ANY)
  file(GLOB numpy "${NUMPY_DIR}/*core/include") # core before numpy 2, and _core since
  set(module _pywrap_tensorflow_interpreter_wrapper)
  target_include_directories(${module} PRIVATE "${Python_INCLUDE_DIR}" ${numpy} "${pybind11}")
  target_compile_options(${module} PRIVATE -Os)
  target_link_options(${module} PRIVATE "LINKER:--exclude-libs,ALL")

  # Without these, quantised graphs are not delegated.
  set_property(
    SOURCE "${TFLITE_SOURCE_DIR}/core/interpreter_builder.cc" "${TFLITE_SOURCE_DIR}/delegates/xnnpack/xnnpack_delegate.cc"
    APPEND PROPERTY COMPILE_DEFINITIONS XNNPACK_DELEGATE_ENABLE_QS8=1 XNNPACK_DELEGATE_ENABLE_QU8=1)

  if(TARGET microkernels-prod) # they load _Float16 through uint16_t pointers
    target_compile_options(microkernels-prod PRIVATE -Wno-error=incompatible-pointer-types)
  endif()
  if(NOT TARGET ruy::ruy)
    add_library(ruy::ruy ALIAS ruy)
  endif()
  if(ANDROID)
    # A helper for tests, which needs TensorFlow's core.
    set_property(SOURCE "${TFLITE_SOURCE_DIR}/nnapi/nnapi_handler.cc" PROPERTY HEADER_FILE_ONLY ON)
  endif()
  include("${WHEELFORGE_RECIPE}/plugins/plugins.cmake")
endfunction()

cmake_language(DEFER CALL wheelforge_python_module)
