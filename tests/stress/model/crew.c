/*
 * Random verbs from several threads in each of three processes, against a model.
 *
 * A crew is one worker of each process, joined by five connections. It plays rounds, each a script
 * for every connection. Crews do not wait for each other, so one's setting up and tearing down
 * falls in the midst of the others' traffic. The seed fixes the scripts, but not the timing.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "end.h"
#include "tests/behaviour/support/events.h"
#include "tests/behaviour/support/hosts.h"
#include "tests/behaviour/support/xrc.h"

#define MAX_CREWS 3
#define CONNECTIONS 5
#define ROUNDS 70
#define COMMON_BYTES ((TARGET_BYTES / ZONE_GUARD + 3) * ZONE_GUARD)

/* How a worker waits for completions in a round. */
enum habit {
	POLLS,
	NAPS,
	SLEEPS_ON_DESCRIPTOR,
	SLEEPS_IN_CALL,
	HABITS
};

static struct board {
	/* The pipes between peers, which connecting on iWARP uses, serve one crew at a time. */
	pthread_mutex_t pipes;
	struct {
		pthread_barrier_t barrier;
		/* By the round's parity, since one end may start the next while the other reads. */
		struct notice notices[2][CONNECTIONS][2];
		struct entrance entrances[RANKS];
		_Alignas(ZONE_GUARD) uint8_t common[CONNECTIONS][2][COMMON_BYTES];
	} crews[MAX_CREWS];
} * board;

static unsigned rounds;

/* Before the peers are forked. */
__attribute__((constructor)) static void map_board(void)
{
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
}

static void clear_board(void)
{
	pthread_barrierattr_t barrier;
	pthread_mutexattr_t mutex;

	assert_ptr_not_equal(board, MAP_FAILED);
	pthread_mutexattr_init(&mutex);
	pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
	expect_ok(pthread_mutex_init(&board->pipes, &mutex));
	pthread_barrierattr_init(&barrier);
	pthread_barrierattr_setpshared(&barrier, PTHREAD_PROCESS_SHARED);
	for (int crew = 0; crew < MAX_CREWS; crew++)
		expect_ok(pthread_barrier_init(&board->crews[crew].barrier, &barrier, RANKS));
}

static void meet_crew(const struct worker *worker)
{
	pthread_barrier_wait(&board->crews[worker->crew].barrier);
}

static void add_ends(struct worker *worker)
{
	static const int ranks[CONNECTIONS][2] = {
		{ 0, 1 }, { 1, 2 }, { 2, 0 }, { 1, 0 }, { 2, 2 }
	};

	for (int connection = 0; connection < CONNECTIONS; connection++) {
		for (int side = 0; side < 2; side++) {
			struct end *end;

			if ((ranks[connection][side] + worker->crew) % RANKS != peer_rank())
				continue;
			end = &worker->ends[worker->end_count++];
			end->worker = worker;
			end->connection = connection;
			end->side = side;
			end->peer_rank = (ranks[connection][!side] + worker->crew) % RANKS;
			end->common = board->crews[worker->crew].common[connection][side];
			end->scripts = random_stream(
				(rounds * MAX_CREWS + worker->crew) * CONNECTIONS + connection);
			script_init(&end->script,
				    !device_is_iwarp() && !on_one_host(peer_rank(), end->peer_rank),
				    connection + worker->crew);
		}
	}
}

static void open_entrance(struct worker *worker, struct entrance *entrance)
{
	void *common = board->crews[worker->crew].common;
	struct ibv_srq *stale = new_xrc_srq(worker->domain, device()->pd, worker->cqs[0], 1, 1);
	struct ibv_mr *mr = new_mr(device()->pd, common, sizeof(board->crews->common), FULL_ACCESS);

	expect_ok(ibv_get_srq_num(stale, &entrance->stale_srq_num));
	destroy(stale);
	entrance->stale_rkey = mr->rkey;
	destroy(mr);
	entrance->rkey =
		new_mr(device()->pd, common, sizeof(board->crews->common), FULL_ACCESS)->rkey;
	shared_queue_open(&worker->xrc, new_xrc_srq(worker->domain, device()->pd, worker->cqs[0],
						    SHARED_BUFFERS, 2));
	expect_ok(ibv_get_srq_num(worker->xrc.srq, &entrance->srq_num));
}

