"""Finds and opens the TensorFlow checkpoints and frozen graphs of ML-Agents 0.4 to 0.23."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tf_trainers.errors import CheckpointError, DamageError
from tf_trainers.file_names import CKPT, FROZEN, GRAPHS, INDEX, ORIGINALS, POINTER, RAW, SHARP_GRAPH
from tf_trainers.saving.checkpoint import Checkpoint, step_in_name
from tf_trainers.saving.readers.tf_graph import GraphFacts, OldGraph, Variables
from tf_trainers.saving.readers.tf_networks import interpret
from tf_trainers.saving.variables import read_variables
from tf_trainers.specs import BehaviorSpec

logger = logging.getLogger(__name__)

_PREFIX_SUFFIXES = (CKPT, ".cptk")  # The second is how releases up to 0.14 spelt it.


def sources_in(folder: Path) -> list[Path]:
    """Checkpoint prefixes, then frozen graphs, in the order in which to try them."""
    prefixes = [
        file.with_suffix("") for file in folder.glob(f"*{INDEX}") if file.with_suffix("").suffix in _PREFIX_SUFFIXES
    ]
    prefixes.sort(key=step_in_name, reverse=True)
    # The original wrote over a run of the same id, so a higher step than the pointer's may be from an earlier run.
    if (named := _pointed_at(folder)) in prefixes and named != prefixes[0]:
        logger.info("%s names %s, so %s is passed over.", folder / POINTER, named.name, prefixes[0].name)
        prefixes.sort(key=lambda prefix: step_in_name(prefix) > step_in_name(named))
    return [*prefixes, *_frozen_graphs(folder)]


def prefix_of(stem: Path) -> Path | None:
    """The checkpoint whose files start with `<folder>/<name>-<step>`."""
    prefixes = (stem.with_name(stem.name + suffix) for suffix in _PREFIX_SUFFIXES)
    return next((prefix for prefix in prefixes if Path(f"{prefix}{INDEX}").exists()), None)


def read_source(source: Path, behavior: str | None, game: BehaviorSpec | None) -> Checkpoint | None:
    """None for the files of a save by tf-trainers that never finished."""
    is_frozen = source.suffix in GRAPHS
    graph: OldGraph | None
    try:
        if is_frozen:
            graph = OldGraph(source)
            variables = graph.frozen_variables()
        else:
            variables = read_variables(source)
            if "version_number" not in variables and any(name.startswith("policy/") for name in variables):
                return None
            graph = next(_graphs_of(source, variables), None)
        scope = _scope(source, variables, behavior)
        variables = {name.removeprefix(scope): value for name, value in variables.items() if name.startswith(scope)}
        # A frozen graph was made from the run's last checkpoint.
        step = int(variables.get("global_step", step_in_name(_pointed_at(source.parent) if is_frozen else source)))
        return interpret(source, variables, step, graph.facts(scope) if graph else GraphFacts(), is_frozen, game)
    except (LookupError, ValueError, TypeError) as error:
        raise DamageError(f"{source} holds no weights of an ML-Agents policy ({error}).") from error


def _pointed_at(folder: Path) -> Path:
    """Only the pointer's last part counts, since the folder may have moved, even from another system."""
    with suppress(OSError):
        text = (folder / POINTER).read_bytes()
        if match := re.search(rb'(?<!all_)model_checkpoint_path: *"(?:.*(?:/|\\\\))?(.+)"', text):
            name = re.sub(rb"\\([0-3][0-7]{2})", lambda octal: bytes([int(octal[1], 8)]), match[1])
            return folder / name.decode(errors="replace")
    return folder / POINTER


def _frozen_graphs(folder: Path) -> list[Path]:
    """Up to 0.5 the graph was named after the game and the run, and in 0.6 it lay beside the brain's folder."""
    newest_first = sorted(folder.glob(f"*{SHARP_GRAPH}"), key=lambda file: file.stat().st_mtime, reverse=True)
    places = [folder / FROZEN, *newest_first, folder.absolute().parent / (folder.absolute().name + SHARP_GRAPH)]
    return [place for place in places if place.is_file()]


def _graphs_of(prefix: Path, variables: Variables) -> Iterator[OldGraph]:
    """The graph files near a checkpoint that are of the same networks."""
    folder, kept = prefix.parent, prefix.parent / ORIGINALS
    for path in (Path(f"{prefix}.meta"), kept / RAW, kept / FROZEN, folder / RAW, *_frozen_graphs(folder)):
        with suppress(DamageError):
            if (graph := OldGraph(path)).describes(variables):
                yield graph


def _scope(source: Path, variables: Variables, behavior: str | None) -> str:
    """What one policy's names start with: nothing, its brain's name in 0.4 and 0.5, or `tower/` on several GPUs."""
    starts = (re.match(r"([a-zA-Z0-9-]+/)main_graph_0", name) for name in variables)
    scopes = sorted({match[1] for match in starts if match} - {"policy/"})
    if len(scopes) < 2:
        return "".join(scopes)
    if (wanted := re.sub("[^a-zA-Z0-9]+", "-", behavior or "") + "/") not in scopes:
        names = ", ".join(scope[:-1] for scope in scopes)
        remedy = f", but not {behavior}" if behavior else ". Say which one is meant"
        raise CheckpointError(f"{source} holds the brains {names}{remedy}.")
    return wanted
