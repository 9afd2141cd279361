#include "unwind/x86_64/cfi.h"

#include <dwarf.h>

enum {
    MAX_REMEMBERED_ROWS = 3, /* Compilers remember one at a time. */
    INLINE_OPERAND_MASK = 0x3f,
};

typedef struct {
    const hf_fde *fde;
    hf_cursor code;
    uintptr_t address; /* That the row so far describes. */
    hf_cfi_row *row;
    hf_cfi_row initial, remembered[MAX_REMEMBERED_ROWS];
    unsigned remembered_count;
} machine;

static int32_t narrow(machine *m, uint64_t value) {
    return (int64_t)value == (int32_t)value ? (int32_t)value : (int32_t)hf_cursor_fail(&m->code);
}

static int32_t unsigned_offset(machine *m) {
    return narrow(m, hf_cursor_uleb(&m->code) * (uint64_t)m->fde->data_factor);
}

static int32_t signed_offset(machine *m) {
    return narrow(m, (uint64_t)hf_cursor_sleb(&m->code) * (uint64_t)m->fde->data_factor);
}

static uint8_t base_register(machine *m) {
    const uint64_t number = hf_cursor_uleb(&m->code);
    return (uint8_t)(number < HF_REGISTER_COUNT ? number : hf_cursor_fail(&m->code));
}

/* Steps over an expression, and gives its position from the start of the entry's own program. */
static int32_t expression_position(machine *m) {
    const int32_t position = narrow(m, (uintptr_t)m->code.next - (uintptr_t)m->fde->program.next);
    hf_cursor_take(&m->code, hf_cursor_uleb(&m->code));
    return position;
}

hf_cursor hf_cfi_expression(const hf_fde *fde, hf_place place) {
    hf_cursor cursor = {.next = fde->program.next + place.operand,
                        .end = place.operand < 0 ? fde->common_program.end : fde->program.end};
    if (cursor.next > cursor.end) hf_cursor_fail(&cursor);
    return hf_cursor_take(&cursor, hf_cursor_uleb(&cursor));
}

static void set_place(machine *m, uint64_t number, hf_place place) {
    if (number < HF_REGISTER_COUNT) m->row->registers[number] = place;
}

static void restore_place(machine *m, uint64_t number) {
    if (number < HF_REGISTER_COUNT) m->row->registers[number] = m->initial.registers[number];
}

/* The operands, after the register's number, of an instruction that says where a register is. */
static hf_place read_place(machine *m, uint8_t opcode) {
    switch (opcode) {
    case DW_CFA_same_value:
        return (hf_place){.kind = HF_PLACE_UNCHANGED};
    case DW_CFA_undefined:
        return (hf_place){.kind = HF_PLACE_UNDEFINED};
    case DW_CFA_offset_extended:
        return (hf_place){.kind = HF_PLACE_AT_CFA, .operand = unsigned_offset(m)};
    case DW_CFA_offset_extended_sf:
        return (hf_place){.kind = HF_PLACE_AT_CFA, .operand = signed_offset(m)};
    case DW_CFA_val_offset:
        return (hf_place){.kind = HF_PLACE_IS_CFA, .operand = unsigned_offset(m)};
    case DW_CFA_val_offset_sf:
        return (hf_place){.kind = HF_PLACE_IS_CFA, .operand = signed_offset(m)};
    case DW_CFA_register:
        return (hf_place){.kind = HF_PLACE_IS_REGISTER, .base = base_register(m)};
    case DW_CFA_expression:
        return (hf_place){.kind = HF_PLACE_AT_EXPRESSION, .operand = expression_position(m)};
    case DW_CFA_val_expression:
        return (hf_place){.kind = HF_PLACE_IS_EXPRESSION, .operand = expression_position(m)};
    default:
        hf_cursor_fail(&m->code);
        return (hf_place){.kind = HF_PLACE_UNDEFINED};
    }
}

