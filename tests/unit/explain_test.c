/* The last error, VERBENA_LOG, and the causes of completions. */
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/fixture.h"

static void run_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, function, argument), 0);
	pthread_join(thread, NULL);
}

static void *fail_elsewhere(void *started_empty)
{
	*(bool *)started_empty = !*verbena_last_error();
	vb_explain("elsewhere");
	return NULL;
}

TEST(the_last_error_belongs_to_its_thread)
{
	bool started_empty = false;

	vb_explain("here %d", 1);
	run_thread(fail_elsewhere, &started_empty);
	assert_true(started_empty);
	assert_string_equal(verbena_last_error(), "here 1");
}

TEST(a_sentence_may_quote_the_last_one)
{
	vb_explain("inner\n");
	assert_int_equal(vb_fail(EIO, "outer: %s", verbena_last_error()), EIO);
	assert_string_equal(verbena_last_error(), "outer: inner\\n");
}

TEST(control_characters_are_escaped)
{
	vb_explain("%s", "a\n\r\t\033\177\001é%");
	assert_string_equal(verbena_last_error(), "a\\n\\r\\t\\x1b\\x7f\\x01é%");
}

TEST(a_long_sentence_is_cut_between_characters)
{
	static const char *const tails[][2] = { { "x", "x" }, { "€", "€" }, { "\033", "\\x1b" } };

	for (size_t i = 0; i < VB_ARRAY_SIZE(tails); i++) {
		for (int lead = VB_SENTENCE_MAX - 20; lead < VB_SENTENCE_MAX - 3; lead++) {
			const char *tail = tails[i][0], *text;
			size_t width = strlen(tails[i][1]), length, whole = lead + 5 * width;

			vb_explain("%*s%s%s%s%s%s", lead, "", tail, tail, tail, tail, tail);
			text = verbena_last_error();
			length = strlen(text);
			if (whole < VB_SENTENCE_MAX) {
				assert_int_equal(length, whole);
				continue;
			}
			assert_in_range(length, VB_SENTENCE_MAX - width, VB_SENTENCE_MAX - 1);
			assert_string_equal(text + length - 3, "...");
			assert_int_equal((length - 3 - lead) % width, 0);
		}
	}
}

static void drain_log(void)
{
	while (*log_next())
		;
}

/* How many of the three levels get through. */
static int levels_shown(const char *setting)
{
	static const char *const lines[] = { "warn: 1\n", "info: 2\n", "debug: 3\n" };
	const char *line;
	int shown = 0;

	log_capture(setting);
	drain_log();
	for (int level = VB_LOG_WARN; level <= VB_LOG_DEBUG; level++)
		vb_log(level, "%d", level);
	while (*(line = log_next()) && shown < 3)
		assert_string_equal(line, lines[shown++]);
	return shown;
}

TEST(the_log_is_silent_unless_asked)
{
	assert_int_equal(levels_shown(NULL), 0);
	assert_int_equal(levels_shown(""), 0);
	assert_int_equal(levels_shown("Off"), 0);
	assert_int_equal(levels_shown("0"), 0);
	assert_int_equal(levels_shown("warn"), 1);
	assert_int_equal(levels_shown("Warning"), 1);
	assert_int_equal(levels_shown(" INFO\r\n"), 2);
	assert_int_equal(levels_shown("deBug"), 3);
}

TEST(an_unknown_level_says_so_and_warns)
{
	log_capture("loud\a");
	assert_string_equal(log_next(),
			    "warn: VERBENA_LOG takes off, warn, info or debug, not 'loud\\x07'; "
			    "using warn\n");
	assert_int_equal(levels_shown("1"), 1);
}

TEST(a_line_is_one_write)
{
	const char *line;

	log_capture("warn");
	vb_explain("two\nlines");
	assert_string_equal(log_next(), "warn: two\\nlines\n");
	vb_log(VB_LOG_WARN, "%2000s", "");
	line = log_next();
	assert_int_equal(strlen(line), strlen("warn: \n") + VB_SENTENCE_MAX - 1);
	assert_string_equal(line + strlen(line) - 4, "...\n");
	assert_string_equal(log_next(), "");
}

TEST(errno_is_kept_even_when_stderr_is_closed)
{
	log_capture("warn");
	close(STDERR_FILENO);
	errno = EDOM;
	vb_explain("%m");
	vb_explain_wc(&(struct ibv_wc){ .status = IBV_WC_FATAL_ERR }, "cause");
	assert_int_equal(errno, EDOM);
	assert_string_equal(verbena_last_error(), strerror(EDOM));
}

