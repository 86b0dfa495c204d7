"""A loopback stand-in for the Hugging Face Hub and for GitHub's raw files.

It serves the shared test data in each repository's own file layout, at the pinned commit only.

    with HubStandIn(shared) as hub:
        hub.gated.add("acme/secret-model")
        subprocess.run([...], env=os.environ | hub.env)

A gated repository answers 401 without a token, and 403 with any but TOKEN. Any other model
repository answers 404, so give real models as folders. A subject that the shared data lacks is
served as one row of another. AlpacaEval's df_gamed.csv is a reconstruction, which fails its digest.
"""

import csv
import gzip
import hashlib
import io
import json
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from huggingface_hub import constants

from sov33.sources.catalog import catalog

TOKEN = "hf_standin"
SHARD = "-00000-of-00001.parquet"
FASTCHAT = "fastchat/llm_judge/data"
ALPACA_PROMPT = "src/alpaca_eval/evaluators_configs/alpaca_eval_clf_gpt4_turbo/alpaca_eval_clf.txt"

# Invented: GPQA's terms forbid republishing its rows.
GPQA = [
    {
        "Question": f"How many protons has element number {n}?",
        "Correct Answer": f"{n}\n",
        "Incorrect Answer 1": f"{n + 1}",
        "Incorrect Answer 2": f"{n + 100}",
        "Incorrect Answer 3": "None",
        "Explanation": f"The atomic number, {n}, counts them.",
        "Record ID": f"rec{n:03}",
        "High-level domain": "Chemistry" if n % 2 else "Physics",
        "Subdomain": "Invented",
    }
    for n in range(1, 41)
]

# Repository: (its folder in the shared data, the Hub's name for config.split.jsonl.gz).
CHOICE = {
    "TIGER-Lab/MMLU-Pro": ("mmlu-pro", "data/{split}" + SHARD),
    "edinburgh-dawg/mmlu-redux-2.0": ("mmlu-redux", "{config}/data-00000-of-00001.arrow"),
    "cais/mmlu": ("mmlu", "{config}/{split}" + SHARD),
    "ceval/ceval-exam": ("c-eval", "{config}/{split}" + SHARD),
    "Rowan/hellaswag": ("hellaswag", "data/{split}" + SHARD),
    "allenai/winogrande": ("winogrande", "{config}/{split}" + SHARD),
    "truthfulqa/truthful_qa": ("truthfulqa", "{config}/{split}" + SHARD),
    "allenai/ai2_arc": ("arc-challenge", "{config}/{split}" + SHARD),
    "allenai/math_qa": ("mathqa", "{config}/{split}/0000.parquet"),
    "deepmind/aqua_rat": ("aqua-rat", "{config}/{split}" + SHARD),
    "li-lab/MMLU-ProX": ("mmlu-prox", "{config}/{split}" + SHARD),
    "openai/MMMLU": ("mmmlu", "test/mmlu_{locale}.csv"),
}


