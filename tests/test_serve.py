"""`fakehin serve`: its answers beside the command line's, its guards and limits, and its page."""

import asyncio
import gc
import gzip
import io
import json
import os
import random
import shutil
import subprocess
import tempfile
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
import numpy as np
import openpyxl
import polars as pl
import pytest
from fastapi.testclient import TestClient
from websockets.sync.client import connect

import fakehin
from fakehin.data.datasets.synthetic import synthesize
from fakehin.errors import UserError
from fakehin.featurizers.encoder.cache import VectorCache
from fakehin.serving import limits, server
from fakehin.serving.app import create_app
from fakehin.serving.privacy import privately
from fakehin.serving.scheduling import Batcher
from fakehin.serving.single_claims import SingleClaims

ROWS = pl.concat(synthesize(160, 0)).rename({"text": "claim", "creator": "speaker"})
NEW = pl.concat([ROWS.head(2), ROWS.tail(4)]).select("id", "claim", "speaker", "subjects")
CLAIM = NEW.to_dicts()[:1]
TOKEN = "open-sesame"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    ROWS.head(150).write_csv(folder / "verdicts.csv")
    columns = {"text_column": "claim", "node": {"creator": "speaker", "subject": "subjects"}}
    return fakehin.fit(folder / "verdicts.csv", task="binary", refit=True, out=folder / "run", **columns)


@pytest.fixture(scope="module")
def address(fitted):
    """Of a real server, which needs the token."""
    with server.listen("127.0.0.1", 0) as listener:
        running = server.http_server(fitted.predictor, ["desk.example"], TOKEN)
        thread = threading.Thread(target=running.run, args=[[listener]])
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        running.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def client(address):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with httpx2.Client(base_url=address, headers=headers, timeout=60, trust_env=False) as client:
        yield client


def notes(response):
    return json.loads(response.headers.get("Fakehin-Notes", "[]"))


@pytest.mark.parametrize(
    ("route", "command"),
    [
        ("/predict?", ["predict"]),
        ("/rank?stories=true&top=4", ["predict", "--stories", "--top", 4]),
        ("/match?top=2", ["match", "--top", 2]),
        ("/explain?", ["explain", "--json"]),
    ],
)
def test_rows_and_files_get_the_commands_answers(route, command, client, fitted, cli, tmp_path):
    NEW.write_csv(file := tmp_path / "new.csv")
    out = [] if "explain" in command else ["--out", tmp_path / "out.jsonl"]
    printed = cli(*command, "--ckpt", fitted.checkpoint, file, *out).out
    expected = list(map(json.loads, out[1].read_text().splitlines())) if out else json.loads(printed)
    assert len(expected) >= 4
    assert client.post(route, json=NEW.to_dicts()).json() == expected
    assert client.post(f"{route}&filename=new.csv", content=file.read_bytes()).json() == expected
    assert client.post(route, json=[]).json() == []


