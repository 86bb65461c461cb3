cmake_minimum_required(VERSION 3.20)
project(crc32c C)

add_library(crc32c STATIC crc32c.c)
set_target_properties(crc32c PROPERTIES C_VISIBILITY_PRESET hidden)
install(TARGETS crc32c)
install(FILES crc32c.h DESTINATION include/crc32c)
