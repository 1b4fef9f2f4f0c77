#include "providers/soft/net/guard.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/address_space.h"
#include "common/memcheck.h"
#include "libibverbs/forking.h"
#include "providers/soft/buffers.h"

/* 0 until it is needed, and -1 where the process may not copy from itself. */
static _Atomic pid_t self;

static void forget_self(void)
{
	atomic_store_explicit(&self, 0, memory_order_relaxed);
}

__attribute__((constructor)) static void watch_forks(void)
{
	static struct vb_fork_watcher watcher = { .in_child = forget_self };

	vb_watch_forks(&watcher);
}

bool net_guard_probe(const void *registered, size_t length, bool write)
{
	uintptr_t where;

	return !length ||
	       vb_range_populate((uintptr_t)registered, length, write, &where) == VB_RANGE_OK;
}

/* Returns 0, EFAULT, or ENOSYS if the call is not to be had. */
static int copy_within(long call, const struct iovec *local, int local_count,
		       const struct iovec *remote, int remote_count, size_t length)
{
	pid_t pid = atomic_load_explicit(&self, memory_order_relaxed);
	long moved;

	if (vb_unlikely(!pid)) {
		pid = vb_under_memcheck() ? -1 : getpid();
		atomic_store_explicit(&self, pid, memory_order_relaxed);
	}
	if (vb_unlikely(pid < 0))
		return ENOSYS;
	moved = syscall(call, (long)pid, local, (long)local_count, remote, (long)remote_count, 0L);
	if (vb_likely(moved == (long)length))
		return 0;
	if (moved >= 0 || errno == EFAULT)
		return EFAULT;
	if (errno != ENOMEM)
		atomic_store_explicit(&self, -1, memory_order_relaxed);
	return ENOSYS;
}

/*
 * The kernel pins the "remote" side, part by part, and copies to or from the "local" one as for any
 * system call. Not all memory can be pinned, so the verdict comes with registered memory as the
 * local side; but a run of packets goes much faster the other way round.
 */
static int through_kernel(bool store, const struct iovec *registered, int registered_count,
			  const struct iovec *parts, int count, size_t length)
{
	if (count > registered_count &&
	    !copy_within(store ? SYS_process_vm_writev : SYS_process_vm_readv, parts, count,
			 registered, registered_count, length))
		return 0;
	return copy_within(store ? SYS_process_vm_readv : SYS_process_vm_writev, registered,
			   registered_count, parts, count, length);
}

bool net_guard_store(void *registered, const struct iovec *parts, int count, bool last)
{
	size_t length = soft_parts_size(parts, count);
	struct soft_buffers target;
	int error = ENOSYS;

	if (!length)
		return true;
	target.count = 1;
	target.parts[0] = (struct iovec){ registered, length };
	if (last)
		soft_buffers_split_tail(&target, (uintptr_t)registered + length, parts[count - 1]);
	if (SOFT_PARTS_LAND_IN_ORDER || !last)
		error = through_kernel(true, target.parts, target.count, parts, count, length);
	if (error != ENOSYS)
		return !error;
	if (!net_guard_probe(registered, length, true))
		return false;
	soft_store_tail_last(registered, parts, length);
	return true;
}

bool net_guard_load(const struct iovec *parts, int count, const void *registered)
{
	const struct iovec source = { (void *)registered, soft_parts_size(parts, count) };
	int error;

	if (!source.iov_len)
		return true;
	error = through_kernel(false, &source, 1, parts, count, source.iov_len);
	if (error != ENOSYS)
		return !error;
	if (!net_guard_probe(registered, source.iov_len, false))
		return false;
	soft_load(parts, count, registered);
	return true;
}
