"""The directory of a report, in which only what mobayes wrote, and nobody has changed since, may be replaced."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, read_text, replacing, to_json, write_text
from mobayes.core.protection import check_writable, sha256

MANIFEST = ".mobayes-report.json"
LOCK = ".mobayes-report.lock"
FORMAT_VERSION = 1
_SCRATCH = ".mobayes-report.part"
_PLAIN_NAME = re.compile(r"[a-z][a-z0-9-]*\.[a-z]+")


class _ManifestVersion(msgspec.Struct):
    format_version: int


class _ReportManifest(_ManifestVersion):
    files: dict[str, list[str]]  # the SHA-256 of each; two while an old file is giving way to a new one


class Folder:
    """Making one reads the manifest of an earlier report, and writes nothing."""

    def __init__(self, directory: PathLike) -> None:
        if directory in ("", "-"):  # as from a shell variable that was never set
            raise InputError(f"A report needs a directory's name, not '{directory}'. For the current one, write '.'.")
        self.path = Path(directory)
        self.recorded = self._read_manifest()

    def paths(self, names: Iterable[str]) -> list[str]:
        """Everything that a report of those files may replace or remove."""
        return [str(self.path / name) for name in dict.fromkeys([*names, *self.recorded])]

    def check(self, names: Iterable[str]) -> None:
        """Refuse unless a report of those files can be written without a loss."""
        names = list(names)
        if not os.path.isdir(self.path):
            missing = self.path.absolute()
            while not os.path.lexists(missing) and not os.path.lexists(missing.parent):
                missing = missing.parent
            for each in (missing, missing.parent):
                if os.path.lexists(each) and not os.path.isdir(each):
                    raise InputError(f"Cannot write a report into {self.path}: {each} is not a directory.")
            check_writable(missing)
            return
        obstacles = [
            f"{name} ({'changed since mobayes wrote it' if name in self.recorded else 'not from a report of mobayes'})"
            for name in names
            if os.path.lexists(self.path / name) and not self._is_own(name)
        ]
        if obstacles:
            raise InputError(
                f"A report in {self.path} would overwrite {', '.join(obstacles)}. Move "
                f"{'it' if len(obstacles) == 1 else 'them'} away, or choose another directory."
            )
        for name in (*names, *filter(self._is_own, self.recorded), MANIFEST):
            check_writable(str(self.path / name))

    def write(self, files: Mapping[str, bytes]) -> list[str]:
        """Put the files in place of the earlier report. Returns the names of stale ones that were changed, and stay.

        One report writes at a time. The first of ``files`` is the page, which leaves first and arrives last.
        """
        from filelock import FileLock

        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path / LOCK):
                self.recorded = self._read_manifest()  # the computation may have taken hours
                self.check(files)
                present = [
                    name for name in dict.fromkeys([*files, *self.recorded]) if os.path.lexists(self.path / name)
                ]
                own = list(filter(self._is_own, present))
                digests = {name: [hashlib.sha256(content).hexdigest()] for name, content in files.items()}
                # With both the old and the new content listed, a report that is cut short can be written again.
                self._record(self.recorded | {name: self.recorded.get(name, []) + digests[name] for name in files})
                self._exchange(own, files)
                self._record(digests)
        except OSError as error:
            raise InputError(f"Cannot write a report into {self.path}: {error.strerror or error}.") from None
        return [name for name in present if name not in own]

    def _exchange(self, old_names: list[str], files: Mapping[str, bytes]) -> None:
        """All old files leave before any new one arrives, so the two never mix. A failure brings the old ones back."""
        scratch = self.path / _SCRATCH
        shutil.rmtree(scratch, ignore_errors=True)  # left by a report that was killed
        scratch.mkdir(mode=0o700)
        moves = [(self.path / name, scratch / f"old-{name}") for name in old_names]
        moves += [(scratch / name, self.path / name) for name in reversed(list(files))]
        try:
            for name, content in files.items():
                with replacing(scratch / name) as path:
                    path.write_bytes(content)
                if name in old_names:
                    shutil.copymode(self.path / name, scratch / name)
            for count, (source, target) in enumerate(moves):
                try:
                    source.replace(target)
                except BaseException:
                    for origin, moved in reversed(moves[:count]):
                        moved.replace(origin)
                    raise
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _is_own(self, name: str) -> bool:
        path = self.path / name
        if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
            return False
        return name in self.recorded and sha256(path) in self.recorded[name]

    def _record(self, files: dict[str, list[str]]) -> None:
        write_text(self.path / MANIFEST, to_json({"format_version": FORMAT_VERSION, "files": files}) + "\n")

    def _read_manifest(self) -> dict[str, list[str]]:
        path = self.path / MANIFEST
        if not os.path.lexists(path):
            return {}
        damaged = InputError(f"{path}, the list of an earlier report's files, is damaged. Choose another directory.")
        if not path.is_file():
            raise damaged
        text = read_text(path, max_megabytes=1)
        try:
            if msgspec.json.decode(text, type=_ManifestVersion).format_version > FORMAT_VERSION:
                raise InputError(
                    f"A newer mobayes wrote the report in {self.path}. Upgrade, or choose another directory."
                )
            files = msgspec.json.decode(text, type=_ReportManifest).files
        except msgspec.DecodeError:
            raise damaged from None
        if not all(map(_PLAIN_NAME.fullmatch, files)):
            raise damaged
        return files
