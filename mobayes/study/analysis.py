"""Data under a label: one row of a table, for each prior."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from mobayes.core.errors import InputError
from mobayes.core.tex import tex_text
from mobayes.likelihoods.double_beta.term import Assumptions, DoubleBeta
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.priors import Prior
from mobayes.study.option_sources import OptionSource
from mobayes.study.presets import Presets, built_in, preset_names
from mobayes.study.sources import Source
from mobayes.study.sources.prior import not_data

Item = str | Source | Term | Likelihood


class Analysis:
    """Data with a label. Making one reads no file and computes nothing.

    Args:
        data: Presets joined by ``+``, a :class:`Source`, a likelihood, or a list of those.
        label: The name to show in results, as plain text. By default it joins those of the terms.
        tex: The same as markup, for figures and LaTeX.
        added: What a study's options add to the data.
        presets: The names that ``data`` may use. By default the built-in ones.
        assumptions: What a study's options assume of double-beta decay.

    >>> Analysis("NuFIT6.0 + desi-dr2").label
    'nufit6.0+desi-dr2'
    """

    def __init__(
        self,
        data: "Item | Sequence[Item] | None",
        label: str = "",
        tex: str = "",
        *,
        added: Sequence[OptionSource] = (),
        presets: Presets | None = None,
        assumptions: Assumptions | None = None,
    ) -> None:
        items = tuple(data) if isinstance(data, list | tuple) else () if data is None else (data,)
        for item in items:
            if isinstance(item, Prior):
                raise not_data(item.name)
            if not isinstance(item, str | Source | Term | Likelihood):
                raise InputError(
                    f"The data must be preset names joined by '+', a likelihood, or a list of those, not {item!r}."
                )
        if not isinstance(label, str) or not isinstance(tex, str):
            raise InputError(f"A label must be text, not {tex if isinstance(label, str) else label!r}.")
        self._given, self._label, self._tex = items, label, tex
        self.added, self.assumptions = tuple(added), assumptions
        self._presets = Presets(built_in().sources) if presets is None else presets
        self._is_forecast = False

    def __repr__(self) -> str:
        return f"Analysis({self.label!r})"

    @cached_property
    def likelihood(self) -> Likelihood:
        """The product of every term. This reads their files."""
        return Likelihood(self.terms)

    @property
    def terms(self) -> tuple[Term, ...]:
        """Each by itself, with those that options add. Whether they may be multiplied is not yet checked."""
        if self.upcoming and not self._is_forecast:
            raise InputError(
                f"'{next(iter(self.upcoming))}' is a future measurement, which has no outcome yet. Use it in "
                "`forecast` or `scan`, with --true-ordering."
            )
        terms = (*self._own_terms, *(self._presets.load(each.source, each.name) for each in self.added))
        return tuple(map(self.as_assumed, terms))

    def as_assumed(self, term: Term) -> Term:
        """A term under the study's assumptions. The defaults leave it as it is."""
        if isinstance(term, DoubleBeta) and self.assumptions is not None and self.assumptions != Assumptions():
            return term.assuming(self.assumptions)
        return term

    @property
    def data(self) -> str:
        """The names of the terms that were asked for, or else of those that options added."""
        own = [*(term.name for term in self._own_terms), *self.upcoming]
        return "+".join(own or [each.name for each in self.added])

    @property
    def sources(self) -> dict[str, Source]:
        """The source of each term that has one, by the term's name."""
        own: dict[str, Source] = {}
        for item in self._items:
            if isinstance(item, str):
                own[item] = self._presets.sources[item]
            elif isinstance(item, Source):
                own[item.default_name() or self._presets.load(item, "").name] = item
        return own | {each.name: each.source for each in self.added}

    @cached_property
    def upcoming(self) -> dict[str, Source]:
        """Those of the sources whose events are not yet taken."""
        return {name: source for name, source in self.sources.items() if source.is_upcoming}

    def for_forecast(self, only: str | None = None) -> "Analysis":
        """The same data, whose terms are today's alone. With ``only``, that is the one upcoming source that is kept."""
        if not self.upcoming:
            return self
        chosen = self
        if only is not None:
            kept = only, self.upcoming[only]
            own = [each for each in self._items if not self._is_upcoming(each) or each in kept]
            label = self._label and f"{self._label}: {self.upcoming[only].label or only} alone"
            chosen = Analysis(own, label, added=self.added, presets=self._presets)
        options: dict[str, Any] = {"added": self.added, "presets": self._presets, "assumptions": self.assumptions}
        forecast = Analysis(chosen._given, chosen.label, chosen.tex, **options)
        forecast._is_forecast = True
        return forecast

    @property
    def label(self) -> str:
        if self._label:
            return self._label
        parts = self._parts()
        joint = " + " if any(label for _, label, _ in parts) else "+"
        return joint.join(label or name for name, label, _ in parts)

    @property
    def tex(self) -> str:
        """Empty if the user gave no markup that still holds."""
        if self._tex or self._label:
            return self._tex
        parts = self._parts()
        if not any(tex for _, _, tex in parts):
            return ""
        return " + ".join(tex or tex_text(label or name) for name, label, tex in parts)

    def check_names(self, presets: Presets) -> None:
        """Refuse a name that is not among the presets."""
        for item in self._given:
            if isinstance(item, str):
                preset_names(item, presets)

    def identity(self) -> list[str]:
        """What two rows of a table must not share: a label that was given, or else their terms' in any order."""
        return [self._label] if self._label else sorted(label or name for name, label, _ in self._parts())

    def within(
        self,
        presets: Presets,
        added: Sequence[OptionSource] = (),
        variant: str = "",
        assumptions: Assumptions | None = None,
    ) -> "Analysis":
        """The same data as a study sees them. ``variant`` tells it from others that share its own label."""
        label, tex = self._label, self._tex
        if variant and label:
            label = f"{label} + {variant}"
        if variant and tex:
            tex = f"{tex} + {tex_text(variant)}"
        return Analysis(
            self._given, label, tex, added=added, presets=presets, assumptions=assumptions or self.assumptions
        )

    def with_likelihood(self, likelihood: Likelihood) -> "Analysis":
        """Other terms, as at one point of a scan, under the same ``data`` and any label that was given."""
        changed = self.within(self._presets, self.added)
        changed._own_terms, changed.upcoming, changed.likelihood = self._own_terms, self.upcoming, likelihood
        return changed

    @cached_property
    def _items(self) -> list[str | Source | Term]:
        """What was given, with a name for each preset and a term for each factor of a likelihood."""
        items: list[str | Source | Term] = []
        for item in self._given:
            if isinstance(item, str):
                items += preset_names(item, self._presets)
            else:
                items += item.terms if isinstance(item, Likelihood) else [item]
        return items

    def _is_upcoming(self, item: str | Source | Term) -> bool:
        source = self._presets.sources[item] if isinstance(item, str) else item
        return isinstance(source, Source) and source.is_upcoming

    @cached_property
    def _own_terms(self) -> tuple[Term, ...]:
        terms = []
        for item in self._items:
            if isinstance(item, Term):
                terms.append(item)
            elif not self._is_upcoming(item):
                terms.append(
                    self._presets[item] if isinstance(item, str) else self._presets.load(item, item.default_name())
                )
        return tuple(terms)

    def _parts(self) -> list[tuple[str, str, str]]:
        """The name, label and markup of each term. Data that cannot be loaded go by what the user wrote."""
        try:
            return [(term.name, term.label, term.tex) for term in self.likelihood.terms]
        except InputError:
            added = [(each.name, "", "") for each in self.added]
        own = []
        for item in self._items:
            named = self._presets.sources[item] if isinstance(item, str) else item
            name = (
                item
                if isinstance(item, str)
                else item.name
                if isinstance(item, Term)
                else item.default_name() or item.type
            )
            own.append((name, named.label, named.tex))
        return own + added


Data = Item | Sequence[Item] | Analysis
DataSets = Data | Iterable[Data | None] | Mapping[str, Data] | None


def as_analyses(data: DataSets) -> list[Analysis]:
    """One for each item of a list, or for each label of a dict."""
    if isinstance(data, Mapping):
        if any(isinstance(label, str) and not label.strip() for label in data):
            raise InputError("A label of the data is empty. Give each some text.")
        return [
            Analysis(each._given, label, each._tex) if isinstance(each, Analysis) else Analysis(each, label)
            for label, each in data.items()
        ]
    items = [data] if isinstance(data, str) or not isinstance(data, Iterable) else data
    return [each if isinstance(each, Analysis) else Analysis(each) for each in items]
