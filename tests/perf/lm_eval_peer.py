"""Run lm-eval on the prompts and token limits of finished run folders, and print its times."""

import argparse
import json
import time
from pathlib import Path


def read(folder):
    generation = json.loads((folder / "config.json").read_text())["experiment"]["generation"]
    rows = [json.loads(line) for line in (folder / "rows.jsonl").read_bytes().splitlines()]
    return generation, rows


def task(folder):
    import datasets

    generation, rows = read(folder)
    docs = [
        {
            "prompt": sample["turns"][0]["messages"][-1]["content"],
            "letters": row["question"].get("letters", []),
            "gold": str(row["key"].get("answer")),
        }
        for row in rows
        for sample in row["samples"]
    ]
    config = {
        "task": f"run_{folder.name}",
        "custom_dataset": lambda **_: {"test": datasets.Dataset.from_list(docs)},
        "test_split": "test",
        "doc_to_text": "prompt",
    }
    if generation["protocol"] == "choice":
        return config | {
            "output_type": "multiple_choice",
            "doc_to_choice": "letters",
            "doc_to_target": lambda doc: doc["letters"].index(doc["gold"]),
            "metric_list": [{"metric": "acc"}],
        }
    decoding = generation["decoding"]
    limits = {"max_gen_toks": decoding["max_tokens"], "until": list(decoding["stop"])}
    return config | {
        "output_type": "generate_until",
        "doc_to_target": "gold",
        "generation_kwargs": limits | {"do_sample": False, "temperature": 0.0},
        "metric_list": [{"metric": "exact_match"}],
    }


def load(engine, model, batch_size):
    if engine == "hf":
        from lm_eval.models.huggingface import HFLM

        return HFLM(model, device="cpu", dtype="bfloat16", batch_size=batch_size)
    from lm_eval.models.openai_completions import LocalChatCompletion

    return LocalChatCompletion(model="instant", base_url=model, num_concurrent=batch_size)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=["api", "hf"])
    parser.add_argument("model")
    parser.add_argument("jobs", nargs="+", help="run folders, with commas within a job")
    parser.add_argument("--batch-size", type=int, default=1)
    args = parser.parse_args()
    import lm_eval

    model = load(args.engine, args.model, args.batch_size)
    times = []
    for job in args.jobs:
        started = time.monotonic()
        lm_eval.simple_evaluate(
            model,
            tasks=[task(Path(folder)) for folder in job.split(",")],
            task_manager=lm_eval.tasks.TaskManager(include_defaults=False),
            apply_chat_template=True,
            bootstrap_iters=0,
        )
        times.append(time.monotonic() - started)
    print(json.dumps(times), flush=True)


if __name__ == "__main__":
    main()
