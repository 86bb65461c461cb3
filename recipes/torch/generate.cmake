# What upstream's build generates, in the folder GENERATED and in the source tree.

set(GENERATED "${CMAKE_BINARY_DIR}/generated")

foreach(absent MKLDNN MKLDNN_ACL MKL NNPACK CUDA CUDNN CUSPARSELT ROCM MAGMA)
  set(AT_${absent}_ENABLED 0)
endforeach()
foreach(setting AT_MKL_SEQUENTIAL CAFFE2_STATIC_LINK_CUDA_INT AT_PARALLEL_OPENMP AT_BLAS_F2C)
  set(${setting} 0)
endforeach()
foreach(setting AT_POCKETFFT_ENABLED AT_BUILD_WITH_BLAS AT_BUILD_WITH_LAPACK AT_PARALLEL_NATIVE
    AT_BLAS_USE_CBLAS_DOT C10_BUILD_SHARED_LIBS CAFFE2_BUILD_SHARED_LIBS)
  set(${setting} 1)
endforeach()
set(BLAS_INFO open)
string(REGEX MATCH "([0-9]+)\\.([0-9]+)\\.([0-9]+)" _ "${TORCH_VERSION}")
set(TORCH_VERSION_MAJOR ${CMAKE_MATCH_1})
set(TORCH_VERSION_MINOR ${CMAKE_MATCH_2})
set(TORCH_VERSION_PATCH ${CMAKE_MATCH_3})

block()
  set(CMAKE_CXX_COMPILER clang++) # macros.h would hold the work folder's path
  configure_file("${SOURCE}/aten/src/ATen/Config.h.in" "${GENERATED}/ATen/Config.h")
  configure_file("${SOURCE}/aten/src/ATen/cuda/CUDAConfig.h.in" "${GENERATED}/ATen/cuda/CUDAConfig.h")
  configure_file("${SOURCE}/c10/macros/cmake_macros.h.in" "${GENERATED}/c10/macros/cmake_macros.h")
  configure_file("${SOURCE}/caffe2/core/macros.h.in" "${GENERATED}/caffe2/core/macros.h")
  configure_file("${SOURCE}/torch/csrc/api/include/torch/version.h.in" "${GENERATED}/torch/version.h")
endblock()

function(run_python)
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env PYTORCH_BUILD_VERSION=${TORCH_VERSION} PYTORCH_BUILD_NUMBER=1
      "GIT_CEILING_DIRECTORIES=${CMAKE_BINARY_DIR}/.." "${Python_EXECUTABLE}" -B ${ARGN}
    WORKING_DIRECTORY "${SOURCE}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

if(NOT EXISTS "${GENERATED}/complete")
  set(native aten/src/ATen/native)
  run_python(-m torchgen.gen --source-path aten/src/ATen --install-dir "${GENERATED}/ATen"
    --generate headers sources)
  run_python(-m tools.setup_helpers.generate_code --force-schema-registration
    --native-functions-path ${native}/native_functions.yaml --tags-path ${native}/tags.yaml)
  run_python(tools/generate_torch_version.py --is-debug=0 --cuda-version= --hip-version= --xpu-version=)

  # For torchvision's build. The recipe keeps them out of the finished wheel.
  foreach(folder "${GENERATED}/" "${SOURCE}/aten/src/ATen" "${SOURCE}/c10" "${SOURCE}/caffe2" "${SOURCE}/torch")
    file(COPY "${folder}" DESTINATION "${CMAKE_BINARY_DIR}/include" FILES_MATCHING PATTERN "*.h")
  endforeach()
  file(TOUCH "${GENERATED}/complete")
endif()
