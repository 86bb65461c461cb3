# Ways to compile the same code in less time. Each BLAS routine is a generated stub, which defines a
# few macros and includes a source.

# More than half of a stub's time goes to common.h, which tests only these of the stubs' macros.
set(precompiled_macros CBLAS COMPLEX DOUBLE F_INTERFACE UNIT)

# Returns a header that defines `macros` and includes common.h, and has a .gch beside it.
function(wheelforge_precompiled_header macros result)
    string(JOIN _ name blas ${macros})
    set(header "${CMAKE_BINARY_DIR}/precompiled/${name}.h")
    set(${result} "${header}" PARENT_SCOPE)
    if(TARGET ${name})
        return()
    endif()
    list(TRANSFORM macros REPLACE ".+" "#define \\0\n")
    string(JOIN "" text ${macros} "#include \"common.h\"\n")
    file(WRITE "${header}" "${text}")
    # The .gch holds the work folder's path, so ccache hashes the .sum in its place. The headers that
    # it was made from are still among each object's dependencies.
    file(WRITE "${header}.gch.sum" "${text}")
    separate_arguments(flags UNIX_COMMAND "${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_RELEASE}")
    add_custom_command(
        OUTPUT "${header}.gch" DEPFILE "${header}.d" VERBATIM
        COMMAND env CCACHE_DISABLE=1 "${CMAKE_C_COMPILER}" ${flags}
            "-I${CMAKE_SOURCE_DIR}" "-I${CMAKE_BINARY_DIR}"
            -MD -MF "${header}.d" -x c-header -c "${header}" -o "${header}.gch"
    )
    add_custom_target(${name} DEPENDS "${header}.gch")
endfunction()

function(wheelforge_shorten_stub target stub)
    file(READ "${stub}" text)
    string(REGEX MATCH "#include \"(.*)\"" include "${text}")
    set(source "${CMAKE_MATCH_1}")
    # With the work folder's path in its text, ccache would find the stub in no later build.
    cmake_path(GET stub PARENT_PATH folder)
    file(RELATIVE_PATH relative "${folder}" "${source}")
    string(REPLACE "${include}" "#include \"${relative}\"" text "${text}")
    file(WRITE "${stub}" "${text}")

    # common.h can come first only if the source does not prepare for it.
    file(STRINGS "${source}" first REGEX "^[ \t]*#[ \t]*(define|undef|if|include.*common\\.h)" LIMIT_COUNT 1)
    get_property(options SOURCE "${stub}" TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS)
    if(stub MATCHES "\\.c$" AND first MATCHES "include" AND NOT options)
        list(JOIN precompiled_macros "|" tested)
        string(REGEX MATCHALL "#define (${tested})\n" macros "${text}")
        list(TRANSFORM macros REPLACE "#define |\n" "")
        list(REMOVE_DUPLICATES macros)
        list(SORT macros)
        wheelforge_precompiled_header("${macros}" header)
        set_source_files_properties("${stub}" TARGET_DIRECTORY ${target} PROPERTIES
            COMPILE_OPTIONS "-include;${header};$<$<C_COMPILER_ID:GNU>:-fpch-deps>"
            OBJECT_DEPENDS "${header}.gch"
        )
    endif()
endfunction()

function(wheelforge_shorten_stubs)
    foreach(target interface driver_level2 driver_level3 kernel lapack)
        get_target_property(sources ${target} SOURCES)
        list(FILTER sources INCLUDE REGEX "/CMakeFiles/[^/]+$")
        list(REMOVE_DUPLICATES sources)
        foreach(stub IN LISTS sources)
            wheelforge_shorten_stub(${target} "${stub}")
        endforeach()
    endforeach()
endfunction()

cmake_language(DEFER CALL wheelforge_shorten_stubs)
