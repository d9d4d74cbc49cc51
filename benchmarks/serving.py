"""Time `fakehin serve`: one claim beside the Python call, beside a large upload, and 32 clients at once.

python benchmarks/serving.py [SECONDS [CHECKPOINT]]

Without a checkpoint, hgat-plus is trained on LIAR if $FAKEHIN_DATA is set, and on the demo otherwise. The
claims are the model's test rows, and every answer is checked against the Python call's. The clients run on
the same machine as the server. The exit status is 1 if a condition fails.
"""

import asyncio
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from timing import FAKEHIN, run

import fakehin
from fakehin import console
from fakehin.data.loading import load_data

CLAIMS, CLIENTS, UPLOAD_ROWS = 500, 32, 10_000
MOST_RATIO, MOST_GROWTH_MB = 3, 20


class Client:
    """One connection that is kept alive. A library's client would take more CPU than the server does."""

    @classmethod
    async def connect(cls, port):
        client = cls()
        client.reader, client.writer = await asyncio.open_connection("127.0.0.1", port)
        return client

    async def post(self, path, rows):
        body = json.dumps(rows).encode()
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        self.writer.write(head.encode() + body)
        head = await self.reader.readuntil(b"\r\n\r\n")
        body = await self.reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        if not head.startswith(b"HTTP/1.1 200"):
            raise SystemExit(f"{path} failed: {head + body}")
        return body

    async def check(self, claim):
        """Milliseconds for a right answer."""
        started = time.perf_counter()
        [answer] = json.loads(await self.post("/predict", [claim["row"]]))
        took = 1e3 * (time.perf_counter() - started)
        if answer["id"] != claim["row"]["id"] or abs(answer["p_fake"] - claim["p_fake"]) > 1e-5:
            raise SystemExit(f"Wrong answer: {answer} for {claim}")
        return took


def claims_of(predictor):
    with console.silenced():
        records = load_data(predictor.checkpoint.config.data).records
    for record in records.take(predictor.checkpoint.provenance.split.test[:CLAIMS]):
        nodes = {kind: [node.name for node in linked] for kind, linked in record.nodes.items()}
        row = {"id": record.id, "text": record.text} | nodes
        yield {"row": row, "nodes": nodes, "p_fake": predictor.predict_one(record.text, nodes)["p_fake"]}


def summary(times):
    cuts = statistics.quantiles(times, n=20)
    return f"median {cuts[9]:.1f} ms, 95th percentile {cuts[18]:.1f} ms"


async def one_at_a_time(port, predictor, claims):
    """The two take turns, so that a busy machine slows both alike."""
    client, in_python, over_http = await Client.connect(port), [], []
    for claim in claims:
        started = time.perf_counter()
        predictor.predict_one(claim["row"]["text"], claim["nodes"])
        in_python.append(1e3 * (time.perf_counter() - started))
        over_http.append(await client.check(claim))
    ratio = statistics.median(over_http) / statistics.median(in_python)
    print(f"predict_one: {summary(in_python)}\nOver HTTP: {summary(over_http)}, {ratio:.2f} times as long")
    return ratio < MOST_RATIO


async def all_at_once(port, server, claims, seconds):
    started, cpu, times, memory = time.perf_counter(), sum(server.cpu_times()[:2]), [], []

    async def keep_asking(first):
        client = await Client.connect(port)
        for claim in itertools.islice(itertools.cycle(claims), first, None):
            if time.perf_counter() > started + seconds:
                return
            times.append(await client.check(claim))

    async def watch():
        for _ in range(6):
            await asyncio.sleep(seconds / 6)
            memory.append(server.memory_info().rss / 2**20)

    await asyncio.gather(watch(), *(keep_asking(13 * number) for number in range(CLIENTS)))
    rate, cost = len(times) / seconds, 1e3 * (sum(server.cpu_times()[:2]) - cpu) / len(times)
    print(f"{CLIENTS} clients: {len(times):,} right answers, {rate:,.0f} a second, {summary(times)}")
    print(f"  The server's CPU for each: {cost:.2f} ms. Its MB: {', '.join(f'{mb:.0f}' for mb in memory)}")
    return memory[-1] - memory[0] < MOST_GROWTH_MB


async def beside_an_upload(port, claims):
    rows = [claim["row"] for claim in itertools.islice(itertools.cycle(claims), UPLOAD_ROWS)]
    client, uploader, times = await Client.connect(port), await Client.connect(port), []
    started, upload = time.perf_counter(), asyncio.ensure_future(uploader.post("/rank", rows))
    while not upload.done():
        times.append(await client.check(claims[len(times) % len(claims)]))
        await asyncio.sleep(0.02)
    took = time.perf_counter() - started
    assert len(json.loads(upload.result())) == UPLOAD_ROWS
    print(f"While {UPLOAD_ROWS:,} rows rank in {took:.1f} s: {summary(times)}, at most {max(times):.0f} ms")


async def main(folder, seconds=60, checkpoint=None):
    if checkpoint is None:
        data, checkpoint = "politifact" if os.environ.get("FAKEHIN_DATA") else "demo", folder / "run"
        run(*FAKEHIN, "fit", "--data", data, "--out", checkpoint)
    command = [*FAKEHIN, "serve", "--ckpt", checkpoint, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = next(found[1] for line in server.stderr if (found := re.search(r"http://\S+:(\d+)", line)))
            claims = list(claims_of(predictor := fakehin.load(checkpoint)))
            quick = await one_at_a_time(port, predictor, claims)
            flat = await all_at_once(port, psutil.Process(server.pid), claims, float(seconds))
            await beside_an_upload(port, claims)
        finally:
            server.terminate()
    return quick and flat


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not asyncio.run(main(Path(scratch), *sys.argv[1:])))
