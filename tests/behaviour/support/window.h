/*
 * A memory window on a buffer. The responder's is the subject, and the requester goes through it.
 */
#ifndef VB_TESTS_WINDOW_H
#define VB_TESTS_WINDOW_H

#include "batch.h"
#include "traffic.h"

/* The buffer has this many bytes on each side of the window. */
#define MARGIN ((size_t)104)
#define LENGTH ((size_t)200)
#define WINDOW_RIGHTS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)
#define WINDOW_OPS                                                                                 \
	(IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_SEND_WITH_INV)

#define BIND_ID 7
#define INVALIDATE_ID 8

#define FOR_BOTH_TYPES(function, count)                                                            \
	PEER_CASE(function, type_1, count, IBV_MW_TYPE_1);                                         \
	PEER_CASE(function, type_2, count, IBV_MW_TYPE_2)

struct scene {
	struct endpoint *endpoint;
	/* With no remote rights of its own. The requester's holds the pattern from 0. */
	struct buffer *buffer;
	struct ibv_mw *window;
	/* What the next bind asks for, and the key that the last one gave. */
	struct ibv_mw_bind_info range;
	uint32_t key;
};

/* Each skips the test if the device lacks that type. */
struct ibv_mw *new_window(struct ibv_pd *pd, enum ibv_mw_type type);
struct scene new_scene_of(enum ibv_mw_type type, struct endpoint *endpoint, size_t length);
#define new_scene(type, endpoint) PEER_HERE(new_scene_of(type, endpoint, LENGTH))

/* The next bind of a window of type 2. */
struct work bind_work(struct scene *scene);
/* Returns the posting call's error. */
int try_bind(struct scene *scene);
void bind_window(struct scene *scene, enum ibv_wc_status status);
/* Both: binds, and returns the other peer's window. */
struct remote open_windows(struct scene *scene);
/* By a local invalidation, or for type 1 by an empty bind. */
void close_window(struct scene *scene);

/* Both: the requester writes the window's length. Only success changes any byte. */
void expect_write(const struct scene *scene, struct remote remote, enum ibv_wc_status status);

#define bind_window(...) PEER_HERE(bind_window(__VA_ARGS__))
#define open_windows(scene) PEER_HERE(open_windows(scene))
#define close_window(scene) PEER_HERE(close_window(scene))
#define expect_write(...) PEER_HERE(expect_write(__VA_ARGS__))

#endif