def plain_bytes(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def rows_of(path):
    if path.suffix == ".json":
        return json.loads(path.read_bytes())["examples"]
    return [json.loads(line) for line in plain_bytes(path).split(b"\n") if line]


def encode(rows, name):
    """Rows as a file in the format that `name` ends in."""
    if name.endswith(".jsonl"):
        return "".join(json.dumps(row) + "\n" for row in rows).encode()
    if name.endswith(".json"):
        return json.dumps(rows, indent=1).encode()
    if name.endswith((".csv", ".tsv")):
        text = io.StringIO()
        table = csv.writer(text, delimiter="," if name.endswith(".csv") else "\t")
        table.writerow("" if column == "Unnamed: 0" else column for column in rows[0])
        table.writerows(row.values() for row in rows)
        return text.getvalue().encode()
    import pyarrow as pa
    import pyarrow.parquet as pq

    table, sink = pa.Table.from_pylist(rows), io.BytesIO()
    if name.endswith(".parquet"):
        pq.write_table(table, sink)
    else:
        with pa.ipc.new_stream(sink, table.schema) as stream:
            stream.write_table(table)
    return sink.getvalue()


@cache
def _table(source, suffix, limit=None):
    return encode(rows_of(source)[:limit], suffix)


@cache
def repositories(data):
    """{(host, repository): {file name: a function that gives its bytes}}."""

    def raw(name):
        return lambda: plain_bytes(data / name)

    def table(name, source, limit=None):
        return {name: lambda: _table(data / source, "." + name.rpartition(".")[2], limit)}

    tasks = [path.stem for path in (data / "bbh/tasks").iterdir()]
    hub = {
        "openai/gsm8k": table(f"main/test{SHARD}", "gsm8k/test.jsonl.gz")
        | table(f"main/train{SHARD}", "gsm8k/train.jsonl.gz"),
        "Maxwell-Jia/AIME_2024": table("aime_2024_problems.parquet", "aime2024/problems.jsonl"),
        "google/IFEval": {"ifeval_input_data.jsonl": raw("ifeval/ifeval_input_data.jsonl")},
        "lukaemon/bbh": {},
        "tatsu-lab/alpaca_eval": {
            "alpaca_eval_gpt4_baseline.json": raw("alpaca_eval/alpaca_eval_gpt4_baseline.json.gz"),
            "df_gamed.csv": raw("alpaca_eval/df_gamed_reconstructed.csv"),
        },
        "Idavidrein/gpqa": {"gpqa_diamond.csv": lambda: encode(GPQA, ".csv")},
    }
    for task in tasks:
        hub["lukaemon/bbh"] |= table(f"{task}/test{SHARD}", f"bbh/tasks/{task}.json")
    subjects = json.loads((data / "choice/subjects.json").read_bytes())
    every = {"mmlu-redux": subjects["mmlu_subjects"], "c-eval": subjects["ceval_subjects"]}
    for repo, (folder, pattern) in CHOICE.items():
        hub[repo] = {}
        for source in sorted((data / "choice" / folder).iterdir()):
            config, split = source.name.split(".")[:2]
            for subject in every.get(folder, ()):
                hub[repo] = (
                    table(pattern.format(config=subject, split=split), source, 1) | hub[repo]
                )
            name = pattern.format(config=config, split=split, locale=config.replace("_", "-"))
            hub[repo] |= table(name, source)
    github = {
        "suzgunmirac/BIG-Bench-Hard": {
            f"cot-prompts/{task}.txt": raw(f"bbh/cot-prompts/{task}.txt") for task in tasks
        },
        "lm-sys/FastChat": {
            f"{FASTCHAT}/mt_bench/question.jsonl": raw("mt_bench/question.jsonl"),
            f"{FASTCHAT}/judge_prompts.jsonl": raw("mt_bench/judge_prompts.jsonl"),
            f"{FASTCHAT}/mt_bench/reference_answer/gpt-4.jsonl": raw(
                "mt_bench/reference_answer_gpt-4.jsonl"
            ),
        },
        "tatsu-lab/alpaca_eval": {ALPACA_PROMPT: raw("alpaca_eval/judge_prompt.txt")},
    }
    hosts = {"hub": hub, "github": github}
    return {(host, repo): files for host in hosts for repo, files in hosts[host].items()}


class HubStandIn:
    def __init__(self, shared):
        self.repositories = repositories(shared / "data")
        self.commits = {
            (remote.host, remote.repo, remote.revision)
            for dataset in catalog().values()
            for remote in (dataset, *dataset.extras)
        }
        self.gated = {"Idavidrein/gpqa"}
        self.replaced = {}
        """Other bytes for a file, by its name in its repository."""
        self.refusals = []
        """Statuses for the next requests."""
        self.requests = []
        """The path and the Authorization header of each."""
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.hub = self
        url = f"http://127.0.0.1:{self.server.server_port}"
        self.env = {"HF_ENDPOINT": url, "SOV33_GITHUB_RAW_URL": f"{url}/raw"}

    def use_here(self, monkeypatch):
        """Send this process's data downloads here too. Its model downloads keep the real address.

        The Hub's client read its settings when it was imported above, so its telemetry, which
        would go to that address, is turned off.
        """
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """From now on the addresses in `env` refuse connections, as with no network."""
        self.server.shutdown()
        self.server.server_close()

    def answer(self, path, authorization):
        """The status, headers and body."""
        self.requests.append((path, authorization))
        if self.refusals:
            return self.refusals.pop(0), {}, b""
        words = path.strip("/").removeprefix("api/").removeprefix("models/").split("/")
        host = {"raw": "github", "datasets": "hub"}.get(words[0], "models")
        words = words if host == "models" else words[1:]
        repo, rest = "/".join(words[:2]), words[2 if host == "github" else 3 :]
        if repo in self.gated and authorization != f"Bearer {TOKEN}":
            return 403 if authorization else 401, {"X-Error-Code": "GatedRepo"}, b""
        if (host, repo) not in self.repositories:
            return 404, {"X-Error-Code": "RepoNotFound"}, b""
        if not rest or (host, repo, rest[0]) not in self.commits:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        if (name := "/".join(rest[1:])) not in self.repositories[host, repo]:
            return 404, {"X-Error-Code": "EntryNotFound"}, b""
        body = self.replaced.get(name) or self.repositories[host, repo][name]()
        tag = f'"{hashlib.sha256(body).hexdigest()}"'
        return 200, {"X-Repo-Commit": rest[0], "ETag": tag}, body


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path = unquote(urlsplit(self.path).path)
        status, headers, body = self.server.hub.answer(path, self.headers["Authorization"])
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass
