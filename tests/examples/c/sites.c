/* Call sites that always give one name, and others that only look as if they did. */
#include <string.h>

#include "phasetop.h"

#ifndef PHASE
#define PHASE(name) phasetop_end(phasetop_begin_phase(name))
#define WAIT(name) phasetop_end(phasetop_begin_wait(name))
#endif
#define NAMED_BY_MACRO "Joined" " by a macro"

int main(void) {
    char buffer[8];
    phasetop_init(NULL);
    for (int round = 0; round < 6; round++) {
        PHASE("Literal");
        WAIT("Input");
        PHASE(NAMED_BY_MACRO);
        strcpy(buffer, round % 2 ? "odd" : "even");
        PHASE(buffer);
        PHASE("ab"[round % 2] == 'a' ? "one" : "two");
    }
    return 0;
}
