// Allocates through the standard library only, on two threads and while an exception is in flight.
#include <cstdio>
#include <map>
#include <memory>
#include <memory_resource>
#include <stdexcept>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

namespace catalog {

constexpr int pages = 64, page_bytes = 1 << 18, titles = 20000;

// Exactly 16 MiB in pages, and 1,536 bytes for the list of them.
__attribute__((noinline)) std::vector<std::vector<char>> load_pages() {
    std::vector<std::vector<char>> loaded;
    loaded.reserve(pages);
    for (int i = 0; i < pages; i++) loaded.emplace_back(page_bytes, 'x');
    return loaded;
}

__attribute__((noinline)) size_t index_titles() {
    std::map<std::string, std::shared_ptr<int>> by_title;
    std::unordered_map<int, std::string> by_number;
    for (int i = 0; i < titles; i++) {
        const std::string title = "a title too long to be stored inline, number " + std::to_string(i);
        by_title[title] = std::make_shared<int>(i);
        by_number[i] = title;
    }
    return by_title.size() + by_number.size();
}

// The arena's code is in libstdc++, where it has no name unless that has its debug symbols.
__attribute__((noinline)) size_t list_in_arena() {
    std::pmr::monotonic_buffer_resource arena;
    return std::pmr::vector<char>(1 << 20, 'x', &arena).size();
}

struct note_on_exit {
    std::vector<int> &notes;
    ~note_on_exit() { notes.push_back(1); }
};

__attribute__((noinline)) size_t reject_orders() {
    std::vector<int> notes;
    for (int i = 0; i < 100; i++) {
        try {
            const note_on_exit note{notes};
            throw std::runtime_error("no such order");
        } catch (const std::runtime_error &) {
        }
    }
    return notes.size();
}

} // namespace catalog

int main() {
    size_t indexed = 0;
    std::thread indexer([&] { indexed = catalog::index_titles(); });
    const auto loaded = catalog::load_pages();
    const size_t rejected = catalog::reject_orders() + catalog::list_in_arena();
    indexer.join();
    std::printf("%zu %zu %zu\n", loaded.size(), indexed, rejected);
}
