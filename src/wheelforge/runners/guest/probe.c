/* Uses the common parts of Android's C library, to learn whether a CPU can run them. */
#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *work(void *unused) {
    volatile double two = 2;
    char *text = malloc(64);
    pthread_mutex_lock(&lock);
    snprintf(text, 64, "%g", pow(two, sin(two)));
    puts(text);
    pthread_mutex_unlock(&lock);
    free(text);
    return unused;
}

int main(void) {
    pthread_t thread;
    dlopen("liblog.so", RTLD_NOW);
    dlopen("libz.so", RTLD_NOW);
    return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}
