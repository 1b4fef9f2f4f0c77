"""verbena run --trace."""

import os
import re
import signal
import subprocess

import behaviour_cases
from harness import check, free_port

LINE = re.compile(r"verbena\[(\d+)/(\d+)\] \d\d:\d\d:\d\d\.\d{6} (.*)")

# The exports that touch no device.
UNTRACED = """
    ibv_copy_ah_attr_from_kern ibv_copy_path_rec_from_kern ibv_copy_path_rec_to_kern
    ibv_copy_qp_attr_from_kern ibv_dofork_range ibv_dontfork_range ibv_event_type_str
    ibv_get_sysfs_path ibv_node_type_str ibv_port_state_str ibv_rate_to_mbps ibv_rate_to_mult
    ibv_read_sysfs_file ibv_wc_status_str ibv_wr_opcode_str rdma_event_str""".split()

TRANSFER = [
    'ibv_get_device_list() = ["soft0"]',
    'ibv_open_device("soft0") = context1',
    "ibv_free_device_list()",
    "ibv_alloc_pd(context1) = pd1",
    "ibv_reg_mr(pd1, addr=#, length=64, access=LOCAL_WRITE|REMOTE_WRITE) = mr1 -> lkey=#, rkey=#",
    "ibv_create_cq_ex(context1, {cqe=512, ~wc_flags=BYTE_LEN|IMM|~}) = cq1 -> cqe=~",
    "ibv_create_qp_ex(context1, {RC, send_cq=cq1, recv_cq=cq1, max_send_wr=256, ~, pd1, "
    "send_ops=RDMA_WRITE|SEND}) = qp1 -> qp_num=#, max_send_wr=~",
    "ibv_query_port(context1, port=1) = 0 -> state=ACTIVE, ~",
    "ibv_query_gid(context1, port=1, index=0) = 0 -> gid=~:~",
    "ibv_modify_qp(qp1, {qp_state=INIT, qp_access_flags=REMOTE_WRITE, port_num=1, pkey_index=0}, "
    "mask=STATE|ACCESS_FLAGS|PKEY_INDEX|PORT) = 0",
    "ibv_modify_qp(qp1, {qp_state=RTR}, mask=STATE) = EINVAL: ~lacks ~IBV_QP_AV~",
    "ibv_modify_qp(qp1, {qp_state=RTR, dest_qp_num=#, ah_attr={~}, path_mtu=MTU_1024, ~) = 0",
    "ibv_modify_qp(qp1, {qp_state=RTS, ~rnr_retry=7~) = 0",
    "ibv_post_recv(qp1, {wr_id=0x1, sg_list=[#+16 lkey=#]}) = 0",
    "ibv_post_send(qp1, {wr_id=0x2, SEND_WITH_IMM, flags=SIGNALED, sg_list=[#+8 lkey=#], "
    "imm=0xabc}) = 0",
    "ibv_poll_cq(cq1, num_entries=1) = 1 -> {~SUCCESS~}",
    "ibv_poll_cq(cq1, num_entries=1) = 1 -> {~SUCCESS~}",
    "ibv_qp_to_qp_ex(qp1) = qp1",
    "ibv_wr_start(qp1)",
    "ibv_wr_rdma_write(qp1, wr_id=0x3, flags=SIGNALED, remote_addr=#, rkey=#)",
    "ibv_wr_set_sge(qp1, addr=#, length=8, lkey=#)",
    "ibv_wr_complete(qp1) = 0",
    "ibv_start_poll(cq1) = 0 -> wr_id=0x3, SUCCESS",
    "ibv_wc_read_opcode(cq1) = RDMA_WRITE",
    "ibv_end_poll(cq1)",
    "ibv_post_send(qp1, {wr_id=0x4, RDMA_WRITE, flags=0, ~, remote_addr=#, rkey=#}) = 0",
    'ibv_poll_cq(cq1, num_entries=1) = 1 -> {wr_id=0x4, qp_num=#, LOC_PROT_ERR, ~cause="~"}',
    "ibv_destroy_qp(qp1) = 0",
    "ibv_destroy_cq(cq1) = 0",
    "ibv_dereg_mr(mr1) = 0",
    "ibv_dealloc_pd(pd1) = 0",
    "ibv_close_device(context1) = 0",
]


