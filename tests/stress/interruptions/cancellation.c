/*
 * A thread whose cancellation is pending goes on until it would block, and leaves nothing behind.
 */
#include <dirent.h>

#include "errand.h"

static void *run_errands(void *finished)
{
	pthread_cancel(pthread_self());
	for (unsigned round = 0; round < scaled(20); round++)
		errand(round);
	*(bool *)finished = true;
	pthread_testcancel();
	return NULL;
}

static void run_until_cancelled(void *(*function)(void *), void *argument)
{
	pthread_t thread;
	void *result;

	expect_ok(pthread_create(&thread, NULL, function, argument));
	expect_ok(pthread_join(thread, &result));
	assert_ptr_equal(result, PTHREAD_CANCELED);
}

PEER_TEST(no_other_call_is_a_cancellation_point, 2)
{
	bool finished = false;

	run_until_cancelled(run_errands, &finished);
	assert_true(finished);
}

static int count_descriptors(void)
{
	DIR *listing = expect_created(opendir("/proc/self/fd"));
	int count = 0;

	while (readdir(listing))
		count++;
	closedir(listing);
	return count;
}

static void *create_endpoint(void *info)
{
	struct rdma_cm_id *id;

	pthread_cancel(pthread_self());
	rdma_create_ep(&id, info, NULL, NULL);
	return NULL;
}

/* The program has no id yet to destroy. */
PEER_TEST(rdma_create_ep_undoes_itself, 1)
{
	struct sockaddr_in address = address_of(peer_rank(), htons(7471));
	struct rdma_addrinfo info = { .ai_port_space = RDMA_PS_TCP,
				      .ai_dst_addr = (struct sockaddr *)&address };
	struct rdma_cm_id *id;
	int before;

	expect_zero(rdma_create_ep(&id, &info, NULL, NULL));
	before = count_descriptors();
	run_until_cancelled(create_endpoint, &info);
	assert_int_equal(count_descriptors(), before);
	rdma_destroy_ep(id);
}
