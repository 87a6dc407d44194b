/* Loads, runs and unloads plugin.so as often as its argument says. Each round must leave nothing behind. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *plugin;

static void *call(void *name) {
    void (*function)(void);
    *(void **)&function = dlsym(plugin, name);
    function();
    return 0;
}

/* The C library hands out the lowest key that is free. */
static pthread_key_t first_free_key(void) {
    pthread_key_t key;
    pthread_key_create(&key, 0);
    pthread_key_delete(key);
    return key;
}

int main(int count, char **arguments) {
    pthread_key_t key = first_free_key();
    for (int round = 0; round < atoi(arguments[count - 1]); round++) {
        pthread_t thread;
        plugin = dlopen("./plugin.so", RTLD_NOW);
        if (round % 2) {
            call("plugin_run");
        } else {
            pthread_create(&thread, 0, call, "plugin_run");
            pthread_join(thread, 0);
        }
        if (round % 3) call("plugin_stop");
        dlclose(plugin);
        if (dlopen("./plugin.so", RTLD_NOW | RTLD_NOLOAD)) return puts("it is still loaded"), 1;
        if (first_free_key() != key) return puts("it has left a key"), 1;
    }
    return 0;
}