static void *explain_while_cancelled(void *survived)
{
	pthread_cancel(pthread_self());
	vb_explain("one");
	vb_explain_wc(&(struct ibv_wc){ .status = IBV_WC_FATAL_ERR }, "two");
	vb_explain_flush(1, "three");
	*(bool *)survived = true;
	return NULL;
}

TEST(nothing_is_a_cancellation_point)
{
	bool survived = false;

	log_capture("warn");
	run_thread(explain_while_cancelled, &survived);
	assert_true(survived);
	assert_string_equal(log_next(), "warn: one\n");
}

static struct ibv_wc failed(uint32_t qp_num, uint64_t wr_id, enum ibv_wc_status status)
{
	return (struct ibv_wc){ .qp_num = qp_num, .wr_id = wr_id, .status = status };
}

static const char *cause_of(struct ibv_wc wc)
{
	const char *cause = strstr(verbena_wc_error(&wc), ": ");

	return cause ? cause + 2 : "";
}

TEST(a_completion_is_known_by_qp_wr_id_and_status)
{
	struct ibv_wc wc = failed(0x12, 0x34, IBV_WC_REM_ACCESS_ERR);

	log_capture("warn");
	vb_explain_wc(&wc, "bad key");
	assert_string_equal(log_next(),
			    "warn: QP 0x12, wr_id 0x34, IBV_WC_REM_ACCESS_ERR: bad key\n");
	assert_string_equal(verbena_wc_error(&wc),
			    "QP 0x12, wr_id 0x34, IBV_WC_REM_ACCESS_ERR: bad key");
	assert_contains(cause_of(failed(0x13, 0x34, IBV_WC_REM_ACCESS_ERR)), "rkey");
	assert_contains(cause_of(failed(0x12, 0x35, IBV_WC_REM_ACCESS_ERR)), "rkey");
	assert_contains(cause_of(failed(0x12, 0x34, IBV_WC_LOC_PROT_ERR)), "lkey");
	vb_explain_wc(&wc, "newer");
	assert_string_equal(cause_of(wc), "newer");
}

TEST(the_256_most_recent_causes_are_kept)
{
	char cause[16];

	for (int i = 0; i <= 256; i++) {
		struct ibv_wc wc = failed(2, i, IBV_WC_RNR_RETRY_EXC_ERR);

		snprintf(cause, sizeof(cause), "cause %d", i);
		vb_explain_wc(&wc, cause);
		vb_explain_flush(1000 + i, "flushed");
	}
	for (int i = 1; i <= 256; i++) {
		snprintf(cause, sizeof(cause), "cause %d", i);
		assert_string_equal(cause_of(failed(2, i, IBV_WC_RNR_RETRY_EXC_ERR)), cause);
	}
	assert_contains(cause_of(failed(2, 0, IBV_WC_RNR_RETRY_EXC_ERR)), "rnr_retry ran out");
}

TEST(every_flush_of_a_qp_shares_one_unlogged_cause)
{
	log_capture("warn");
	vb_explain_flush(3, "older");
	vb_explain_flush(3, "the peer died");
	assert_string_equal(log_next(), "");
	assert_string_equal(cause_of(failed(3, 1, IBV_WC_WR_FLUSH_ERR)), "the peer died");
	assert_string_equal(cause_of(failed(3, 2, IBV_WC_WR_FLUSH_ERR)), "the peer died");
	assert_contains(cause_of(failed(4, 1, IBV_WC_WR_FLUSH_ERR)), "was in an error state");
	assert_contains(cause_of(failed(3, 0, IBV_WC_GENERAL_ERR)), "the device reported");
}

TEST(every_status_has_a_general_meaning)
{
	for (int status = IBV_WC_LOC_LEN_ERR; status <= IBV_WC_TM_RNDV_INCOMPLETE; status++) {
		struct ibv_wc wc = failed(5, 0, status);

		assert_contains(verbena_wc_error(&wc), ", IBV_WC_");
		assert_true(strlen(cause_of(wc)) > 10);
	}
	assert_string_equal(cause_of(failed(5, 0, 99)), "no such status is defined");
	assert_string_equal(verbena_wc_error(&(struct ibv_wc){ .status = IBV_WC_SUCCESS }), "");
	assert_contains(verbena_wc_error(NULL), "wc is NULL");
}

