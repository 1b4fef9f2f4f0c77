"""What is packaged must be in the manual, so its suite counts here too."""

from harness import SOURCE


def the_manual_is_complete(box):
    result = box.run([SOURCE / "tests/manual/run", box.build], timeout=300)
    result.expect(r"^[1-9]\d* passed, 0 failed, 0 skipped$")


def register(suite):
    suite.add("manual: every call and tool has a sound page", the_manual_is_complete)
