// A plugin with operators of its own, whose blocks no other operators can take.
#include <cstdlib>
#include <string>

constexpr std::size_t header_bytes = 16;
static int blocks_made;

void *operator new(std::size_t size) {
    blocks_made++;
    char *header = static_cast<char *>(std::malloc(header_bytes + size));
    return header + header_bytes;
}

void operator delete(void *block) noexcept {
    if (block) std::free(static_cast<char *>(block) - header_bytes);
}

void operator delete(void *block, std::size_t) noexcept { operator delete(block); }

extern "C" __attribute__((visibility("default"))) int plugin_run(std::size_t size) {
    blocks_made = 0;
    char *volatile block = new char[size - header_bytes];
    delete[] block;
    std::string text;
    text.reserve(100);
    return blocks_made == 2;
}
