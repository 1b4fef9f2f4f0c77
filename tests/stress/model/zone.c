#include "zone.h"

#include <sys/mman.h>

#define UNWATCHED __attribute__((no_sanitize("thread")))
#define EVERY_BYTE 0x0101010101010101ULL

/* Volatile, or the compiler would turn the loops into calls that TSan intercepts. */
typedef volatile uint64_t __attribute__((aligned(1))) loose_word;

UNWATCHED void bytes_copy(uint8_t *to, const uint8_t *from, size_t size)
{
	size_t at = 0;

	for (; at + 8 <= size; at += 8)
		*(loose_word *)(to + at) = *(const loose_word *)(from + at);
	for (; at < size; at++)
		((volatile uint8_t *)to)[at] = from[at];
}

static UNWATCHED void fill(uint8_t *to, uint8_t value, size_t size)
{
	size_t at = 0;

	for (; at + 8 <= size; at += 8)
		*(loose_word *)(to + at) = value * EVERY_BYTE;
	for (; at < size; at++)
		((volatile uint8_t *)to)[at] = value;
}

/* A model that is NULL stands for `value` in every byte. */
static UNWATCHED struct flaw compare(const uint8_t *bytes, const uint8_t *one, const uint8_t *other,
				     uint8_t value, size_t size)
{
	for (size_t at = 0; at < size;) {
		uint8_t is, first, second;

		if (at + 8 <= size) {
			uint64_t word = *(const loose_word *)(bytes + at);

			if (word == (one ? *(const loose_word *)(one + at) : value * EVERY_BYTE) ||
			    word == (other ? *(const loose_word *)(other + at)
					   : value * EVERY_BYTE)) {
				at += 8;
				continue;
			}
		}
		is = bytes[at];
		first = one ? one[at] : value;
		second = other ? other[at] : value;
		if (is != first && is != second)
			return (struct flaw){ true, at, is, first };
		at++;
	}
	return (struct flaw){ 0 };
}

struct flaw bytes_check(const uint8_t *bytes, const uint8_t *model, size_t size)
{
	return compare(bytes, model, model, 0, size);
}

struct flaw bytes_check_either(const uint8_t *bytes, const uint8_t *one, const uint8_t *other,
			       size_t size)
{
	return compare(bytes, one, other, 0, size);
}

static uint8_t *map(size_t size)
{
	uint8_t *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	assert_ptr_not_equal(pages, MAP_FAILED);
	return pages;
}

void zone_open_in(struct zone *zone, size_t capacity, uint8_t *memory)
{
	*zone = (struct zone){ .bytes = memory + ZONE_GUARD,
			       .capacity = capacity,
			       .borrowed = true,
			       .copy = map(capacity) };
}

void zone_open(struct zone *zone, size_t capacity, bool from_device)
{
	size_t size = capacity + 2 * ZONE_GUARD;
	struct ibv_buf *buf = NULL;

	zone_open_in(zone, capacity,
		     from_device ? expect_created(ibv_alloc_buf(device()->pd, size, &buf))
				 : map(size));
	zone->buf = buf;
	zone->borrowed = false;
}

void zone_close(struct zone *zone)
{
	if (zone->buf)
		ibv_free_buf(zone->buf);
	else if (!zone->borrowed)
		munmap(zone->bytes - ZONE_GUARD, zone->capacity + 2 * ZONE_GUARD);
	munmap(zone->copy, zone->capacity);
	zone->bytes = NULL;
}

void zone_use(struct zone *zone, size_t size)
{
	assert_true(size <= zone->capacity);
	zone->used = size;
	zone->view = zone->bytes;
	fill(zone->bytes - ZONE_GUARD, BLANK, size + 2 * ZONE_GUARD);
}

/* From the end, which a copy that is still going on is the likeliest not to have reached. */
void zone_seal(struct zone *zone)
{
	if (zone->view == zone->copy)
		return;
	for (size_t left = zone->used, piece; left; left -= piece) {
		piece = left < ZONE_GUARD ? left : ZONE_GUARD;
		bytes_copy(zone->copy + left - piece, zone->bytes + left - piece, piece);
		fill(zone->bytes + left - piece, BLANK, piece);
	}
	zone->view = zone->copy;
}

struct flaw zone_check_blank(const struct zone *zone)
{
	return compare(zone->bytes - ZONE_GUARD, NULL, NULL, BLANK, zone->used + 2 * ZONE_GUARD);
}

struct flaw bytes_check_blank(const uint8_t *bytes, size_t size)
{
	return compare(bytes, NULL, NULL, BLANK, size);
}

struct place place_part(const struct place *place, uint32_t offset, uint32_t size)
{
	struct place part = { .count = place->count };

	for (unsigned i = 0; i < place->count; i++) {
		uint32_t length = place->pieces[i].length;
		uint32_t skipped = offset < length ? offset : length;

		part.pieces[i].at = place->pieces[i].at + skipped;
		part.pieces[i].length = length - skipped < size ? length - skipped : size;
		offset -= skipped;
		size -= part.pieces[i].length;
	}
	return part;
}

void place_fill(const struct zone *zone, const struct place *place, uint8_t value)
{
	for (unsigned i = 0; i < place->count; i++)
		fill(zone->view + place->pieces[i].at, value, place->pieces[i].length);
}

void place_store(const struct zone *zone, const struct place *place, const uint8_t *data)
{
	for (unsigned i = 0; i < place->count; data += place->pieces[i++].length)
		bytes_copy(zone->view + place->pieces[i].at, data, place->pieces[i].length);
}

struct flaw place_check(const struct zone *zone, const struct place *place, const uint8_t *data,
			size_t size, enum arrival arrival)
{
	size_t done = 0, left = arrival == NOTHING ? 0 : size;

	for (unsigned i = 0; i < place->count; i++) {
		const uint8_t *bytes = zone->view + place->pieces[i].at;
		size_t length = place->pieces[i].length, filled = left < length ? left : length;
		const uint8_t *model = filled ? data + done : NULL;
		struct flaw flaw =
			compare(bytes, model, arrival == EVERYTHING ? model : NULL, UNSET, filled);

		if (!flaw.found) {
			flaw = compare(bytes + filled, NULL, NULL, UNSET, length - filled);
			flaw.at += filled;
		}
		flaw.at += done;
		if (flaw.found)
			return flaw;
		done += length;
		left -= filled;
	}
	return (struct flaw){ 0 };
}

void place_list(const struct zone *zone, const struct place *place, uint32_t lkey,
		struct ibv_sge *list)
{
	for (unsigned i = 0; i < place->count; i++)
		list[i] = (struct ibv_sge){ (uintptr_t)zone->bytes + place->pieces[i].at,
					    place->pieces[i].length, lkey };
}
