/* sockets_corners tcp|rdma: what Python cannot do to a socket. The output must be the same. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                         \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			printf("line %d: %s: %s\n", __LINE__, #condition, strerror(errno));        \
			exit(1);                                                                   \
		}                                                                                  \
	} while (0)

static bool rdma;
static int client, server;
static sigjmp_buf jump;
/* Unknown to the compiler, which therefore calls the _chk variants. */
static volatile size_t one = 1;

/* The calls of the allocator that this thread makes while `counting`. */
static __thread bool counting;
static __thread int allocations;

/* A sanitizer has replaced them itself. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define COUNTED(type, name, parameters, arguments)                                                 \
	type __libc_##name parameters;                                                             \
	type name parameters                                                                       \
	{                                                                                          \
		allocations += counting;                                                           \
		return __libc_##name arguments;                                                    \
	}

COUNTED(void *, malloc, (size_t size), (size))
COUNTED(void *, calloc, (size_t count, size_t size), (count, size))
COUNTED(void *, realloc, (void *old, size_t size), (old, size))
COUNTED(void, free, (void *old), (old))
#endif

static uint64_t tcp_bytes(int fd)
{
	struct tcp_info info;
	socklen_t size = sizeof(info);

	REQUIRE(!getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size));
	return info.tcpi_bytes_received;
}

static bool is_on_rdma(void)
{
	uint64_t before = tcp_bytes(client) + tcp_bytes(server);
	struct pollfd readable[] = { { server, POLLIN, 0 } };
	char byte[1];

	REQUIRE(write(client, ".", 1) == 1 && poll(readable, one, -1) == 1);
	REQUIRE(read(server, byte, one) == 1 && send(server, byte, 1, 0) == 1);
	REQUIRE(recv(client, byte, one, 0) == 1 && byte[0] == '.');
	return before == tcp_bytes(client) + tcp_bytes(server);
}

static void connect_pair(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr *any = (struct sockaddr *)&address;
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	REQUIRE(!bind(listener, any, size) && !listen(listener, 1));
	REQUIRE(!getsockname(listener, any, &size));
	client = socket(AF_INET, SOCK_STREAM, 0);
	REQUIRE(!connect(client, any, size) && (server = accept(listener, NULL, NULL)) >= 0);
	close(listener);
	for (int tries = 0; is_on_rdma() != rdma; tries++)
		REQUIRE(tries < 20000 && !usleep(1000));
}

static void alarm_with(void (*handler)(int), int flags, long repeat)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };

	REQUIRE(!sigaction(SIGALRM, &action, NULL));
	REQUIRE(!setitimer(ITIMER_REAL, &(struct itimerval){ { 0, repeat }, { 0, 10000 } }, NULL));
}

static void ignore(int number)
{
	(void)number;
}

static void send_byte(int number)
{
	(void)number;
	REQUIRE(write(client, "s", 1) == 1);
}

static void leap(int number)
{
	siglongjmp(jump, number);
}

static void signals(void)
{
	sigset_t alarm_only, none;
	char byte = '?';

	connect_pair();
	alarm_with(send_byte, SA_RESTART, 0);
	REQUIRE(read(server, &byte, 1) == 1 && byte == 's');
	alarm_with(ignore, 0, 10000);
	REQUIRE(read(server, &byte, 1) < 0 && errno == EINTR);
	alarm(0);

	sigemptyset(&none);
	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &alarm_only, NULL);
	raise(SIGALRM);
	REQUIRE(ppoll(&(struct pollfd){ server, POLLIN, 0 }, 1, NULL, &none) < 0 && errno == EINTR);
	pthread_sigmask(SIG_SETMASK, &none, NULL);

	if (!sigsetjmp(jump, 1)) {
		alarm_with(leap, 0, 0);
		REQUIRE(read(server, &byte, 1) == 2);
	}
	REQUIRE(is_on_rdma() == rdma);
	puts("signals restart, interrupt and jump");
}

#define LONG_LIST 100

static void poll_long_list(size_t count, int timeout, int expected)
{
	static struct pollfd lists[2][10 * LONG_LIST];
	struct pollfd *fds = lists[count > LONG_LIST];

	for (size_t i = 0; i < count; i++)
		fds[i] = (struct pollfd){ i ? -1 : server, POLLIN, 0 };
	REQUIRE(poll(fds, count, timeout) == expected);
}

static void poll_longer_list(int number)
{
	(void)number;
	poll_long_list((size_t)10 * LONG_LIST, 0, 0);
}

static void *call_as_a_handler_may(void *epoll)
{
	static char bytes[50000];
	struct epoll_event event;
	fd_set readable;

	counting = true;
	REQUIRE(write(client, bytes, sizeof(bytes)) == sizeof(bytes));
	poll_long_list(LONG_LIST, -1, 1);
	FD_ZERO(&readable);
	FD_SET(server, &readable);
	REQUIRE(select(FD_SETSIZE, &readable, NULL, NULL, NULL) == 1);
	REQUIRE(epoll_wait(*(int *)epoll, &event, 1, -1) == 1);
	REQUIRE(recv(server, bytes, sizeof(bytes), MSG_WAITALL) == sizeof(bytes));
	poll_long_list(LONG_LIST, 1, 0);
	REQUIRE(!shutdown(client, SHUT_WR) && !read(server, bytes, 1));
	REQUIRE(!close(client) && !close(server));
	counting = false;
	printf("a handler's calls allocate %d times\n", allocations);
	return NULL;
}

/* A handler may have interrupted the allocator, or a wait. The thread has made no call before. */
static void handlers(void)
{
	struct epoll_event interest = { .events = EPOLLIN };
	int epoll = epoll_create1(0);
	pthread_t thread;

	connect_pair();
	alarm_with(poll_longer_list, 0, 10000);
	poll_long_list(LONG_LIST, -1, -1);
	alarm(0);
	REQUIRE(!epoll_ctl(epoll, EPOLL_CTL_ADD, server, &interest));
	REQUIRE(!pthread_create(&thread, NULL, call_as_a_handler_may, &epoll));
	REQUIRE(!pthread_join(thread, NULL) && !close(epoll));
}

