/* sockets_corners tcp|rdma: what Python cannot do to a socket. The output must be the same. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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
	signals();
	cancellation();
	stdio();
	raw_close();
	shell();
	raw_calls();
	close_everything();
	return 0;
}
