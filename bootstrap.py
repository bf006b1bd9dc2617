"""Usage: bootstrap demo [ARGS] | test [ARGS] | lint | install

Creates .venv if needed, installs what the command requires, and runs it.
"""

from __future__ import annotations  # This file runs on whichever Python is installed, from 3.8.

import os
import platform
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"

_EXTRAS = ("", "[test]", "[test,lint]")  # Each includes the previous ones.

# PyTorch and ONNX Runtime publish wheels for these versions and systems only.
TORCH_VERSION = "2.13.0"
MIN_PYTHON, MAX_PYTHON, DOWNLOADED_PYTHON = (3, 11), (3, 14), "3.13"
MIN_MACOS, MIN_GLIBC = (14,), (2, 28)
# CUDA 13 needs Turing and driver 580. CUDA 12.6 supports older ones, but no card after Hopper.
_MIN_CUDA_13_CAPABILITY, _MIN_CUDA_13_DRIVER, _MAX_CUDA_12_CAPABILITY = 7.5, 580, 9.0


class Gpu(NamedTuple):
    compute_capability: float
    driver_version: int


def get_platform_problem(system: str, machine: str, version: str) -> str | None:
    """`version` is that of macOS, or of glibc on Linux."""
    numbers = tuple(int(part) for part in version.split(".") if part.isdigit())
    if system == "Darwin" and machine != "arm64":
        return "Intel Macs are not supported. On Apple silicon, use an arm64 Python, not one under Rosetta."
    if system == "Darwin" and numbers < MIN_MACOS:
        return f"macOS {version} is not supported. Upgrade to macOS {MIN_MACOS[0]} or later."
    if system == "Windows" and machine != "AMD64":
        return f"Windows on {machine} is not supported. Use an x64 computer."
    if system == "Linux" and numbers < MIN_GLIBC:
        return f"Linux needs glibc {MIN_GLIBC[0]}.{MIN_GLIBC[1]} or later; this has {version or 'another C library'}."
    return None


def parse_gpu(output: str) -> Gpu | None:
    """Parse the first line of `nvidia-smi`'s CSV, such as "8.6, 581.15"."""
    try:
        capability, driver = output.splitlines()[0].split(",")
        return Gpu(float(capability), int(driver.split(".")[0]))
    except (IndexError, ValueError):
        return None


def detect_gpu() -> Gpu | None:
    if not (program := shutil.which("nvidia-smi")):
        return None
    command = [program, "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"]
    gpu = parse_gpu(subprocess.run(command, capture_output=True, text=True, errors="replace").stdout)
    if gpu is None:
        print("nvidia-smi reported no usable card. Update the NVIDIA driver, and run this again.", file=sys.stderr)
    return gpu


def get_torch_arguments(system: str, gpu: Gpu | None) -> list[str]:
    """Return pip's arguments for the build that runs on `gpu`. PyPI has CUDA 13 for Linux, and no CUDA for Windows."""
    needs_cuda_12 = (
        gpu is not None
        and gpu.compute_capability <= _MAX_CUDA_12_CAPABILITY
        and (gpu.compute_capability < _MIN_CUDA_13_CAPABILITY or gpu.driver_version < _MIN_CUDA_13_DRIVER)
    )
    if not needs_cuda_12 and (gpu is None or system != "Windows"):
        return [f"torch=={TORCH_VERSION}"]
    build = "cu126" if needs_cuda_12 else "cu130"
    return [f"torch=={TORCH_VERSION}+{build}", "--index-url", f"https://download.pytorch.org/whl/{build}"]


def run_command(*command: object) -> None:
    """Exit with the command's status if it fails."""
    program = shutil.which(str(command[0])) or str(command[0])  # On Windows, npm is npm.cmd.
    if status := subprocess.call([program, *map(str, command[1:])]):
        sys.exit(status)


def get_script(name: str) -> Path:
    return ENVIRONMENT / (f"Scripts/{name}.exe" if sys.platform == "win32" else f"bin/{name}")


def create_environment(python_version: tuple[int, int], is_64_bit: bool) -> None:
    if MIN_PYTHON <= python_version <= MAX_PYTHON and is_64_bit:
        run_command(sys.executable, "-m", "venv", ENVIRONMENT)
        return
    print(f"This Python cannot run PyTorch {TORCH_VERSION}; getting Python {DOWNLOADED_PYTHON}.", file=sys.stderr)
    uv_directory = ROOT / ".uv"
    uv_python = uv_directory / get_script("python").relative_to(ENVIRONMENT)
    request = f"cpython-{DOWNLOADED_PYTHON}" + ("-windows-x86_64" if sys.platform == "win32" else "")
    commands: list[list[str | Path]] = [
        [sys.executable, "-m", "venv", uv_directory],
        [uv_python, "-m", "pip", "install", "--quiet", "uv"],
        [uv_python, "-m", "uv", "venv", "--quiet", "--seed", "--clear", "--python", request, ENVIRONMENT],
    ]
    if any(subprocess.call(command) for command in commands):
        sys.exit(f"Could not get Python {DOWNLOADED_PYTHON}. Install its 64-bit version, and run this again.")


