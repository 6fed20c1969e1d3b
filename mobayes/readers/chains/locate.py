"""Which files make up a chain, given its root, its folder or one of its files."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from mobayes.errors import InputError
from mobayes.files import PathLike

_SAMPLES = re.compile(r"(.+)\.txt(\.gz|\.xz|\.bz2)?", re.IGNORECASE)
_NUMBERED = re.compile(r"(.+)[._](\d+)")
_MONTEPYTHON = re.compile(r".+__\d+\.txt(\.gz|\.xz|\.bz2)?", re.IGNORECASE)
_SIDECAR = re.compile(
    r"(.+?)\.(paramnames|ranges|updated\.yaml|input\.yaml|properties\.ini|progress|checkpoint|covmat)"
)


@dataclass(frozen=True)
class ChainFiles:
    root: Path
    samples: list[Path]
    log_param: Path | None = None  # MontePython's

    def beside(self, *suffixes: str) -> Path | None:
        """The first of these files of the root that exists."""
        return next(filter(Path.is_file, (Path(f"{self.root}{suffix}") for suffix in suffixes)), None)


def locate(source: PathLike) -> ChainFiles:
    path = Path(source).absolute()
    folder = path if path.is_dir() else path.parent
    try:
        names = sorted(each.name for each in folder.iterdir() if each.is_file() and not each.name.startswith("."))
    except OSError as error:
        raise InputError(f"Cannot read the chain {source}: {error.strerror}.") from None
    roots = _roots(names)
    own = [name for name in names if _MONTEPYTHON.fullmatch(name)]
    if "log.param" in names and own and (path.is_dir() or path.is_file() or any(n.startswith(path.name) for n in own)):
        return ChainFiles(folder, [folder / name for name in own], folder / "log.param")  # one folder is one run
    if path.is_dir():
        candidates = [root for root in roots if _described(root, names)] or list(roots)
    else:
        sidecar = _SIDECAR.fullmatch(path.name)
        wanted = {path.name, path.name[:-1] if path.name[-1:] in "._" else "", sidecar[1] if sidecar else ""}
        candidates = [root for root, members in roots.items() if root in wanted or path.name in members]
        if not candidates and path.is_file() and not sidecar:
            return ChainFiles(path, [path])
    if len(candidates) != 1:
        found = f"Name one of these: {', '.join(list(candidates or roots)[:12])}." if roots else "Check the path."
        raise InputError(f"There {'are several chains' if candidates else 'is no chain'} at {source}. {found}")
    return ChainFiles(folder / candidates[0], [folder / name for name in roots[candidates[0]]])


def _roots(names: list[str]) -> dict[str, list[str]]:
    """The sample files of each root. A number at the end of a name counts chains, unless that name is a root itself."""
    roots = defaultdict[str, list[tuple[int, str]]](list)
    for name in names:
        if samples := _SAMPLES.fullmatch(name):
            numbered = None if _described(samples[1], names) else _NUMBERED.fullmatch(samples[1])
            roots[numbered[1] if numbered else samples[1]].append((int(numbered[2]) if numbered else -1, name))
    # Beside numbered files, ROOT.txt holds the same samples again.
    return {root: [n for k, n in sorted(found) if k >= 0 or max(found)[0] < 0] for root, found in roots.items()}


def _described(root: str, names: list[str]) -> bool:
    return any(root + suffix in names for suffix in (".paramnames", ".updated.yaml", ".input.yaml"))
