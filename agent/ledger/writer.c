#include "ledger/writer_internal.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096 };

/* A store to a hole in a full file system is SIGBUS, so the kernel makes the first one: this futex call adds zero to a
 * word and wakes nobody. Unlike fallocate it takes no descriptor, and unlike MADV_POPULATE_WRITE no recent kernel. */
static bool back_page(void *page) {
    return syscall(SYS_futex, page, FUTEX_WAKE_OP_PRIVATE, 0, 0L, page,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

bool hf_ledger_back_pages(void *table, size_t *backed_bytes, size_t want_bytes) {
    for (; *backed_bytes < want_bytes; *backed_bytes += PAGE_BYTES)
        if (!back_page((char *)table + *backed_bytes)) return false;
    return true;
}

bool hf_ledger_back_table(hf_ledger_writer *writer, void *table, size_t *backed_bytes, size_t want_bytes) {
    if (hf_ledger_back_pages(table, backed_bytes, want_bytes)) return true;
    writer->is_out_of_space = true;
    hf_ledger_warn(writer, HF_LEDGER_OUT_OF_SPACE);
    return false;
}

bool hf_ledger_writer_init(hf_ledger_writer *writer, hf_ledger_file *file, int fd, const hf_ledger_identity *identity) {
    *writer = (hf_ledger_writer){.file = file};
    /* Setting pages aside costs a seventh of filling them, and most of these are for sketches that stay empty. */
    size_t header_bytes = fallocate(fd, 0, 0, offsetof(hf_ledger_file, rows)) == 0 ? offsetof(hf_ledger_file, rows) : 0;
    if (!hf_ledger_back_pages(file, &header_bytes, offsetof(hf_ledger_file, rows)) ||
        !hf_ledger_back_pages(file->rows, &writer->backed_bytes.rows, sizeof *file->rows) ||
        !hf_ledger_back_pages(file->stacks, &writer->backed_bytes.stacks, sizeof *file->stacks))
        return false;
    memcpy(&file->identity, identity,
           offsetof(hf_ledger_identity, description) + hf_ledger_description_bytes(&identity->description));
    file->identity.magic = HF_LEDGER_MAGIC;
    file->identity.version = HF_LEDGER_VERSION;
    PUBLISH(file->counters.stack_count, HF_LEDGER_OVERFLOW_STACK + 1);
    return true;
}

int32_t hf_ledger_add_module(hf_ledger_writer *writer, const hf_ledger_module_entry *module) {
    hf_ledger_file *file = writer->file;
    const uint32_t count = LOAD(file->counters.module_count);
    for (uint32_t i = 0; i < count; i++)
        if (memcmp(&file->modules[i], module, sizeof *module) == 0) return (int32_t)i;
    if (count >= HF_LEDGER_MAX_MODULES ||
        !hf_ledger_back_table(writer, file->modules, &writer->backed_bytes.modules, (count + 1) * sizeof *module))
        return HF_LEDGER_NO_ROOM;
    file->modules[count] = *module;
    PUBLISH(file->counters.module_count, count + 1);
    return (int32_t)count;
}

int32_t hf_ledger_add_stack(hf_ledger_writer *writer, const uint64_t *frames, uint32_t depth, unsigned flags) {
    hf_ledger_file *file = writer->file;
    const uint32_t count = LOAD(file->counters.stack_count), end = writer->frame_count + depth;
    if (count >= HF_LEDGER_MAX_STACKS || end > HF_LEDGER_MAX_FRAMES ||
        !hf_ledger_back_table(writer, file->stacks, &writer->backed_bytes.stacks, (count + 1) * sizeof *file->stacks) ||
        !hf_ledger_back_table(writer, file->frames, &writer->backed_bytes.frames, end * sizeof *frames))
        return HF_LEDGER_NO_ROOM;
    memcpy(&file->frames[writer->frame_count], frames, depth * sizeof *frames);
    file->stacks[count] = (hf_ledger_stack_entry){writer->frame_count, (uint16_t)depth, (uint16_t)flags};
    writer->frame_count = end;
    PUBLISH(file->counters.stack_count, count + 1);
    return (int32_t)count;
}

int32_t hf_ledger_add_row(hf_ledger_writer *writer, uint32_t stack, unsigned size_class) {
    hf_ledger_file *file = writer->file;
    const uint32_t count = LOAD(file->counters.row_count);
    const uint32_t limit = stack == HF_LEDGER_OVERFLOW_STACK ? HF_LEDGER_ROW_ROOM : HF_LEDGER_MAX_ROWS;
    const size_t backed_rows = count + 1 + (stack != HF_LEDGER_OVERFLOW_STACK || size_class != HF_SIZE_CLASS_UNKNOWN);
    if (count >= limit ||
        !hf_ledger_back_table(writer, file->rows, &writer->backed_bytes.rows, backed_rows * sizeof *file->rows))
        return HF_LEDGER_NO_ROOM;
    file->rows[count].stack = stack;
    file->rows[count].size_class = (uint16_t)size_class;
    file->rows[count].is_of_other_heap = (file->stacks[stack].flags & HF_LEDGER_STACK_OF_OTHER_HEAP) != 0;
    PUBLISH(file->counters.row_count, count + 1);
    return (int32_t)count;
}

int32_t hf_ledger_find_work_unit(const hf_ledger_file *file, const char *unit) {
    const uint32_t count = atomic_load_explicit(&file->counters.work_unit_count, memory_order_acquire);
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(file->work_units[i], unit) == 0) return (int32_t)i;
    return HF_LEDGER_NO_ROOM;
}

int32_t hf_ledger_add_work_unit(hf_ledger_writer *writer, const char *unit) {
    hf_ledger_file *file = writer->file;
    const int32_t known = hf_ledger_find_work_unit(file, unit);
    const uint32_t count = LOAD(file->counters.work_unit_count);
    const size_t length = strnlen(unit, HF_MAX_WORK_UNIT_BYTES + 1);
    if (known != HF_LEDGER_NO_ROOM || count >= HF_MAX_WORK_UNITS || !length || length > HF_MAX_WORK_UNIT_BYTES)
        return known;
    memcpy(file->work_units[count], unit, length + 1);
    PUBLISH(file->counters.work_unit_count, count + 1);
    return (int32_t)count;
}

void hf_ledger_set_inherited(hf_ledger_writer *writer, const hf_tally *inherited) {
    writer->file->counters.inherited = *inherited;
}

void hf_ledger_warn(hf_ledger_writer *writer, const char *warning) {
    hf_ledger_file *file = writer->file;
    if (LOAD(file->counters.warning_count)) return;
    memcpy(file->warning, warning, strnlen(warning, sizeof file->warning - 1));
    PUBLISH(file->counters.warning_count, 1);
}
