/* MPA's request and reply, read in pieces as a socket gives them, and the terms that follow. */
#include <stdlib.h>
#include <string.h>

#include "providers/soft/iwarp/mpa_setup.h"
#include "tests/fuzz/frame/fuzz.h"

/* An input is these, and then the peer's bytes. */
enum {
	MODE,
	PIECE,
	IRD,
	ORD,
	PREFIX
};

#define AWAITS_REPLY 1
#define WANTS_CRC 2
#define ASKED_REVISION_1 4
#define MAX_DEPTH 128

static void seed(const struct mpa_setup *frame)
{
	uint8_t input[PREFIX + MPA_SETUP_MAX] = { frame->reply, 7, 4, 4 };

	fuzz_seed(input, PREFIX + mpa_setup_build(frame, input + PREFIX));
}

void fuzz_seeds(void)
{
	static const uint8_t data[MPA_SETUP_MAX_DATA - 4];
	const struct mpa_wishes own = { true, 8, 8, MAX_DEPTH };

	for (uint8_t revision = 1; revision <= 2; revision++) {
		struct mpa_setup request = mpa_setup_request(&own, revision);
		struct mpa_setup reply =
			mpa_setup_answer(&request, &own, &(struct iwarp_terms){ 0 });

		seed(&request);
		seed(&reply);
		request.data = reply.data = data;
		request.length = reply.length = sizeof(data);
		reply.rejected = true;
		seed(&request);
		seed(&reply);
	}
}

static bool same(const struct mpa_setup *a, const struct mpa_setup *b)
{
	return a->reply == b->reply && a->markers == b->markers && a->crc == b->crc &&
	       a->rejected == b->rejected && a->revision == b->revision &&
	       a->enhanced == b->enhanced && a->peer_to_peer == b->peer_to_peer &&
	       a->ready == b->ready && a->ird == b->ird && a->ord == b->ord &&
	       a->length == b->length && (!a->length || !memcmp(a->data, b->data, a->length));
}

static void survives_the_wire(const struct mpa_setup *frame)
{
	uint8_t bytes[MPA_SETUP_MAX];
	size_t size = mpa_setup_build(frame, bytes), wanted;
	struct mpa_setup again;

	fuzz_check(mpa_setup_parse(bytes, size, frame->reply, &again, &wanted) == MPA_PARSED);
	fuzz_check(wanted == size && same(frame, &again));
}

static void check_terms(const struct mpa_setup *peer, const struct mpa_wishes *own,
			const struct iwarp_terms *terms)
{
	fuzz_check(terms->initiator == peer->reply);
	fuzz_check(terms->crc == (peer->crc || own->crc));
	fuzz_check(terms->ord <= own->ord && terms->ird >= own->ird && terms->ird <= MAX_DEPTH);
	fuzz_check(!peer->enhanced || terms->ord <= peer->ird);
	fuzz_check((terms->rtr != IWARP_RTR_NONE) == peer->peer_to_peer);
}

static void negotiate(const struct mpa_setup *peer, const uint8_t *input)
{
	const struct mpa_wishes own = { input[MODE] & WANTS_CRC, input[IRD] % (MAX_DEPTH + 1),
					input[ORD] % (MAX_DEPTH + 1), MAX_DEPTH };
	struct iwarp_terms terms;
	struct mpa_setup ours;

	if (peer->reply) {
		ours = mpa_setup_request(&own, (input[MODE] & ASKED_REVISION_1) ? 1 : 2);
		if (peer->rejected || mpa_setup_conclude(&ours, peer, &own, &terms).text)
			return;
		fuzz_check(!peer->markers && peer->revision <= ours.revision);
	} else {
		ours = mpa_setup_answer(peer, &own, &terms);
		fuzz_check(!ours.markers && ours.revision == peer->revision &&
			   ours.crc == terms.crc);
	}
	survives_the_wire(&ours);
	check_terms(peer, &own, &terms);
}

/* Each piece is parsed from a block of just its size, so that a read beyond it is a finding. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	enum mpa_parse verdict = MPA_INCOMPLETE;
	size_t have = 0, wanted = MPA_SETUP_HEADER;

	while (verdict == MPA_INCOMPLETE && PREFIX + have < size) {
		size_t piece = data[PIECE] + 1U;
		struct mpa_setup frame;
		uint8_t *bytes;

		fuzz_check(have < wanted && wanted <= MPA_SETUP_MAX);
		have = have + piece < wanted ? have + piece : wanted;
		have = have < size - PREFIX ? have : size - PREFIX;
		bytes = malloc(have);
		fuzz_check(bytes);
		memcpy(bytes, data + PREFIX, have);
		verdict = mpa_setup_parse(bytes, have, data[MODE] & AWAITS_REPLY, &frame, &wanted);
		if (verdict == MPA_PARSED) {
			fuzz_check(wanted == have && frame.data + frame.length == bytes + have);
			survives_the_wire(&frame);
			negotiate(&frame, data);
		}
		free(bytes);
	}
	return 0;
}
