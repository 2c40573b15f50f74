"""A stand-in for a phone, which the real adb client attaches to over 127.0.0.1.

It speaks adb's wire protocol, keeps its files in a folder, and runs commands with Android's own
shell and tools, mksh and toybox. It serves one connection, and calls itself emulated.
"""

import os
import shutil
import signal
import socket
import struct
import subprocess
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread

HEADER = struct.Struct("<4s5I")
VERSION, MAX_PAYLOAD = 0x01000001, 1 << 20
STDIN, STDOUT, STDERR, EXIT, CLOSE_STDIN = range(5)
MOUNTS = ("/data/local/tmp", "/sys/devices")
TOOLS = "cat chmod df find grep head mkdir rm sha256sum sleep"
PIXEL_8_KHZ = [1704000] * 4 + [2367000] * 4 + [2914000]
REAL_PATH = os.environ["PATH"]  # Tests hide programs from the product.


def required(program):
    found = shutil.which(program, path=REAL_PATH)
    assert found, f"the device tests need {program}"
    return found


class LoopbackPhone:
    def __init__(self, root, model="Pixel 8", codename="shiba", abi="arm64-v8a", state="device"):
        self.root, self.state = root, state
        self.banner = (
            f"device::ro.product.name={codename};ro.product.model={model};"
            f"ro.product.device={codename};features=shell_v2"
        )
        self.pushed, self.commands, self.processes = [], [], []
        self.on_push = self.on_command = lambda text: None
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.serial = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self._connection, self._sending = None, Lock()
        self._furnish(model, codename, abi)
        Thread(target=self._accept, daemon=True).start()

    def path(self, remote):
        local = self.root / os.path.normpath(remote).lstrip("/")
        local.parent.mkdir(parents=True, exist_ok=True)
        return local

    def program(self, name, script):
        """Add a command to the phone, or replace one."""
        file = self.path(f"/bin/{name}")
        file.unlink(missing_ok=True)
        file.write_text(f"#!{required('mksh')}\n{script}\n")
        file.chmod(0o755)

    def executes(self, script):
        """What happens when a program is started: taskset is the way in."""
        self.program(
            "taskset", f"echo $1 > {self.root}/mask; shift; [ $1 = true ] && exit\n{script}"
        )

    def report_heat(self, *statuses):
        """The thermal status at each reading; the last one stays."""
        self.path("/heat").write_text(" ".join(map(str, statuses)))

    def limit_clock(self, core, khz):
        self.path(f"/sys/devices/system/cpu/cpu{core}/cpufreq/scaling_max_freq").write_text(
            f"{khz}\n"
        )

    def unplug(self):
        if self._connection:
            with suppress(OSError):
                self._connection.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.unplug()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        for process in self.processes:
            process.kill()

    def _furnish(self, model, codename, abi):
        self.path("/data/local/tmp").mkdir(exist_ok=True)
        for tool in TOOLS.split():
            self.path(f"/bin/{tool}").unlink(missing_ok=True)
            self.path(f"/bin/{tool}").symlink_to(required("toybox"))
        properties = {
            "ro.boot.qemu": "1",
            "ro.build.version.release": "15",
            "ro.build.version.sdk": "35",
            "ro.product.cpu.abi": abi,
            "ro.product.device": codename,
            "ro.product.model": model,
            "ro.soc.manufacturer": "Loopback",
            "ro.soc.model": "test device",
        }
        self.path("/properties").write_text(
            "".join(f"[{k}]: [{v}]\n" for k, v in properties.items())
        )
        self.program("getprop", f"cat {self.root}/properties")
        for core, khz in enumerate(PIXEL_8_KHZ):
            top = self.path(f"/sys/devices/system/cpu/cpu{core}/cpufreq/cpuinfo_max_freq")
            top.write_text(f"{khz}\n")
            self.limit_clock(core, khz)
        self.report_heat(0)
        self.program(
            "dumpsys",
            f"""if [ $1 = battery ]; then
                print 'Current Battery Service state:\\n  AC powered: false\\n  USB powered: true'
                print '  level: 81\\n  scale: 100\\n  voltage: 4191\\n  temperature: 295'
            else
                read now later < {self.root}/heat
                print "IsStatusOverride: false\\nThermal Status: $now\\nCached temperatures:"
                [ -z "$later" ] || echo $later > {self.root}/heat
            fi""",
        )
        self.executes('exec "$@"')

    def _accept(self):
        with suppress(OSError):
            self._connection, _ = self.listener.accept()
            self._connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            Thread(target=self._serve, daemon=True).start()
            while True:  # adb tries to come back after an unplugging.
                self.listener.accept()[0].close()

    def send(self, command, first, second, payload=b""):
        magic = int.from_bytes(command, "little") ^ 0xFFFFFFFF
        with self._sending, suppress(OSError):
            header = HEADER.pack(command, first, second, len(payload), 0, magic)
            self._connection.sendall(header + payload)

    def _serve(self):
        streams = {}
        with self._connection, self._connection.makefile("rb") as wire, suppress(OSError):
            while len(header := wire.read(HEADER.size)) == HEADER.size:
                command, number, _, length, _, _ = HEADER.unpack(header)
                payload = wire.read(length)
                if command in (b"CNXN", b"AUTH"):
                    self._greet(asks_for_trust=command == b"AUTH" and number == 3)
                elif command == b"OPEN":
                    streams[number] = Stream(self, number)
                    self.send(b"OKAY", number, number)
                    service = payload.rstrip(b"\0").decode()
                    Thread(target=self._open, args=(streams[number], service), daemon=True).start()
                elif number in streams:
                    streams[number].receive(command, payload)
        for stream in streams.values():
            stream.receive(b"CLSE", b"")

    def _greet(self, asks_for_trust):
        if self.state == "device":
            self.send(b"CNXN", VERSION, MAX_PAYLOAD, self.banner.encode())
        elif self.state == "unauthorized" and not asks_for_trust:
            self.send(b"AUTH", 1, 0, bytes(20))

    def _open(self, stream, service):
        kind, _, argument = service.partition(":")
        with suppress(EOFError):
            if kind == "sync":
                self._sync(stream)
            elif kind.startswith("shell,v2"):
                self._shell(stream, argument)
        self.send(b"CLSE", stream.number, stream.number)

    def _sync(self, stream):
        while (request := stream.read(4)) != b"QUIT":
            name = stream.read(stream.read_number()).decode()
            if request == b"STAT":
                file = self.root / name.lstrip("/")
                mode = file.stat().st_mode if file.exists() else 0
                stream.write(b"STAT" + struct.pack("<3I", mode, 0, 0))
            elif request == b"SEND":
                self._store(stream, name.rpartition(",")[0])

    def _store(self, stream, remote):
        with self.path(remote).open("wb") as file:
            while stream.read(4) == b"DATA":
                file.write(stream.read(stream.read_number()))
        stream.read_number()
        self.pushed.append(Path(remote).name)
        refusal = (self.on_push(remote) or "").encode()
        stream.write((b"FAIL" if refusal else b"OKAY") + struct.pack("<I", len(refusal)) + refusal)

    def _shell(self, stream, script):
        self.commands.append(script)
        self.on_command(script)
        for mount in MOUNTS:
            script = script.replace(mount, f"{self.root}{mount}")
        process = subprocess.Popen(
            [required("mksh"), "-c", script],
            cwd=self.root,
            env={"PATH": f"{self.root}/bin"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.processes.append(process)
        Thread(target=self._feed, args=(stream, process), daemon=True).start()
        err = []
        reader = Thread(target=lambda: err.append(process.stderr.read()), daemon=True)
        reader.start()
        out = process.stdout.read()
        reader.join()
        status = process.wait()
        for channel, printed in ((STDOUT, out), (STDERR, *err)):
            printed = printed.replace(bytes(self.root), b"")
            for start in range(0, len(printed), 1 << 16):
                stream.write_packet(channel, printed[start : start + (1 << 16)])
        stream.write_packet(EXIT, bytes([status if status >= 0 else 128 - status]))

    def _feed(self, stream, process):
        try:
            while True:
                channel, content = stream.read(1)[0], stream.read(stream.read_number())
                with suppress(BrokenPipeError):
                    if channel == STDIN:
                        process.stdin.write(content)
                    elif channel == CLOSE_STDIN:
                        process.stdin.close()
        except EOFError:
            process.send_signal(signal.SIGHUP)  # As a phone does when its client has gone.


class Stream:
    """One of the conversations that share the connection."""

    def __init__(self, phone, number):
        self.phone, self.number = phone, number
        self._arrived, self._acknowledged, self._unread = SimpleQueue(), SimpleQueue(), bytearray()

    def receive(self, command, payload):
        if command == b"WRTE":
            self._arrived.put(payload)
            self.phone.send(b"OKAY", self.number, self.number)
            return
        self._acknowledged.put(command == b"OKAY")
        if command == b"CLSE":
            self._arrived.put(None)

    def read(self, count):
        while len(self._unread) < count:
            if (payload := self._arrived.get()) is None:
                raise EOFError
            self._unread += payload
        content = bytes(self._unread[:count])
        del self._unread[:count]
        return content

    def read_number(self):
        return int.from_bytes(self.read(4), "little")

    def write(self, payload):
        self.phone.send(b"WRTE", self.number, self.number, payload)
        if not self._acknowledged.get():
            raise EOFError

    def write_packet(self, channel, content):
        self.write(struct.pack("<BI", channel, len(content)) + content)
