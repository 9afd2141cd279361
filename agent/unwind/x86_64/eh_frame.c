#include "unwind/x86_64/eh_frame.h"

#include "unwind/x86_64/readable.h"

#include <dlfcn.h>
#include <dwarf.h>

enum {
    MAX_ENTRY_BYTES = 1 << 20,
    POINTER_FORMAT_MASK = 0x0f,
    INDEX_VERSION = 1,
    RETURN_ADDRESS_COLUMN = 16,
};

/* .eh_frame_hdr, as every linker writes it. Offsets are from its start. */
typedef struct {
    uint8_t version, section_encoding, count_encoding, row_encoding;
    int32_t section_offset;
    uint32_t count;
    struct {
        int32_t code_offset, entry_offset;
    } rows[];
} entry_index;

typedef struct {
    uint8_t pointer_encoding;
    bool has_augmentation_data;
} entry_layout;

static uint64_t read_number(hf_cursor *cursor, uint8_t encoding) {
    switch (encoding & POINTER_FORMAT_MASK) {
    case DW_EH_PE_sdata4:
        return (uint64_t)hf_cursor_signed(cursor, sizeof(int32_t));
    case DW_EH_PE_udata4:
        return hf_cursor_unsigned(cursor, sizeof(uint32_t));
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return hf_cursor_unsigned(cursor, sizeof(uint64_t));
    default:
        return hf_cursor_fail(cursor);
    }
}

static uintptr_t read_pointer(hf_cursor *cursor, uint8_t encoding) {
    const uintptr_t position = (uintptr_t)cursor->next;
    switch (encoding & ~POINTER_FORMAT_MASK) {
    case DW_EH_PE_pcrel:
        return position + read_number(cursor, encoding);
    case DW_EH_PE_absptr:
        return read_number(cursor, encoding);
    default:
        return hf_cursor_fail(cursor);
    }
}

/* The last entry that starts at or before the address, or null. */
static const uint8_t *search_index(const entry_index *index, uintptr_t address) {
    if (!hf_module_bytes_readable(index, sizeof *index) || index->version != INDEX_VERSION ||
        index->section_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) || index->count_encoding != DW_EH_PE_udata4 ||
        index->row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return NULL;
    const intptr_t code_offset = (intptr_t)(address - (uintptr_t)index);
    size_t low = 0, high = index->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (!hf_module_bytes_readable(&index->rows[middle], sizeof index->rows[middle])) return NULL;
        if (index->rows[middle].code_offset <= code_offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low == 0 ? NULL : (const uint8_t *)index + index->rows[low - 1].entry_offset;
}

/* The body of the entry at `start`, which begins with its length. */
static bool open_entry(hf_cursor *out, const uint8_t *start) {
    uint32_t size_bytes;
    if (!hf_module_bytes_readable(start, sizeof size_bytes)) return false;
    memcpy(&size_bytes, start, sizeof size_bytes);
    const uint8_t *body = start + sizeof size_bytes;
    *out = (hf_cursor){.next = body, .end = body + size_bytes};
    return size_bytes <= MAX_ENTRY_BYTES && hf_module_bytes_readable(body, size_bytes);
}

static bool read_augmentation(hf_fde *fde, entry_layout *layout, const char *letters, hf_cursor data) {
    for (; *letters; letters++) {
        if (*letters == 'R')
            layout->pointer_encoding = hf_cursor_byte(&data);
        else if (*letters == 'S')
            fde->signal_frame = true;
        else if (*letters == 'P') /* The personality routine and the language's data are for exceptions. */
            read_number(&data, hf_cursor_byte(&data));
        else if (*letters == 'L')
            hf_cursor_byte(&data);
        else
            return false;
    }
    return !data.failed;
}

static bool read_common_entry(hf_fde *fde, entry_layout *layout, const uint8_t *start) {
    hf_cursor cursor;
    if (!open_entry(&cursor, start) || hf_cursor_unsigned(&cursor, sizeof(uint32_t)) != 0) return false;
    const uint8_t version = hf_cursor_byte(&cursor);
    const char *letters = (const char *)cursor.next;
    while (hf_cursor_byte(&cursor) != 0) continue;
    fde->code_factor = hf_cursor_uleb(&cursor);
    fde->data_factor = hf_cursor_sleb(&cursor);
    if ((version != 1 && version != 3) || hf_cursor_byte(&cursor) != RETURN_ADDRESS_COLUMN) return false;

    fde->signal_frame = false;
    *layout = (entry_layout){.pointer_encoding = DW_EH_PE_absptr, .has_augmentation_data = letters[0] == 'z'};
    if (layout->has_augmentation_data) {
        if (!read_augmentation(fde, layout, letters + 1, hf_cursor_take(&cursor, hf_cursor_uleb(&cursor))))
            return false;
    } else if (letters[0] != '\0') {
        return false;
    }
    fde->common_program = cursor;
    return !cursor.failed;
}

static bool read_entry(hf_fde *fde, const uint8_t *start, uintptr_t address) {
    hf_cursor cursor;
    entry_layout layout;
    if (!open_entry(&cursor, start)) return false;
    const uintptr_t position = (uintptr_t)cursor.next;
    const uintptr_t common_entry = position - hf_cursor_unsigned(&cursor, sizeof(uint32_t));
    if (!read_common_entry(fde, &layout, (const uint8_t *)common_entry)) return false;
    fde->first_address = read_pointer(&cursor, layout.pointer_encoding);
    const uint64_t code_bytes = read_number(&cursor, layout.pointer_encoding);
    if (layout.has_augmentation_data) hf_cursor_take(&cursor, hf_cursor_uleb(&cursor));
    fde->program = cursor;
    return !cursor.failed && address - fde->first_address < code_bytes;
}

hf_fde_search hf_fde_find(hf_fde *out, uintptr_t address) {
    struct dl_find_object module;
    if (_dl_find_object((void *)address, &module) != 0) return HF_FDE_NO_MODULE;
    const uint8_t *entry = search_index(module.dlfo_eh_frame, address);
    return entry && read_entry(out, entry, address) ? HF_FDE_FOUND : HF_FDE_MISSING;
}
