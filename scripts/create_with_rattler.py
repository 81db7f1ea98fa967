"""Install a conda environment file with py-rattler: create_with_rattler.py FILE PREFIX."""

import asyncio
import subprocess
import sys
from pathlib import Path

import yaml
from rattler import VirtualPackage, install, solve


async def create(file: Path, prefix: Path) -> None:
    environment = yaml.safe_load(file.read_text())
    channels = [name for name in environment["channels"] if name != "nodefaults"]
    specs = [entry for entry in environment["dependencies"] if isinstance(entry, str)]
    records = await solve(channels, specs, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, execute_link_scripts=True, show_progress=sys.stderr.isatty())
    for entry in environment["dependencies"]:
        if isinstance(entry, dict):
            pip = [prefix / "bin/python", "-I", "-m", "pip"]
            subprocess.run([*pip, "install", "--quiet", *entry["pip"]], check=True)


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
