"""What the tests of the tools share."""

import difflib
import inspect
import re

from harness import check

# Who serves and who calls.
PAIRINGS = (("ours", "ours"), ("ours", "stock"), ("stock", "ours"))


def tool(box, maker, name, *arguments):
    """Our tool, run bare, or the distribution's, which needs the launcher."""
    if maker == "ours":
        return [box.bin / name, *arguments]
    return box.launched(f"/usr/bin/{name}", *arguments)


def preloaded(box, preload, command, **settings):
    """The command with BUILD_DIR/tests/PRELOAD.so in it."""
    return ["env", f"LD_PRELOAD={box.tests / preload}.so", "ASAN_OPTIONS=verify_asan_link_order=0",
            *(f"{name}={value}" for name, value in settings.items()), *command]


def apart(command):
    """Sends stderr after stdout: a stock tool's two streams would mix in mid-line."""
    return ["sh", "-c", 'e=$(mktemp -p .); "$@" 2>"$e"; s=$?; cat "$e"; exit $s', "sh", *command]


def shape(output):
    """A pingpong's output without what differs from run to run, but with every field's width."""
    output = re.sub(r"(QPN|PSN|RECV|SEND|SRQN) (0x)?[0-9a-f]{6}", r"\1 \2#", output)
    return re.sub(r"\d+\.\d\d ", "#.## ", output)


def check_same(ours, stock):
    difference = difflib.unified_diff(stock.splitlines(), ours.splitlines(), "stock", "ours",
                                      lineterm="", n=1)
    check(ours == stock, "\n".join(difference) or "the line ends differ")


def without_reasons(output, name):
    """Less the lines that our tools add to the stock ones'."""
    return "".join(line for line in output.splitlines(keepends=True)
                   if not line.startswith(f"{name}: "))


def cases(*argument_lists):
    """Makes a test function one test for each list of arguments. A lone one needs no tuple."""
    def decorate(function):
        function.cases = [each if isinstance(each, tuple) else (each,) for each in argument_lists]
        return function
    return decorate


def register(suite, module):
    """Adds each of the module's functions whose name starts with test_."""
    subject = module.__name__.removeprefix("test_")
    for name, function in vars(module).items():
        if name.startswith("test_") and inspect.isfunction(function):
            for arguments in getattr(function, "cases", [()]):
                words = [subject, name.removeprefix("test_"), *map(repr, arguments)]
                suite.add(" ".join(words), function, *arguments)
