import hashlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sov33.errors import BadInput, Error
from sov33.receipts.digests import tally
from sov33.sources import Reference, languages, reference
from sov33.sources.catalog import catalog
from tests.hub_stand_in import GPQA, SHARD, TOKEN, encode, rows_of

PROVED = {"gsm8k", "ifeval", "bbh", "mt_bench", "alpaca_eval", "arc_challenge"}


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.parametrize(
    ("bench", "codes", "count"),
    [
        ("gsm8k", (), 1319),
        ("aime2024", (), 30),
        ("ifeval", (), 541),
        ("bbh", (), 6511),
        ("mt_bench", (), 80),
        ("alpaca_eval", (), 805),
        ("mmlu_pro", (), 12032),
        ("mmlu", (), 300),
        ("hellaswag", (), 250),
        ("winogrande", (), 250),
        ("truthfulqa_mc1", (), 300),
        ("arc_challenge", (), 1172),
        ("mathqa", (), 300),
        ("aqua_rat", (), 254),
        ("mmlu_prox", ("ko", "en"), 300),
        ("mmmlu", ("ZH-CN", "ja", "ar_xy"), 300),
    ],
)
def test_the_source_its_cache_and_a_local_copy_agree(
    bench, codes, count, get, data, cache, hub, monkeypatch, capfd
):
    stand_in = (data / "alpaca_eval/df_gamed_reconstructed.csv").read_text()
    monkeypatch.setitem(catalog()["alpaca_eval"].extras[1].sha256, "df_gamed.csv", sha256(stand_in))
    local = get(bench, data, languages=codes, protocol="official")
    assert hub.requests == []
    pin = catalog()[bench].revision
    assert local.origin.revision == (pin if bench in PROVED else None)
    before = reference(bench, local.split, local.languages, cache)
    assert (before.tally, before.items) == (local.tally if bench in PROVED else None, None)

    fetched = get(bench, languages=codes, protocol="official")
    assert (fetched.tally.count, fetched.origin.revision) == (count, pin)
    assert (fetched.items, fetched.tally) == (local.items, local.tally)
    assert fetched.prompt_files == local.prompt_files
    assert fetched.grading_files == local.grading_files
    assert capfd.readouterr() == ("", "")

    hub.stop()
    assert get(bench, languages=codes, protocol="official") == fetched
    files = fetched.prompt_files | fetched.grading_files
    assert reference(bench, fetched.split, fetched.languages, cache) == Reference(
        pin, fetched.tally, fetched.items, {name: sha256(text) for name, text in files.items()}
    )


@pytest.mark.parametrize(("bench", "subjects"), [("mmlu_redux", 57), ("c_eval", 52)])
def test_every_subject_is_fetched(bench, subjects, get, data, hub):
    fetched, local = get(bench), get(bench, data)
    assert len({path for path, _ in hub.requests if path.startswith("/datasets")}) == subjects
    held = {item.tags["category"] for item in local.items}
    assert [item for item in fetched.items if item.tags["category"] in held] == local.items


def test_gsm8k_splits(get, cache):
    both = get("gsm8k", split="all")
    assert [item.id for item in both.items[1318:1320]] == ["test/1318", "train/0"]
    assert both.tally == tally(both.items) == catalog()["gsm8k"].tallies["all"]
    assert (both.split, both.origin.source_split) == ("all", "test+train")
    assert reference("gsm8k", "train", [], cache).items == both.items[1319:]


def test_the_starter_set_ships(get, cache, hub):
    starter = get("starter")
    assert len(starter.items) == 24
    assert reference("starter", "test", [], cache) == Reference("v1", starter.tally, starter.items)
    assert hub.requests == [] and not cache.exists()


def test_gpqa_needs_access_and_is_withheld(get, save, cache, monkeypatch):
    with pytest.raises(Error, match=r"gpqa is gated.*403.*hf auth login"):
        get("gpqa_diamond")
    assert not cache.exists()
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    gpqa = get("gpqa_diamond")
    assert (gpqa.origin.withheld, gpqa.origin.source_split) == (True, "train")
    assert [path.stat().st_mode & 0o077 for path in cache.rglob("*.jsonl")] == [0]
    local = get("gpqa_diamond", save("mine.jsonl", GPQA))
    assert (local.tally, local.origin.withheld) == (gpqa.tally, True)


def test_the_hubs_token_does_not_go_to_github(get, hub):
    get("mt_bench")
    assert {token for path, token in hub.requests if path.startswith("/raw")} == {None}


@pytest.mark.parametrize(("bench", "site"), [("gsm8k", "Hub"), ("mt_bench", "GitHub")])
def test_no_network(bench, site, get, hub, monkeypatch):
    hub.stop()
    for name, url in hub.env.items():
        monkeypatch.setenv(name, url.replace("//", "//me:secret@"))
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("it waited to try again"))
    with pytest.raises(Error, match=f"{site}: no connection.*--data") as raised:
        get(bench)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("bench", ["aime2024", "mt_bench"])