#define FILL_LENGTH 200

static atomic_bool stop;

/* A cause of one letter repeated, so that a torn one shows. */
static void record_letter(unsigned int turn)
{
	struct ibv_wc wc = failed(6, 0, IBV_WC_FATAL_ERR);
	char cause[FILL_LENGTH + 1] = "";

	vb_explain_wc(&wc, memset(cause, 'A' + turn % 23, FILL_LENGTH));
}

/* A reader may find nothing, and give the general meaning. */
static bool letter_is_torn(void)
{
	const char *cause = cause_of(failed(6, 0, IBV_WC_FATAL_ERR));

	return strcmp(cause, "the device failed") &&
	       strspn(cause, (char[]){ cause[0], '\0' }) != FILL_LENGTH;
}

static atomic_uint laps;

static void overwrite_every_slot(int signal_number VB_UNUSED)
{
	struct ibv_wc other = failed(8, 0, IBV_WC_FATAL_ERR);

	for (int i = 0; i < 256; i++)
		vb_explain_wc(&other, "another QP's");
	laps++;
}

/* A signal stands in for a reader that loses its CPU in mid-copy, which threads seldom show. */
TEST(a_reader_that_is_overtaken_never_sees_a_mixture)
{
	const struct itimerval soon = { .it_value.tv_usec = 100 };

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = overwrite_every_slot }, NULL);
	for (unsigned int lap = 0; lap < 300; lap++) {
		bool torn = false;

		record_letter(lap);
		assert_int_equal(setitimer(ITIMER_REAL, &soon, NULL), 0);
		while (laps == lap)
			torn |= letter_is_torn();
		assert_false(torn);
	}
	signal(SIGALRM, SIG_DFL);
}

static void *record_without_end(void *unused VB_UNUSED)
{
	for (unsigned int turn = 0; !stop; turn++)
		record_letter(turn);
	return NULL;
}

static bool child_can_explain(void)
{
	struct ibv_wc wc = failed(7, 0, IBV_WC_FATAL_ERR);
	pid_t child = fork();
	int status;

	if (!child) {
		char cause[16];

		alarm(20);
		/* Passes every slot, also one that a thread of the parent was writing. */
		for (int i = 0; i < 300; i++) {
			snprintf(cause, sizeof(cause), "%d", i);
			vb_explain_wc(&wc, cause);
			if (strcmp(cause_of(wc), cause))
				_exit(1);
		}
		_exit(0);
	}
	return waitpid(child, &status, 0) == child && !status;
}

TEST(causes_survive_concurrent_writers_and_fork)
{
	int torn = 0, stuck = 0;
	pthread_t writers[2];

	for (size_t i = 0; i < VB_ARRAY_SIZE(writers); i++)
		assert_int_equal(pthread_create(&writers[i], NULL, record_without_end, NULL), 0);
	for (int round = 1; round <= 2000; round++) {
		torn += letter_is_torn();
		if (round % 250 == 0)
			stuck += !child_can_explain();
	}
	stop = true;
	for (size_t i = 0; i < VB_ARRAY_SIZE(writers); i++)
		pthread_join(writers[i], NULL);
	assert_int_equal(torn, 0);
	assert_int_equal(stuck, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_last_error_belongs_to_its_thread),
		cmocka_unit_test(a_sentence_may_quote_the_last_one),
		cmocka_unit_test(control_characters_are_escaped),
		cmocka_unit_test(a_long_sentence_is_cut_between_characters),
		cmocka_unit_test_teardown(the_log_is_silent_unless_asked, log_release),
		cmocka_unit_test_teardown(an_unknown_level_says_so_and_warns, log_release),
		cmocka_unit_test_teardown(a_line_is_one_write, log_release),
		cmocka_unit_test_teardown(errno_is_kept_even_when_stderr_is_closed, log_release),
		cmocka_unit_test_teardown(nothing_is_a_cancellation_point, log_release),
		cmocka_unit_test_teardown(a_completion_is_known_by_qp_wr_id_and_status,
					  log_release),
		cmocka_unit_test(the_256_most_recent_causes_are_kept),
		cmocka_unit_test_teardown(every_flush_of_a_qp_shares_one_unlogged_cause,
					  log_release),
		cmocka_unit_test(every_status_has_a_general_meaning),
		cmocka_unit_test(a_reader_that_is_overtaken_never_sees_a_mixture),
		cmocka_unit_test(causes_survive_concurrent_writers_and_fork),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
