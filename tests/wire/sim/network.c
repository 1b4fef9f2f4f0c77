#include "network.h"

#include <stdlib.h>

/* In nanoseconds. Roughly what a veth pair costs when it carries packets singly. */
#define CALL_COST 2000
#define SEND_COST 1200
#define RECEIVE_COST 700

#define BATCH 64
#define READS_KEPT 64U
#define LONGEST_STALL (2 * VB_MILLISECOND)

struct datagram {
	struct vb_list node;
	uint64_t arrival;
	struct roce_packet packet;
	uint8_t bytes[];
};

static struct side {
	/* In order of arrival. */
	struct vb_list inbox;
	uint32_t queued;
	uint64_t alarm;
	uint64_t jammed_until;
	uint64_t link_free_at;
	/* For each QP, one more than the PSN of its latest sequence NAK. */
	uint32_t naked[RIG_QPS];
	/* The latest read requests that it sent. */
	struct roce_packet reads[READS_KEPT];
	uint32_t read_count;
} sides[2];

struct rig_host hosts[2];
struct weather weather;
struct network_counts network_counts;
static uint64_t state;

void seed_random(uint64_t seed)
{
	state = seed << 32;
}

uint64_t draw(uint64_t bound)
{
	uint64_t value = ++state * 0x9e3779b97f4a7c15;

	value = (value ^ value >> 32) * 0x9e3779b97f4a7c15;
	value = (value ^ value >> 29) * 0x9e3779b97f4a7c15;
	return (value ^ value >> 32) % bound;
}

bool chance(uint32_t thousandths)
{
	return thousandths && draw(1000) < thousandths;
}

static void enqueue(struct side *to, const uint8_t *bytes, uint32_t size, uint64_t arrival)
{
	struct datagram *datagram;
	struct roce_packet packet;
	struct vb_list *before = to->inbox.prev;

	if (weather.capacity && to->queued >= weather.capacity) {
		network_counts.overflowed++;
		return;
	}
	datagram = malloc(sizeof(*datagram) + size);
	CHECK(datagram);
	memcpy(datagram->bytes, bytes, size);
	CHECK(roce_parse(&packet, datagram->bytes, size));
	datagram->packet = packet;
	if (datagram->packet.length && chance(weather.damage))
		datagram->bytes[datagram->packet.payload - datagram->bytes] ^= 1;
	datagram->arrival = arrival;
	while (before != &to->inbox &&
	       vb_container_of(before, struct datagram, node)->arrival > arrival)
		before = before->prev;
	vb_list_append(before->next, &datagram->node);
	to->queued++;
}

static bool rxe_would_not_say(struct side *from, const struct roce_packet *packet)
{
	uint32_t *naked = &from->naked[packet->qp_num % RIG_QPS];
	bool repeated = *naked == packet->psn + 1;

	if (packet->opcode != ROCE_ACKNOWLEDGE)
		return false;
	if (packet->syndrome != ROCE_NAK_SEQUENCE)
		return packet->syndrome == ROCE_ACK_MOST_CREDITS;
	*naked = packet->psn + 1;
	return repeated;
}

/* Whether `rest` asks for the end of `read`. Another read may end at the same address. */
static bool resumes(const struct roce_packet *rest, const struct roce_packet *read)
{
	uint64_t skipped = (rest->psn - read->psn) & ROCE_24_BITS;

	if (rest->qp_num != read->qp_num || !skipped ||
	    rest->address + rest->dma_length != read->address + read->dma_length)
		return false;
	for (uint32_t mtu = 256; mtu <= 4096; mtu *= 2) {
		if (rest->address == read->address + skipped * mtu)
			return rest->dma_length;
	}
	return false;
}

/* Once rxe has repeated a read from some packet on, it ignores a request for any before that. */
static bool rxe_would_ignore(struct side *from, const struct roce_packet *packet)
{
	if (packet->opcode != ROCE_READ_REQUEST)
		return false;
	for (uint32_t i = 0; i < vb_min(from->read_count, READS_KEPT); i++) {
		if (resumes(&from->reads[i], packet))
			return true;
	}
	from->reads[from->read_count++ % READS_KEPT] = *packet;
	return false;
}

/* Mostly a few packets' time, and now and then long enough to outlast a retransmission. */
static uint64_t detour(void)
{
	return draw(chance(100) ? 3 * VB_MILLISECOND : 20 * VB_MICROSECOND);
}

