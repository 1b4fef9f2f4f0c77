#include "arena.h"

#include <string.h>

int arena_opcode_at(const struct plan *plan, const struct side *side, const void *address)
{
	size_t slot = ((uintptr_t)address - side->arena) / slot_bytes(plan);

	return side->arena && slot < plan->depth ? side->opcodes[slot] : -1;
}

void expect_filled(const struct party *party, const uint8_t *bytes, size_t length, uint8_t value,
		   const char *what)
{
	size_t at = 0;

	if (!length || (bytes[0] == value && !memcmp(bytes, bytes + 1, length - 1)))
		return;
	while (at + 1 < length && bytes[at] == value)
		at++;
	party_fail(party, "%s has been written to: byte %zu of %zu is 0x%02x", what, at, length,
		   bytes[at]);
}

void expect_nothing_spent(const struct party *party, const uint8_t *bytes, size_t length)
{
	const uint8_t *found = memchr(bytes, SPENT, length);

	if (found)
		party_fail(party, "byte %td of the arena is from memory that the peer had back",
			   found - (const uint8_t *)party->me->arena);
}