static void *read_for_ever(void *unused)
{
	char byte;

	REQUIRE(read(server, &byte, 1) == 2);
	return unused;
}

static void cancellation(void)
{
	pthread_t thread;
	void *result;

	REQUIRE(!pthread_create(&thread, NULL, read_for_ever, NULL) && !usleep(10000));
	REQUIRE(!pthread_cancel(thread) && !pthread_join(thread, &result));
	REQUIRE(result == PTHREAD_CANCELED && is_on_rdma() == rdma);
	puts("a reader is cancelled");
}

static void print_line(int fd)
{
	char line[32];
	FILE *stream = fdopen(fd, "r");

	REQUIRE(stream && fgets(line, sizeof(line), stream));
	fputs(line, stdout);
	fclose(stream);
}

static void stdio(void)
{
	connect_pair();
	REQUIRE(write(client, "written, ", 9) == 9 && dprintf(client, "%s\n", "printed") == 8);
	print_line(server);
}

static void raw_close(void)
{
	char text[8];

	connect_pair();
	REQUIRE(write(client, "raw", 3) == 3 && !syscall(SYS_close, client));
	REQUIRE(recv(server, text, sizeof(text), MSG_WAITALL) == 3 && !memcmp(text, "raw", 3));
	puts("syscall() closes");
}

static void raw_calls(void)
{
	struct mmsghdr message = { .msg_hdr = { .msg_iov = &(struct iovec){ "two", 3 },
						.msg_iovlen = 1 } };
	char text[8];
	int copy;

	connect_pair();
	REQUIRE(write(client, "one", 3) == 3 && syscall(SYS_sendmmsg, client, &message, 1, 0) == 1);
	REQUIRE(!close(client) && recv(server, text, sizeof(text), MSG_WAITALL) == 6);
	REQUIRE(!memcmp(text, "onetwo", 6));
	connect_pair();
	REQUIRE(write(client, "one", 3) == 3 && !syscall(SYS_shutdown, client, SHUT_WR));
	REQUIRE(recv(server, text, sizeof(text), MSG_WAITALL) == 3);
	connect_pair();
	REQUIRE(write(client, "one", 3) == 3);
	copy = (int)syscall(SYS_fcntl, server, F_DUPFD, 0);
	REQUIRE(!close(client) && recv(copy, text, sizeof(text), MSG_WAITALL) == 3);
	puts("syscall() sends, shuts down and duplicates");
}

