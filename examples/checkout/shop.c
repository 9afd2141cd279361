/* The shop behind the service. Built with -DRELEASE=2 it has two faults, each marked below. The product cache, which
 * fills once, and the audit log, which fills and empties, are in both releases and must not be blamed. */
#include "shop.h"

#include <stdio.h>
#include <stdlib.h>

#ifndef RELEASE
#define RELEASE 1
#endif

enum { PRODUCT_COUNT = 1000, MAX_ITEMS = 40, LINE_BYTES = 64, AUDIT_BATCH = 250, RECENT_PAYMENTS = 64 };

typedef struct {
    unsigned price_cents;
    char name[32];
    char description[2012];
} product;

typedef struct item {
    struct item *next;
    const product *product;
    unsigned quantity;
    char options[360];
} item;

typedef struct {
    unsigned order_number, total_cents;
    char authorization[504];
} payment;

/* heapfleet knows this name as a wrapper, and charges its callers. */
static void *xcalloc(size_t size_bytes) {
    void *block = calloc(1, size_bytes);
    if (!block) abort();
    return block;
}

static const product *find_product(unsigned id) {
    static product *cache[PRODUCT_COUNT];
    if (!cache[id]) {
        cache[id] = xcalloc(sizeof(product));
        cache[id]->price_cents = 99 + id * 37 % 5000;
        snprintf(cache[id]->name, sizeof cache[id]->name, "Product %u", id);
    }
    return cache[id];
}

/* The order's number stands in for a database: it decides what is in the cart. */
static item *load_cart(unsigned order_number) {
    item *cart = NULL;
    for (int left = 1 + rand_r(&order_number) % MAX_ITEMS; left > 0; left--) {
        item *added = xcalloc(sizeof *added);
        added->product = find_product(rand_r(&order_number) % PRODUCT_COUNT);
        added->quantity = 1 + rand_r(&order_number) % 3;
        added->next = cart;
        cart = added;
    }
    return cart;
}

static void free_cart(item *cart) {
    for (item *next; cart; cart = next) {
        next = cart->next;
        free(cart);
    }
}

static unsigned price_of(const item *line) { return line->quantity * line->product->price_cents; }

/* Recent payments are kept, so that a retried order is not charged twice. */
static void remember_payment(unsigned order_number, unsigned total_cents) {
    static payment *recent[RECENT_PAYMENTS];
    payment **slot = &recent[order_number % RECENT_PAYMENTS];
    if (*slot && (*slot)->order_number == order_number) return;
    if (RELEASE == 1) free(*slot); /* The leak: release 2 forgets the payment that it replaces. */
    *slot = xcalloc(sizeof **slot);
    **slot = (payment){order_number, total_cents, "approved"};
}

static void add_to_audit_log(unsigned order_number, unsigned total_cents) {
    static char *batch[AUDIT_BATCH];
    static int count;
    if (count == AUDIT_BATCH)
        while (count) free(batch[--count]); /* A real shop would write them out first. */
    batch[count] = xcalloc(4 * LINE_BYTES);
    snprintf(batch[count++], 4 * LINE_BYTES, "order %u paid %u", order_number, total_cents);
}

static char *render_receipt(const item *cart, unsigned total_cents) {
    /* The regression: release 2 reserves room for descriptions, and never prints them. */
    const size_t line_bytes = RELEASE == 1 ? LINE_BYTES : 4 * LINE_BYTES;
    size_t size_bytes = line_bytes;
    for (const item *line = cart; line; line = line->next) size_bytes += line_bytes;
    char *receipt = xcalloc(size_bytes), *end = receipt;
    for (const item *line = cart; line; line = line->next)
        end += snprintf(end, line_bytes, "%u x %-20s %8.2f\n", line->quantity, line->product->name,
                        price_of(line) / 100.0);
    snprintf(end, line_bytes, "%-24s %8.2f\n", "Total", total_cents / 100.0);
    return receipt;
}

char *check_out(unsigned order_number) {
    item *cart = load_cart(order_number);
    unsigned total_cents = 0;
    for (const item *line = cart; line; line = line->next) total_cents += price_of(line);
    remember_payment(order_number, total_cents);
    add_to_audit_log(order_number, total_cents);
    char *receipt = render_receipt(cart, total_cents);
    free_cart(cart);
    return receipt;
}
