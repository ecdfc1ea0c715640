"""A headless Firefox of the test's own, steered through its Marionette protocol."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

# It picks a free port, and reaches no other host.
PREFERENCES = {
    "marionette.port": 0,
    "network.proxy.type": 0,
    "network.dns.disabled": True,
    "network.connectivity-service.enabled": False,
    "network.captive-portal-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.newtab.preload": False,
}


class Browser:
    def __init__(self, stream):
        self.stream = stream
        self.receive()
        self.ask("NewSession")

    def receive(self):
        length = b""
        while (letter := self.stream.read(1)) != b":":
            assert letter, "Firefox has closed the connection"
            length += letter
        return json.loads(self.stream.read(int(length)))

    def ask(self, command, **arguments):
        message = json.dumps([0, 1, f"WebDriver:{command}", arguments]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert error is None, error
        return result.get("value") if isinstance(result, dict) else result

    def open(self, file, width):
        """In a frame, since no window is as narrow as a phone."""
        holder = file.with_name("holder.html")
        holder.write_text(f'<body style="margin:0"><iframe src="{file.name}" width={width} height=800 frameborder=0>')
        self.ask("Navigate", url=holder.as_uri())
        self.ask("SwitchToFrame", id=0)

    def evaluate(self, script):
        return self.ask("ExecuteScript", script=script, args=[])


@contextmanager
def firefox(profile):
    program = shutil.which("firefox")
    assert program, "the tests' environment has no Firefox"
    libraries = Path(program).parents[1] / "lib"  # conda-forge's build does not look there by itself
    profile.mkdir()
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items()]
    (profile / "user.js").write_text("".join(lines))
    with open(profile / "log", "w") as log:
        process = subprocess.Popen(
            [program, "--headless", "--marionette", "--no-remote", "--profile", profile, "about:blank"],
            env=os.environ
            | {"HOME": str(profile), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1", "LD_LIBRARY_PATH": str(libraries)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        port, deadline = profile / "MarionetteActivePort", time.monotonic() + 240
        while not (port.exists() and port.read_text()):
            assert process.poll() is None and time.monotonic() < deadline, (profile / "log").read_text()
            time.sleep(0.1)
        with socket.create_connection(("127.0.0.1", int(port.read_text())), timeout=240) as connection:
            yield Browser(connection.makefile("rwb"))
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