static void open_worker(struct worker *worker, int crew, struct ibv_xrcd *domain)
{
	worker->crew = crew;
	worker->whims = random_stream(crew * RANKS + peer_rank());
	worker->channel = new_channel();
	worker->cqs[0] = new_cq(CQ_ENTRIES, worker->channel);
	worker->cqs[1] = new_cq(CQ_ENTRIES, worker->channel);
	worker->other_pd = new_pd();
	shared_queue_open(&worker->shared, new_srq(device()->pd, SHARED_BUFFERS, 2));
	worker->domain = domain;
	worker->entrances = board->crews[crew].entrances;
	if (domain)
		open_entrance(worker, &board->crews[crew].entrances[peer_rank()]);
	add_ends(worker);
}

static void close_worker(struct worker *worker)
{
	worker_for_each_end(worker, end)
		end_close(end);
	shared_queue_close(&worker->shared);
	if (worker->domain)
		shared_queue_close(&worker->xrc);
}

static void connect_ends(struct worker *worker)
{
	bool talks = device_is_iwarp();

	if (talks && !peer_rank())
		pthread_mutex_lock(&board->pipes);
	meet_crew(worker);
	worker_for_each_end(worker, end)
		qps_connect(end);
	meet_crew(worker);
	if (talks && !peer_rank())
		pthread_mutex_unlock(&board->pipes);
}

static bool refill_shared_queues(struct worker *worker)
{
	return shared_queue_post(&worker->shared) || shared_queue_post(&worker->xrc);
}

static void post_first_receives(struct worker *worker)
{
	worker->shared.level = 1 + random_size(&worker->whims, 5);
	worker->xrc.level = worker->domain ? 1 + random_size(&worker->whims, 5) : 0;
	worker_for_each_end(worker, end) {
		/* On iWARP a message waits only a second, which a loaded machine may not meet. */
		bool all = end->script.iwarp || !is_reliable(&end->script);

		/* A message that is cut short holds a buffer until its end has stopped. */
		if (terms_of(end)->shares_receives)
			shared_queue_of(end)->level += all ? SHARED_BUFFERS : !!end->script.trouble;
		qps_get_ready(end);
		for (uint64_t count = all || whim(end, 2) ? MAX_STEPS : whim(end, 4); count;
		     count--)
			receives_post(end);
	}
	while (refill_shared_queues(worker))
		;
}

static void dispatch(struct worker *worker, struct ibv_cq *cq, const struct ibv_wc *wc)
{
	bool receive = wc->wr_id & RECEIVE_ID;

	worker_for_each_end(worker, end) {
		const struct endpoint *endpoint = receive ? end->receiver : end->sender;

		if (endpoint->self.qp_num != wc->qp_num)
			continue;
		if (cq != worker->cqs[receive ? terms_of(end)->recv_cq : terms_of(end)->send_cq])
			end_fail(end, "a completion came on the wrong CQ");
		(receive ? receives_complete : requests_complete)(end, wc);
		return;
	}
	end_fail(worker->ends, "a completion came for QP 0x%x, which is not this worker's",
		 wc->qp_num);
}

static bool poll_cqs(struct worker *worker)
{
	bool any = false;

	for (int i = 0; i < 2; i++) {
		struct ibv_wc wcs[16];
		int count = ibv_poll_cq(worker->cqs[i], 1 + random_below(&worker->whims, 16), wcs);

		assert_in_range(count, 0, 16);
		for (int at = 0; at < count; at++)
			dispatch(worker, worker->cqs[i], &wcs[at]);
		any |= count;
	}
	return any;
}

static bool awaits_completion(const struct end *end)
{
	return end->now.sends.retired < outbound(end)->count || receives_are_awaited(end);
}

static bool has_control_to_do(const struct end *end)
{
	return end->now.paused || end->now.held ||
	       (is_interruption(own_trouble(end)) && !end->now.interrupted);
}

static bool all_done(struct worker *worker)
{
	bool all = true;

	worker_for_each_end(worker, end) {
		end->mine->sent_all = end->now.sends.retired == outbound(end)->count;
		end->mine->done = !awaits_completion(end) && !has_control_to_do(end);
		all &= end->mine->done;
	}
	return all;
}

/* Only if a completion is sure to come, so that a lost event is a hang. */
static bool may_sleep(struct worker *worker)
{
	bool sure = false;

	worker_for_each_end(worker, end) {
		if (has_control_to_do(end))
			return false;
		sure |= !end->script.trouble && !inbound(end)->leaky && awaits_completion(end);
	}
	return sure;
}

static void sleep_for_event(struct worker *worker, enum habit habit)
{
	struct ibv_cq *cq;
	void *context;

	arm(worker->cqs[0]);
	arm(worker->cqs[1]);
	if (poll_cqs(worker))
		return;
	if (habit == SLEEPS_ON_DESCRIPTOR)
		assert_true(is_readable(worker->channel->fd, -1));
	expect_ok(ibv_get_cq_event(worker->channel, &cq, &context));
	assert_true(cq == context && (cq == worker->cqs[0] || cq == worker->cqs[1]));
	ibv_ack_cq_events(cq, 1);
	worker->tally[SLEEPS]++;
}

