/* Stands in for a policy that forbids making a page writable. */
#include <errno.h>
#include <sys/mman.h>

__attribute__((visibility("default"))) int mprotect(void *address, size_t size, int protection) {
    (void)address, (void)size, (void)protection;
    errno = EACCES;
    return -1;
}
