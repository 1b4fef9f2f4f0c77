/* An intrusive hash table. All zeroes is empty, and adding cannot fail. */
#ifndef VB_LIBIBVERBS_CHECK_TABLE_H
#define VB_LIBIBVERBS_CHECK_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct check_entry {
	struct check_entry *next;
	uint64_t key;
};

struct check_table {
	/* NULL while the one chain, `only`, serves. */
	struct check_entry **chains, *only;
	size_t mask, count;
};

static inline struct check_entry **check_chain(struct check_table *table, uint64_t key)
{
	if (!table->chains)
		return &table->only;
	return &table->chains[(key * UINT64_C(0x9e3779b97f4a7c15)) >> 32 & table->mask];
}

static inline struct check_entry *check_table_find(struct check_table *table, uint64_t key)
{
	struct check_entry *entry = *check_chain(table, key);

	while (entry && entry->key != key)
		entry = entry->next;
	return entry;
}

/* Of entries with one key, the newest is found. */
void check_table_add(struct check_table *table, struct check_entry *entry, uint64_t key);
/* Harmless on an entry that is not there. */
void check_table_remove(struct check_table *table, struct check_entry *entry);

#endif
