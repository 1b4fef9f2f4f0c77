/*
 * One side of some connections, which prints each event and its cause.
 *
 *	cm_party listen|connect ADDRESS PORT [WORD...]
 *
 * ud        look-ups, not connections     hold     stay once established, until disconnected
 * exit      exit once established         reject   refuse requests
 * late      bind 0.2 s before listening   once     close the listener at the first request
 * NUMBER    so many connections           write    hold, after a write with a short time-out
 * gated     answer a request only once the file `gate` exists
 * again     at the end, count the devices and do it all once more
 * hoard=N   answer nothing until N requests have come, and fail if another comes within a second
 */
#include <infiniband/verbena.h>
#include <poll.h>
#include <rdma/rdma_verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TIMEOUT_MS 2000
#define SHORT_ACK_TIMEOUT 12
#define HOARD "hoard="

static char **words;
static struct rdma_cm_id *listener;

static bool asked(const char *word)
{
	for (char **each = words; *each; each++) {
		if (!strcmp(*each, word))
			return true;
	}
	return false;
}

static void must(int result)
{
	if (!result)
		return;
	printf("failed: %s\n", verbena_last_error());
	exit(1);
}

static struct rdma_conn_param *offer(struct rdma_cm_id *id)
{
	static struct rdma_conn_param param = { .retry_count = 7 };
	struct ibv_qp_init_attr attr = { .qp_type = id->qp_type, .cap = { 1, 1, 1, 1, 0 } };
	static struct ibv_cq *cq;

	if (!cq || cq->context != id->verbs)
		cq = ibv_create_cq(id->verbs, 16, NULL, NULL, 0);
	attr.send_cq = attr.recv_cq = cq;
	must(rdma_create_qp(id, NULL, &attr));
	return &param;
}

/* True if the id has come to its end. */
static bool answer(struct rdma_cm_id *id)
{
	if (asked("once")) {
		must(rdma_destroy_id(listener));
		usleep(700000);
	}
	while (asked("gated") && access("gate", F_OK))
		usleep(1000);
	must(asked("reject") ? rdma_reject(id, NULL, 0) : rdma_accept(id, offer(id)));
	return asked("reject") || asked("ud");
}

static bool take_event(struct rdma_event_channel *channel)
{
	struct rdma_cm_event *taken, event;

	must(rdma_get_cm_event(channel, &taken));
	event = *taken;
	printf("%s %d on %s: %s\n", rdma_event_str(event.event), event.status,
	       event.id->verbs ? ibv_get_device_name(event.id->verbs->device) : "nothing",
	       verbena_last_error());
	must(rdma_ack_cm_event(taken));
	switch (event.event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		must(rdma_resolve_route(event.id, TIMEOUT_MS));
		return false;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		if (asked("write"))
			must(rdma_set_option(event.id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT,
					     &(uint8_t){ SHORT_ACK_TIMEOUT }, 1));
		must(rdma_connect(event.id, offer(event.id)));
		return false;
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		return answer(event.id);
	case RDMA_CM_EVENT_ESTABLISHED:
		if (asked("ud") || asked("exit"))
			return true;
		if (asked("write"))
			must(rdma_post_writev(event.id, NULL, NULL, 0, IBV_SEND_SIGNALED, 0, 0));
		else if (!listener && !asked("hold"))
			must(rdma_disconnect(event.id));
		return false;
	default:
		return event.event != RDMA_CM_EVENT_TIMEWAIT_EXIT;
	}
}

static void hoard(struct rdma_event_channel *channel, long count)
{
	struct rdma_cm_event **events = calloc(count, sizeof(void *));

	must(!events);
	for (long i = 0; i < count; i++)
		must(rdma_get_cm_event(channel, &events[i]));
	if (poll(&(struct pollfd){ .fd = channel->fd, .events = POLLIN }, 1, 1000)) {
		printf("more than %ld requests came\n", count);
		exit(1);
	}
	for (long i = 0; i < count; i++) {
		answer(events[i]->id);
		must(rdma_ack_cm_event(events[i]));
	}
	free(events);
}

static void start_listening(struct rdma_cm_id *id, struct sockaddr *address)
{
	must(rdma_bind_addr(id, address));
	puts("bound");
	if (asked("late"))
		usleep(200000);
	must(rdma_listen(id, 8));
	puts("listening");
	listener = id;
}

static void play(int argc, char **argv)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_addrinfo *place;
	long count = 1;

	for (int i = 4; i < argc; i++)
		count = strtol(argv[i], NULL, 10) ?: count;
	must(!channel);
	must(rdma_getaddrinfo(argv[2], argv[3], &(struct rdma_addrinfo){ .ai_flags = RAI_NOROUTE },
			      &place));
	for (long i = 0; i < count && !listener; i++) {
		struct rdma_cm_id *id;

		must(rdma_create_id(channel, &id, NULL, asked("ud") ? RDMA_PS_UDP : RDMA_PS_TCP));
		if (asked("listen"))
			start_listening(id, place->ai_dst_addr);
		else
			must(rdma_resolve_addr(id, NULL, place->ai_dst_addr, TIMEOUT_MS));
	}
	for (int i = 4; i < argc; i++) {
		if (!strncmp(argv[i], HOARD, strlen(HOARD)))
			hoard(channel, strtol(argv[i] + strlen(HOARD), NULL, 10));
	}
	while (count)
		count -= take_event(channel);
	rdma_freeaddrinfo(place);
}

int main(int argc, char **argv)
{
	struct ibv_context **devices;
	int count;

	if (argc < 4)
		return 2;
	setlinebuf(stdout);
	words = argv + 1;
	play(argc, argv);
	if (!asked("again"))
		return 0;
	must(rdma_destroy_id(listener));
	listener = NULL;
	must(!(devices = rdma_get_devices(&count)));
	printf("%d devices\n", count);
	rdma_free_devices(devices);
	play(argc, argv);
	return 0;
}
