// The call sites of sites.c, through the macros for C++.
#define PHASE(name) do { PHASETOP_PHASE(name); } while (0)
#define WAIT(name) do { PHASETOP_WAIT(name); } while (0)
#include "sites.c"
