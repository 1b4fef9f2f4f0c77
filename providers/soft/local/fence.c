#include "providers/soft/local/fence.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "providers/soft/local/node.h"

bool local_fence_enrol(void)
{
	return !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED, 0, 0);
}

void local_fence_senders(void)
{
	int saved_errno = errno;

	if (!local_node.enrolled || !syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL_EXPEDITED, 0, 0))
		return;
	/* A seccomp filter has come since. No store stays in a CPU's buffer this long. */
	for (uint64_t until = vb_now() + VB_MILLISECOND; vb_now() < until;)
		vb_cpu_relax();
	errno = saved_errno;
}
