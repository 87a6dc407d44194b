/* Linked into the static viewer. To look up the host of `--listen`, a static glibc would load the
 * modules that /etc/nsswitch.conf names. They are built for the system's own glibc, and can crash
 * with another. These two are part of the library itself. */
#include <nss.h>

__attribute__((constructor)) static void use_built_in_resolvers(void) {
    __nss_configure_lookup("hosts", "files dns");
}
