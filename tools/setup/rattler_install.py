"""Install pinned conda-forge packages with py-rattler, on a machine that has no conda.

Takes the part of conda's command line that the set-up uses, and its variables CONDA_PKGS_DIRS and CONDA_CHANNEL_ALIAS.
"""

from __future__ import annotations

import argparse
import asyncio
import os
from pathlib import Path

import rattler


async def install(prefix: Path, pins: list[str], offline: bool) -> None:
    cache = Path(os.environ["CONDA_PKGS_DIRS"]) / "rattler"
    mirror = os.environ.get("CONDA_CHANNEL_ALIAS")
    channels = rattler.ChannelConfig(mirror.rstrip("/") + "/") if mirror else rattler.ChannelConfig()
    source = rattler.SourceConfig(cache_action="force-cache-only" if offline else "cache-or-fetch")
    records = await rattler.solve(
        [rattler.Channel("conda-forge", channels)],
        ["{} =={} {}".format(*pin.split("=")) for pin in pins],
        gateway=rattler.Gateway(cache_dir=cache / "index", default_config=source),
        platforms=["linux-64", "noarch"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["create", "install"], help="either leaves exactly the given packages")
    parser.add_argument("--prefix", type=Path, required=True)
    parser.add_argument("--offline", action="store_true")
    parser.add_argument("pins", nargs="+", metavar="NAME=VERSION=BUILD")
    arguments = parser.parse_intermixed_args()
    asyncio.run(install(arguments.prefix, arguments.pins, arguments.offline))


if __name__ == "__main__":
    main()
