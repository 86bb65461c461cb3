cmake_minimum_required(VERSION 3.20)
project(zbar C)

file(STRINGS ${SOURCE}/configure.ac init REGEX "^AC_INIT")
string(REGEX MATCH "([0-9]+)\\.([0-9]+)\\.([0-9]+)" version "${init}")
set(config "#define ZBAR_VERSION_MAJOR ${CMAKE_MATCH_1}
#define ZBAR_VERSION_MINOR ${CMAKE_MATCH_2}
#define ZBAR_VERSION_PATCH ${CMAKE_MATCH_3}
")
foreach(symbology CODABAR CODE39 CODE93 CODE128 DATABAR EAN I25 QRCODE SQCODE)
  string(APPEND config "#define ENABLE_${symbology} 1\n")
endforeach()
foreach(feature ERRNO_H INTTYPES_H LIBPTHREAD POLL_H STDLIB_H SYS_TIME_H UNISTD_H)
  string(APPEND config "#define HAVE_${feature} 1\n")
endforeach()
file(CONFIGURE OUTPUT config.h CONTENT "${config}")

set(code ${SOURCE}/zbar)
file(GLOB sources ${code}/*.c ${code}/decoder/*.c ${code}/qrcode/*.c)
# Upstream leaves its unfinished PDF417 decoder off too.
list(FILTER sources EXCLUDE REGEX "/(jpeg|svg|pdf417)\\.c$")
add_library(zbar SHARED ${sources} ${code}/processor/lock.c ${code}/processor/posix.c
  ${code}/processor/null.c ${code}/video/null.c ${code}/window/null.c)
target_include_directories(zbar PRIVATE ${CMAKE_BINARY_DIR} ${SOURCE}/include ${code})

find_package(Threads REQUIRED)
target_link_libraries(zbar PRIVATE Threads::Threads m)
if(ANDROID)
  set(Iconv_IS_BUILT_IN OFF)
  find_package(Iconv REQUIRED)
  target_link_libraries(zbar PRIVATE Iconv::Iconv)
endif()

install(TARGETS zbar)
install(FILES ${SOURCE}/include/zbar.h DESTINATION include)
