"""The options of a MrBayes command, spelt out in full and checked against its vocabulary."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from phylomc.config.mrbayes.vocabulary import BRANCH_PRIORS, COMMANDS, NUMBER, OPTIONS, TEXT, WHOLE
from phylomc.config.values import number, whole_number
from phylomc.data.nexus_syntax import QUOTED, Command, options
from phylomc.data.quoting import unquote
from phylomc.data.text import blame, listing, plural, suggestion
from phylomc.errors import InputError

_CALL = re.compile(r"([^()]*)(?:\(([^()]*)\))?")
_TIME_SLICES = re.compile(r"(?i)\b(samples\w*\s*=\s*[a-z]+)([\s\d.:,]*)")  # `samplestrat=random 2: 100 50`


@dataclass(frozen=True)
class Setting:
    """`prset shapepr=exp(2)` has the option "shapepr", the value "exponential" and the arguments ("2",)."""

    option: str
    value: str
    arguments: tuple[str, ...]
    typed: str  # with its command and line, for messages

    @property
    def numbers(self) -> list[float]:
        return [number(argument) for argument in self.arguments]


def expand(word: str, choices: Collection[str], what: str, first: bool = False) -> str:
    """MrBayes takes the start of a word if only one choice begins so; in some places it takes the `first` that does."""
    fitting = [choice for choice in choices if word and choice.startswith(word.lower())]
    if word.lower() in fitting:
        return word.lower()
    if len(fitting) == 1 or (fitting and first):
        return fitting[0]
    if fitting:
        raise InputError(f"the {what} '{word}' is ambiguous: it may be {listing(fitting)}")
    advice = suggestion(word, choices) or f"; MrBayes has {listing(list(choices), 14)}"
    raise InputError(f"unknown {what} '{word[:40]}'{advice}")


def settings_of(command: Command) -> Iterator[Setting]:
    known = OPTIONS[command.name]
    text = _TIME_SLICES.sub(r"\1 ", command.text)
    pairs, slices = options(text), (found[2] for found in _TIME_SLICES.finditer(command.text))
    if not pairs and command.name in ("lset", "prset", "link", "unlink", "set"):
        raise InputError("expected at least one `option=value`")
    if re.sub(QUOTED, "", text).count("=") > len(pairs):
        raise InputError("expected `option=value`, with spaces between options")
    for word, typed in pairs:
        if not typed and word in COMMANDS:
            raise InputError(f"is a semicolon missing before `{word}`?")
        option = expand(word, known, "option")
        with blame(option):
            value, arguments = parse_value(typed.rstrip(","), known[option])
        if option == "samplestrat":
            arguments = tuple(re.findall(r"\d+\.?\d*|\.\d+|:", next(slices, "")))
        yield Setting(option, value, arguments, f"`{command.name} {option}={typed[:60]}` on line {command.line}")


def parse_value(typed: str, values: str) -> tuple[str, tuple[str, ...]]:
    """A value and its arguments, given the description of those that are allowed."""
    if not typed:
        raise InputError("expected `=` and a value")
    if values == TEXT:
        return typed, ()
    if values in (WHOLE, NUMBER):
        return str(whole_number(typed) if values == WHOLE else number(typed)), ()
    mode, colon, rest = typed.partition(":")
    if "(" not in mode and "clock" in values.split() and (mode := _word(mode, values)) in BRANCH_PRIORS:
        if not colon:
            raise InputError(f"expected a colon and a distribution after `{mode}`")
        family, arguments = _call(rest, BRANCH_PRIORS[mode], first=True)
        return f"{mode}:{family}", arguments
    return _call(typed, values)


def _word(typed: str, values: str, first: bool = False) -> str:
    return expand(typed.strip(), dict.fromkeys(form.partition("/")[0] for form in values.split()), "value", first)


def _call(typed: str, values: str, first: bool = False) -> tuple[str, tuple[str, ...]]:
    if not (found := _CALL.fullmatch(typed)):
        raise InputError(f"cannot read '{typed[:60]}'; check its brackets")
    name = _word(found[1], values, first)
    arguments = tuple(map(unquote, re.findall(rf"{QUOTED}|[^\s,]+", found[2] or "")))
    counts = [form.partition("/")[2] or "0" for form in values.split() if form.partition("/")[0] == name]
    if "*" in counts:
        if not arguments:
            raise InputError(f"`{name}` needs its values in brackets")
    elif str(len(arguments)) not in counts:
        raise InputError(f"`{name}` needs {plural(int(counts[0]), 'number')} in brackets, not {len(arguments)}")
    else:
        for argument in arguments:
            number(argument)
    return name, arguments
