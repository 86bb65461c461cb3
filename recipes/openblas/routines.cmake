# Exports only the routines that are asked for, so the linker discards what they never reach.
# No compiler argument changes: with the whole library in the compiler cache, this only links.

# The undefined symbols of numpy's extension modules, which are the same from 1.26 to 2.5.
set(numpy_routines
    cblas_caxpy cblas_cdotc_sub cblas_cdotu_sub cblas_cgemm cblas_cgemv cblas_csyrk
    cblas_daxpy cblas_ddot cblas_dgemm cblas_dgemv cblas_dsyrk cblas_saxpy cblas_sdot
    cblas_sgemm cblas_sgemv cblas_ssyrk cblas_zaxpy cblas_zdotc_sub cblas_zdotu_sub
    cblas_zgemm cblas_zgemv cblas_zsyrk ccopy_ cgelsd_ cgesdd_ cgesv_ cgetrf_ cheevd_
    cpotrf_ dcopy_ dgeev_ dgelsd_ dgeqrf_ dgesdd_ dgesv_ dgetrf_ dorgqr_ dpotrf_ dsyevd_
    scopy_ sgeev_ sgelsd_ sgesdd_ sgesv_ sgetrf_ spotrf_ ssyevd_ zcopy_ zgeev_ zgelsd_
    zgeqrf_ zgesdd_ zgesv_ zgetrf_ zheevd_ zpotrf_ zungqr_
)

string(REGEX MATCHALL "[^, ]+" exported "${ONLY_ROUTINES}")
foreach(routine IN LISTS exported)
    if(NOT routine MATCHES "^[A-Za-z0-9_]+$")
        message(FATAL_ERROR "'${routine}' is no routine's name. Write --with routines=dgesv_,cblas_sgemm")
    endif()
endforeach()
if(ONLY_NUMPY)
    # numpy never calls dgemm_, but its build recognises a BLAS by it.
    list(APPEND exported ${numpy_routines} dgemm_)
endif()
# threadpoolctl asks the openblas_ functions, and callers replace xerbla_ to handle errors.
list(APPEND exported "openblas_*" xerbla_)
list(REMOVE_DUPLICATES exported)
file(WRITE "${CMAKE_BINARY_DIR}/routines.map" "{ global: ${exported}; local: *; };\n")
cmake_language(DEFER CALL target_link_options openblas_shared PRIVATE
    "LINKER:--version-script=${CMAKE_BINARY_DIR}/routines.map" LINKER:--no-undefined-version
    LINKER:--gc-sections
)
