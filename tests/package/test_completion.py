"""The installed Bash completion, by pressing Tab in a shell on a terminal."""

import os
import pty
import re
import select
import subprocess

import support
from harness import TIMEOUT, check

FRAMEWORK = "/usr/share/bash-completion/bash_completion"
# Control-T prints the line as it stands, and clears it.
SETUP = r"""
PS1=
bind 'set enable-bracketed-paste off'
bind -x '"\C-t": printf "\n<<%s>>\n" "$READLINE_LINE"; READLINE_LINE='
"""
TAB, INSERT_ALL = "\t", "\x1b*"


def type_in(box, keys, framework=True):
    """The command line after these keys. The framework finds our file by the command's name."""
    prefix = support.shared_prefix(box)
    ours = prefix / "share/bash-completion/completions/verbena"
    (box.dir / "rc").write_text(f"{SETUP}. {FRAMEWORK if framework else ours}\necho '<<ready>>'\n")
    env = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(box.dir), "TERM": "dumb",
           "XDG_DATA_DIRS": f"{prefix}/share:/usr/share", "INPUTRC": "/dev/null"}
    master, terminal = pty.openpty()

    def answer():
        seen = ""
        while not (found := re.search(r"<<(.*)>>\r\n", seen)):
            check(select.select([master], [], [], TIMEOUT)[0], f"bash printed only {seen!r}")
            seen += os.read(master, 4096).decode()
        return found[1]

    with subprocess.Popen(["setsid", "--ctty", "bash", "--noprofile", "--rcfile", "rc", "-i"],
                          cwd=box.dir, env=env, stdin=terminal, stdout=terminal,
                          stderr=terminal) as shell:
        try:
            answer()
            os.write(master, f"{keys}\x14".encode())
            return answer()
        finally:
            shell.kill()
            os.close(master)
            os.close(terminal)


def completes(box, typed, added, framework):
    (box.dir / "job one").mkdir()
    (box.dir / "jobs.txt").touch()
    line = type_in(box, typed + TAB, framework)
    check(line == typed + added, f"{typed!r} became {line!r}")


def offers_every_command_and_option(box):
    verbena = support.shared_prefix(box) / "bin/verbena"
    commands = type_in(box, f"verbena {INSERT_ALL}").split()[1:]
    check({"run", "status"} <= set(commands), f"the commands are {commands}")
    for command in commands:
        text = box.run([verbena, command, "--help"]).expect().output
        table = text.partition("\nOptions:\n")[2].partition("\n\n")[0]
        wanted = {re.search(r"--[\w-]+", line)[0] for line in table.splitlines()}
        offered = set(type_in(box, f"verbena {command} --{INSERT_ALL}").split()[2:])
        check(offered == wanted and len(wanted) > 2, f"{command}: {offered}, not {wanted}")


def offers_every_choice(box):
    """An option that refuses a value lists the ones it takes."""
    verbena, checked = support.shared_prefix(box) / "bin/verbena", 0
    # A SPEC is a small language, whose names are not whole values.
    for option in re.findall(r"(--[\w-]+)=(?!SPEC)",
                             box.run([verbena, "run", "--help"]).output):
        refusal = box.run([verbena, "run", option, "?", "true"]).output
        if listed := re.search(rf"{option} takes (.* or \w+), not '\?'", refusal):
            offered = type_in(box, f"verbena run {option} {INSERT_ALL}").split()[3:]
            check(set(offered) == set(re.split(", | or ", listed[1])), f"{option}: {offered}")
            checked += 1
    check(checked >= 2, f"only {checked} options have choices")


def register(suite):
    for typed, added in (("verbena ru", "n "), ("verbena --v", "ersion "),
                         ("verbena status --j", "son "), ("verbena run --local --no", "-preload "),
                         ("verbena run --log w", "arn "), ("verbena run --copy=r", "ing "),
                         ("verbena run --roce eth0 --iwarp lo", " "),
                         ("verbena run --log=warn --copy ring --fab", "ric "),
                         ("verbena run --check=f", "ail "), ("verbena run --check ucmat", "ose "),
                         ("verbena run --trace=jobs", ".txt "),
                         ("verbena run --check=fail --pcap jobs", ".txt "),
                         ("verbena doc", "tor "), ("verbena to", "p "),
                         ("verbena run --fabric=/a:1 --loc", "al "),
                         ("verbena run --fabric n=1:2 ucmat", "ose "),
                         ("verbena run --fabric a: --loc", "al "),
                         ("verbena run --fabric a:jo", ""), ("verbena run --log 'w", "arn' "),
                         ("verbena run --fabric job\\ o", "ne/"),
                         ("verbena run --fabric jo", "b\\ one/"),
                         ("verbena status --fabric=jo", "b\\ one/"),
                         ("verbena run --log warn ucmat", "ose "),
                         ("verbena run -- ucmat", "ose "), ("verbena run -- cat jobs", ".txt "),
                         ("verbena run true --no-pre", ""), ("verbena walk --j", "")):
        suite.add(f"completion of '{typed}'", completes, typed, added, True)
        suite.add(f"completion of '{typed}' in bare bash", completes, typed, added, False)
    for test in (offers_every_command_and_option, offers_every_choice):
        suite.add(f"completion {test.__name__.replace('_', ' ')}", test)
