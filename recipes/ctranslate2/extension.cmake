# Adds the Python module to the library's own build, so that the library is linked into it
# and whatever Python never reaches is discarded.
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POLICY_DEFAULT_CMP0063 NEW)

function(add_extension)
    file(GLOB bindings python/cpp/*.cc)
    add_library(_ext MODULE ${bindings})
    target_include_directories(_ext PRIVATE "${PYBIND11_INCLUDE_DIR}" "${Python_INCLUDE_DIR}")
    target_link_libraries(_ext PRIVATE ctranslate2)
    target_compile_options(_ext PRIVATE -Os)
    set_target_properties(_ext PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# Most files are a few lines under the same large headers, which a group parses only once.
function(group_small_files)
    file(GLOB operators src/ops/*.cc src/ops/awq/*.cc)
    file(GLOB kernels src/ops/*_cpu.cc src/ops/awq/*_cpu.cc)
    file(GLOB layers src/layers/*.cc)
    set_source_files_properties(${operators} PROPERTIES UNITY_GROUP operators)
    set_source_files_properties(${kernels} PROPERTIES UNITY_GROUP kernels)
    set_source_files_properties(${layers} PROPERTIES UNITY_GROUP layers)
    set_target_properties(ctranslate2 PROPERTIES
        UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_CODE_AFTER_INCLUDE "#undef DECLARE_IMPL"
    )
endfunction()

cmake_language(DEFER CALL add_extension)
cmake_language(DEFER CALL group_small_files)
