/* Plain C that gives the probe bad names, and calls it at the wrong times. */
#include "phasetop.h"

int main(void) {
    phasetop_span early = phasetop_begin_function("Early"), none = {0};
    phasetop_finish();
    phasetop_init(NULL);
    phasetop_init("second");
    phasetop_name_worker(NULL);

    phasetop_push("Outer");
    phasetop_end(early);
    phasetop_end(none);
    phasetop_end(phasetop_begin_phase(NULL));
    phasetop_end(phasetop_begin_phase_n("Lowering", 5));
    phasetop_end(phasetop_begin_function("caf\xe9"));
    phasetop_end(phasetop_begin_function_n(NULL, 9));
    phasetop_count(phasetop_counter_named(NULL), 1);
    phasetop_verbose(NULL);
    phasetop_pop();

    printf("enabled: %d\n", phasetop_is_enabled());
    phasetop_finish();
    phasetop_end(phasetop_begin_phase("Late"));
    return phasetop_is_enabled();
}
