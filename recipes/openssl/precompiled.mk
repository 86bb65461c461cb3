# build.py adds this to OpenSSL's Makefile, after a list of the objects that may use the header.

# The file holds the work folder's path, so ccache hashes the .sum in its place. The headers that it
# was made from are still among each object's dependencies.
export CCACHE_PCH_EXTSUM = 1
precompiled.pch: precompiled.h $(GENERATED_MANDATORY)
	cp $< $@.sum
	CCACHE_DISABLE=1 $(CC) -I. -Iinclude $(LIB_CFLAGS) $(LIB_CPPFLAGS) -x c-header -c $< -o $@

$(PRECOMPILED): precompiled.pch
$(PRECOMPILED): private LIB_CFLAGS += -include-pch precompiled.pch
