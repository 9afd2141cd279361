// A short run of known sizes, under names that have blanks and parentheses. It keeps as many blocks as its argument
// says.
#include <cstdlib>
#include <vector>

namespace shop {

template <class T> struct Basket {
    std::vector<T> items;
    __attribute__((noinline)) void operator()(size_t count, const char *) { items.resize(count); }
};

char *volatile kept;

template <class T> __attribute__((noinline)) void keep(T count, void (*)(int)) {
    for (T i = 0; i < count; i++) kept = new char[1000];
}

} // namespace shop

int main(int argc, char **argv) {
    shop::keep(argc > 1 ? static_cast<int>(std::strtol(argv[1], nullptr, 10)) : 0, nullptr);
    shop::Basket<long> basket;
    basket(100000, "");
}
