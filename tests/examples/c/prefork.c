/* A server that forks three workers while it has a span open. */
#define _POSIX_C_SOURCE 200809L
#include <sys/wait.h>
#include <unistd.h>

#include "phasetop.h"

int main(void) {
    phasetop_init("server");
    phasetop_counter requests = phasetop_counter_named("Requests");
    phasetop_span start = phasetop_begin_phase("Start");
    for (int worker = 0; worker < 3; worker++) {
        if (fork() == 0) {
            phasetop_init_in_child("worker");
            phasetop_end(start);
            phasetop_span serve = phasetop_begin_phase("Serve");
            phasetop_count(requests, 5);
            phasetop_end(serve);
            phasetop_finish();
            _exit(0);
        }
    }
    phasetop_end(start);
    while (wait(NULL) > 0) {}
    return 0;
}
