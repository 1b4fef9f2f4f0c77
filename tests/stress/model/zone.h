/*
 * Memory that the device is given. What awaits data is UNSET, and what the device has no business
 * with is BLANK: guard bytes, and a buffer from the moment that it is the program's again. So a
 * late write spoils the blank, and a late read carries it to where it shows.
 *
 * As in support/memory.h, TSan does not watch these functions.
 */
#ifndef VB_TESTS_ZONE_H
#define VB_TESTS_ZONE_H

#include "script.h"

#define UNSET 0xdc
#define ZONE_GUARD (4 * KIB)

struct zone {
	uint8_t *bytes;
	size_t capacity, used;
	/* NULL for ordinary memory. */
	struct ibv_buf *buf;
	bool borrowed;
	/* The bytes; or once the zone is sealed, a copy of what they then were. */
	uint8_t *view;
	uint8_t *copy;
};

/* The first byte that is wrong. */
struct flaw {
	bool found;
	size_t at;
	uint8_t is, should_be;
};

/* How much of some data must have come to memory that was UNSET. */
enum arrival {
	NOTHING,
	ANY_PART,
	EVERYTHING
};

void zone_open(struct zone *zone, size_t capacity, bool from_device);
/* In memory of the caller's, which has room for the two guards too. */
void zone_open_in(struct zone *zone, size_t capacity, uint8_t *memory);
void zone_close(struct zone *zone);
/* Starts a round, with that many blank bytes. */
void zone_use(struct zone *zone, size_t size);
/* Takes the memory back from the device. */
void zone_seal(struct zone *zone);
/* Looks at the guards on both sides too. A flaw's offset counts from the first of them. */
struct flaw zone_check_blank(const struct zone *zone);

void bytes_copy(uint8_t *to, const uint8_t *from, size_t size);
struct flaw bytes_check(const uint8_t *bytes, const uint8_t *model, size_t size);
struct flaw bytes_check_blank(const uint8_t *bytes, size_t size);
/* Each byte must be as in one of the two. */
struct flaw bytes_check_either(const uint8_t *bytes, const uint8_t *one, const uint8_t *other,
			       size_t size);

/* So many bytes of it from `offset`, or as many as it has. */
struct place place_part(const struct place *place, uint32_t offset, uint32_t size);
void place_fill(const struct zone *zone, const struct place *place, uint8_t value);
void place_store(const struct zone *zone, const struct place *place, const uint8_t *data);
/* Beyond `size`, the place must be UNSET. */
struct flaw place_check(const struct zone *zone, const struct place *place, const uint8_t *data,
			size_t size, enum arrival arrival);
/* Fills place->count entries. */
void place_list(const struct zone *zone, const struct place *place, uint32_t lkey,
		struct ibv_sge *list);

#endif