void rig_emit(struct rig_host *host, const uint8_t *bytes, uint32_t size, uint32_t index)
{
	int from = host != hosts;
	struct roce_packet packet;
	uint64_t arrival;

	CHECK(roce_parse(&packet, bytes, size) && packet.traits);
	host->now += SEND_COST + (index ? 0 : CALL_COST);
	network_counts.packets[from]++;
	network_counts.flushes[from] += !index;
	if (weather.terse &&
	    (rxe_would_not_say(&sides[from], &packet) || rxe_would_ignore(&sides[from], &packet)))
		return;
	if (weather.cut[from] || chance(weather.loss) ||
	    (weather.loses && weather.loses(from, &packet))) {
		network_counts.lost++;
		return;
	}
	sides[from].link_free_at =
		vb_max(sides[from].link_free_at, host->now) + size * weather.byte_time;
	arrival = sides[from].link_free_at + weather.latency;
	if (chance(weather.duplication)) {
		network_counts.duplicated++;
		enqueue(&sides[!from], bytes, size, arrival + detour());
	}
	if (chance(weather.reordering)) {
		network_counts.reordered++;
		arrival += detour();
	}
	enqueue(&sides[!from], bytes, size, arrival);
}

static struct datagram *first_in(struct side *side)
{
	return side->queued ? vb_list_first(&side->inbox, struct datagram, node) : NULL;
}

static struct datagram *dequeue(struct side *side)
{
	struct datagram *datagram = first_in(side);

	side->inbox.next = datagram->node.next;
	side->inbox.next->prev = &side->inbox;
	side->queued--;
	return datagram;
}

void network_start(uint32_t window)
{
	for (int i = 0; i < 2; i++) {
		while (sides[i].queued)
			free(dequeue(&sides[i]));
		sides[i] = (struct side){ .alarm = VB_NEVER };
		vb_list_init(&sides[i].inbox);
		rig_start(&hosts[i], (uint8_t)(i + 1), window);
	}
	weather = (struct weather){ .latency = 3 * VB_MICROSECOND, .receive_cost = RECEIVE_COST };
	network_counts = (struct network_counts){ 0 };
}

void network_connect(struct ibv_qp *qps[2], enum ibv_qp_type type, struct ibv_qp_attr attr)
{
	for (int i = 0; i < 2; i++)
		qps[i] = rig_create_qp(&hosts[i], type);
	for (int i = 0; i < 2; i++) {
		uint32_t psn = attr.sq_psn;

		attr.ah_attr = rig_address(&hosts[!i]);
		attr.dest_qp_num = qps[!i]->qp_num;
		rig_connect(qps[i], attr);
		attr.sq_psn = attr.rq_psn;
		attr.rq_psn = psn;
	}
}

void network_alarm(int side, uint64_t delay)
{
	sides[side].alarm = vb_min(sides[side].alarm, hosts[side].now + delay);
}

static uint64_t next_turn(int i)
{
	const struct rig_host *host = &hosts[i];
	struct side *side = &sides[i];
	uint64_t at = vb_min(side->alarm, (uint64_t)host->timers.earliest);

	if (side->queued)
		at = vb_min(at, first_in(side)->arrival);
	if (host->woken)
		at = vb_min(at, host->full ? side->jammed_until : host->now + VB_MICROSECOND);
	return vb_max(at, host->now);
}

static void receive(int i)
{
	struct side *side = &sides[i];
	struct datagram *batch[BATCH];
	struct roce_packet packets[BATCH];
	uint32_t count = 0;

	for (; count < BATCH && side->queued && first_in(side)->arrival <= hosts[i].now; count++) {
		batch[count] = dequeue(side);
		packets[count] = batch[count]->packet;
	}
	if (!count)
		return;
	hosts[i].now += CALL_COST + count * weather.receive_cost;
	rig_deliver(&hosts[i], &hosts[!i].device.port.gids[0], packets, count);
	while (count)
		free(batch[--count]);
}

int network_step(void)
{
	int i = next_turn(1) < next_turn(0);
	struct rig_host *host = &hosts[i];
	struct side *side = &sides[i];

	if (next_turn(i) == VB_NEVER)
		return -1;
	host->now = next_turn(i);
	if (chance(weather.stall)) {
		host->now += draw(LONGEST_STALL);
		return network_step();
	}
	if (chance(weather.jam))
		side->jammed_until = host->now + draw(LONGEST_STALL);
	host->full = host->now < side->jammed_until;
	if (side->alarm <= host->now)
		side->alarm = VB_NEVER;
	receive(i);
	rig_serve(host, true);
	return i;
}

struct ibv_wc network_await(struct ibv_qp *qp)
{
	struct ibv_wc wc;

	while (!ibv_poll_cq(qp->send_cq, 1, &wc))
		CHECK(network_step() >= 0 && hosts[0].now < 100 * VB_SECOND);
	return wc;
}
