"""How long the page waits for an agent's answer, from a fresh `rnad play GAME AGENT --web`."""

import argparse
import json
import random
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from typing import Any


def waits(address: str) -> Iterator[float]:
    """In seconds, for each of the person's random moves, game after game."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path: str, body: Any = None) -> Any:
        content, kind = body and json.dumps(body).encode(), {"Content-Type": "application/json"}
        with direct.open(urllib.request.Request(f"{address}api/{path}", content, kind)) as answer:
            return json.load(answer)

    (game,), rng = call("lobby")["games"], random.Random(0)
    seating = {"game": game["name"], "agent": game["agents"][0]["name"]}
    while True:
        table = call(path := f"tables/{call('tables', seating)['key']}")
        if table["phase"] == "arranging":
            table = call(path, {"turn": table["turn"], "kind": "begin"})
        while table["phase"] == "playing":
            move = {"turn": table["turn"], "kind": "move", "first": rng.choice(table["moves"])}
            started, table = time.perf_counter(), call(path, move)
            yield time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", nargs="?", default="junqi")
    parser.add_argument("agent", nargs="?", default="trained")
    parser.add_argument("--moves", type=int, default=200)
    given = parser.parse_args()
    command = [sys.executable, "-m", "pipeline", "play", given.game, given.agent, "--web"]
    with subprocess.Popen([*command, "--seed", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            timed = waits(server.stdout.readline().split()[1])
            found = [1e3 * next(timed) for _ in range(given.moves)]
        finally:
            server.terminate()
    print(f"median {statistics.median(found):.0f} ms, at most {max(found):.0f} ms")
