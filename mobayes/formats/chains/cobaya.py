"""Cobaya: ``ROOT.updated.yaml`` and ``ROOT.input.yaml``. They hold Python, so every value is text and none is run."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from mobayes.core.errors import InputError
from mobayes.formats.chains import theory
from mobayes.formats.chains.layout import Layout, Neutrinos, Parameter, check_temperature, holds_sum_prior, number
from mobayes.formats.chains.locate import ChainFiles
from mobayes.formats.chains.options import MCMC, NESTED

Block = dict[str, Any]
_NULL = (None, "", "null", "Null", "~", "None")


def add_settings(layout: Layout, files: ChainFiles, resaved_temperature: bool) -> None:
    """``resaved_temperature`` says that GetDist has saved the chain again with a temperature of its own."""
    layout.format = "Cobaya"
    # The updated file has every default filled in. After post-processing, only the input file names the sampler.
    paths = [path for suffix in (".input.yaml", ".updated.yaml") if (path := files.beside(suffix))]
    info: Block = {}
    for path in paths:
        loaded = _load(layout, path)
        info |= loaded | {"theory": loaded.get("theory") or info.get("theory")}
    post = _block(info.get("post"))
    added, removed = _block(post.get("add")), _block(post.get("remove"))
    params = _block(added.get("params")) | _block(info.get("params"))
    for name, entry in _block(added.get("params")).items():
        if _prior_of(entry) is not None:  # which takes the place of the one that was sampled
            params[name] = entry
    priors = _block(info.get("prior")) | _block(added.get("prior"))
    for label in _names(removed.get("prior")):
        if label not in _block(added.get("prior")):
            priors.pop(label, None)

    layout.parameters = {
        name: replace(_parameter(entry), label=str(_block(entry).get("latex", ""))) for name, entry in params.items()
    }
    removed_likelihoods = _names(removed.get("likelihood"))
    for name, entry in (_block(info.get("likelihood")) | _block(added.get("likelihood"))).items():
        if "mobayes" in f"{name} {_block(entry).get('class')}" and name not in removed_likelihoods:
            raise holds_sum_prior(paths[-1].name)
    _follow_priors(layout, params, priors)
    if _is_elsewhere(info.get("params")):
        layout.unlisted = Parameter(why_unknown=f"has its prior in a file that {paths[-1].name} only refers to")
    if _is_elsewhere(info.get("prior")):
        _mark_all_unknown(layout, f"may enter the priors in a file that {paths[-1].name} only refers to")
    layout.neutrinos = _neutrinos(info, layout.parameters)

    for name, options in _block(info.get("sampler")).items():
        if _block(options).get("sampler_type") == NESTED or re.search("polychord|nautilus|nest", name):
            layout.sampler = NESTED
        elif name == "mcmc":
            layout.sampler = MCMC
        if not post and not resaved_temperature:  # post-processing undoes a temperature
            advice = "Post-process it with Cobaya, which brings it to temperature 1."
            check_temperature(_block(options).get("temperature"), paths[-1], advice)
    if any((number(each.get("skip")) or 0) > 0 for each in (post, *_earlier_posts(layout, files.root))):
        layout.burn_in_removed = True


def _earlier_posts(layout: Layout, root: Path) -> Iterator[Block]:
    """``run.post.a.post.b`` was made from ``run.post.a``, and only that one's files say what it skipped."""
    while (name := root.name.rpartition(".post.")[0]) and ".post." in name:
        root = root.with_name(name)
        if (path := Path(f"{root}.input.yaml")).is_file():
            yield _block(_load(layout, path).get("post"))


def _load(layout: Layout, path: Path) -> Block:
    import yaml

    try:
        return _block(yaml.load(layout.read(path), yaml.BaseLoader))  # builds only text, lists and dicts
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def _prior_of(entry: Any) -> Block | None:
    """A parameter's own prior. A list of two numbers is short for a flat one."""
    prior = entry.get("prior") if isinstance(entry, dict) else entry
    if isinstance(prior, list):
        return dict(zip(("min", "max"), prior, strict=False))
    return _block(prior) if isinstance(entry, dict) and isinstance(prior, dict) else None