def test_the_schema_names_this_models_columns(client):
    schema = client.get("/openapi.json").json()
    assert set(schema["paths"]) == {"/health", "/predict", "/rank", "/match", "/explain"}
    sent = schema["paths"]["/predict"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert set(sent["items"]["properties"]) == set(NEW.columns)
    for route, name in (("/predict", "Scores"), ("/match", "Match"), ("/explain", "Explanation")):
        answer = client.post(route, json=CLAIM).json()[0]
        assert set(schema["components"]["schemas"][name]["properties"]) == set(answer)
    assert [client.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]


def test_claims_scored_together_get_the_answers_and_notes_that_they_get_alone(fitted):
    rng, predictor, singles = random.Random(0), fitted.predictor, SingleClaims(fitted.predictor)
    changes = [{}, {}, {"claim": " "}, {"id": None}, {"id": " 7 "}, {"subjects": ["jobs", "taxes"]}]
    shapes = [NEW.columns, ["claim"], ["claim", "speaker"], ["speaker"]]
    rows = [row | rng.choice(changes) for row in NEW.to_dicts() * 3]
    rows = [{key: row[key] for key in rng.choice(shapes)} for row in rows]
    rows.append({"text": "Rents fell.", "creator": "Ilse Fenimont"})
    for row, together in zip(rows, singles.score(rows), strict=True):
        try:
            [scores], said = privately(
                lambda row=row: predictor.predict(list(predictor.read([row]))).to_dicts()
            )
        except UserError:
            assert isinstance(together, UserError)
            continue
        for answer in (together, *singles.score([row])):
            assert (answer.value, answer.notes) == (pytest.approx(scores, abs=2e-6), said)


def test_waiting_requests_share_a_batch_and_each_gets_its_own_result():
    sizes = []

    async def ask():
        batcher = Batcher(lambda items: sizes.append(len(items)) or [-item for item in items])
        return await asyncio.gather(*map(batcher.run, range(40)))

    assert asyncio.run(ask()) == [-item for item in range(40)]
    assert (sum(sizes), len(sizes) <= 2) == (40, True)


def test_an_upload_holds_up_no_claim_and_keeps_its_notes_to_itself(client, fitted, monkeypatch, capfd):
    predict, reached, released = fitted.predictor.predict, threading.Event(), threading.Event()

    def stalling(parts, **options):
        if len(parts[0]) == 2:
            reached.set()
            assert released.wait(60)
        return predict(parts, **options)

    monkeypatch.setattr(fitted.predictor, "predict", stalling)
    file = "Tip;speaker\nLa pensión subió.;José\nTip;speaker\nEl niño comió.;Muñoz\n".encode("utf-16")
    with ThreadPoolExecutor() as pool:
        upload = pool.submit(client.post, "/rank?filename=día.csv&text_column=Tip", content=file)
        assert reached.wait(60)
        others = [client.post(route, json=CLAIM) for route in ("/predict", "/rank", "/explain")]
        released.set()
    assert [(answer.status_code, notes(answer)) for answer in others] == [(200, [])] * 3
    assert notes(upload.result())[0] == "día.csv, row 3: skipped, as it repeats the header."
    assert "no column 'subjects'" in notes(upload.result())[1]
    assert capfd.readouterr() == ("", "")


def test_nothing_of_a_claim_stays_behind(client, fitted, monkeypatch, tmp_path, capfd, request):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    file = gzip.compress(NEW.write_csv().encode())
    book = client.post("/page/workbook?filename=new.csv.gz", content=file).content
    assert openpyxl.load_workbook(io.BytesIO(book)).active.max_row == len(NEW) + 1
    request.addfinalizer(gc.enable)
    gc.disable()  # nothing may wait for the collector
    assert client.post("/rank?filename=new.csv.gz&text_column=no", content=file).status_code == 422
    assert not list(tmp_path.iterdir())

    cache = VectorCache({"encoder": "served"})

    def failing(records):
        cache.put({CLAIM[0]["claim"]: np.ones(2)})
        cache.flush()
        raise ValueError(CLAIM[0]["claim"])

    monkeypatch.setattr(fitted.predictor, "probabilities", failing)
    failed, logged = client.post("/predict", json=CLAIM), capfd.readouterr().err
    assert (failed.status_code, "ValueError" in logged) == (500, True)
    assert CLAIM[0]["claim"] not in logged
    assert cache.get([CLAIM[0]["claim"]]) == {}


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("/predict", "[{", "not valid JSON"),
        ("/predict", "[" * 100_000, "not valid JSON"),
        ("/predict", b"\xff\xfe\xfd", "not valid JSON"),
        ("/rank", '{"claim": "a"}', "must be a list"),
        ("/match", '[{"claim": "a"}, 3]', "Row 2 is not an object"),
        ("/predict", '[{"clam": "a"}]', "Did you mean 'clam'?"),
        ("/explain", "[{}]", "column with ?text_column="),
        ("/rank?top=0", "[]", "top: "),
        ("/rank?node=creator.profile_table=x", "[]", "Unknown node type"),
        ("/rank?filename=a.csv", "", "a.csv is empty"),
        ("/rank?filename=a.xlsx", b"PK\x03\x04 cut short", "a.xlsx cannot be opened"),
        ("/rank?filename=../a.YAML", "path: verdicts.csv", "Send the table itself"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_gets_its_cause(route, body, cause, client):
    answer = client.post(route, content=body)
    assert (answer.status_code, cause in answer.json()["detail"]) == (422, True), answer.text


def test_each_limit_is_named(client, monkeypatch):
    for name, limit in {"MAX_BODY_BYTES": 1_000_000, "MAX_UNPACKED_BYTES": 2_000_000}.items():
        monkeypatch.setattr(limits, name, limit)
    with zipfile.ZipFile(book := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 2_000_001)
    wide = {f"c{number}": "a" for number in range(501)}
    for route, body, limit in (
        ("/predict", b" " * 1_000_001, "over 1 MB"),
        ("/predict", iter([b" " * 600_000] * 2), "over 1 MB"),
        ("/predict", json.dumps([{"claim": "a"}] * 20_001), "over 20,000 rows"),
        ("/explain", json.dumps([{"claim": "a"}] * 1001), "over 1,000 rows"),
        ("/predict", json.dumps([{"by": wide}]), "over 500 columns"),
        ("/rank?filename=a.csv", "claim\n" + "a\n" * 20_001, "a.csv has over 20,000 rows"),
        # These have no column of claims, so they get a 413 only if their width is checked first.
        ("/rank?filename=a.csv", ",".join(wide), "a.csv has over 500 columns"),
        ("/rank?filename=a.json", json.dumps([wide]), "a.json has over 500 columns"),
        ("/rank?filename=a.xlsx", book.getvalue(), "over 2 MB"),
        ("/rank?filename=a.xlsx.gz", gzip.compress(book.getvalue()), "over 2 MB"),
        ("/rank?filename=a.csv.gz", gzip.compress(b"a" * 2_000_001), "over 2 MB"),
    ):
        answer = client.post(route, content=body)
        assert (answer.status_code, limit in answer.text) == (413, True), answer.text


def test_only_its_own_names_and_origin_and_the_token_get_through(client, address):
    for headers, status in (
        ({"Host": "localhost", "Origin": "http://localhost"}, 200),
        ({"Host": "desk.example", "Origin": "https://desk.example"}, 200),
        ({"Origin": address}, 200),
        ({"Host": "other.example", "Origin": "http://other.example"}, 400),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Authorization": b"Bearer s\xe9same"}, 401),
    ):
        answer = client.post("/predict", json=[], headers=headers)
        assert answer.status_code == status, headers
        assert answer.headers["Content-Security-Policy"].startswith("default-src 'none'")
    stranger = {"Authorization": ""}
    guarded = [
        "predict",
        "rank",
        "match",
        "explain",
        "page/queue",
        "page/reasons",
        "page/evidence",
        "page/workbook",
    ]
    assert {client.post(route, json=CLAIM, headers=stranger).status_code for route in guarded} == {401}
    paths = ("/page/about", "/", "/health")
    assert [client.get(path, headers=stranger).status_code for path in paths] == [401, 200, 200]


def test_on_loopback_no_token_is_needed(fitted):
    local = TestClient(create_app(fitted.predictor), base_url="http://localhost")
    assert local.post("/predict", json=CLAIM).json()[0]["id"] == CLAIM[0]["id"]
    assert local.get("/page/about").json()["keeps_texts"] is True


def test_the_command_refuses_before_it_loads_anything(cli, address, monkeypatch):
    monkeypatch.delenv("FAKEHIN_TOKEN", raising=False)
    for flags, cause in (
        (["--host", "0.0.0.0"], "needs a token"),
        (["--allow-host", "desk.example", "--token", ""], "needs a token"),
        (["--allow-host", "*", "--token", TOKEN], "not a host's name"),
        (["--token", "two words"], "only ASCII"),
        (["--port", address.rpartition(":")[2]], "another --port"),
    ):
        refused = cli("serve", "--ckpt", "none.ckpt", *flags)
        assert (refused.status, cause in refused.err) == (2, True), refused.err


@contextmanager
def browser(program, profile):
    """Headless Chromium, as a function that sends one command of its DevTools protocol to a tab."""
    switches = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    switches += " disable-component-update remote-debugging-port=0"
    switches += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [program, *(f"--{name}" for name in switches.split()), f"--user-data-dir={profile}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stderr if line.startswith("DevTools listening")).split()[-1]
            with connect(url, proxy=None, max_size=None) as socket:
                session = {}

                def send(method, **params):
                    socket.send(json.dumps({"id": 1, "method": method, "params": params} | session))
                    return next(reply for reply in map(json.loads, socket) if "id" in reply).get("result", {})

                tab = send("Target.createTarget", url="about:blank")
                session |= send("Target.attachToTarget", **tab, flatten=True)
                yield send
        finally:
            process.terminate()


def test_an_editor_ranks_claims_by_keyboard_at_phone_width(address, client, tmp_path):
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    claims = [ROWS["claim"][0], "<img src=x onerror=\"document.title='ran'\">" + "w" * 200, "ارتفعت الأسعار"]
    queue = client.post(
        "/rank", json=[{"claim": text, "speaker": "Dr Ilse Fenimont"} for text in claims]
    ).json()
    with browser(program, tmp_path) as send:

        def seen(expression):
            """Its value, once it has one."""
            for _ in range(1200):
                found = send("Runtime.evaluate", expression=expression, returnByValue=True)
                if value := found.get("result", {}).get("value"):
                    return value
                time.sleep(0.05)
            pytest.fail(f"The page never had {expression}")

        def press(*keys):
            for key in keys:
                if code := {"Tab": 9, "Enter": 13}.get(key):
                    send(
                        "Input.dispatchKeyEvent",
                        type="keyDown",
                        key=key,
                        windowsVirtualKeyCode=code,
                        text=chr(code),
                    )
                else:
                    send("Input.insertText", text=key)

        send("Emulation.setDeviceMetricsOverride", width=360, height=700, deviceScaleFactor=1, mobile=False)
        send("Page.navigate", url=address)
        seen("document.activeElement.id == 'token'")
        press(TOKEN, "Enter")
        seen("document.activeElement.id == 'claims'")
        press("Tab", "Enter")
        assert "Paste a claim first" in seen("document.getElementById('error').innerText")
        press("\n".join(claims), "Tab", "Tab", "Dr Ilse Fenimont", "Enter")
        seen("document.activeElement.id == 'count'")
        cards = seen("[...document.querySelectorAll('article')].map((card) => card.textContent)")
        for card, row in zip(cards, queue, strict=True):
            shown = (f"{row['p_fake']:.2f}", row["claim"], row["reason"], row["nearest_verdict"] or "")
            assert all(part in card for part in (*shown, "did you mean Ilse Fenimont?"))
        press("Tab", "Tab", "Tab", "Enter")
        assert "What moved the score" in seen("document.querySelector('.evidence')?.innerText")
        assert not seen("[document.querySelector('main img')?.outerHTML]")[0]
        assert seen("document.documentElement.scrollWidth") <= 360
        loaded = seen("performance.getEntriesByType('resource').map(({name}) => name)")
        assert all(name.startswith(address) for name in loaded)

        seen("""var held = new DataTransfer(), file = document.getElementById('file');
            held.items.add(new File(['tip,by'], 'a.csv')); file.files = held.files; file.focus();
            !!file.onchange()""")
        assert seen("document.getElementById('error').innerText").endswith("with “Column of claims”.")
        assert seen("document.getElementById('error').getBoundingClientRect().bottom") <= 701
        seen("var box = document.getElementById('claims'); box.focus(); !box.select()")
        press("text\tcreator\nRents fell.\tAnn Lee", "Tab", "Tab", "Enter")
        assert "Creator Ann Lee" in seen("document.querySelector('article')?.textContent")
