"""Runs a program on a pseudo-terminal."""

import contextlib
import os
import select
import subprocess
import termios


class Terminal:
    def __init__(self, command, env, columns=80):
        self.ours, self.theirs = os.openpty()
        termios.tcsetwinsize(self.theirs, (24, columns))
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], self.theirs)
        self.process = subprocess.Popen(command, env={"TERM": "xterm"} | env, **streams)
        self.shown = ""

    def read(self, timeout):
        ready = select.select([self.ours], [], [], timeout)[0]
        if ready:
            self.shown += os.read(self.ours, 65536).decode()
        return bool(ready)

    def wait_for(self, text):
        for _ in range(100):
            if text in self.shown or not self.read(30):
                break
        assert text in self.shown

    def finish(self):
        assert self.process.wait(30) == 0
        while self.read(0.1):
            pass
        return self.shown

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.ours)
        os.close(self.theirs)


def terminal(command, env, columns=80):
    return contextlib.closing(Terminal(command, env, columns))
