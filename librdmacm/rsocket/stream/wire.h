/*
 * The stream protocol, as rdma-core speaks it.
 *
 * Each end offers the other pieces of its receive ring, by writing their descriptions into the
 * other's table. Data is written straight into those pieces, in order. Every such write carries a
 * 32-bit message as its immediate data, in network order. On iWARP the message follows in a send
 * of its own, in the sender's order.
 */
#ifndef VB_LIBRDMACM_RSOCKET_STREAM_WIRE_H
#define VB_LIBRDMACM_RSOCKET_STREAM_WIRE_H

#include <endian.h>
#include <linux/types.h>
#include <stdint.h>

#define RS_VERSION 1

enum {
	RS_HELLO_BIG_ENDIAN = 1,
	RS_HELLO_HAS_MAPPINGS = 2,
};

#define RS_OWN_ORDER (__BYTE_ORDER == __BIG_ENDIAN ? RS_HELLO_BIG_ENDIAN : 0)

struct rs_hello_area {
	__be64 address;
	__be32 key, length;
};

/* The private data of a request and of its reply. */
struct rs_hello {
	uint8_t version, flags;
	/* How many messages of data may be sent at first. */
	__be16 credits;
	uint8_t reserved[3];
	/* How many mappings follow the table's pieces; see rs_mapping_count(). */
	uint8_t mapping_code;
	/* The table's length counts its pieces. The first piece stands for the table's first. */
	struct rs_hello_area table, first_piece;
};

/* With AF_IB, a request's hello comes after room for the header that IP's requests have. */
#define RS_IB_PREFIX 36

/* Entries of a table, which the peer writes in the byte order of the table's owner. */
struct rs_piece {
	uint64_t address;
	/* A length of 0 marks an entry that is unused. */
	uint32_t key, length;
};

struct rs_mapping {
	uint64_t offset;
	struct rs_piece piece;
};

_Static_assert(sizeof(struct rs_hello) == 40, "the wire's layout");
_Static_assert(sizeof(struct rs_piece) == 16, "the wire's layout");
_Static_assert(sizeof(struct rs_mapping) == 24, "the wire's layout");

#define RS_PIECES 2
/* Up to 128 a code is the count, and above that it counts in 256s. */
static inline unsigned rs_mapping_count(uint8_t code)
{
	return code <= 128 ? code : (code & 127U) << 8;
}

static inline uint8_t rs_mapping_code(unsigned count)
{
	return (uint8_t)(count <= 128 ? count : 128 | count >> 8);
}

/* A message is a kind, in the top three bits, and a value. */
enum rs_kind {
	/* So many bytes have been written. */
	RS_DATA = 0,
	/* The count, in 16 bits, that the messages of data may reach. A piece may come with it. */
	RS_CREDIT = 4,
	/* The mapping of this index has been written. It spends a credit, as data does. */
	RS_MAPPED = 6,
	RS_CONTROL = 7,
};

enum rs_control {
	/* The sender neither sends nor receives from now on. */
	RS_DISCONNECT = 0,
	/* It sends no more. */
	RS_SHUTDOWN = 2,
};

#define RS_KIND_SHIFT 29
#define RS_VALUE_MASK ((1U << RS_KIND_SHIFT) - 1)

static inline uint32_t rs_word(enum rs_kind kind, uint32_t value)
{
	return (uint32_t)kind << RS_KIND_SHIFT | value;
}

#endif