static bool take_turn(struct worker *worker, bool idle)
{
	bool worked = false;

	worker_for_each_end(worker, end) {
		bool posted = requests_post(end);

		for (uint64_t count = 1 + whim(end, 4); count; count--)
			posted |= receives_post(end);
		if (posted && !whim(end, 12))
			control_meddle(end);
		worked |= posted;
		worked |= control_step(end, idle);
	}
	worked |= poll_cqs(worker);
	return refill_shared_queues(worker) || worked;
}

static void run_traffic(struct worker *worker)
{
	enum habit habit = random_below(&worker->whims, HABITS);

	for (unsigned idle = 0; !all_done(worker);) {
		if (take_turn(worker, idle))
			idle = 0;
		else if (habit >= SLEEPS_ON_DESCRIPTOR && may_sleep(worker))
			sleep_for_event(worker, habit);
		else if (++idle > (habit == NAPS ? 1 : 100))
			usleep(idle > 1000 ? 1000 : random_below(&worker->whims, 150));
	}
}

static void play_round(struct worker *worker)
{
	worker_for_each_end(worker, end) {
		struct notice *notices =
			board->crews[worker->crew].notices[worker->round % 2][end->connection];

		end->mine = &notices[end->side];
		end->theirs = &notices[!end->side];
		end_prepare(end);
	}
	post_first_receives(worker);
	connect_ends(worker);
	run_traffic(worker);
	meet_crew(worker);

	worker_for_each_end(worker, end) {
		if (end->script.disconnects)
			control_stop(end);
	}
	while (poll_cqs(worker))
		;
	shared_queue_check(&worker->shared);
	shared_queue_check(&worker->xrc);
	worker_for_each_end(worker, end)
		end_conclude(end);
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	for (; worker->round < rounds; worker->round++)
		play_round(worker);
	meet_crew(worker);
	close_worker(worker);
	return NULL;
}

/* Workers wait without limit, also inside the library. This is their bound. */
static void await_worker(struct worker *worker, pthread_t thread)
{
	unsigned round = worker->round;
	uint64_t since = peer_now_ms();

	while (pthread_tryjoin_np(thread, NULL)) {
		peer_sleep_ms(20);
		if (round != worker->round) {
			round = worker->round;
			since = peer_now_ms();
		}
		if (peer_now_ms() - since < PEER_WAIT_MS)
			continue;
		worker_for_each_end(worker, end)
			end_describe(end);
		/* So that the other peers describe theirs. */
		peer_sleep_ms(500);
		peer_fail("a round has not ended after %d ms", PEER_WAIT_MS);
	}
}

static void print_tally(const struct worker *worker)
{
	static const char *const names[TALLIES] = {
		"requests",    "bytes", "refusals", "flushes",	 "torn",
		"sleeps",      "uc",	"ud",	    "crossings", "multicasts",
		"resumptions", "xrc",	"detours",  "windowed",	 "invalidations",
	};

	for (int i = 0; i < TALLIES; i++)
		printf("%s %" PRIu64 "%c", names[i], worker->tally[i],
		       i + 1 < TALLIES ? ' ' : '\n');
}

static void verbs_match_the_model(int crews)
{
	struct worker *workers = new_memory(crews * sizeof(*workers));
	pthread_t threads[MAX_CREWS];
	struct ibv_xrcd *domain;

	require_software_device("operations take effect in order");
	rounds = scaled(ROUNDS * MAX_CREWS / crews);
	if (!peer_rank())
		clear_board();
	flows_prepare();
	domain = device_has_xrc() ? open_domain(new_shared_file(), O_CREAT) : NULL;
	make_non_blocking(device()->context->async_fd);
	for (int crew = 0; crew < crews; crew++)
		open_worker(&workers[crew], crew, domain);
	peer_barrier();

	for (int crew = 0; crew < crews; crew++)
		expect_ok(pthread_create(&threads[crew], NULL, work, &workers[crew]));
	for (int crew = 0; crew < crews; crew++) {
		await_worker(&workers[crew], threads[crew]);
		print_tally(&workers[crew]);
	}
}

/* Alone in its process, a worker has no other thread's polling to make up for a lost wake-up. */
PEER_CASE(verbs_match_the_model, one_thread, RANKS, 1);
PEER_CASE(verbs_match_the_model, three_threads, RANKS, 3);
