"""MEME background files: the frequency of every word, shortest words first."""

from __future__ import annotations

import re

from fastpwm.errors import FormatError, InputError
from fastpwm.io.files import PathLike, display_name, read_text, write_text
from fastpwm.models.background import Background, BackgroundLike, as_background
from fastpwm.models.markov import MAX_ORDER, MarkovBackground, all_words

_ENTRY = re.compile(r"([A-Z]+)(?:\s*[,;:=]\s*|\s+)((?:\d+(?:[.,]\d*)?|[.,]\d+)(?:E[-+]?\d+)?)")


def read_background(path: PathLike) -> Background:
    """Read a MEME background file. One that lists words longer than a base gives a `MarkovBackground`."""
    source = display_name(path)
    found: dict[str, float] = {}
    for number, line in enumerate(read_text(path, limit=2**24).split("\n"), 1):
        content = line.partition("#")[0].upper().replace('"', "").strip().strip(",; \t")
        entry = _ENTRY.fullmatch(content)
        if not content or not (entry or found):  # a title or a header may come first
            continue
        if not entry or entry[1].strip("ACGTU"):
            problem = f"found {line.strip()[:40]!r}; expected a word of A, C, G and T, then its frequency"
            raise FormatError(source, number, problem)
        word, frequency = entry[1].replace("U", "T"), float(entry[2].replace(",", "."))
        if len(word) > MAX_ORDER + 1:
            raise FormatError(source, number, f"found a word of {len(word)} bases; the limit is 6 (order 5)")
        if word in found:
            raise FormatError(source, number, f"found {word} a second time; expected each word once")
        if not 0 < frequency < 1:
            raise FormatError(source, number, f"found {entry[2]} for {word}; expected above 0 and below 1")
        found[word] = frequency
    if not found:
        raise FormatError(source, None, "found no frequencies; expected lines such as 'A 0.3'")
    words = [all_words(length + 1) for length in range(max(map(len, found)))]
    try:
        chain = MarkovBackground([[found[word] for word in group] for group in words])
    except KeyError as error:
        problem = f"found no frequency for {error.args[0]}; expected every word up to length {len(words)}"
        raise FormatError(source, None, problem) from None
    except InputError as error:
        raise FormatError(source, None, str(error)) from None
    return chain if chain.order else Background(chain.frequencies)


def write_background(background: BackgroundLike, path: PathLike | None) -> None:
    """Write a MEME background file."""
    background = as_background(background)
    tables = background.words if isinstance(background, MarkovBackground) else [background.frequencies]
    lines = []
    for order, table in enumerate(tables):
        lines.append(f"# order {order}\n")
        lines += [f"{word} {value:.9e}\n" for word, value in zip(all_words(order + 1), table, strict=True)]
    write_text(path, "".join(lines))
