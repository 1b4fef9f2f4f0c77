/* Scenarios with a connection between two hosts. */
#include <rdma/rdma_verbs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/wire/devices/probe.h"

#define PORT "7471"
/* Enough for the helper to trust the program to poll. */
#define ROUNDS 100

/* Volatile, so that a leak checker finds it. */
static struct rdma_cm_id *volatile listener;
static struct rdma_cm_id *id;
static struct ibv_mr *mr;
static uint64_t words[2];
static bool serving;

static void expect_word(void)
{
	CHECK(!rdma_post_recv(id, NULL, &words[0], sizeof(*words), mr));
}

static void complete(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int taken;

	while (!(taken = ibv_poll_cq(cq, 1, &wc)))
		continue;
	CHECK(taken == 1 && wc.status == IBV_WC_SUCCESS);
}

static void say(uint64_t word)
{
	words[1] = word;
	CHECK(!rdma_post_send(id, NULL, &words[1], sizeof(*words), mr, IBV_SEND_SIGNALED));
	complete(id->send_cq);
}

static void converse(uint64_t first)
{
	for (uint64_t word = first; word < first + ROUNDS; word++) {
		if (!serving)
			say(word);
		complete(id->recv_cq);
		CHECK(words[0] == word);
		expect_word();
		if (serving)
			say(word);
	}
}

static void meet(const char *address)
{
	struct rdma_addrinfo hints = { .ai_flags = serving ? RAI_PASSIVE : 0,
				       .ai_port_space = RDMA_PS_TCP },
			     *found;
	struct ibv_qp_init_attr attr = { .cap = { 2, 2, 1, 1, 0 }, .qp_type = IBV_QPT_RC };

	CHECK(!rdma_getaddrinfo(address, PORT, &hints, &found));
	CHECK(!rdma_create_ep(&id, found, NULL, &attr));
	rdma_freeaddrinfo(found);
	if (serving) {
		listener = id;
		CHECK(!rdma_listen(listener, 1));
		puts("listening");
		CHECK(!rdma_get_request(listener, &id));
	}
	CHECK((mr = rdma_reg_msgs(id, words, sizeof(words))));
	expect_word();
	CHECK(!(serving ? rdma_accept(id, NULL) : rdma_connect(id, NULL)));
}

/* One child just exits, and one first closes the device with all that is in it. */
static void fork_and_lose(bool closing)
{
	pid_t child = fork();
	int status;

	if (!child) {
		CHECK(!closing || !ibv_close_device(id->verbs));
		exit(0);
	}
	CHECK(waitpid(child, &status, 0) == child && !status);
}

/* serve|call ADDRESS: the caller exits on the last word, whose sender must still see success. */
void part(char **arguments)
{
	serving = !strcmp(arguments[0], "serve");
	meet(arguments[1]);
	converse(1);
}

/* serve|call ADDRESS: the connection outlives forked children, and is then left idle. */
void rest(char **arguments)
{
	serving = !strcmp(arguments[0], "serve");
	meet(arguments[1]);
	converse(1);
	fork_and_lose(false);
	fork_and_lose(true);
	converse(1 + ROUNDS);
	printf("resting on %s\n", id->verbs->device->name);
	pause();
}

/* serve|call ADDRESS: an injected fault removes the device inside the caller's first post. */
void unplug(char **arguments)
{
	struct ibv_wc wc;

	serving = !strcmp(arguments[0], "serve");
	meet(arguments[1]);
	if (serving)
		pause();
	UNCANCELLED(CHECK(!rdma_post_send(id, NULL, words, 1, mr, IBV_SEND_SIGNALED)));
	CHECK(ibv_poll_cq(id->send_cq, 1, &wc) == 1 && wc.status == IBV_WC_WR_FLUSH_ERR);
}
