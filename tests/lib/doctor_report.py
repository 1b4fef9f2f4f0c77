"""Reading what `verbena doctor --json` says."""

import json

from harness import check


class Report:
    def __init__(self, result):
        self.result = result.expect(status=None)
        check(result.output.startswith("{"), str(result))
        self.json = json.loads(result.output)
        self.findings = self.json["findings"]
        problems = [each for each in self.findings if each["verdict"] == "problem"]
        check(len(problems) == self.json["problems"], f"the problems are miscounted\n{result}")
        result.expect(status=1 if problems else 0)
        check(all(each["commands"] for each in problems), f"a problem has no command\n{result}")

    def expect(self, subject, name, verdict, *phrases):
        """Requires such a finding, with the phrases in its text. Gives its commands."""
        for each in self.findings:
            if ((each["subject"], each["check"], each["verdict"]) == (subject, name, verdict)
                    and all(phrase in each["text"] for phrase in phrases)):
                return [fix["command"] for fix in each["commands"]]
        check(False, f"no {verdict} for {name} of {subject} with {phrases}\n{self.result}")

    def lacks(self, subject, name):
        check(not any((each["subject"], each["check"]) == (subject, name)
                      for each in self.findings), f"{name} of {subject} is there\n{self.result}")

    def paths(self):
        return [(each["device"], each["gid_index"]) for each in self.json["paths"]]


def as_root(command):
    """A suggested command, for a caller that has the rights already."""
    return ["bash", "-c", command.replace("sudo ", "")]
