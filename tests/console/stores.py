"""Real runs of a scripted model, for the console to show."""

import json
import secrets
import zlib
from pathlib import Path

import sov33
from sov33.store import runs
from sov33.store.db import transaction
from tests.scripted_server import Fail, Say, ScriptedServer

STARTER = [
    json.loads(line)
    for line in (Path(__file__).parents[2] / "data/starter.jsonl").read_text().splitlines()
]
MARKUP = "[/INST] [00] [b unclosed [link=x]y[/link] :smile:"
ESCAPES = "\x1b]0;owned\x07\x1b[2J\x9b31m\u202e"
THOUGHT = "Pondering the zebra."


def starter_reply(call):
    """Rows 0 to 3 are hostile, cut off, unanswered and thoughtful. Then even rows are right."""
    i = next(i for i, row in enumerate(STARTER) if row["question"] in call.prompt)
    right = f"Answer: {STARTER[i]['answer']}"
    return {
        0: f"{MARKUP}\n{ESCAPES}\n{right}",
        1: Say("Let me see, and see, and", finish="length"),
        2: "I would rather not say.",
        3: Say(right, fields={"reasoning": THOUGHT}),
    }.get(i, "Answer: -7" if i % 2 else right)


def flaky_reply(call):
    failing = STARTER[5]["question"] in call.prompt
    return Fail(422, "The server choked.") if failing else starter_reply(call)


def any_reply(call):
    draw = zlib.crc32(f"{call.prompt}{call.body.get('seed')}".encode())
    if call.body["model"] == "judge":
        return f"A fair answer. Rating: [[{4 + draw % 6}]]"
    if "from 0 to 999" in call.prompt:
        return f"So it follows.\nAnswer: {draw % 3}"
    return f"After some thought, I choose this one.\nAnswer: {'ABCD'[draw % 4]}"


def finish(model, benches, script, **options):
    """Work in this process, which spares starting one."""
    with ScriptedServer(script) as server:
        if "judge" in options:
            options["judge_url"] = server.url
        options = sov33.Options(base_url=(server.url,), **options)
        job = sov33.submit(model, benches, options, foreground=True)
        sov33.work(job)
    return job.run_ids


def copy_runs(db, run_id, count):
    source, documents = runs.find(db, run_id), runs.documents(db, run_id)
    with transaction(db):
        for n in range(count):
            copy = secrets.token_hex(6)
            named = {k: v.replace(b"tiny-model", b"model-%d" % n) for k, v in documents.items()}
            runs.add(db, copy, f"model-{n}", source.bench, source.done, source.verify_key, None)
            runs.seal(db, copy, named, source.folder)
            db.execute("UPDATE runs SET done = n_questions, created = ? WHERE id = ?", (n, copy))


def fill(shared):
    """The runs' ids, by a name for each, oldest first."""
    data = shared / "data"

    def one(bench, source, n, **options):
        return finish("acme/big-70b", [bench], any_reply, data=str(data / source), n=n, **options)[
            0
        ]

    return {
        "mmlu_pro": one("mmlu_pro", "choice/mmlu-pro", 60),
        "ifeval": one("ifeval", "ifeval/ifeval_input_data.jsonl", 4),
        "aime": one("aime2024", "aime2024", 2),
        "mt_bench": one("mt_bench", "mt_bench", 3, judge="judge"),
        "flaky": finish("flaky-model", ["starter"], flaky_reply)[0],
        "starter": finish("tiny-model", ["starter"], starter_reply)[0],
    }
