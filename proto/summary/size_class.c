#include "summary/size_class.h"

uint64_t hf_size_class_min(unsigned size_class) { return size_class ? hf_size_class_max(size_class - 1) + 1 : 0; }

uint64_t hf_size_class_max(unsigned size_class) {
    if (size_class <= 8) return size_class;
    const unsigned log = (size_class + 3) / 4, quarter = (size_class + 3) % 4;
    return (uint64_t)(5 + quarter) << (log - 2);
}
