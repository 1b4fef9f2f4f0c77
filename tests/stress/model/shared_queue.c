/*
 * An SRQ of a worker's. Which QP takes a buffer is open, but they are taken in order, and each
 * once.
 */
#include <inttypes.h>

#include "end.h"

#define GAP 64
#define STRIDE (SHARED_LONGEST + 2 * GAP)

/* Every other one is in two pieces. */
static struct place place_of(uint64_t number)
{
	uint32_t start = number % SHARED_BUFFERS * STRIDE;
	uint32_t first = number % 2 ? 1 + scramble(number) % 3000 : SHARED_LONGEST;

	return (struct place){
		.pieces = { { start, first }, { start + first + GAP, SHARED_LONGEST - first } },
		.count = 1 + number % 2,
	};
}

void shared_queue_open(struct shared_queue *queue, struct ibv_srq *srq)
{
	struct zone *zone = &queue->zone;

	queue->srq = srq;
	zone_open(zone, SHARED_BUFFERS * STRIDE, peer_rank() == 1);
	zone_use(zone, zone->capacity);
	queue->mr = new_mr(device()->pd, zone->bytes, zone->used, IBV_ACCESS_LOCAL_WRITE);
}

static void expect_unspoilt(struct flaw flaw)
{
	if (flaw.found)
		peer_fail("seed %" PRIu64 ": an SRQ's memory was written outside every message: a "
			  "byte is 0x%02x",
			  options.seed, flaw.is);
}

void shared_queue_close(struct shared_queue *queue)
{
	destroy(queue->srq);
	destroy(queue->mr);
	for (uint64_t number = queue->completed; number < queue->posted; number++) {
		struct place place = place_of(number);

		expect_unspoilt(place_check(&queue->zone, &place, NULL, 0, NOTHING));
		place_fill(&queue->zone, &place, BLANK);
	}
	expect_unspoilt(zone_check_blank(&queue->zone));
	zone_close(&queue->zone);
}

bool shared_queue_post(struct shared_queue *queue)
{
	unsigned slot = queue->posted % SHARED_BUFFERS;
	struct place place = place_of(queue->posted);
	struct ibv_sge list[MAX_PIECES];
	struct ibv_recv_wr *bad, request = { .wr_id = RECEIVE_ID | queue->posted,
					     .sg_list = list,
					     .num_sge = place.count };

	if (queue->posted - queue->completed >= queue->level || queue->busy[slot])
		return false;
	expect_unspoilt(bytes_check_blank(queue->zone.bytes + slot * STRIDE, STRIDE));
	place_fill(&queue->zone, &place, UNSET);
	place_list(&queue->zone, &place, queue->mr->lkey, list);
	expect_ok(ibv_post_srq_recv(queue->srq, &request, &bad));
	queue->busy[slot] = true;
	queue->posted++;
	return true;
}

struct place shared_queue_take(struct end *end, uint64_t number)
{
	struct shared_queue *queue = shared_queue_of(end);

	if (number >= queue->posted || number + SHARED_BUFFERS < queue->posted ||
	    !queue->busy[number % SHARED_BUFFERS] || number < end->now.next_shared)
		end_fail(end, "the SRQ's receive %" PRIu64 " completed out of turn", number);
	queue->busy[number % SHARED_BUFFERS] = false;
	queue->completed++;
	end->now.next_shared = number + 1;
	if (queue->taken <= number)
		queue->taken = number + 1;
	return place_of(number);
}

void shared_queue_check(const struct shared_queue *queue)
{
	if (queue->taken != queue->completed)
		peer_fail("seed %" PRIu64 ": an SRQ gave out %" PRIu64 " receives, but %" PRIu64
			  " completed",
			  options.seed, queue->taken, queue->completed);
}
