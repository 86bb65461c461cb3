# The two libraries that torchvision loads. Its setup.py would have to import the target's torch.
cmake_minimum_required(VERSION 3.24)
project(torchvision C CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_RELEASE "-Os -DNDEBUG")
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CSRC "${SOURCE}/torchvision/csrc")

find_package(JPEG REQUIRED)
include_directories(SYSTEM "${SITE}/torch/include" "${SITE}/torch/include/torch/csrc/api/include" ${JPEG_INCLUDE_DIRS})
include_directories("${CSRC}")
add_compile_definitions(JPEG_FOUND=1)
link_libraries("${SITE}/torch/lib/libtorch.so")
add_link_options(LINKER:--exclude-libs,ALL)

file(GLOB operators "${CSRC}/*.cpp" "${CSRC}/ops/*.cpp" "${CSRC}/ops/autocast/*.cpp" "${CSRC}/ops/autograd/*.cpp"
  "${CSRC}/ops/cpu/*.cpp" "${CSRC}/ops/quantized/cpu/*.cpp")
add_library(_C MODULE ${operators})
target_precompile_headers(_C PRIVATE <torch/library.h> <torch/torch.h>)

file(GLOB gif "${CSRC}/io/image/cpu/giflib/*.c")
add_library(gif STATIC ${gif})

# Without CUDA, the files in cuda/ only refuse.
file(GLOB codecs "${CSRC}/io/image/*.cpp" "${CSRC}/io/image/cpu/*.cpp" "${CSRC}/io/image/cuda/*.cpp")
add_library(image MODULE ${codecs})
target_precompile_headers(image REUSE_FROM _C)
target_link_libraries(image PRIVATE gif ${JPEG_LIBRARIES})
# The targets may share the header only if their definitions are the same.
set_target_properties(_C image PROPERTIES DEFINE_SYMBOL "")

file(CONFIGURE OUTPUT version.py CONTENT "__version__ = '${VISION_VERSION}'\ngit_version = 'Unknown'\n")
