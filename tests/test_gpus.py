"""Reading GPUs. NVML's answers are described here, as its manual gives them."""

from types import SimpleNamespace

import psutil
import pynvml
import pytest

from sov33 import gpus


def device(uuid, total=80, load=50, partitions=()):
    made = SimpleNamespace(uuid=uuid, total=total, load=load, partitions=partitions)
    for partition in filter(None, partitions):
        partition.card = made
    return made


def found(value, error=pynvml.NVML_ERROR_NOT_FOUND):
    if value is None:
        raise pynvml.NVMLError(error)
    return value


@pytest.fixture
def see(monkeypatch):
    slices = [None, device("MIG-one", 10, None), device("MIG-two", 20, None)]
    cards = [
        device("GPU-aa11"),
        device("GPU-ab22"),
        device("GPU-cc33", load=None, partitions=slices),
        device("GPU-dd44", total=None),
    ]
    by_uuid = {each.uuid: each for each in [*cards, *slices[1:]]}
    unsupported = pynvml.NVML_ERROR_NOT_SUPPORTED
    answers = {
        "GetCount": lambda: len(cards),
        "GetHandleByIndex": lambda index: found(dict(enumerate(cards)).get(index)),
        "GetHandleByUUID": lambda uuid: found(by_uuid.get(uuid)),
        "GetDeviceHandleFromMigDeviceHandle": lambda it: it.card,
        "GetMaxMigDeviceCount": lambda it: len(it.partitions),
        "GetMigDeviceHandleByIndex": lambda it, place: found(it.partitions[place]),
        "GetUUID": lambda it: it.uuid,
        "GetName": lambda it: "Card",
        "GetCudaComputeCapability": lambda it: (9, 0),
        "GetUtilizationRates": lambda it: SimpleNamespace(gpu=found(it.load, unsupported)),
        "GetMemoryInfo": lambda it: SimpleNamespace(total=found(it.total, unsupported), free=1),
    }
    for name, answer in answers.items():
        monkeypatch.setattr(pynvml, f"nvmlDevice{name}", answer)
    for name in ("nvmlInit", "nvmlShutdown"):
        monkeypatch.setattr(pynvml, name, lambda: None)

    def visible(selectors):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", selectors or "")
        if selectors is None:
            monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
        return gpus.visible()

    return visible


@pytest.mark.parametrize(
    ("given", "selectors"),
    [
        (None, ["0", "1", "2", "3"]),
        ("", []),
        ("-1", []),
        ("1, 0", ["1", "0"]),
        ("0,0", ["0"]),
        ("1,9,0", ["1"]),
        ("GPU-ab22,GPU-aa", ["GPU-ab22", "GPU-aa11"]),
        ("GPU-a", []),
        ("MIG-two", ["MIG-two"]),
    ],
)
def test_cuda_visible_devices_is_read_as_cuda_reads_it(see, given, selectors):
    assert [gpu.selector for gpu in see(given)] == selectors


def test_hidden_cards_can_be_read_by_their_uuids(see):
    assert not see("")
    assert [gpu.uuid for gpu in gpus.visible("GPU-ab22,MIG-one")] == ["GPU-ab22", "MIG-one"]


def test_a_partitioned_card_has_only_its_partitions_memory(see):
    assert [(gpu.uuid, gpu.total, gpu.load) for gpu in see("2")] == [("MIG-one", 10, None)]
    assert see("MIG-two")[0].total == 20


def test_a_card_without_memory_of_its_own_has_the_machines(see):
    assert see("3")[0].total == psutil.virtual_memory().total
