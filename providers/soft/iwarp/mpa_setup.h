/*
 * The frames that open an iWARP connection: MPA's request and reply (RFC 5044 7.1), with the read
 * depths and ready-to-receive message of revision 2 (RFC 6581). No I/O.
 */
#ifndef VB_SOFT_IWARP_MPA_SETUP_H
#define VB_SOFT_IWARP_MPA_SETUP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "providers/soft/iwarp/core/fault.h"
#include "providers/soft/iwarp/core/terms.h"

#define MPA_SETUP_HEADER 20U
/* With the four bytes of an enhanced frame. */
#define MPA_SETUP_MAX_DATA 512U
#define MPA_SETUP_MAX (MPA_SETUP_HEADER + MPA_SETUP_MAX_DATA)
/* As a depth: the sender leaves the matter to the programs. */
#define MPA_DEPTH_UNSTATED 0x3fffU

/* The empty messages with which an initiator can say that it is ready to receive. */
enum mpa_ready {
	MPA_READY_SEND = 1 << IWARP_RTR_SEND,
	MPA_READY_WRITE = 1 << IWARP_RTR_WRITE,
	MPA_READY_READ = 1 << IWARP_RTR_READ,
};

struct mpa_setup {
	bool reply;
	bool markers, crc, rejected;
	uint8_t revision;
	/* Only an enhanced frame has the next four. */
	bool enhanced;
	bool peer_to_peer;
	uint8_t ready;
	uint16_t ird, ord;
	/* The program's private data. */
	const uint8_t *data;
	uint16_t length;
};

enum mpa_parse {
	MPA_PARSED,
	MPA_INCOMPLETE,
	MPA_NOT_MPA,
	MPA_BAD_REVISION,
	MPA_BAD_LENGTH,
};

/*
 * Looks at the first `size` bytes of a connection. `wanted` becomes the size of the frame as far as
 * they tell, so a reader never takes a byte of what follows. frame->data points into `bytes`.
 */
enum mpa_parse mpa_setup_parse(const uint8_t *bytes, size_t size, bool reply,
			       struct mpa_setup *frame, size_t *wanted);

/* The private data must fit. Returns the size. */
size_t mpa_setup_build(const struct mpa_setup *frame, uint8_t bytes[MPA_SETUP_MAX]);

/* What a side would like, and the deepest that its device goes. */
struct mpa_wishes {
	bool crc;
	uint16_t ird, ord, max_depth;
};

struct mpa_setup mpa_setup_request(const struct mpa_wishes *own, uint8_t revision);

/* Why no program can accept the request, or NULL. */
const char *mpa_setup_objection(const struct mpa_setup *request);

/* The reply that accepts a request, and that rejects it once `rejected` is set. */
struct mpa_setup mpa_setup_answer(const struct mpa_setup *request, const struct mpa_wishes *own,
				  struct iwarp_terms *terms);

/* Why a reply is unusable, or NULL; and what a Terminate tells the peer, or 0 if none can. */
struct mpa_objection {
	const char *text;
	enum rdmap_fault fault;
};

/* The initiator's view of a reply that accepts. */
struct mpa_objection mpa_setup_conclude(const struct mpa_setup *request,
					const struct mpa_setup *reply, const struct mpa_wishes *own,
					struct iwarp_terms *terms);

#endif
