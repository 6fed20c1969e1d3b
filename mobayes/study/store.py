"""A job's directory.

job.json              what the job expects, so that a summary can say what is missing
runs/NAME.json        one finished run with its settings; writing it commits the run
chains/NAME*          a sampler's chain, written before its run
failures/NAME.txt     why a run that is still missing last failed
"""

import errno
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import msgspec

from mobayes.core.errors import InputError, unknown_version
from mobayes.core.files import PathLike, to_json, write_text
from mobayes.core.progress import counted
from mobayes.core.protection import note_input, read_only
from mobayes.results.evidence import Evidence, with_infinity
from mobayes.results.nested_run import StoredNestedRun, points_file
from mobayes.results.refusal import Refusal
from mobayes.study.case import Case
from mobayes.study.content import Settings, as_stored
from mobayes.study.records import FORMAT_VERSION, Expected, JobManifest, JobRow, Run, Versioned, run_name
from mobayes.study.runs import Outcome, Task

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)

T = TypeVar("T")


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

    def rows(self) -> list[JobRow]:
        """Each row that is expected or has runs. A damaged run counts as missing."""
        path = self.path / "job.json"
        manifest = self._decode(path, JobManifest)
        if manifest is None and path.exists():
            self.damaged.append(str(path))
        runs = defaultdict[str, list[Run]](list)
        for path in counted(sorted((self.path / "runs").glob("[!.]*.json")), "Reading stored runs"):
            run = self._decode(path, Run)
            if run is not None and run.name == path.stem and self._has_chain(run):
                runs[run.case].append(run)
            else:
                self.damaged.append(str(path))
        expected = manifest.cases if manifest else []
        listed = {each.case for each in expected}
        for case, (run, *_) in runs.items():
            if case not in listed:
                expected.append(Expected(run.param, run.data, 1, case, run.label, run.tex))
        return [JobRow(each, sorted(runs[each.case], key=lambda run: run.repeat)) for each in expected]

    def refused(self) -> list[Refusal]:
        manifest = self._decode(self.path / "job.json", JobManifest)
        return manifest.refused if manifest else []

    def prior_odds(self) -> float:
        """Those of the last job."""
        manifest = self._decode(self.path / "job.json", JobManifest)
        return manifest.prior_odds if manifest else 1.0

    def expect(self, wanted: list[Expected], rows: list[JobRow], refused: list[Refusal], prior_odds: float) -> None:
        """Record a job's rows, beside those of earlier jobs that have runs here and have not been renamed."""
        earlier = {(row.case, row.label): row.expected for row in rows if row.runs}
        renamed = {each.case for each in wanted if (each.case, each.label) not in earlier}
        cases = {key: each for key, each in earlier.items() if each.case not in renamed}
        cases |= {(each.case, each.label): each for each in wanted}
        manifest = JobManifest(FORMAT_VERSION, [*cases.values()], refused, prior_odds)
        write_text(self.path / "job.json", to_json(as_stored(manifest)))

    def add(self, case_name: str, case: Case, task: Task, outcome: Outcome, options: Settings) -> None:
        name, chain_bytes = run_name(case_name, task.problem.ordering, task.repeat), 0
        for chain in outcome.evidence.nested_runs:
            chain.save(self.chain_root(name))
            chain_bytes = points_file(self.chain_root(name)).stat().st_size
        run = Run(
            format_version=FORMAT_VERSION,
            param=case.prior.name,
            data=case.analysis.data,
            ordering=task.problem.ordering,
            repeat=task.repeat,
            seed=task.seed,
            evidence=replace(outcome.evidence, nested_runs=()),
            options=options,
            settings=case.settings(),
            versions=outcome.versions,
            chain_bytes=chain_bytes,
            input_check=case.input_check,
            case=case_name,
            label=case.analysis.label,
            tex=case.analysis.tex,
            fingerprints=case.inspection.fingerprints,
        )
        write_text(self.path / "runs" / f"{name}.json", to_json(as_stored(run)))
        self._failure_file(name).unlink(missing_ok=True)

    def add_failure(self, name: str, reason: str) -> None:
        write_text(self._failure_file(name), reason + "\n")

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
        if not path.exists() or self._decode(path, JobManifest) is not None:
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
            version = msgspec.json.decode(text, type=Versioned).format_version
            if version != FORMAT_VERSION:
                raise unknown_version(path, version)
            record = msgspec.json.decode(text)
            if schema is Run:
                record["evidence"] = with_infinity(record.get("evidence"))
            return msgspec.convert(record, schema)
        except (FileNotFoundError, msgspec.DecodeError):
            return None
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
