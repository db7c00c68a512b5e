#!/usr/bin/env python3
"""Puts the jars of each server in this folder under build/jvm/<server>, for the tests to run."""

import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
OUTPUT = HERE.parents[1] / "build/jvm"
COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def prepare(pom: Path) -> None:
    folder = OUTPUT / pom.parent.name
    stamp = folder / pom.name  # Copied last, so that an interrupted run is done again.
    if stamp.exists() and stamp.read_bytes() == pom.read_bytes():
        return
    print(f"Fetching {folder.name} with Maven", flush=True)
    shutil.rmtree(folder, ignore_errors=True)
    options = ["--batch-mode", "--quiet", "-DincludeScope=runtime", f"-DoutputDirectory={folder}"]
    subprocess.run(["mvn", *options, "--file", pom, COPY_DEPENDENCIES], check=True)
    shutil.copyfile(pom, stamp)


if __name__ == "__main__":
    for found in sorted(HERE.glob("*/pom.xml")):
        prepare(found)
