import json
import time

from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.options import argument, option, port_number
from edward_runtime.errors import EdwardError


class Serve(Command):
    """Serve a page that translates with native bundles, in any browser."""

    bundles: list[str] = argument(
        "BUNDLE", "a bundle, or a folder of them (default: ./bundles)", required=False
    )
    port: int = option("--port N", "default: 8337; 0 takes any that is free", port_number)
    host: str = option("--host ADDRESS", "default: 127.0.0.1; 0.0.0.0 lets your network in")
    out: str = option("--out DIR", "write it there as a static site, and serve nothing")

    def run(self, console: Console) -> Outcome:
        from edward_bench import serve, write_site

        bundles, address = self.bundles or (), self.keywords(Serve, "out")
        if self.out is not None:
            if address:
                raise EdwardError("`out` serves nothing.\nLeave out `port` and `host`, or `out`.")
            out = write_site(*bundles, out=self.out, progress=console)
            return Outcome({"path": out}, f"Wrote {out}. Any web server can give it out.")
        with serve(*bundles, **address, progress=console) as url:
            console.clear()
            print(json.dumps({"url": url}) if self.json else url, flush=True)
            if self.host in ("0.0.0.0", "::"):
                console.note("On a phone, put this machine's address in place of localhost.")
            console.note("Serving until you press Ctrl+C.")
            while True:
                time.sleep(3600)
