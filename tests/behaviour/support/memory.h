/*
 * Registered buffers, and contents that show every byte that is missed, misplaced or stray.
 *
 * All data is cut from one endless pattern, and named by its position there, its `origin`. No byte
 * of the pattern equals BLANK, which fills whatever should stay untouched.
 *
 * A device's accesses are ordered with a test's through other processes, which TSan cannot see. So
 * tests reach memory that a device uses only through these functions, which TSan does not watch.
 */
#ifndef VB_TESTS_MEMORY_H
#define VB_TESTS_MEMORY_H

#include "device.h"

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

#define BLANK 0xee
/* Origins far enough apart for any message. */
#define PATTERN(n) ((uint64_t)(n) << 32)

#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define FULL_ACCESS (IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS)

uint8_t pattern_byte(uint64_t position);
/* Eight bytes, as load_word() would give them. */
uint64_t pattern_value(uint64_t position);
void fill_pattern(void *bytes, size_t size, uint64_t origin);
void fill_blank(void *bytes, size_t size);
void expect_pattern(const void *bytes, size_t size, uint64_t origin);
void expect_blank(const void *bytes, size_t size);
/* For a transfer that was cut short: each byte has either arrived or been left alone. */
void expect_pattern_or_blank(const void *bytes, size_t size, uint64_t origin);
void expect_same(const void *bytes, const void *model, size_t size);

uint8_t load_byte(const void *byte);
uint64_t load_word(const void *word);
void store_word(void *word, uint64_t value);
/* Spins, with no verbs call, until a byte has that value. */
void await_byte(const void *byte, uint8_t value);

size_t page_size(void);
/* mmap(), undone at the test's end. */
uint8_t *new_mapping(size_t size, int protection, int flags, int fd);
uint8_t *new_pages(size_t size);
/* Of page-aligned memory. */
uint8_t *last_page(uint8_t *bytes, size_t size);

struct buffer {
	/* Page-aligned, with unregistered guard bytes on both sides that its destruction checks. */
	uint8_t *bytes;
	size_t size;
	struct ibv_mr *mr;
};

/* Blank, and registered with FULL_ACCESS. */
struct buffer *new_buffer(size_t size);
struct buffer *new_pattern_buffer(size_t size, uint64_t origin);
struct buffer *new_buffer_in(struct ibv_pd *pd, size_t size, int access);

/* What a peer needs to reach a buffer. */
struct remote {
	uint64_t address;
	uint64_t rkey;
};

struct ibv_sge mr_slice(const struct ibv_mr *mr, size_t offset, size_t length);
struct ibv_sge slice(const struct buffer *buffer, size_t offset, size_t length);
struct ibv_sge whole(const struct buffer *buffer);
struct remote remote_of(const struct ibv_mr *mr);
struct remote remote_at(struct remote remote, int64_t offset);
/* Gives that peer our region, and returns its own. */
struct remote trade_remote(int rank, struct remote mine);
/* The same with the partner. */
struct remote swap_buffers(const struct buffer *mine);

#define expect_pattern(...) PEER_HERE(expect_pattern(__VA_ARGS__))
#define expect_blank(...) PEER_HERE(expect_blank(__VA_ARGS__))
#define expect_pattern_or_blank(...) PEER_HERE(expect_pattern_or_blank(__VA_ARGS__))
#define expect_same(...) PEER_HERE(expect_same(__VA_ARGS__))
#define await_byte(...) PEER_HERE(await_byte(__VA_ARGS__))
#define swap_buffers(mine) PEER_HERE(swap_buffers(mine))

#endif
