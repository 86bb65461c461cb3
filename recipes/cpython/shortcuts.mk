# Ways to compile the same code in less time. make reads this before CPython's Makefile, so no flag
# of it gets into sysconfig, where the builds of wheels would find it.

# With -MD, ccache needs no run of the preprocessor.
CFLAGS_NODIST = -MD -w

# For this ABI, the library was compared with one made without the precompiled header.
ifeq ($(host_alias),aarch64-linux-android)
# The sources that are left out set a macro which the headers must see.
core != cd ../source && grep -LE '^\#define (_PY_INTERPRETER|PY_CXX_CONST)' Objects/*.c Python/*.c Parser/*.c
$(core:.c=.o): core.pch
$(core:.c=.o): private CFLAGS_NODIST += -include-pch core.pch

# The file holds the work folder's path, so ccache hashes the .sum in its place. The headers that it
# was made from are still among each object's dependencies.
export CCACHE_PCH_EXTSUM = 1
core.pch:
	printf '#include "%s.h"\n' Python pycore_object | tee $@.sum >core.h
	CCACHE_DISABLE=1 $(CC) $(PY_CORE_CFLAGS) -x c-header -c core.h -o $@
endif
