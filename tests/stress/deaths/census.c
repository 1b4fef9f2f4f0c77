#include "census.h"

#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "party.h"
#include "tests/lib/peer.h"

/* More than the quarantine of keys and a block of QP numbers, and than that of event channels. */
#define MANY_OBJECTS 300
#define MANY_CHANNELS 1100
/* malloc() keeps a record for each thread from that thread's first call, and rounds blocks up. */
#define HEAP_OF_THREAD 720

static const char *const names[] = { "descriptors", "threads",	    "mappings",
				     "heap bytes",  "fabric files", "fabric bytes" };

/* A sanitizer's allocator takes the place of the C library's, and maps memory as it pleases. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

/* An XRC request for a dead process's SRQ goes to its sender's own, by rings that then stay. */
static void connect_to_self(struct ibv_pd *pd, struct ibv_qp_init_attr init)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = 1,
				    .path_mtu = IBV_MTU_256 };
	struct ibv_port_attr port;
	struct ibv_qp *qp;

	init.qp_type = IBV_QPT_UC;
	qp = ibv_create_qp(pd, &init);
	if (!qp || ibv_query_port(pd->context, 1, &port) ||
	    ibv_modify_qp(qp, &attr,
			  IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS))
		peer_fail("cannot make a QP: %m");
	attr.qp_state = IBV_QPS_RTR;
	attr.dest_qp_num = qp->qp_num;
	attr.ah_attr = (struct ibv_ah_attr){ .dlid = port.lid, .port_num = 1 };
	if (ibv_modify_qp(qp, &attr,
			  IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				  IBV_QP_RQ_PSN) ||
	    ibv_destroy_qp(qp))
		peer_fail("cannot connect a QP to itself: %m");
}

void census_prepare(struct ibv_pd *pd, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC
	};
	struct ibv_buf *buf;

	for (int i = 0; i < MANY_OBJECTS; i++) {
		struct ibv_mr *mr = ibv_reg_mr(pd, &attr, 1, 0);
		struct ibv_qp *qp = ibv_create_qp(pd, &attr);

		if (!mr || !qp || ibv_dereg_mr(mr) || ibv_destroy_qp(qp))
			peer_fail("cannot make and destroy an MR and a QP: %m");
	}
	if (run.link == LOCAL)
		connect_to_self(pd, attr);
	for (int i = 0; i < MANY_CHANNELS; i++) {
		struct rdma_event_channel *channel = rdma_create_event_channel();

		if (!channel)
			peer_fail("rdma_create_event_channel: %m");
		rdma_destroy_event_channel(channel);
	}
	/* Shareable memory keeps a record for each power of two. */
	for (size_t size = 1; size < 2 * ARENA_BYTES; size *= 2) {
		if (!ibv_alloc_buf(pd, size, &buf))
			peer_fail("ibv_alloc_buf: %m");
		ibv_free_buf(buf);
	}
}

static long count_entries(const char *path, long *bytes)
{
	DIR *directory = opendir(path);
	struct stat status;
	long count = 0;

	if (!directory)
		peer_fail("cannot list %s: %m", path);
	for (struct dirent *entry; (entry = readdir(directory));) {
		if (entry->d_name[0] == '.')
			continue;
		count++;
		/*
		 * These are sparse. Ports are chosen at random, and the others' records take turns.
		 */
		if (!strcmp(entry->d_name, "ports") || !strcmp(entry->d_name, "registry") ||
		    !strncmp(entry->d_name, "xrc-", 4))
			continue;
		if (bytes && !fstatat(dirfd(directory), entry->d_name, &status, 0))
			*bytes += 512 * status.st_blocks;
	}
	closedir(directory);
	return count;
}

static long count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[512];
	long count = 0;

	if (!maps)
		peer_fail("cannot read the mappings: %m");
	while (fgets(line, sizeof(line), maps))
		count += !__sanitizer_get_current_allocated_bytes || strchr(line, '/');
	fclose(maps);
	return count;
}

static long count_heap(void)
{
	struct mallinfo2 heap;

	if (__sanitizer_get_current_allocated_bytes)
		return (long)__sanitizer_get_current_allocated_bytes();
	heap = mallinfo2();
	return (long)(heap.uordblks + heap.hblkhd);
}

struct census census_take(void)
{
	const char *fabric = getenv("VERBENA_FABRIC");
	struct census census = { 0 };
	long *counts = census.counts;

	if (!fabric)
		peer_fail("VERBENA_FABRIC must name a directory for this run alone");
	counts[DESCRIPTORS] = count_entries("/proc/self/fd", NULL);
	counts[THREADS] = count_entries("/proc/self/task", NULL);
	counts[MAPPINGS] = count_mappings();
	counts[FABRIC_FILES] = count_entries(fabric, &counts[FABRIC_BYTES]);
	counts[HEAP_BYTES] = count_heap();
	return census;
}

bool census_exceeds(const struct census *now, const struct census *before)
{
	for (int i = 0; i < HOLDINGS; i++) {
		long slack = i == HEAP_BYTES ? HEAP_OF_THREAD * before->counts[THREADS] : 0;

		if (now->counts[i] > before->counts[i] + slack)
			return true;
	}
	return false;
}

void census_print(FILE *to, const struct census *now, const struct census *before)
{
	for (int i = 0; i < HOLDINGS; i++)
		fprintf(to, "%s: %ld, from %ld\n", names[i], now->counts[i], before->counts[i]);
}
