/* A plugin with a probe of its own, for plugin_host.c. */
#include "phasetop.h"

void plugin_run(void) {
    phasetop_init("plugin");
    phasetop_push("Work");
    phasetop_pop();
}

void plugin_stop(void) { phasetop_finish(); }
