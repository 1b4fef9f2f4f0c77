#include "providers/soft/iwarp/mpa_setup.h"

#include <string.h>

#include "common/compiler.h"
#include "providers/soft/iwarp/core/fpdu.h"

#define KEY_SIZE 16U
#define ENHANCED_SIZE 4U

enum {
	FLAGS_AT = KEY_SIZE,
	REVISION_AT,
	LENGTH_AT,
};

enum {
	FLAG_MARKERS = 0x80,
	FLAG_CRC = 0x40,
	FLAG_REJECTED = 0x20,
	FLAG_ENHANCED = 0x10,
};

/* RFC 6581 9.1: the flags A and B lie above the IRD, and C and D above the ORD. */
enum {
	IRD_PEER_TO_PEER = 0x8000,
	IRD_READY_SEND = 0x4000,
	ORD_READY_WRITE = 0x8000,
	ORD_READY_READ = 0x4000,
	DEPTH_MASK = 0x3fff,
};

static const char *key_of(bool reply)
{
	return reply ? "MPA ID Rep Frame" : "MPA ID Req Frame";
}

static void take_enhanced_part(struct mpa_setup *frame)
{
	uint32_t ird = fpdu_get16(frame->data), ord = fpdu_get16(frame->data + 2);

	frame->peer_to_peer = ird & IRD_PEER_TO_PEER;
	if (frame->peer_to_peer)
		frame->ready = ((ird & IRD_READY_SEND) ? MPA_READY_SEND : 0) |
			       ((ord & ORD_READY_WRITE) ? MPA_READY_WRITE : 0) |
			       ((ord & ORD_READY_READ) ? MPA_READY_READ : 0);
	frame->ird = ird & DEPTH_MASK;
	frame->ord = ord & DEPTH_MASK;
	frame->data += ENHANCED_SIZE;
	frame->length -= ENHANCED_SIZE;
}

enum mpa_parse mpa_setup_parse(const uint8_t *bytes, size_t size, bool reply,
			       struct mpa_setup *frame, size_t *wanted)
{
	*wanted = MPA_SETUP_HEADER;
	if (memcmp(bytes, key_of(reply), vb_min(size, (size_t)KEY_SIZE)) != 0)
		return MPA_NOT_MPA;
	if (size < MPA_SETUP_HEADER)
		return MPA_INCOMPLETE;
	*frame = (struct mpa_setup){
		.reply = reply,
		.markers = bytes[FLAGS_AT] & FLAG_MARKERS,
		.crc = bytes[FLAGS_AT] & FLAG_CRC,
		.rejected = reply && (bytes[FLAGS_AT] & FLAG_REJECTED),
		.revision = bytes[REVISION_AT],
		.enhanced = bytes[REVISION_AT] == 2 && (bytes[FLAGS_AT] & FLAG_ENHANCED),
		.data = bytes + MPA_SETUP_HEADER,
		.length = (uint16_t)fpdu_get16(bytes + LENGTH_AT),
	};
	if (frame->revision != 1 && frame->revision != 2)
		return MPA_BAD_REVISION;
	/* Linux's siw keeps the flag in a rejection that has nothing after the header. */
	if (frame->rejected && frame->length < ENHANCED_SIZE)
		frame->enhanced = false;
	if (frame->length > MPA_SETUP_MAX_DATA ||
	    (frame->enhanced && frame->length < ENHANCED_SIZE))
		return MPA_BAD_LENGTH;
	*wanted += frame->length;
	if (size < *wanted)
		return MPA_INCOMPLETE;
	if (frame->enhanced)
		take_enhanced_part(frame);
	return MPA_PARSED;
}

static void put_enhanced_part(const struct mpa_setup *frame, uint8_t *bytes)
{
	fpdu_put16(bytes, frame->ird | (frame->peer_to_peer ? IRD_PEER_TO_PEER : 0) |
				  ((frame->ready & MPA_READY_SEND) ? IRD_READY_SEND : 0));
	fpdu_put16(bytes + 2, frame->ord |
				      ((frame->ready & MPA_READY_WRITE) ? ORD_READY_WRITE : 0) |
				      ((frame->ready & MPA_READY_READ) ? ORD_READY_READ : 0));
}

