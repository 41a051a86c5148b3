#!/usr/bin/env python3
"""Build the packages into dist/. Nothing is published.

Each target gets a wheel, an archive and an npm package, all with the same binary. The npm launcher, the Homebrew
formula and the checksums cover whatever dist/ then holds. It needs maturin and npm, and ziglang for Linux.
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "dist"
CRATE = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]
NAME: str = CRATE["name"]
VERSION: str = CRATE["version"]
# Each target's system and processor, as npm names them.
TARGETS = {
    "x86_64-unknown-linux-gnu": ("linux", "x64"),
    "aarch64-unknown-linux-gnu": ("linux", "arm64"),
    "x86_64-apple-darwin": ("darwin", "x64"),
    "aarch64-apple-darwin": ("darwin", "arm64"),
    "x86_64-pc-windows-msvc": ("win32", "x64"),
}
DOCUMENTS = ["README.md", "CHANGELOG.md", "LICENSE", "config.example.toml", "config.schema.json", "prices.example.json"]

# These are the interfaces that run every second.
TRAINING = ["real", "--rounds", "60", "--only", "default,overview,dashboard,own template,panel"]
# LLVM would derive these from the highest counts, beside which all that runs once in a render would seem rare.
THRESHOLDS = ["-Cllvm-args=-profile-summary-cold-count=4", "-Cllvm-args=-profile-summary-hot-count=100000"]


def run(program: str, *arguments: str | Path) -> None:
    subprocess.run([shutil.which(program) or program, *arguments], cwd=ROOT, check=True)


def build(target: str, folder: Path, flags: list[str], *options: str) -> Path:
    """Build the wheel into an empty folder, and return the binary that is in it."""
    old_glibc = ["--zig", "--compatibility", "manylinux2014"] if "linux" in target else []
    # Unlike RUSTFLAGS, this adds to the flags in .cargo/config.toml.
    cargo = ["--release", "--locked", "--target", target, "--config", f"target.{target}.rustflags={json.dumps(flags)}"]
    run("maturin", "build", *cargo, "--out", folder, *old_glibc, *options)
    binary = folder / ("status-line.exe" if "windows" in target else "status-line")
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as contents:
        binary.write_bytes(contents.read(next(name for name in contents.namelist() if name.endswith(binary.name))))
    binary.chmod(0o755)
    return binary


def train(target: str, folder: Path, profdata: str) -> list[str]:
    """Record what the program does in the benchmark, and return the flags that optimise it for that."""
    counts, profile = folder / "counts", folder / "profile.profdata"
    # Zig cannot link the counters. Anything else has to be as in the real build, or no function's name would match.
    binary = build(target, folder, [f"-Cprofile-generate={counts}"], "--auditwheel", "skip", "--", "-Clinker=cc")
    run("cargo", "test", "--bench", "interfaces", "--", *TRAINING, "--binary", binary)
    run(profdata, "merge", "--output", profile, counts)
    return [f"-Cprofile-use={profile}", *THRESHOLDS]


def archive(target: str, binary: Path) -> None:
    folder = binary.parent / f"{NAME}-{VERSION}-{target}"
    shutil.copytree(ROOT / "docs", folder / "docs")
    for file in [binary, *(ROOT / name for name in DOCUMENTS)]:
        shutil.copy(file, folder)
    shutil.make_archive(str(DIST / folder.name), "zip" if "windows" in target else "gztar", folder.parent, folder.name)


def npm_package(name: str, files: list[Path], fields: dict[str, object]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for file in [*files, ROOT / "LICENSE"]:
            shutil.copy(file, folder)
        common = {"name": name, "version": VERSION, "description": CRATE["description"], "license": CRATE["license"]}
        Path(folder, "package.json").write_text(json.dumps(common | fields, indent=2))
        run("npm", "pack", "--silent", "--pack-destination", DIST, folder)


def checksum(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def formula(url: str) -> str:
    def download(target: str) -> list[str]:
        file = DIST / f"{NAME}-{VERSION}-{target}.tar.gz"
        if not file.exists():
            return []
        processor = "arm" if target.startswith("aarch64") else "intel"
        return [
            f"    on_{processor} do",
            f'      url "{url}/{file.name}"',
            f'      sha256 "{checksum(file)}"',
            "    end",
        ]

    lines = ["class StatusLineCli < Formula", f'  desc "{CRATE["description"].removeprefix("A ")}"']
    lines += [f'  homepage "{url.split("/releases/")[0]}"', f'  version "{VERSION}"', f'  license "{CRATE["license"]}"']
    for block, system in [("macos", "darwin"), ("linux", "linux")]:
        if downloads := [line for target in TARGETS if TARGETS[target][0] == system for line in download(target)]:
            lines += ["", f"  on_{block} do", *downloads, "  end"]
    lines += ["", "  def install", '    bin.install "status-line"', "  end"]
    lines += [
        "",
        "  test do",
        '    assert_match "Session:", shell_output("#{bin}/status-line preview")',
        "  end",
        "end",
    ]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--url", default=DIST.as_uri(), help="where the formula will find the archives")
    parser.add_argument(
        "--profdata", metavar="PROGRAM", help="Rust's llvm-profdata, for a profile-guided build on Linux"
    )
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"unknown target: {', '.join(unknown)}")
    DIST.mkdir(exist_ok=True)
    for target in options.targets:
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as training:
            flags = train(target, Path(training), options.profdata) if options.profdata else []
            binary = build(target, Path(scratch), flags)
            shutil.copy(next(binary.parent.glob("*.whl")), DIST)
            archive(target, binary)
            system, processor = TARGETS[target]
            libc: dict[str, object] = {"libc": ["glibc"]} if system == "linux" else {}
            npm_package(f"{NAME}-{system}-{processor}", [binary], {"os": [system], "cpu": [processor]} | libc)
    optional = {f"{NAME}-{system}-{processor}": VERSION for system, processor in TARGETS.values()}
    launcher = [ROOT / "packaging/npm/launcher.js", ROOT / "README.md"]
    needs: dict[str, object] = {"engines": {"node": ">=26"}, "optionalDependencies": optional}
    npm_package(NAME, launcher, {"bin": {"status-line": "launcher.js"}} | needs)
    (DIST / f"{NAME}.rb").write_text(formula(options.url))
    files = sorted(file for file in DIST.iterdir() if file.name != "SHA256SUMS")
    (DIST / "SHA256SUMS").write_text("".join(f"{checksum(file)}  {file.name}\n" for file in files))


if __name__ == "__main__":
    main()
