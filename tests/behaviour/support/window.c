#define PEER_HELPER
#include "window.h"

static int destroy_window(void *window)
{
	return ibv_dealloc_mw(window);
}

struct ibv_mw *new_window(struct ibv_pd *pd, enum ibv_mw_type type)
{
	unsigned needed = type == IBV_MW_TYPE_1
				  ? IBV_DEVICE_MEM_WINDOW
				  : IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B;

	if (!(device()->attr.device_cap_flags & needed))
		peer_skip("the device has no windows of type %d", type);
	return own(expect_created(ibv_alloc_mw(pd, type)), destroy_window);
}

struct scene new_scene_of(enum ibv_mw_type type, struct endpoint *endpoint, size_t length)
{
	struct buffer *buffer = new_buffer_in(device()->pd, length + 2 * MARGIN,
					      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	struct ibv_mw *window = new_window(device()->pd, type);

	if (is_requester())
		fill_pattern(buffer->bytes, buffer->size, 0);
	return (struct scene){
		.endpoint = endpoint,
		.buffer = buffer,
		.window = window,
		.range = { buffer->mr, (uintptr_t)buffer->bytes + MARGIN, length, WINDOW_RIGHTS },
		.key = window->rkey,
	};
}

struct work bind_work(struct scene *scene)
{
	scene->key = ibv_inc_rkey(scene->key);
	return (struct work){ .opcode = IBV_WR_BIND_MW,
			      .id = BIND_ID,
			      .window = scene->window,
			      .key = scene->key,
			      .range = scene->range };
}

int try_bind(struct scene *scene)
{
	struct ibv_mw_bind bind = { BIND_ID, IBV_SEND_SIGNALED, scene->range };
	int error;

	if (scene->window->type == IBV_MW_TYPE_2) {
		struct work work = bind_work(scene);

		return try_post(scene->endpoint, &work);
	}
	error = ibv_bind_mw(scene->endpoint->qp, scene->window, &bind);
	scene->key = scene->window->rkey;
	return error;
}

void(bind_window)(struct scene *scene, enum ibv_wc_status status)
{
	struct ibv_wc wc;

	if (status == IBV_WC_MW_BIND_ERR && device_differs(ENDS_FAIL_TOGETHER)) {
		peer_barrier();
		if (!is_requester())
			status = status_without_peer(scene->endpoint);
	}
	expect_ok(try_bind(scene));
	wc = expect_send_status(scene->endpoint, BIND_ID, status);
	if (status == IBV_WC_SUCCESS)
		assert_int_equal(wc.opcode, IBV_WC_BIND_MW);
}

struct remote(open_windows)(struct scene *scene)
{
	bool zero_based = scene->range.mw_access_flags & IBV_ACCESS_ZERO_BASED;

	bind_window(scene, IBV_WC_SUCCESS);
	return trade_remote(peer_rank() ^ 1,
			    (struct remote){ zero_based ? 0 : scene->range.addr, scene->key });
}

void(close_window)(struct scene *scene)
{
	uint64_t length = scene->range.length;

	if (scene->window->type == IBV_MW_TYPE_2) {
		perform(scene->endpoint, IBV_WR_LOCAL_INV, .id = INVALIDATE_ID, .key = scene->key);
		return;
	}
	scene->range.length = 0;
	bind_window(scene, IBV_WC_SUCCESS);
	scene->range.length = length;
}

void(expect_write)(const struct scene *scene, struct remote remote, enum ibv_wc_status status)
{
	size_t length = scene->buffer->size - 2 * MARGIN;
	uint8_t *bytes = scene->buffer->bytes;

	peer_barrier();
	if (is_requester()) {
		post(scene->endpoint, IBV_WR_RDMA_WRITE, .local = slice(scene->buffer, 0, length),
		     .remote = remote);
		expect_send_status(scene->endpoint, 0, status);
		if (status == IBV_WC_SUCCESS)
			await_delivery(scene->endpoint);
	}
	peer_barrier();
	if (is_requester())
		return;
	if (status == IBV_WC_SUCCESS) {
		expect_pattern(bytes + MARGIN, length, 0);
		fill_blank(bytes + MARGIN, length);
	} else if (length > MEDIUM && device_differs(WRITES_ARE_CHECKED_IN_PIECES)) {
		fill_blank(bytes + MARGIN, length);
	}
	expect_blank(bytes, scene->buffer->size);
}
