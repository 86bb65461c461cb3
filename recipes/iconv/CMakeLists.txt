cmake_minimum_required(VERSION 3.20)
project(iconv C)

add_library(iconv STATIC ${SOURCE}/src/locale/iconv.c ${SOURCE}/src/locale/iconv_close.c)
target_include_directories(iconv PRIVATE include)
set_target_properties(iconv PROPERTIES C_VISIBILITY_PRESET hidden)
install(TARGETS iconv)
install(FILES include/iconv.h DESTINATION include)