static void shell(void)
{
	char command[64];

	connect_pair();
	REQUIRE(write(client, "a shell reads\n", 14) == 14);
	snprintf(command, sizeof(command), "exec head -n 1 <&%d", server);
	fflush(stdout);
	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is the subject. */
	if (!vfork()) {
		execlp("bash", "bash", "-c", command, NULL);
		_exit(1);
	}
	REQUIRE(wait(NULL) > 0);
}

static int control(int epoll, int operation, uint32_t events)
{
	return epoll_ctl(epoll, operation, server, &(struct epoll_event){ events, { .fd = 7 } });
}

static void expect_event(int epoll)
{
	struct epoll_event event;
	char byte;

	REQUIRE(write(client, "e", 1) == 1 && epoll_wait(epoll, &event, 1, 20000) == 1);
	REQUIRE(event.data.fd == 7 && event.events == EPOLLIN && read(server, &byte, 1) == 1);
}

static void deleted_from_epoll(void)
{
	int first = epoll_create1(0), second = epoll_create1(0), copy;

	connect_pair();
	REQUIRE(!control(first, EPOLL_CTL_ADD, EPOLLIN) && !control(first, EPOLL_CTL_DEL, 0));
	REQUIRE(!close(first) && epoll_create1(0) == first);
	REQUIRE(!control(first, EPOLL_CTL_ADD, EPOLLIN | EPOLLEXCLUSIVE) && is_on_rdma() == rdma);
	REQUIRE(!close(dup(server)));
	expect_event(first);

	connect_pair();
	REQUIRE(!control(first, EPOLL_CTL_ADD, EPOLLIN) && !control(first, EPOLL_CTL_DEL, 0));
	REQUIRE(!control(second, EPOLL_CTL_ADD, EPOLLIN) && !control(second, EPOLL_CTL_DEL, 0));
	copy = dup(second);
	REQUIRE(!close(second) && is_on_rdma() == rdma);
	REQUIRE(!control(copy, EPOLL_CTL_ADD, EPOLLIN) && !control(first, EPOLL_CTL_ADD, EPOLLIN));
	expect_event(copy);

	connect_pair();
	REQUIRE(!control(first, EPOLL_CTL_ADD, EPOLLIN) && !control(first, EPOLL_CTL_DEL, 0));
	REQUIRE(!close(dup(server)) && !control(first, EPOLL_CTL_ADD, EPOLLIN));
	expect_event(first);
	REQUIRE(!close(first) && !close(copy));
	puts("a deleted socket leaves no trace in epoll");
}

#define LOW_WORD(argument)                                                                         \
	(offsetof(struct seccomp_data, args[argument]) + (BYTE_ORDER == BIG_ENDIAN ? 4 : 0))

/* For good, and in every thread, as at fs.epoll.max_user_watches. */
static void refuse_watches(int epoll)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_epoll_ctl, 0, 5),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, LOW_WORD(0)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)epoll, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, LOW_WORD(1)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, EPOLL_CTL_ADD, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSPC),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { sizeof(code) / sizeof(*code), code };

	REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	REQUIRE(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
			 &program));
}

static void no_epoll_watch_left(void)
{
	int epoll = epoll_create1(0);

	connect_pair();
	REQUIRE(!control(epoll, EPOLL_CTL_ADD, EPOLLIN));
	refuse_watches(epoll);
	REQUIRE(write(client, "p", 1) == 1);
	REQUIRE(poll(&(struct pollfd){ epoll, POLLIN, 0 }, 1, 20000) == 1);
	REQUIRE(read(server, &(char){ 0 }, 1) == 1 && !control(epoll, EPOLL_CTL_MOD, EPOLLIN));
	expect_event(epoll);
	puts("a socket stays in epoll when no watch is left");
}

/* This also closes the descriptors of the RDMA libraries. */
static void close_everything(void)
{
	connect_pair();
	REQUIRE(write(client, "all is closed\n", 14) == 14 && dup2(server, 0) == 0);
	closefrom(3);
	print_line(0);
	rdma = false;
	connect_pair();
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	rdma = !strcmp(argv[1], "rdma");
	handlers();
	signals();
	cancellation();
	stdio();
	raw_close();
	shell();
	raw_calls();
	deleted_from_epoll();
	no_epoll_watch_left();
	close_everything();
	return 0;
}
