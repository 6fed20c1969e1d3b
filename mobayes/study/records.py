"""What the files of a job's directory hold, and the rows of a table that they make."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import msgspec

from mobayes.inference.input_check import InputCheck
from mobayes.physics.masses import Ordering
from mobayes.results.bayes_factor import prior_label
from mobayes.results.evidence import Evidence
from mobayes.results.refusal import Refusal
from mobayes.study.case import Case
from mobayes.study.content import Content, Settings, as_stored

FORMAT_VERSION = 1  # a field with a default may be added within a version


class Versioned(msgspec.Struct):
    format_version: int


class Run(Versioned):
    param: str
    data: str
    ordering: Ordering
    repeat: int
    seed: int
    evidence: Evidence
    options: Settings  # as the job named them
    settings: Settings  # as they were resolved
    versions: dict[str, str]
    chain_bytes: int = 0
    input_check: InputCheck = msgspec.field(default_factory=InputCheck, name="review")  # with a hash of each input file
    case: str = ""  # how the names of its files start
    label: str = ""
    tex: str = ""
    fingerprints: list[str] = []  # of the prior and of each term, where they are the user's code

    def __post_init__(self) -> None:
        self.case = self.case or case_name(self.param, self.data)

    @property
    def name(self) -> str:
        return run_name(self.case, self.ordering, self.repeat)


class Account(msgspec.Struct):
    """What a row says of its inputs."""

    settings: Settings
    fingerprints: list[str]
    input_check: InputCheck = msgspec.field(name="review")


class Expected(msgspec.Struct, omit_defaults=True):
    """A row that a job asked for. It has an ``account`` if its runs were stored under other names."""

    param: str
    data: str
    repeats: int
    case: str = ""
    label: str = ""
    tex: str = ""
    account: Account | None = None

    def __post_init__(self) -> None:
        self.case = self.case or case_name(self.param, self.data)


class JobManifest(Versioned, omit_defaults=True):
    cases: list[Expected]
    refused: list[Refusal] = []
    prior_odds: Annotated[float, msgspec.Meta(gt=0)] = 1.0  # of the last job; no run depends on them


@dataclass(frozen=True, eq=False)
class JobRow:
    """An expected row with its whole runs, in the order of their repeats."""

    expected: Expected
    runs: list[Run]

    @property
    def case(self) -> str:
        return self.expected.case

    @cached_property
    def account(self) -> Account:
        """Only a row with runs has one."""
        run = next((run for run in self.runs if run.fingerprints), self.runs[0])
        return self.expected.account or Account(run.settings, run.fingerprints, run.input_check)

    @cached_property
    def content(self) -> Content:
        return Content.of(self.account.settings, self.account.fingerprints)

    @property
    def label(self) -> str:
        return self.expected.label or ("+".join(self.content.terms) if self.runs else self.expected.data)

    @property
    def prior_label(self) -> str:
        return prior_label(self.expected.param, self.account.settings.get("changed_ranges", {}) if self.runs else {})

    def is_mixed(self) -> bool:
        """Whether runs of other content have been put among its own."""
        for run in self.runs:
            if (run.settings, run.fingerprints) != (self.account.settings, self.account.fingerprints):
                fingerprints = self.account.fingerprints if run.fingerprints else []  # a run of 0.1 has none
                if (
                    Content.of(run.settings, run.fingerprints).key()
                    != Content.of(self.account.settings, fingerprints).key()
                ):
                    return True
        return False


def expected_of(case: Case, name: str, repeats: int, rows: list[JobRow]) -> Expected:
    """The manifest's entry for a case whose files start with ``name``."""
    analysis, settings, fingerprints = case.analysis, as_stored(case.settings()), case.inspection.fingerprints
    expected = Expected(case.prior.name, analysis.data, repeats, name, analysis.label, analysis.tex)
    runs = next((row.runs for row in rows if row.case == name), [])
    for run in runs:
        if run.settings["terms"] != settings["terms"] or any(fingerprints) != any(run.fingerprints):
            expected.account = Account(settings | {"engine": run.settings["engine"]}, fingerprints, case.input_check)
    return expected


def case_name(param: str, data: str) -> str:
    """The start of a file's name, such as ``D_osc+cosmo09``. A user's own names are made safe and kept distinct."""
    name = f"{param}_{data}"
    if re.fullmatch(r"[a-z0-9.+-]{1,80}", data) and re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.+_-]{0,79}", param):
        return name
    safe = re.sub(r"[^A-Za-z0-9.+_-]+", "-", name).lstrip(".")[:80]
    return f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def run_name(case: str, ordering: str, repeat: int) -> str:
    """Such as ``D_osc+cosmo09_NO_000``."""
    return f"{case}_{ordering}_{repeat:03d}"
