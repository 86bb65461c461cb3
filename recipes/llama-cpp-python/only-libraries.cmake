# A wheel holds no links, so each versioned name would be another copy of its library.
set(CMAKE_PLATFORM_NO_VERSIONED_SONAME TRUE)

# Keeps only the rules that install into the Python package. The others would add headers and
# second copies at the top of site-packages, and a library of helpers that only the tools use.
function(install)
    if("${SKBUILD_PLATLIB_DIR}/llama_cpp/lib" IN_LIST ARGV)
        _install(${ARGV})
    endif()
endfunction()
