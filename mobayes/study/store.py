"""A job's directory.

job.json              what the job expects, so that a summary can say what is missing
runs/NAME.json        one finished run with its settings; writing it commits the run
chains/NAME*          a sampler's chain, written before its run
failures/NAME.txt     why a run that is still missing last failed
"""

import errno
import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, to_json, write_text
from mobayes.core.protection import note_input, read_only
from mobayes.inference.review import Review
from mobayes.physics.masses import Ordering
from mobayes.results.evidence import Evidence
from mobayes.results.nested_run import StoredNestedRun, points_file
from mobayes.study.plan import Plan
from mobayes.study.runs import Outcome, Task

FORMAT_VERSION = 1
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format_version: int


class Run(_Versioned):
    param: str
    data: str
    ordering: Ordering
    repeat: int
    seed: int
    evidence: Evidence
    options: dict[str, Any]  # as the job named them
    settings: dict[str, Any]  # as they were resolved
    versions: dict[str, str]
    chain_bytes: int = 0
    review: Review = msgspec.field(default_factory=Review)  # with a hash of each input file

    @property
    def name(self) -> str:
        return run_name(self.param, self.data, self.ordering, self.repeat)


class Expected(msgspec.Struct):
    param: str
    data: str
    repeats: int


class _Manifest(_Versioned):
    cases: list[Expected]


def run_name(param: str, data: str, ordering: str, repeat: int) -> str:
    """A file name, such as ``D_osc+cosmo09_NO_000``. A user's own names are made safe and kept distinct."""
    case = f"{param}_{data}"
    if not re.fullmatch(r"[a-z0-9.+-]{1,80}", data):
        case = re.sub(r"[^A-Za-z0-9.+_-]+", "-", case)[:80] + "-" + hashlib.sha256(case.encode()).hexdigest()[:8]
    return f"{case}_{ordering}_{repeat:03d}"


def task_name(task: Task) -> str:
    return run_name(task.case.prior.name, task.case.data, task.ordering, task.repeat)


class Store:
    def __init__(self, directory: PathLike) -> None:
        if directory == "":  # as from a shell variable that was never set
            raise InputError("The name of the job's directory is empty. For the current one, write '.'.")
        self.path = Path(directory)
        self.damaged: list[str] = []  # files that the last reads had to pass over

    @contextmanager
    def locked(self, waiting: Callable[[], None]) -> Iterator[None]:
        """Be the only writer. The system releases the lock if this process dies."""
        from filelock import FileLock

        # A soft lock outlives a killed job, and the next one would wait for ever.
        lock = FileLock(self.path / ".lock", fallback_to_soft=False)
        self._check_manifest()
        if self.path.is_dir() and read_only(self.path):
            raise InputError(f"Cannot write to the directory {self.path}: it is read-only.")
        try:
            for name in ("runs", "chains", "failures"):
                (self.path / name).mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except TimeoutError:
                waiting()
                lock.acquire()
        except OSError as error:
            if error.errno in _NO_LOCKS:
                raise InputError(
                    f"The file system of {self.path} has no file locks, which keep two jobs apart. Choose a directory "
                    "on another disk; the finished job can be copied anywhere."
                ) from None
            raise InputError(f"Cannot write to the directory {self.path}: {error.strerror or error}.") from None
        try:
            for name in ("runs", "chains", "failures"):
                write_text(probe := self.path / name / ".writable", "")  # fail now, not after the first run
                probe.unlink()
                for leftover in (self.path / name).glob(".*.part.*"):
                    leftover.unlink()
            yield
        finally:
            lock.release()

    def runs(self) -> dict[str, Run]:
        """Every whole run, by name. A damaged one counts as missing."""
        found = {}
        for path in sorted((self.path / "runs").glob("[!.]*.json")):
            run = self._decode(path, Run)
            if run is not None and run.name == path.stem and self._has_chain(run):
                found[run.name] = run
            else:
                self.damaged.append(str(path))
        return found

    def expected(self) -> list[Expected]:
        path = self.path / "job.json"
        manifest = self._decode(path, _Manifest)
        if manifest is None and path.exists():
            self.damaged.append(str(path))
        return manifest.cases if manifest else []

    def expect(self, plan: Plan, stored: dict[str, Run]) -> None:
        """Record the plan's cases, beside those of earlier jobs that have runs here."""
        started = {(run.param, run.data) for run in stored.values()}
        cases = {(case.param, case.data): case for case in self.expected() if (case.param, case.data) in started}
        cases |= {
            (case.prior.name, case.data): Expected(case.prior.name, case.data, plan.repeats) for case in plan.cases
        }
        write_text(self.path / "job.json", to_json(msgspec.to_builtins(_Manifest(FORMAT_VERSION, [*cases.values()]))))

    def add(self, plan: Plan, task: Task, outcome: Outcome) -> None:
        name, chain_bytes = task_name(task), 0
        for chain in outcome.evidence.nested_runs:
            chain.save(self.chain_root(name))
            chain_bytes = points_file(self.chain_root(name)).stat().st_size
        run = Run(
            FORMAT_VERSION,
            *(task.case.prior.name, task.case.data, task.ordering, task.repeat, task.seed),
            *(
                replace(outcome.evidence, nested_runs=()),
                plan.named_options(),
                plan.settings(task.case),
                outcome.versions,
            ),
            chain_bytes,
            task.case.review,
        )
        write_text(self.path / "runs" / f"{name}.json", to_json(msgspec.to_builtins(run)))
        self._failure_file(name).unlink(missing_ok=True)

    def add_failure(self, task: Task, reason: str) -> None:
        write_text(self._failure_file(task_name(task)), reason + "\n")

    def failure(self, name: str) -> str:
        path = self._failure_file(name)
        return path.read_text(encoding="utf-8", errors="replace").strip() if path.exists() else ""

    def chain_root(self, name: str) -> Path:
        return self.path / "chains" / name

    def with_chain(self, run: Run) -> Evidence:
        return replace(
            run.evidence, nested_runs=(StoredNestedRun(self.chain_root(run.name)),) if run.chain_bytes else ()
        )

    def _check_manifest(self) -> None:
        """Refuse a job.json of the user's own. One of a job that was cut short is no longer JSON, and has runs."""
        path = self.path / "job.json"
        if not path.exists() or self._decode(path, _Manifest) is not None:
            return
        try:
            msgspec.json.decode(path.read_bytes())
        except msgspec.DecodeError:
            if (self.path / "runs").is_dir():
                return
        raise InputError(f"{path} is not from mobayes and would be overwritten. Choose another directory.")

    def _failure_file(self, name: str) -> Path:
        return self.path / "failures" / f"{name}.txt"

    def _has_chain(self, run: Run) -> bool:
        """A chain may be deleted to save space, but not cut short."""
        path = points_file(self.chain_root(run.name))
        note_input(path)
        return not (run.chain_bytes and path.exists()) or path.stat().st_size == run.chain_bytes

    def _decode(self, path: Path, schema: type[T]) -> T | None:
        note_input(path)
        try:
            text = path.read_bytes()
            version = msgspec.json.decode(text, type=_Versioned).format_version
            if version != FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, which this mobayes does not know. Upgrade mobayes."
                )
            return msgspec.json.decode(text, type=schema)
        except (FileNotFoundError, msgspec.DecodeError):
            return None
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