def _parameter(entry: Any) -> Parameter:
    value = entry.get("value") if isinstance(entry, dict) else entry
    if number(value) is not None:
        return Parameter(fixed=str(value))
    prior = _prior_of(entry)
    if prior is None:
        return Parameter(derived=True)
    kind = prior.get("dist", "uniform")
    if kind != "uniform":
        return Parameter(not_flat=f"has the prior '{kind if isinstance(kind, str) else '?'}'")
    if not {"min", "max", "loc", "scale", "dist"} & set(prior):
        return Parameter(why_unknown="has a prior that its settings do not spell out")
    low, high, width = number(prior.get("min", prior.get("loc"))), number(prior.get("max")), number(prior.get("scale"))
    return Parameter(flat=True, low=low, high=high if width is None else (low or 0) + width)


def _follow_priors(layout: Layout, params: Block, priors: Block) -> None:
    """Mark each parameter that an external prior reaches, directly or through the formulas of others."""
    for label, function in priors.items():
        if function in _NULL:
            continue
        reached, complete = _reached(function, params)
        for name in reached & set(layout.parameters):
            if re.search("[<>]", function):  # it may be only a cut
                layout.update(name, why_unknown=f"enters the external prior '{label}'")
            else:
                layout.update(name, not_flat=f"enters the external prior '{label}'")
        if not complete:
            _mark_all_unknown(layout, f"may enter the external prior '{label}', whose code is not in its settings")


def _reached(function: Any, params: Block) -> tuple[set[str], bool]:
    """The parameters on which a function depends, and whether those are known to be all."""
    reached, waiting, complete = set[str](), [function], True
    while waiting:
        formula = waiting.pop()
        found = re.match(r"\s*lambda\b([^:]*):", formula) if isinstance(formula, str) else None
        if found is None or "*" in found[1]:
            complete = False
            continue
        for name in set(re.findall(r"\w+", found[1])) - reached:
            reached.add(name)
            entry = params.get(name)
            if _prior_of(entry) is None:
                value = entry.get("value", entry.get("derived")) if isinstance(entry, dict) else entry
                if name in params and number(value) is None:
                    waiting.append(value)
    return reached, complete


def _mark_all_unknown(layout: Layout, why_unknown: str) -> None:
    layout.unlisted = replace(layout.unlisted, why_unknown=why_unknown)
    for name in layout.parameters:
        layout.update(name, why_unknown=why_unknown)


def _neutrinos(info: Block, parameters: dict[str, Parameter]) -> Neutrinos:
    codes = _block(info.get("theory"))
    settings: dict[str, object] = {}
    for options in codes.values():
        settings |= _block(_block(options).get("extra_args"))
    settings |= {name: each.fixed or theory.VARIES for name, each in parameters.items()}
    if "camb" in codes:
        return theory.of_camb(settings.get("num_massive_neutrinos"), settings.get("neutrino_hierarchy"))
    if any("sz" in name.casefold() for name in codes):  # CLASS_SZ's emulators override what they are given
        return Neutrinos()
    # Only CLASS itself is known to count one species unless it is told otherwise.
    blocks = [codes.get("classy"), _block(codes.get("classy")).get("extra_args"), info.get("params")]
    complete = "classy" in codes and "class" not in _block(codes["classy"]) and not any(map(_is_elsewhere, blocks))
    return theory.of_class(settings, complete)


def _block(value: Any) -> Block:
    """A block of settings, with those that YAML's ``<<`` merges into it."""
    if not isinstance(value, dict):
        return {}
    merged = value.get("<<", [])
    block: Block = {}
    for each in reversed(merged if isinstance(merged, list) else [merged]):
        block |= each if isinstance(each, dict) else {}
    return block | {key: item for key, item in value.items() if key != "<<"}


def _names(value: Any) -> list[str]:
    return [name for name in (value if isinstance(value, list | dict) else [value]) if isinstance(name, str)]


def _is_elsewhere(value: Any) -> bool:
    """Whether a block stands in other files. ``!defaults`` leaves only their names."""
    return value not in _NULL and not isinstance(value, dict)
