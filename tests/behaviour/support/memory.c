#define PEER_HELPER
#include "memory.h"

#include <endian.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "random.h"

#define UNWATCHED __attribute__((no_sanitize("thread")))
#define INLINE static inline __attribute__((always_inline))
#define EVERY_BYTE 0x0101010101010101ULL

/* Volatile, or the compiler would turn the loops into calls that TSan intercepts. */
typedef volatile uint64_t __attribute__((aligned(1))) loose_word;

struct mapping {
	void *start;
	size_t size;
};

/* BLANK is even, and every byte of the pattern is odd. */
INLINE uint64_t aligned_pattern(uint64_t index)
{
	return scramble(index + 1) | EVERY_BYTE;
}

/* The eight bytes from `position`, the first in the low bits. */
INLINE uint64_t pattern_word(uint64_t position)
{
	unsigned shift = position % 8 * 8;
	uint64_t low = aligned_pattern(position / 8);

	return shift ? low >> shift | aligned_pattern(position / 8 + 1) << (64 - shift) : low;
}

uint8_t pattern_byte(uint64_t position)
{
	return pattern_word(position);
}

uint64_t pattern_value(uint64_t position)
{
	return htole64(pattern_word(position));
}

UNWATCHED void fill_pattern(void *bytes, size_t size, uint64_t origin)
{
	volatile uint8_t *to = bytes;
	size_t at = 0;

	for (; at + 8 <= size; at += 8)
		*(loose_word *)(to + at) = htole64(pattern_word(origin + at));
	for (; at < size; at++)
		to[at] = pattern_word(origin + at);
}

UNWATCHED void fill_blank(void *bytes, size_t size)
{
	volatile uint8_t *to = bytes;
	size_t at = 0;

	for (; at + 8 <= size; at += 8)
		*(loose_word *)(to + at) = BLANK * EVERY_BYTE;
	for (; at < size; at++)
		to[at] = BLANK;
}

static _Noreturn void differs(size_t at, size_t size, uint8_t found, uint8_t expected)
{
	peer_fail("byte %zu of %zu is 0x%02x%s, not 0x%02x%s", at, size, found,
		  found == BLANK ? " (blank)" : "", expected, expected == BLANK ? " (blank)" : "");
}

/* A mismatch is reported from the value first read, since the device may still be writing. */
INLINE void compare_word(size_t at, size_t size, uint64_t found, uint64_t expected)
{
	if (found != expected) {
		unsigned shift = __builtin_ctzll(found ^ expected) / 8 * 8;

		differs(at + shift / 8, size, found >> shift, expected >> shift);
	}
}

UNWATCHED void(expect_pattern)(const void *bytes, size_t size, uint64_t origin)
{
	const volatile uint8_t *from = bytes;
	size_t at = 0;

	for (; at + 8 <= size; at += 8)
		compare_word(at, size, le64toh(*(const loose_word *)(from + at)),
			     pattern_word(origin + at));
	for (; at < size; at++)
		compare_word(at, size, from[at], (uint8_t)pattern_word(origin + at));
}

UNWATCHED void(expect_blank)(const void *bytes, size_t size)
{
	const volatile uint8_t *from = bytes;
	size_t at = 0;

	for (; at + 8 <= size; at += 8)
		compare_word(at, size, le64toh(*(const loose_word *)(from + at)),
			     BLANK * EVERY_BYTE);
	for (; at < size; at++)
		compare_word(at, size, from[at], BLANK);
}

UNWATCHED void(expect_pattern_or_blank)(const void *bytes, size_t size, uint64_t origin)
{
	const volatile uint8_t *from = bytes;

	for (size_t at = 0; at < size; at++) {
		uint8_t found = from[at];

		if (found != BLANK)
			compare_word(at, size, found, (uint8_t)pattern_word(origin + at));
	}
}

UNWATCHED void(expect_same)(const void *bytes, const void *model, size_t size)
{
	const volatile uint8_t *from = bytes, *right = model;
	size_t at = 0;

	for (; at + 8 <= size; at += 8)
		compare_word(at, size, le64toh(*(const loose_word *)(from + at)),
			     le64toh(*(const loose_word *)(right + at)));
	for (; at < size; at++)
		compare_word(at, size, from[at], right[at]);
}

