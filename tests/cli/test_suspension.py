"""Ctrl-Z in the middle of a long write loses none of it, even with Python's own buffering turned off."""

import json
import os
import select
import signal
import subprocess

import pytest

from tests.support.probing import COMMAND

LONG = "x" * 300_000
FUNCTION = f"""\
void {LONG[:100_000]}(int n, float *restrict a, float *restrict b) {{
  for (int i = 0; i < n; i++) a[i] = i;
  for (int i = 0; i < n; i++) b[i] = a[i];
}}
"""


def suspended_while_writing(*arguments, request=b""):
    """The output is more than a pipe holds, so its write has begun and cannot end until it is read."""
    command, environment = [*COMMAND, *arguments], os.environ | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as process:
        process.stdin.write(request)
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 60)[0]
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        process.send_signal(signal.SIGCONT)
        process.stdin.close()
        return process.stdout.read()


@pytest.mark.parametrize("command", [("check", "--format=json"), ("fix", "--diff")])
def test_a_command_prints_everything(fuselens, tmp_path, command):
    (path := tmp_path / "a.c").write_text(FUNCTION)
    whole = fuselens(*command, path, text=False, errors=None).stdout
    assert len(suspended_while_writing(*command, path)) == len(whole) > 100_000


def test_the_server_sends_a_whole_message():
    body = json.dumps({"jsonrpc": "2.0", "id": LONG, "method": "initialize", "params": {"capabilities": {}}}).encode()
    output = suspended_while_writing("server", request=b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    assert json.loads(output.partition(b"\r\n\r\n")[2])["id"] == LONG
