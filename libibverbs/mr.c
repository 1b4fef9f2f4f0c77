/* Memory regions. Every way to register one becomes a struct ibv_mr_init_attr. */
#include "libibverbs/core.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

#define DEFINED_MASK ((IBV_REG_MR_MASK_BUF << 1) - 1)

int vb_check_access(const char *call, unsigned int access)
{
	unsigned int writes = access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);

	if (writes && !(access & IBV_ACCESS_LOCAL_WRITE))
		return vb_fail(EINVAL, "%s: access has %s, which needs IBV_ACCESS_LOCAL_WRITE too",
			       call,
			       writes & IBV_ACCESS_REMOTE_WRITE ? "IBV_ACCESS_REMOTE_WRITE"
								: "IBV_ACCESS_REMOTE_ATOMIC");
	return vb_check_flags(call, "access", access, VB_ACCESS_ALLOWED);
}

static int check_source(const char *call, struct ibv_pd *pd, const struct ibv_mr_init_attr *attr)
{
	bool by_address = attr->comp_mask & IBV_REG_MR_MASK_ADDR;
	bool by_fd = attr->comp_mask & IBV_REG_MR_MASK_FD;

	if (by_address == by_fd)
		return vb_fail(EINVAL,
			       "%s: comp_mask must have one of IBV_REG_MR_MASK_ADDR and "
			       "IBV_REG_MR_MASK_FD, and has %s",
			       call, by_fd ? "both" : "neither");
	if (!by_fd && (attr->comp_mask & IBV_REG_MR_MASK_FD_OFFSET))
		return vb_fail(EINVAL, "%s: IBV_REG_MR_MASK_FD_OFFSET needs IBV_REG_MR_MASK_FD",
			       call);
	if (attr->comp_mask & IBV_REG_MR_MASK_DMAH)
		return vb_fail(EOPNOTSUPP, "%s: %s has no DMA handles", call,
			       pd->context->device->name);
	if (!(attr->comp_mask & IBV_REG_MR_MASK_BUF))
		return 0;
	if (by_fd)
		return vb_fail(EINVAL, "%s: IBV_REG_MR_MASK_BUF needs IBV_REG_MR_MASK_ADDR", call);
	return vb_check_buffer(call, attr->buf, pd, attr->addr, attr->length);
}

static struct ibv_mr_init_attr normalise(const struct ibv_mr_init_attr *given)
{
	struct ibv_mr_init_attr attr = {
		.length = given->length,
		.access = given->access & VB_ACCESS_KNOWN,
		.comp_mask = IBV_REG_MR_MASK_IOVA,
		.fd = -1,
	};

	if (given->comp_mask & IBV_REG_MR_MASK_ADDR) {
		attr.comp_mask |= IBV_REG_MR_MASK_ADDR;
		attr.addr = given->addr;
		attr.iova = (uintptr_t)attr.addr;
	} else {
		attr.comp_mask |= IBV_REG_MR_MASK_FD | IBV_REG_MR_MASK_FD_OFFSET;
		attr.fd = given->fd;
		if (given->comp_mask & IBV_REG_MR_MASK_FD_OFFSET)
			attr.fd_offset = given->fd_offset;
		attr.iova = attr.fd_offset;
	}
	if (given->comp_mask & IBV_REG_MR_MASK_IOVA)
		attr.iova = given->iova;
	return attr;
}

static int check_end(const char *call, const char *field, uint64_t start, size_t length,
		     uint64_t highest)
{
	if (length > highest - start)
		return vb_fail(EINVAL, "%s: %s 0x%" PRIx64 " plus length %zu wraps around", call,
			       field, start, length);
	return 0;
}

static struct ibv_mr *register_mr(const char *call, struct ibv_pd *pd,
				  const struct ibv_mr_init_attr *mr_init_attr)
{
	struct ibv_mr_init_attr attr;
	struct ibv_mr *mr = NULL;
	int error = vb_require(call, pd) ?: vb_require(call, mr_init_attr);

	error = error ?: vb_check_flags(call, "comp_mask", mr_init_attr->comp_mask, DEFINED_MASK);
	error = error ?: vb_check_access(call, mr_init_attr->access);
	error = error ?: check_source(call, pd, mr_init_attr);
	if (error)
		return vb_as_pointer(error, NULL);

	attr = normalise(mr_init_attr);
	error = check_end(call, "addr", (uintptr_t)attr.addr, attr.length, UINTPTR_MAX);
	error = error ?: check_end(call, "offset", attr.fd_offset, attr.length, UINT64_MAX);
	/* The last byte may have the highest iova. */
	if (attr.iova + attr.length)
		error = error ?: check_end(call, "iova", attr.iova, attr.length, UINT64_MAX);
	error = error ?: vb_invoke(call, pd->context, mr.reg, pd, &attr, &mr);
	if (error)
		return vb_as_pointer(error, NULL);

	mr->context = pd->context;
	mr->pd = pd;
	mr->addr = attr.addr ?: (void *)(uintptr_t)attr.fd_offset;
	mr->length = attr.length;
	return mr;
}