UNWATCHED uint8_t load_byte(const void *byte)
{
	return __atomic_load_n((const uint8_t *)byte, __ATOMIC_ACQUIRE);
}

UNWATCHED uint64_t load_word(const void *word)
{
	return *(const loose_word *)word;
}

UNWATCHED void store_word(void *word, uint64_t value)
{
	*(loose_word *)word = value;
}

void(await_byte)(const void *byte, uint8_t value)
{
	struct peer_patience patience = { 0, 0 };

	/* The tighter the spin, the likelier it is to catch a byte that comes too early. */
	for (unsigned spins = 1; load_byte(byte) != value; spins++) {
		if (spins % 1024 == 0)
			peer_be_patient(&patience, "a byte that a peer writes");
	}
}

size_t page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

static int unmap(void *object)
{
	struct mapping *mapping = object;
	int error = munmap(mapping->start, mapping->size) ? errno : 0;

	free(mapping);
	return error;
}

uint8_t *new_mapping(size_t size, int protection, int flags, int fd)
{
	struct mapping *mapping = expect_created(malloc(sizeof(*mapping)));

	device();
	*mapping = (struct mapping){ mmap(NULL, size, protection, flags, fd, 0), size };
	assert_ptr_not_equal(mapping->start, MAP_FAILED);
	own(mapping, unmap);
	return mapping->start;
}

uint8_t *new_pages(size_t size)
{
	return new_mapping(size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
}

uint8_t *last_page(uint8_t *bytes, size_t size)
{
	return bytes + (size - 1) / page_size() * page_size();
}

static int check_guards(void *object)
{
	struct buffer *buffer = object;

	peer_note("checking the guard bytes around a buffer of %zu bytes", buffer->size);
	expect_blank(buffer->bytes - page_size(), page_size());
	expect_blank(buffer->bytes + buffer->size, page_size());
	free(buffer);
	return 0;
}

struct buffer *new_buffer_in(struct ibv_pd *pd, size_t size, int access)
{
	struct buffer *buffer = expect_created(malloc(sizeof(*buffer)));
	uint8_t *pages = new_pages(size + 2 * page_size());

	fill_blank(pages, size + 2 * page_size());
	*buffer = (struct buffer){ pages + page_size(), size, NULL };
	own(buffer, check_guards);
	buffer->mr = new_mr(pd, buffer->bytes, size, access);
	return buffer;
}

struct buffer *new_buffer(size_t size)
{
	return new_buffer_in(device()->pd, size, FULL_ACCESS);
}

struct buffer *new_pattern_buffer(size_t size, uint64_t origin)
{
	struct buffer *buffer = new_buffer(size);

	fill_pattern(buffer->bytes, size, origin);
	return buffer;
}

struct ibv_sge mr_slice(const struct ibv_mr *mr, size_t offset, size_t length)
{
	return (struct ibv_sge){ (uintptr_t)mr->addr + offset, length, mr->lkey };
}

struct ibv_sge slice(const struct buffer *buffer, size_t offset, size_t length)
{
	return mr_slice(buffer->mr, offset, length);
}

struct ibv_sge whole(const struct buffer *buffer)
{
	return slice(buffer, 0, buffer->size);
}

struct remote remote_of(const struct ibv_mr *mr)
{
	return (struct remote){ (uintptr_t)mr->addr, mr->rkey };
}

struct remote remote_at(struct remote remote, int64_t offset)
{
	return (struct remote){ remote.address + offset, remote.rkey };
}

struct remote trade_remote(int rank, struct remote mine)
{
	struct remote theirs;

	peer_send(rank, &mine, sizeof(mine));
	peer_receive(rank, &theirs, sizeof(theirs));
	return theirs;
}

struct remote(swap_buffers)(const struct buffer *mine)
{
	return trade_remote(peer_rank() ^ 1, remote_of(mine->mr));
}