def test_a_busy_server_is_waited_for_and_then_named(bench, get, hub, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    hub.refusals = [429] * 100
    with pytest.raises(Error, match="HTTP 429"):
        get(bench)
    hub.refusals = [429, 503, 502]
    assert get(bench).items and not hub.refusals


def test_a_full_disk_is_not_blamed_on_the_network(get, monkeypatch):
    write = Path.write_bytes
    monkeypatch.setattr(Path, "write_bytes", lambda _, data: write(Path("/dev/full"), data))
    with pytest.raises(Error, match=r"no room for .*question\.jsonl"):
        get("mt_bench")


def test_the_temporary_folder_may_look_like_a_pattern(get, tmp_path, monkeypatch):
    (scratch := tmp_path / "job[7]").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    assert len(get("aime2024").items) == 30


def test_a_missing_file_is_named(get):
    with pytest.raises(BadInput, match=r"has no test/mmlu_DE-DE\.csv at revision 325a01d"):
        get("mmmlu", languages=("de",))


def test_changed_downloads_are_refused_and_not_kept(get, save, hub, data, cache):
    rows = rows_of(data / "gsm8k/test.jsonl.gz")
    rows[5]["answer"] = "#### 1"
    hub.replaced[f"main/test{SHARD}"] = encode(rows, SHARD)
    hub.replaced["cot-prompts/snarks.txt"] = b"The answer is (A)."
    hub.replaced["aime_2024_problems.parquet"] = b"<html>Sign in to the proxy</html>"
    with pytest.raises(Error, match="do not match their pinned digest"):
        get("gsm8k")
    with pytest.raises(Error, match=r"snarks\.txt .* does not match its pinned digest"):
        get("bbh", save("snarks.csv", "input,target\nWhy?,(A)"), protocol="official")
    with pytest.raises(Error, match="is damaged"):
        get("aime2024")
    assert not cache.exists()


@pytest.mark.parametrize("pattern", ["*.jsonl", "*.source.json"])
def test_a_damaged_cache_is_not_believed(pattern, get, cache):
    honest = get("aime2024")
    [path] = cache.rglob(pattern)
    path.write_text(path.read_text().replace("204", "205").replace("/v1", "/v0"))
    assert reference("aime2024", "test", [], cache).tally is None
    assert get("aime2024") == honest
    assert reference("aime2024", "test", [], cache).tally == honest.tally


def test_a_cache_that_cannot_be_written_is_named(get, cache):
    cache.parent.mkdir()
    cache.write_text("in the way")
    with pytest.raises(Error, match=r"Cannot use .*datasets.*permissions"):
        get("ifeval")


def test_loads_at_the_same_time_share_one_cache(get, cache):
    with ThreadPoolExecutor(4) as pool:
        loads = list(pool.map(get, ["ifeval"] * 4))
    assert reference("ifeval", "test", [], cache).items == loads[0].items == loads[3].items
    assert len([path for path in cache.rglob("*") if path.is_file()]) == 2


@pytest.mark.parametrize(
    "claim",
    [
        ("nothing", "test", []),
        ("../gsm8k", "test", []),
        ("gsm8k", "../../test", []),
        ("gsm8k", "test", ["en"]),
        ("mmmlu", "test", []),
        ("mmmlu", "test", ["../ja_JP"]),
        ("mmmlu", "test", ["ja_JP", "ja_JP"]),
    ],
)
def test_reference_knows_nothing_of_other_names(claim, cache):
    assert reference(*claim, cache) == Reference(None, None, None)


def test_reference_needs_every_language(get, cache):
    get("mmmlu", languages=("ja",))
    assert reference("mmmlu", "test", ["ja_JP"], cache).tally.count == 100
    assert reference("mmmlu", "test", ["ja_JP", "zh_CN"], cache).tally is None


@pytest.mark.parametrize(
    ("bench", "options", "message"),
    [
        ("gsm9k", {}, "no benchmark 'gsm9k'.*gsm8k"),
        ("gsm8k", {"split": "dev"}, "no split 'dev'. Use: test, train, all"),
        ("mmmlu", {}, "14 languages.*--language"),
        ("mmmlu", {"languages": ("en",)}, "no language 'en'.*zh_CN"),
        ("c-eval", {"languages": ("en",)}, "no language 'en'. Use: zh"),
    ],
)
def test_unknown_names_fail_before_any_download(bench, options, message, get, hub):
    with pytest.raises(BadInput, match=message):
        get(bench, **options)
    assert hub.requests == []


def test_languages():
    assert [len(languages(name)) for name in ("MMLU-ProX", "mmmlu", "c_eval")] == [29, 14, 0]


def test_a_cached_load_imports_nothing_heavy(get, cache):
    get("aime2024")
    script = f"""
import json, pathlib, sys
from sov33.sources import DataRequest, load
load(DataRequest("aime2024", "sov33"), pathlib.Path({str(cache)!r}))
print(json.dumps(list(sys.modules)))"""
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert not {"datasets", "huggingface_hub", "pyarrow", "numpy", "torch"} & set(loaded)
