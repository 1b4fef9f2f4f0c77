/* The guarded copies: with the cross-process calls, and then with those forbidden. */
#include "providers/soft/net/guard.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/wire/devices/probe.h"

static void forbid_copies(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { sizeof(code) / sizeof(*code), code };

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

static void round_trip(char *memory, size_t length, size_t cut, bool last)
{
	char text[] = "abcdefghijklmnopqrstuvwxyz", back[sizeof(text)] = "";
	const struct iovec from[] = { { text, cut }, { text + cut, length - cut } };
	const struct iovec to[] = { { back, cut }, { back + cut, length - cut } };

	memset(memory - 1, 0, length + 2);
	CHECK(net_guard_store(memory, from, 2, last));
	CHECK(!memcmp(memory, text, length) && !memory[-1] && !memory[length]);
	CHECK(net_guard_load(to, 2, memory) && !memcmp(back, text, length) && !back[length]);
}

/* The pages are writable, read-only and inaccessible. */
static void check_all(char *pages, size_t size)
{
	char bytes[16] = "";
	const struct iovec part = { bytes, sizeof(bytes) };

	for (size_t offset = 8; offset < 16; offset++) {
		for (size_t length = 0; length <= 20; length++) {
			for (size_t cut = 0; cut <= length; cut++) {
				round_trip(pages + offset, length, cut, true);
				round_trip(pages + offset, length, cut, false);
			}
		}
	}
	CHECK(!net_guard_store(pages + size - 8, &part, 1, true));
	CHECK(!net_guard_store(pages + size, &part, 1, false));
	CHECK(net_guard_load(&part, 1, pages + size));
	CHECK(!net_guard_load(&part, 1, pages + 2 * size - 8));
	CHECK(net_guard_probe(pages, 2 * size, false) && !net_guard_probe(pages, 2 * size, true));
}

int main(void)
{
	size_t size = (size_t)sysconf(_SC_PAGESIZE);
	char *pages = mmap(NULL, 3 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(pages != MAP_FAILED && !mprotect(pages, size, PROT_READ | PROT_WRITE) &&
	      !mprotect(pages + size, size, PROT_READ));
	check_all(pages, size);
	forbid_copies();
	check_all(pages, size);
	puts("passed");
	return 0;
}