size_t mpa_setup_build(const struct mpa_setup *frame, uint8_t bytes[MPA_SETUP_MAX])
{
	unsigned extra = frame->enhanced ? ENHANCED_SIZE : 0;

	memcpy(bytes, key_of(frame->reply), KEY_SIZE);
	bytes[FLAGS_AT] = (frame->markers ? FLAG_MARKERS : 0) | (frame->crc ? FLAG_CRC : 0) |
			  (frame->rejected ? FLAG_REJECTED : 0) |
			  (frame->enhanced ? FLAG_ENHANCED : 0);
	bytes[REVISION_AT] = frame->revision;
	fpdu_put16(bytes + LENGTH_AT, extra + frame->length);
	if (frame->enhanced)
		put_enhanced_part(frame, bytes + MPA_SETUP_HEADER);
	if (frame->length)
		memcpy(bytes + MPA_SETUP_HEADER + extra, frame->data, frame->length);
	return MPA_SETUP_HEADER + extra + frame->length;
}

struct mpa_setup mpa_setup_request(const struct mpa_wishes *own, uint8_t revision)
{
	struct mpa_setup request = { .crc = own->crc, .revision = revision };

	if (revision == 1)
		return request;
	request.enhanced = request.peer_to_peer = true;
	request.ready = MPA_READY_WRITE | MPA_READY_READ;
	request.ird = own->ird;
	request.ord = own->ord;
	return request;
}

const char *mpa_setup_objection(const struct mpa_setup *request)
{
	return request->markers ? "it demands MPA markers, which this device does not send" : NULL;
}

/* Of those offered, the one that costs the least. */
static enum iwarp_rtr choose_rtr(unsigned offered)
{
	if (offered & MPA_READY_WRITE)
		return IWARP_RTR_WRITE;
	if (offered & MPA_READY_READ)
		return IWARP_RTR_READ;
	return (offered & MPA_READY_SEND) ? IWARP_RTR_SEND : IWARP_RTR_NONE;
}

/* RFC 6581 9.1: it is the initiator that gives way, if the reply asks for more than it offered. */
static struct iwarp_terms settle_depths(const struct mpa_setup *peer, const struct mpa_wishes *own)
{
	struct iwarp_terms terms = { .initiator = peer->reply, .ird = own->ird, .ord = own->ord };

	if (peer->enhanced && peer->ird != MPA_DEPTH_UNSTATED)
		terms.ord = vb_min(own->ord, peer->ird);
	if (peer->reply && peer->enhanced && peer->ord != MPA_DEPTH_UNSTATED)
		terms.ird = vb_max(own->ird, peer->ord);
	return terms;
}

struct mpa_setup mpa_setup_answer(const struct mpa_setup *request, const struct mpa_wishes *own,
				  struct iwarp_terms *terms)
{
	struct mpa_setup reply = { .reply = true,
				   .revision = request->revision,
				   .enhanced = request->enhanced,
				   .peer_to_peer = request->peer_to_peer };

	*terms = settle_depths(request, own);
	reply.crc = terms->crc = request->crc || own->crc;
	if (!request->enhanced)
		return reply;
	/* A responder that is offered nothing names what it would take. */
	if (request->peer_to_peer) {
		terms->rtr = choose_rtr(request->ready) ?: IWARP_RTR_WRITE;
		reply.ready = 1U << terms->rtr;
	}
	if (terms->rtr == IWARP_RTR_READ && !terms->ird)
		terms->ird = 1;
	reply.ird = request->ord == MPA_DEPTH_UNSTATED ? MPA_DEPTH_UNSTATED : terms->ird;
	reply.ord = request->ird == MPA_DEPTH_UNSTATED ? MPA_DEPTH_UNSTATED : terms->ord;
	return reply;
}

static struct mpa_objection object(enum rdmap_fault fault, const char *text)
{
	return (struct mpa_objection){ text, fault };
}

struct mpa_objection mpa_setup_conclude(const struct mpa_setup *request,
					const struct mpa_setup *reply, const struct mpa_wishes *own,
					struct iwarp_terms *terms)
{
	*terms = settle_depths(reply, own);
	terms->crc = request->crc || reply->crc;
	terms->rtr = choose_rtr(request->ready & reply->ready);
	if (reply->markers)
		return object(0, mpa_setup_objection(reply));
	if (reply->revision > request->revision)
		return object(0, "it answered with a later MPA revision than it was asked for");
	if (reply->enhanced && reply->ord != MPA_DEPTH_UNSTATED && reply->ord > own->max_depth)
		return object(FAULT_IRD,
			      "it would have more reads under way than this device takes");
	if (reply->peer_to_peer && !terms->rtr)
		return object(FAULT_RTR,
			      "it takes none of the ready-to-receive messages that were offered");
	return object(0, NULL);
}
