/* Android's CPython has no executable. Like an app, this loads libpython at run time, so its
   symbols reach only those extension modules that link it. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    void *python = dlopen(getenv("WHEELFORGE_LIBPYTHON"), RTLD_NOW | RTLD_LOCAL);
    int (*run)(int, char **) = python ? (int (*)(int, char **))dlsym(python, "Py_BytesMain") : NULL;
    if (!run) {
        fprintf(stderr, "cannot start Python: %s\n", dlerror());
        return 1;
    }
    return run(argc, argv);
}
