cmake_minimum_required(VERSION 3.20)
project(qhull C)

file(GLOB sources ${SOURCE}/src/libqhull_r/*.c)
add_library(qhull_r STATIC ${sources})
install(TARGETS qhull_r)
install(DIRECTORY ${SOURCE}/src/libqhull_r DESTINATION include FILES_MATCHING PATTERN "*.h")
