"""A real terminal: a tmux server of the test's own, whose one pane runs a shell."""

import shlex

from . import run, wait_for


class Terminal:
    def __init__(self, client, columns=120, rows=30):
        self.client = client
        self.environment = {**client.environment, "LC_ALL": "C.UTF-8", "PS1": "$ "}
        size = ["-x", columns, "-y", rows]
        self.tmux("-f", "/dev/null", "new-session", "-d", *size, "-c", client.folder, "sh", "-i")

    def tmux(self, *words):
        return run("tmux", "-u", "-S", self.client.folder / "tmux", *words, env=self.environment)

    def close(self):
        self.tmux("kill-server")

    def start(self, *words, prefix=()):
        """Run pcctl, and have the shell note its status and the terminal's modes around it."""
        noting_pid = ["sh", "-c", 'echo $$ >pid; exec "$@"', "-"]
        command = shlex.join(map(str, [*noting_pid, *prefix, *self.client.command, *words]))
        script = f"trap : INT; stty -g >before; {command}; s=$?; stty -g >after; echo $s >status\n"
        (self.client.folder / "script").write_text(script)
        self.press("sh script", "Enter")

    def noted(self, name):
        path = self.client.folder / name
        return wait_for(lambda: path.exists() and path.read_text(), f"the shell to note {name}")

    def finish(self):
        """Return pcctl's status, once it has left the terminal as it found it."""
        status = int(self.noted("status"))
        assert self.noted("after") == self.noted("before")
        modes = "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"
        wait_for(lambda: self.ask(modes) == "0 1 0", "the first screen, with its cursor")
        return status

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def ask(self, question):
        return self.tmux("display-message", "-p", question).strip()

    def text(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def await_screen(self, condition, *flags):
        """Return the first screen that holds this text, or meets this condition."""
        screen = ""

        def is_there():
            nonlocal screen
            screen = self.text(*flags)
            return condition(screen) if callable(condition) else condition in screen

        try:
            wait_for(is_there, condition, seconds=60)
        except AssertionError as error:
            error.add_note(screen)
            raise
        return screen
