"""Which files make up a chain, given its root, its folder or one of its files."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.formats.chains.rows import open_text

HDF5 = (".h5", ".hdf5", ".hdf")
_PACKED = r"(?:\.gz|\.xz|\.bz2)?"
MONTEPYTHON_MCMC = re.compile(rf".+__\d+\.txt{_PACKED}", re.IGNORECASE)
_MONTEPYTHON_NESTED = re.compile(rf"chain_(NS|PC)__accepted\.txt{_PACKED}")
_TEXT = re.compile(rf"(.+)\.txt{_PACKED}", re.IGNORECASE)
_OTHER_TABLE = re.compile(rf"(.+)\.(csv|tsv|dat|h5|hdf5){_PACKED}", re.IGNORECASE)
_NUMBERED = re.compile(r"(?P<root>.+)(?P<sign>[._])(?P<number>\d+)")
_NOTES = re.compile(r"(readme|licen[cs]e|notes?|changelog|requirements)\b.*", re.IGNORECASE)
_DESCRIPTIONS = (".paramnames", ".updated.yaml", ".input.yaml", ".stats", "stats.dat")
_SETTINGS = (*_DESCRIPTIONS, ".ranges", ".properties.ini", ".inputparams", ".progress", ".checkpoint", ".covmat")
# What PolyChord and MultiNest write beside ROOT.txt. The first kinds can stand in for it, the best first.
_STAND_INS = ("_dead-birth.txt", "_equal_weights.txt", "post_equal_weights.dat", "dead-birth.txt")
_BY_PRODUCTS = (
    "_dead.txt",
    "_phys_live.txt",
    "_phys_live-birth.txt",
    "_prior.txt",
    "phys_live-birth.txt",
    "phys_live.points",
    "ev.dat",
    "live.points",
    "summary.txt",
    "post_separate.dat",
    "resume.dat",
    "stats.dat",
)
_MOST_CHAINS = 999  # a larger number in a name is a year or a job's number


@dataclass(frozen=True)
class ChainFiles:
    root: Path
    samples: list[Path]
    log_param: Path | None = None  # MontePython's
    kind: str = ""  # the end of the name of a nested sampler's file that stands in for ROOT.txt

    def beside(self, *suffixes: str) -> Path | None:
        """The first of these files of the root that exists."""
        return next(filter(Path.is_file, (Path(f"{self.root}{suffix}") for suffix in suffixes)), None)


def locate(source: PathLike) -> ChainFiles:
    path = Path(source).absolute()
    folder = path if path.is_dir() else path.parent
    try:
        files = sorted(each.name for each in folder.iterdir() if each.is_file() and not each.name.startswith("."))
    except OSError as error:
        raise InputError(f"Cannot read the chain {source}: {error.strerror}.") from None
    names = dict.fromkeys(files)  # in order, and quick to search among thousands
    runs = _montepython_runs(folder, names)
    of_runs = {sample.name for run in runs for sample in run.samples}
    chains = runs + _chains(folder, dict.fromkeys(name for name in names if name not in of_runs))
    if path.is_dir() or (runs and path.name == "log.param"):
        candidates = runs or [each for each in chains if _is_described(each.root.name, names)]
        candidates = candidates or [each for each in chains if _has_rows(each)]
    else:
        candidates = [each for each in chains if path in each.samples]
        candidates = candidates or [each for each in chains if _refers_to(path.name, each, names)]
        candidates = [each for each in candidates if _is_described(each.root.name, names)] or candidates
        if not candidates and path.is_file() and not _is_side_file(path.name, names):
            return ChainFiles(path, [path])
    if len(candidates) != 1:
        listed = ", ".join(each.samples[0].name for each in (candidates or chains)[:12])
        advice = f"Name one of these: {listed}." if listed else "Check the path."
        raise InputError(f"There {'are several chains' if candidates else 'is no chain'} at {source}. {advice}")
    return candidates[0]


def _montepython_runs(folder: Path, names: Collection[str]) -> list[ChainFiles]:
    """A folder with ``log.param`` is one analysis, which may have been run with more than one sampler."""
    if "log.param" not in names:
        return []
    groups = [[name for name in names if MONTEPYTHON_MCMC.fullmatch(name)]]
    groups += [[name] for name in names if _MONTEPYTHON_NESTED.fullmatch(name)]
    return [ChainFiles(folder, [folder / name for name in group], folder / "log.param") for group in groups if group]


def _chains(folder: Path, names: Collection[str]) -> list[ChainFiles]:
    """Every chain in a folder."""
    groups = defaultdict[tuple[str, str], list[tuple[int, str]]](list)  # by root, and the sign before the number
    chains = []
    for name in names:
        if _is_side_file(name, names) or name.endswith(_STAND_INS):
            continue
        if text := _TEXT.fullmatch(name):
            stem = text[1]
            numbered = None if _is_described(stem, names) else _NUMBERED.fullmatch(stem)
            if numbered:
                groups[numbered["root"], numbered["sign"]].append((int(numbered["number"]), name))
            else:
                groups[stem, ""].append((0, name))
        elif _OTHER_TABLE.fullmatch(name):
            chains.append(ChainFiles(folder / name, [folder / name]))
    joined = {(root, sign) for (root, sign), members in groups.items() if sign and _are_siblings(root, members, names)}
    # MontePython keeps a nested sampler's own files in a folder below the run's.
    above = folder.parent / "log.param"
    log_param = above if folder.name in ("NS", "PC") and above.is_file() else None
    for (root, sign), members in groups.items():
        if sign and (root, sign) not in joined:
            by_stem = defaultdict[str, list[Path]](list)
            for _, name in members:
                by_stem[_stem(name)].append(folder / name)
            chains += [ChainFiles(folder / stem, paths) for stem, paths in by_stem.items()]
        elif sign or not {(root, "."), (root, "_")} & joined:  # beside numbered files, ROOT.txt has the same samples
            chains.append(ChainFiles(folder / root, [folder / name for _, name in sorted(members)], log_param))
    roots = {each.root for each in chains}
    for kind in _STAND_INS:
        for name in names:
            if _fallback_kind(name) == kind and (run := folder / name.removesuffix(kind)) not in roots:
                chains.append(ChainFiles(run, [folder / name], log_param, kind))
                roots.add(run)
    return chains


def _are_siblings(root: str, members: list[tuple[int, str]], names: Collection[str]) -> bool:
    """Samplers count their chains from 0 or 1. A few may have been deleted, or more if a file describes the root."""
    numbers = {number for number, _ in members}
    if len(numbers) == 1 and f"{root}.txt" not in names:
        return True
    _, first_name = members[0]
    if re.search(r"\D0$", root) and not _is_described(root, names) and f"{root}." in first_name:
        return False  # the decimals of a value, as in mnu_0.1.txt
    return max(numbers) <= (_MOST_CHAINS if _is_described(root, names) else 2 * len(numbers))


def _stem(name: str) -> str:
    found = _TEXT.fullmatch(name) or _OTHER_TABLE.fullmatch(name)
    return found[1] if found else name


def _fallback_kind(name: str) -> str:
    return next((kind for kind in _STAND_INS if name.endswith(kind)), "")


def _refers_to(name: str, chain: ChainFiles, names: Collection[str]) -> bool:
    """Whether a name is a chain's root, or that of a file that belongs to it."""
    if chain.log_param and chain.root == chain.log_param.parent:
        if name in names:
            return not _TEXT.fullmatch(name) and not _OTHER_TABLE.fullmatch(name)
        return any(each.name.startswith(name) for each in chain.samples)
    root = chain.root.name
    if name in names:
        return name in (root + suffix for suffix in (*_SETTINGS, *_STAND_INS, *_BY_PRODUCTS)) and (
            _is_side_file(name, names) or name.endswith(_STAND_INS)
        )
    return name in (root, f"{root}.", f"{root}_", *(_stem(each.name) for each in chain.samples))


def _is_side_file(name: str, names: Collection[str]) -> bool:
    """A file of settings, or one of a nested run that does not hold its posterior."""
    if name.endswith((*_SETTINGS, "phys_live.txt", "phys_live-birth.txt", "live.points", "__rejected.txt")):
        return True
    roots = [name.removesuffix(suffix) for suffix in _BY_PRODUCTS if name.endswith(suffix)]
    nested = (".stats", "stats.dat", "resume.dat", ".resume", *_STAND_INS)
    return any(root + suffix in names for root in roots for suffix in nested)


def _is_described(root: str, names: Collection[str]) -> bool:
    return any(root + suffix in names for suffix in _DESCRIPTIONS)


def _has_rows(chain: ChainFiles) -> bool:
    """Whether files in a folder can be a chain, as opposed to notes on it."""
    if _NOTES.fullmatch(chain.root.name):
        return False
    try:
        return any(path.suffix.lower() in HDF5 or open_text(path).width for path in chain.samples)
    except InputError:  # it may be a damaged chain, which must not be passed over in silence
        return True
