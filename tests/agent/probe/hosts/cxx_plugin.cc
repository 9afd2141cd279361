#include <cstdint>
#include <new>

extern "C" __attribute__((visibility("default"))) int plugin_run(std::size_t size) {
    char *volatile block = new char[size];
    delete[] block;
    try {
        block = new char[SIZE_MAX / 2 - size];
        delete[] block;
    } catch (const std::bad_alloc &) {
        return 1;
    }
    return 0;
}