struct ibv_mr *ibv_reg_mr_ex(struct ibv_pd *pd, struct ibv_mr_init_attr *mr_init_attr)
{
	return register_mr(__func__, pd, mr_init_attr);
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	struct ibv_mr_init_attr attr = {
		.comp_mask = IBV_REG_MR_MASK_ADDR | IBV_REG_MR_MASK_IOVA,
		.addr = addr,
		.length = length,
		.iova = iova,
		.access = access,
	};

	/* The header sends both calls here: name the one that the program wrote. */
	return register_mr(iova == (uintptr_t)addr ? "ibv_reg_mr" : "ibv_reg_mr_iova", pd, &attr);
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			       int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				 int fd, int access)
{
	struct ibv_mr_init_attr attr = {
		.comp_mask = IBV_REG_MR_MASK_FD | IBV_REG_MR_MASK_FD_OFFSET | IBV_REG_MR_MASK_IOVA,
		.fd = fd,
		.fd_offset = offset,
		.length = length,
		.iova = iova,
		.access = access,
	};

	return register_mr(__func__, pd, &attr);
}

struct ibv_mr *ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr, size_t length,
			      int access)
{
	struct ibv_mr_init_attr attr = {
		.comp_mask = IBV_REG_MR_MASK_BUF | IBV_REG_MR_MASK_ADDR,
		.buf = buf,
		.addr = addr,
		.length = length,
		.access = access,
	};

	return register_mr(__func__, pd, &attr);
}

static struct ibv_mr *alloc_null_mr(struct ibv_pd *pd)
{
	struct ibv_mr *mr = NULL;
	int error = vb_invoke("ibv_alloc_null_mr", pd->context, mr.alloc_null, pd, &mr);

	if (error)
		return vb_as_pointer(error, NULL);
	mr->context = pd->context;
	mr->pd = pd;
	mr->addr = NULL;
	mr->length = SIZE_MAX;
	return mr;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	int error = vb_require(__func__, mr);

	return vb_as_errno(error ?: vb_invoke(__func__, mr->context, mr.dereg, mr));
}

static int check_change(const char *call, struct ibv_mr *mr, int flags, struct ibv_pd *pd,
			const struct ibv_mr_init_attr *attr)
{
	int error = vb_check_range(call, "flags", flags, 1, IBV_REREG_MR_FLAGS_SUPPORTED);

	error = error ?: vb_require(call, pd) ?: vb_check_owner_as(call, mr->context, pd, "pd");
	error = error ?: vb_check_access(call, attr->access);
	if (!error && (flags & IBV_REREG_MR_CHANGE_TRANSLATION) && !attr->length)
		error = vb_fail(EINVAL, "%s: length is 0", call);
	/* Left to the kernel, this would cost the program its region. */
	if (!error && (flags & IBV_REREG_MR_CHANGE_TRANSLATION) && attr->length != SIZE_MAX)
		error = vb_require(call, attr->addr);
	return error ?: check_end(call, "addr", (uintptr_t)attr->addr, attr->length, UINTPTR_MAX);
}

int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		 int access)
{
	enum ibv_rereg_mr_err_code verdict = IBV_REREG_MR_ERR_INPUT;
	bool moves = flags & IBV_REREG_MR_CHANGE_TRANSLATION;
	struct ibv_mr_init_attr attr;
	int error = vb_require(__func__, mr) ?: vb_needs(__func__, mr->context, mr.rereg);

	if (vb_as_errno(error))
		return verdict;
	attr = (struct ibv_mr_init_attr){
		.comp_mask = IBV_REG_MR_MASK_ADDR,
		.addr = moves ? addr : mr->addr,
		.length = moves ? length : mr->length,
		.access = flags & IBV_REREG_MR_CHANGE_ACCESS ? access : 0,
	};
	if (!(flags & IBV_REREG_MR_CHANGE_PD))
		pd = mr->pd;
	error = check_change(__func__, mr, flags, pd, &attr);
	attr = normalise(&attr);
	error = error ?: vb_invoke(__func__, mr->context, mr.rereg, mr, flags, pd, &attr, &verdict);
	if (vb_as_errno(error))
		return verdict;
	mr->pd = pd;
	mr->addr = attr.addr;
	mr->length = attr.length;
	return 0;
}

static int advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		     struct ibv_sge *sg_list, uint32_t num_sge)
{
	const char *call = "ibv_advise_mr";
	int error = vb_needs(call, pd->context, mr.advise) ?: vb_require(call, sg_list);

	error = error ?: vb_check_range(call, "num_sge", num_sge, 1, UINT32_MAX);
	error = error ?: vb_check_flags(call, "flags", flags, IBV_ADVISE_MR_FLAG_FLUSH);
	if (!error && advice > IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		error = vb_fail(EOPNOTSUPP, "%s: advice %u is unknown", call, advice);
	error = error
			?: vb_invoke(call, pd->context, mr.advise, pd, advice, flags, sg_list,
				     num_sge);
	return vb_as_errno(error);
}

void vb_offer_mr(struct verbs_context *verbs)
{
	verbs->reg_mr_ex = ibv_reg_mr_ex;
	verbs->advise_mr = advise_mr;
	verbs->alloc_null_mr = alloc_null_mr;
}