def fits(pattern, call):
    """# is a hexadecimal number, and ~ is anything."""
    return re.fullmatch(re.escape(pattern).replace(r"\#", "0x[0-9a-f]+").replace(r"\~", ".*"), call)


def expect_calls(patterns, calls):
    for pattern, call in zip(patterns + ["the end"], calls + ["the end"]):
        check(fits(pattern, call), f"expected {pattern}\nbut got  {call}")


def expect_among(calls, *patterns):
    for pattern in patterns:
        check(any(fits(pattern, call) for call in calls), "\n".join([f"no {pattern} in", *calls]))


def parse(text):
    """(pid, thread, call) of each line, all of which must be whole."""
    lines = [LINE.fullmatch(line) for line in text.split("\n")[:-1]]
    check(all(lines), f"a broken line in\n{text}")
    return [line.groups() for line in lines]


def calls_in(text):
    return [call for _, _, call in parse(text)]


def launched(box, options, *command):
    return [box.bin / "verbena", "run", "--local", *options, "--", *command]


def play(box, *words, options=(), env=None):
    file = box.dir / "trace.txt"
    box.run(launched(box, [f"--trace={file}", *options], box.tests / "debug_traced", *words),
            env).expect()
    return file.read_text()


def each_call_has_its_line(box, *options):
    calls = calls_in(play(box, "transfer", options=options))
    expect_calls(TRANSFER, [call for call in calls if not re.search(r", \d+ times?$", call)])
    expect_among(calls, "~{wr_id=0x1, qp_num=#, SUCCESS, RECV, byte_len=8, ~imm=0xabc}")


def every_export_is_traced(box):
    libraries = [box.bin.parent / f"lib/lib{name}.so.1" for name in ("ibverbs", "rdmacm")]
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", *libraries], text=True)
    names = sorted(set(re.findall(r" ((?:_?ibv_|r)\w+)@", symbols)))
    check(set(UNTRACED) < set(names), "UNTRACED names something that is not exported")
    # Every argument is 0, with which rselect() waits for ever.
    names = [name for name in names if name not in (*UNTRACED, "rselect")]
    calls = calls_in(play(box, "exports", *names, env={"ASAN_OPTIONS": "detect_leaks=0"}))
    expect_calls([f"{name.lstrip('_')}(~" for name in names], calls)
    expect_among(calls, "ibv_alloc_pd(NULL) = NULL EINVAL: ibv_alloc_pd: context is NULL",
                 "rdma_listen(NULL, backlog=0) = -1 EINVAL: ~")


def every_slot_is_traced(box):
    """The functions that the headers' inline verbs call: each is another when tracing is on."""
    def slots(options):
        result = box.run(launched(box, options, box.tests / "debug_traced", "slots")).expect()
        return dict(re.findall(r"^slot (\S+) (.*)", result.output, re.MULTILINE))

    plain, traced = slots([]), slots([f"--trace={box.dir}/trace.txt"])
    check(len(plain) > 70 and plain.keys() == traced.keys(), f"{plain}\n{traced}")
    same = [slot for slot in plain if plain[slot] == traced[slot]]
    check(not same, f"not traced: {same}")


def empty_polls_are_folded(box):
    lines = parse(play(box, "empty_polls"))
    counts = {}
    for pid, thread, call in lines:
        check(pid == lines[0][0], f"the child printed its parent's polls: {call}")
        if found := re.fullmatch(r"ibv_poll_cq\((cq\d)\) = 0, (\d+) times?", call):
            key = found[1], thread == pid
            counts[key] = counts.get(key, 0) + int(found[2])
    check(counts == {("cq1", True): 1003, ("cq2", True): 500, ("cq1", False): 7}, str(counts))
    # A run that is held up for a second takes more lines.
    check(len(lines) < 50, f"{len(lines)} lines")


