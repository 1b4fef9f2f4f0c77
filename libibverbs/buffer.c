/* Buffers from ibv_alloc_buf(): whole pages, which are the provider's or else ordinary ones. */
#include <stdlib.h>
#include <sys/mman.h>

#include "libibverbs/core.h"

struct ibv_buf {
	const struct ibv_pd *pd;
	struct vb_pages pages;
	size_t size;
};

static bool find_pages(struct ibv_context *context, size_t size, struct vb_pages *pages)
{
	const struct vb_mr_ops *ops = &vb_context_of(context)->ops->mr;

	if (ops->alloc_pages && ops->alloc_pages(context, size, pages))
		return true;
	pages->start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return pages->start != MAP_FAILED;
}

void *ibv_alloc_buf(struct ibv_pd *pd, size_t size, struct ibv_buf **buf)
{
	int error = vb_require(__func__, pd) ?: vb_require(__func__, buf);
	struct ibv_buf *handle;

	if (!error && !size)
		error = vb_fail(EINVAL, "%s: size is 0", __func__);
	if (error)
		return vb_as_pointer(error, NULL);
	handle = calloc(1, sizeof(*handle));
	if (!handle || !find_pages(pd->context, size, &handle->pages)) {
		error = vb_fail(ENOMEM, "%s: cannot allocate %zu bytes: %m", __func__, size);
		free(handle);
		return vb_as_pointer(error, NULL);
	}
	handle->pd = pd;
	handle->size = size;
	*buf = handle;
	return handle->pages.start;
}

void ibv_free_buf(struct ibv_buf *buf)
{
	if (!buf)
		return;
	if (buf->pages.release)
		buf->pages.release(buf->pages.owner, buf->pages.start);
	munmap(buf->pages.start, buf->size);
	free(buf);
}

int ibv_export_buf_dmabuf_fd(struct ibv_buf *buf)
{
	int error = vb_require(__func__, buf);

	error = error ?: vb_fail(ENODATA, "%s: the buffer is not backed by a dma-buf", __func__);
	return vb_as_minus_one(error);
}

int vb_check_buffer(const char *call, const struct ibv_buf *buf, const struct ibv_pd *pd,
		    const void *addr, size_t length)
{
	int error = vb_require(call, buf);
	uintptr_t offset;

	if (error)
		return error;
	if (buf->pd != pd)
		return vb_fail(EINVAL, "%s: buf was allocated for another PD", call);
	offset = (uintptr_t)addr - (uintptr_t)buf->pages.start;
	if (offset > buf->size || length > buf->size - offset)
		return vb_fail(EINVAL, "%s: %zu bytes at %p are not within buf, %zu bytes at %p",
			       call, length, addr, buf->size, buf->pages.start);
	return 0;
}