static void set_cfa_register(machine *m) {
    m->row->cfa.kind = HF_PLACE_IS_REGISTER;
    m->row->cfa.base = base_register(m);
}

static void set_cfa_offset(machine *m, int32_t offset) {
    if (m->row->cfa.kind == HF_PLACE_IS_REGISTER) m->row->cfa.operand = offset;
}

static void advance(machine *m, uint64_t delta) { m->address += delta * m->fde->code_factor; }

static void remember_row(machine *m) {
    if (m->remembered_count == MAX_REMEMBERED_ROWS)
        hf_cursor_fail(&m->code);
    else
        m->remembered[m->remembered_count++] = *m->row;
}

static void restore_row(machine *m) {
    if (m->remembered_count == 0)
        hf_cursor_fail(&m->code);
    else
        *m->row = m->remembered[--m->remembered_count];
}

static void run_extended(machine *m, uint8_t opcode) {
    switch (opcode) {
    case DW_CFA_nop:
        break;
    case DW_CFA_advance_loc1:
        advance(m, hf_cursor_unsigned(&m->code, sizeof(uint8_t)));
        break;
    case DW_CFA_advance_loc2:
        advance(m, hf_cursor_unsigned(&m->code, sizeof(uint16_t)));
        break;
    case DW_CFA_advance_loc4:
        advance(m, hf_cursor_unsigned(&m->code, sizeof(uint32_t)));
        break;
    case DW_CFA_def_cfa:
        set_cfa_register(m);
        /* fall through */
    case DW_CFA_def_cfa_offset:
        set_cfa_offset(m, narrow(m, hf_cursor_uleb(&m->code)));
        break;
    case DW_CFA_def_cfa_sf:
        set_cfa_register(m);
        /* fall through */
    case DW_CFA_def_cfa_offset_sf:
        set_cfa_offset(m, signed_offset(m));
        break;
    case DW_CFA_def_cfa_register:
        set_cfa_register(m);
        break;
    case DW_CFA_def_cfa_expression:
        m->row->cfa = (hf_place){.kind = HF_PLACE_IS_EXPRESSION, .operand = expression_position(m)};
        break;
    case DW_CFA_remember_state:
        remember_row(m);
        break;
    case DW_CFA_restore_state:
        restore_row(m);
        break;
    case DW_CFA_restore_extended:
        restore_place(m, hf_cursor_uleb(&m->code));
        break;
    case DW_CFA_GNU_args_size:
        hf_cursor_uleb(&m->code);
        break;
    default: {
        const uint64_t number = hf_cursor_uleb(&m->code);
        set_place(m, number, read_place(m, opcode));
    }
    }
}

static bool run_until(machine *m, hf_cursor code, uintptr_t address) {
    m->code = code;
    while (!hf_cursor_done(&m->code) && m->address <= address) {
        const uint8_t opcode = hf_cursor_byte(&m->code), operand = opcode & INLINE_OPERAND_MASK;
        switch (opcode - operand) {
        case DW_CFA_advance_loc:
            advance(m, operand);
            break;
        case DW_CFA_offset:
            set_place(m, operand, (hf_place){.kind = HF_PLACE_AT_CFA, .operand = unsigned_offset(m)});
            break;
        case DW_CFA_restore:
            restore_place(m, operand);
            break;
        default:
            run_extended(m, opcode);
        }
    }
    return !m->code.failed;
}

bool hf_cfi_run(hf_cfi_row *out, const hf_fde *fde, uintptr_t address) {
    machine m; /* With no initialiser, which would clear the remembered rows. */
    m.fde = fde;
    m.address = fde->first_address;
    m.row = out;
    m.remembered_count = 0;
    *out = m.initial = (hf_cfi_row){.cfa.kind = HF_PLACE_UNDEFINED};
    if (!run_until(&m, fde->common_program, address)) return false;
    m.initial = *out;
    return run_until(&m, fde->program, address);
}