def install_packages(extras: str) -> None:
    """Do nothing unless pyproject.toml or the build of torch has changed since `extras` were installed."""
    system, torch_arguments = platform.system(), get_torch_arguments(platform.system(), detect_gpu())
    stamp_path = ENVIRONMENT / f"installed{extras}"
    stamp = (ROOT / "pyproject.toml").read_bytes() + torch_arguments[0].encode()
    if stamp_path.is_file() and stamp_path.read_bytes() == stamp:
        return
    if problem := get_platform_problem(system, platform.machine(), platform.mac_ver()[0] or platform.libc_ver()[1]):
        sys.exit(f"PyTorch {TORCH_VERSION} has no build for this system. {problem}")
    if not get_script("pip").exists():
        create_environment(sys.version_info[:2], sys.maxsize > 2**32)
    print("Installing into .venv; the first time takes a few minutes.", file=sys.stderr)
    for arguments in (torch_arguments, ["--editable", f".{extras}"]):
        run_command(get_script("python"), "-m", "pip", "install", "--quiet", "--no-compile", *arguments)
    # Otherwise Python caches the modules that are imported, which are a small share of those installed.
    if sys.dont_write_bytecode:  # Some packages include invalid example files, so the status is ignored.
        subprocess.call([get_script("python"), "-W", "ignore", "-m", "compileall", "-qq", "-j0", ".venv"])
    for included_extras in _EXTRAS[: _EXTRAS.index(extras) + 1]:
        (ENVIRONMENT / f"installed{included_extras}").write_bytes(stamp)


def install_debian_package(name: str) -> bool:
    """Return False, having done nothing, unless this is the root user on Debian."""
    if sys.platform != "linux" or os.getuid() != 0 or "\nID=debian\n" not in Path("/etc/os-release").read_text("utf-8"):
        return False
    run_command("apt-get", "update", "-qq")
    run_command("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-qq", "-y", name)
    return True


def install_test_programs() -> None:
    has_browser = os.environ.get("TAKEROOM_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not has_browser and not install_debian_package("chromium"):
        run_command(get_script("python"), "-m", "playwright", "install", "--with-deps", "chromium")
    if not shutil.which("initdb") and not any(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        install_debian_package("postgresql")  # Without it, the tests on PostgreSQL are skipped.


def run_linters() -> None:
    run_command(get_script("ruff"), "check", ".")
    run_command(get_script("ruff"), "format", "--check", ".")
    mypy_options = [["--platform", target, "--cache-dir", f".mypy_cache/{target}"] for target in ("linux", "win32")]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda options: run_command(get_script("mypy"), *options), mypy_options))
    run_command(get_script("lint-imports"))
    if not shutil.which("npm"):
        sys.exit("npm was not found. Install Node.js, which lints and type-checks the JavaScript.")
    run_command("npm", "install", "--no-package-lock", "--no-audit", "--no-fund", "--silent")
    run_command("npm", "run", "--silent", "lint")


def execute_program(*command: str | Path) -> None:
    """Hand over to `command`, which then receives Ctrl+C and sets the exit status."""
    if sys.platform == "win32":  # There, exec returns to the prompt while the program runs.
        signal.signal(signal.SIGINT, lambda *_: None)
        run_command(*command)
    else:
        os.execv(command[0], [str(argument) for argument in command])


def main(arguments: list[str]) -> None:
    os.chdir(ROOT)
    if arguments[:1] == ["demo"]:
        install_packages("")
        execute_program(get_script("takeroom"), *arguments)
    elif arguments[:1] == ["test"]:
        install_packages("[test]")
        install_test_programs()
        execute_program(get_script("python"), "-m", "pytest", *arguments[1:])
    elif arguments == ["lint"]:
        install_packages("[test,lint]")  # The benchmarks are type-checked against the browser driver.
        run_linters()
    elif arguments == ["install"]:  # Afterwards, `lint` and `test` can run at the same time.
        install_packages(_EXTRAS[-1])
    else:
        print(__doc__, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main(sys.argv[1:])