def long_lists_are_cut(box):
    text = play(box, "long_lists")
    check(max(map(len, text.split("\n"))) < 4096, "a line is too long for one write to a pipe")
    expect_among(calls_in(text),
                 "ibv_post_recv(qp1, {wr_id=0, ~ more, bad_wr={wr_id=0xff, "
                 "num_sge=1073741824}) = EINVAL: ~",
                 "ibv_poll_cq(cq1, num_entries=256) = 255 -> {wr_id=0, ~WR_FLUSH_ERR~ more")


def threads_write_whole_lines_and_names_are_not_reused(box):
    lines = parse(box.run(launched(box, ["--trace"], box.tests / "debug_traced", "threads"))
                  .expect().output)
    threads = {thread for pid, thread, _ in lines if thread != pid}
    check(len(threads) == 4, f"threads: {threads}")
    names = set()
    for thread in threads:
        calls = [call for _, owner, call in lines if owner == thread]
        made = [call.removeprefix("ibv_alloc_pd(context1) = ") for call in calls[::2]]
        expect_calls([f"ibv_dealloc_pd({name}) = 0" for name in made], calls[1::2])
        names.update(made)
    check(names == {f"pd{number}" for number in range(1, 801)}, f"{len(names)} names")


def a_sleeping_call_says_so(box):
    program = box.start(launched(box, ["--trace"], box.tests / "debug_traced", "sleeper"))
    program.wait_until(lambda: "ibv_get_async_event(context1) waits\n" in program.output(), "it")


def it_goes_on_after_calls_that_never_return(box):
    """One is cancelled, and a signal handler jumps out of the other."""
    program = box.start(launched(box, ["--trace"], box.tests / "debug_traced", "abandon"))
    program.wait_until(lambda: program.output().count(" waits\n") == 2, "the second wait")
    os.kill(int(parse(program.output())[0][0]), signal.SIGUSR1)
    waits = "ibv_get_async_event(context1) waits"
    expect_calls([waits, "ibv_alloc_pd(context1) = pd1", "ibv_dealloc_pd(pd1) = 0",
                  waits, "ibv_get_device_guid(~"], calls_in(program.wait().expect().output)[3:])


def text_is_escaped(box):
    expect_calls([r'rdma_getaddrinfo("a\x1b[2J\x0ab%n\xff", "7", hints={flags=NUMERICHOST, ~'],
                 calls_in(play(box, "look_up", "a\x1b[2J\nb%n\udcff")))


def inner_calls_are_left_out(box):
    """rping leaves opening the device and moving its QP through the states to librdmacm."""
    file = box.dir / "trace.txt"
    command = launched(box, [f"--trace={file}"], box.bin / "rping", "-C1", "-a", "127.0.0.1",
                       "-p", free_port())
    box.pair([*command, "-s"], [*command, "-c"])
    calls = calls_in(file.read_text())
    expect_among(calls,
                 "rdma_get_cm_event(cm_channel1) = 0 -> CONNECT_REQUEST, id2, listen_id=id1, ~",
                 "rdma_resolve_addr(id1, src=~, dst=127.0.0.1:~) = 0",
                 "rdma_create_qp(id1, pd1, {RC, ~}) = 0 -> qp1, qp_num=#, ~",
                 "ibv_post_send(qp1, {~RDMA_READ~) = 0")
    inner = [call for call in calls
             if re.match("ibv_(open_device|[a-z]+_qp|close_device)", call)]
    check(not inner, "\n".join(inner))


def it_works_on_an_adapter(box):
    file = box.dir / "trace.txt"
    box.run([box.tests / "adapter_model", "mlx5", "--", box.tests / "dc_test"],
            {"VERBENA_TRACE": str(file), "VERBENA_DEVICES": None, "TMPDIR": str(box.dir)}).expect()
    calls = calls_in(file.read_text())
    expect_among(calls, "mlx5dv_create_qp(context1, {DRIVER, ~) = qp~", "ibv_wr_complete(qp~) = 0")
    check(not any(fits("ibv_create_qp_ex(~{DRIVER, ~) = qp~", call) for call in calls),
          "libmlx5's own call passed for the program's")


