#include "libibverbs/check/table.h"

#include <stdlib.h>

/* Without memory the chains just get longer. */
static void grow(struct check_table *table)
{
	struct check_table bigger = { .mask = table->mask * 4 + 3, .count = table->count };

	bigger.chains = calloc(bigger.mask + 1, sizeof(void *));
	if (!bigger.chains)
		return;
	for (size_t i = 0; i <= table->mask; i++) {
		struct check_entry *entry = table->chains ? table->chains[i] : table->only;

		while (entry) {
			struct check_entry **end = check_chain(&bigger, entry->key);

			while (*end)
				end = &(*end)->next;
			*end = entry;
			entry = entry->next;
			(*end)->next = NULL;
		}
	}
	free(table->chains);
	*table = bigger;
}

void check_table_add(struct check_table *table, struct check_entry *entry, uint64_t key)
{
	struct check_entry **chain;

	if (++table->count > 2 * (table->mask + 1))
		grow(table);
	chain = check_chain(table, key);
	*entry = (struct check_entry){ *chain, key };
	*chain = entry;
}

void check_table_remove(struct check_table *table, struct check_entry *entry)
{
	struct check_entry **link = check_chain(table, entry->key);

	while (*link && *link != entry)
		link = &(*link)->next;
	if (*link) {
		*link = entry->next;
		table->count--;
	}
}
