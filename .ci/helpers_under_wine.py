"""Tests of the Windows build's helper processes. The argument is a program that runs that build."""

import json
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = sys.argv.pop(1)
# It sleeps, or with an argument starts a copy of itself that sleeps.
NAP = """#include <process.h>
#include <stdio.h>
#include <windows.h>
int main(int count, char **words) {
  if (count > 1) { _spawnl(_P_NOWAIT, words[0], "nap.exe", NULL); puts("gr\\xc3\\xbcn"); } else Sleep(20000);
  return 0;
}"""


class Helpers(unittest.TestCase):
    def setUp(self) -> None:
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        self.own = self.home / ".claude/status_line"
        self.own.mkdir(parents=True)
        self.nap = self.home / f"nap-{self.home.name}.exe"
        self.compile("-x", "c", "-", "-o", self.nap, source=NAP)

    def compile(self, *arguments: str | Path, source: str = "") -> None:
        subprocess.run(["x86_64-w64-mingw32-gcc", *arguments], input=source, text=True, cwd=ROOT, check=True)

    def render(self, config: str, template: str = "[{{ commands.c }}]", budget: str = "20s") -> str:
        (self.own / "config.toml").write_text(f"template = 'mine'\ntime_budget = '{budget}'\n{config}")
        (self.own / "mine.j2").write_text(template)
        given = json.dumps({"cwd": str(self.home)})
        output = subprocess.check_output([PROGRAM], input=given, encoding="utf-8", env={"HOME": str(self.home)})
        return output.strip()

    def assert_ends(self, pattern: str) -> None:
        deadline = time.time() + 8
        while subprocess.run(["pgrep", "-f", pattern], check=False, stdout=subprocess.DEVNULL).returncode == 0:
            self.assertLess(time.time(), deadline, f"{pattern} still runs")
            time.sleep(0.1)

    def test_a_slow_command_does_not_hold_the_line(self) -> None:
        began = time.time()
        self.assertEqual(self.render(f"commands.c = {{ run = 'Z:{self.windows}', timeout = '6s' }}", budget="1s"), "[]")
        self.assertLess(time.time() - began, 5)
        self.assert_ends(self.nap.name)

    def test_background_children_end_and_output_is_utf_8(self) -> None:
        self.assertEqual(self.render(f"commands.c.run = 'Z:{self.windows} detach'"), "[grün]")
        self.assert_ends("^nap.exe")

    def test_cmd_is_told_to_ignore_the_projects_programs(self) -> None:
        self.assertEqual(self.render("commands.c.run = 'echo %NoDefaultCurrentDirectoryInExePath%'"), "[1]")

    def test_a_plugin_loads_and_leaves_no_process(self) -> None:
        self.compile("-shared", "-Iplugins/include", "plugins/starters/c/plugin.c", "-o", self.own / "mine.dll")
        self.assertEqual(self.render("plugins.p.path = 'mine.dll'", "{{ columns[3].name }}"), "plugin_name")
        self.assert_ends("status-line.exe.*__plugin")

    @property
    def windows(self) -> str:
        return str(self.nap).replace("/", "\\")


if __name__ == "__main__":
    unittest.main()
