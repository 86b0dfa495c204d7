"""Usage: install.py FOLDER. Make an environment in which vLLM's CUDA wheel runs on the CPU.

It lies over the environment that runs this script, so torch and SOV33 are not installed twice.
"""

import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from importlib.metadata import distributions, version
from itertools import takewhile
from pathlib import Path

VLLM = "vllm==0.36.0"
TRITON = "triton==3.9.0"


def main(folder):
    venv.create(folder, clear=True, with_pip=True)
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return  # There is no such wheel, and the tests say so as they skip.
    site = next(Path(folder).glob("lib/*/site-packages"))
    below = sysconfig.get_path("purelib")
    here = Path(__file__).resolve().parent
    (site / "below.pth").write_text(f"import site; site.addsitedir({below!r})\n{here}\n")

    def install(*requirements):
        pip = [f"{folder}/bin/python", "-m", "pip", "install", "-q", "--no-warn-conflicts"]
        subprocess.run([*pip, "--no-compile", *requirements], check=True)

    with tempfile.TemporaryDirectory() as scratch:  # Building leaves files beside the source.
        shutil.copy(here / "pyproject.toml", scratch)  # The entry point alone: the code stays here.
        install("--no-deps", "--ignore-installed", VLLM, scratch)
    (wheel,) = distributions(name="vllm", path=[str(site)])
    # vLLM lists what every platform needs first, then torch and the packages for CUDA.
    common = takewhile(lambda requirement: not requirement.startswith("torch=="), wheel.requires)
    install(f"torch=={version('torch').partition('+')[0]}", TRITON, *common)


if __name__ == "__main__":
    main(sys.argv[1])