def old_structures_are_not_read_past_their_end(box):
    expect_among(calls_in(play(box, "old_structure")),
                 "ibv_query_qp(qp1, ~|RATE_LIMIT|#) = 0 -> {qp_state=RESET, ~}")


def a_daemon_keeps_its_files_to_itself(box):
    own = box.dir / "own"
    box.run(["env", "-C", box.dir, box.tests / "debug_traced", "daemon", own],
            {"VERBENA_TRACE": "relative.txt"}).expect()
    check(not own.read_text(), "the trace went into the program's file")
    expect_calls(["ibv_fork_init() = 0", "ibv_is_fork_initialized() = ~"],
                 calls_in((box.dir / "relative.txt").read_text()))


def threads_that_reopen_the_file_keep_one_descriptor(box):
    fifo = box.dir / "fifo"
    box.run([box.tests / "debug_traced", "reopen", fifo], {"VERBENA_TRACE": str(fifo)}).expect()


def the_variable_is_forgiving(box):
    def output(value):
        return box.run([box.tests / "debug_traced", "exports", "ibv_fork_init"],
                       {"VERBENA_TRACE": value}).expect().output

    for value in (None, "", " Off\r", "0"):
        check(not output(value), f"{value!r} printed something")
    expect_calls(["ibv_fork_init() = 0"], calls_in(output(" ON\r")))
    expect_calls(["VERBENA_TRACE: using stderr: No such file or directory: '~/none/x'",
                  "ibv_fork_init() = 0"], calls_in(output(f"{box.dir}/none/x")))


def the_launcher_refuses_a_file_that_cannot_be_written(box):
    box.run(launched(box, [f"--trace={box.dir}/none/x"], "true")).expect(
        "cannot trace to .*/none/x: No such file", status=125)


def the_extensions_work_while_traced(box):
    """Each wrapper hands on its arguments and result, and writes a line."""
    program, trace = box.tests / "extensions_test", box.dir / "trace"
    cases = [case for source in behaviour_cases.PROGRAMS[program.name]
             for case in behaviour_cases.one_case_of_each_test(program, source)]
    result = box.run([program, "-x", 100, *cases], {"VERBENA_TRACE": str(trace)}, timeout=300)
    result.expect(rf"PASSED +\] {len(cases)} test")
    calls = set()
    for line in trace.read_text().splitlines():
        whole = LINE.fullmatch(line)
        check(whole, f"a damaged line: {line}")
        calls.add(whole[3].partition("(")[0])
    missing = {f"ibv_{name}" for name in """
        advise_mr alloc_dm alloc_parent_domain attach_mcast bind_mw create_comp_cntr create_srq_ex
        open_qp reg_buf_mr rereg_mr wc_read_completion_ts wr_abort wr_atomic_write wr_flush
        wr_set_inline_data_list wr_set_xrc_srqn""".split()} - calls
    check(not missing, f"no line for {sorted(missing)}")


def register(suite):
    for test in (each_call_has_its_line, every_export_is_traced, every_slot_is_traced,
                 empty_polls_are_folded, long_lists_are_cut,
                 threads_write_whole_lines_and_names_are_not_reused, a_sleeping_call_says_so,
                 text_is_escaped, inner_calls_are_left_out, it_works_on_an_adapter,
                 old_structures_are_not_read_past_their_end,
                 it_goes_on_after_calls_that_never_return, a_daemon_keeps_its_files_to_itself,
                 threads_that_reopen_the_file_keep_one_descriptor, the_variable_is_forgiving,
                 the_launcher_refuses_a_file_that_cannot_be_written):
        suite.add(test.__name__, test)
    suite.add("each_call_has_its_line under --check", each_call_has_its_line, "--check")
    if suite.whole:
        suite.test(the_extensions_work_while_traced)
