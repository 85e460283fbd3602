"""Protobuf's text format, read without the frameworks' schemas, which differ from fork to fork."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ... import _checks as checks
from ..._checks import needs_extra
from ..files import MAX_CONFIG_BYTES, MAX_DEPTH, TOO_DEEP, read_text

with needs_extra("configs", "reading Caffe, TensorFlow and MediaPipe configs"):
    from google.protobuf import text_format

_CLOSERS = {"{": "}", "<": ">"}
_WHOLE = re.compile(r"[-+]?([0-9]{1,18}|0[xX][0-9a-fA-F]+)")  # As protobuf reads them: 0454 is octal.
_TRUTHS = {"true": True, "True": True, "t": True, "false": False, "False": False, "f": False}


class Message:
    """Each field's values in order: numbers, booleans, strings (enum names too) or messages."""

    def __init__(self, name: str, line: int) -> None:
        self.name, self.line = name, line
        self.fields: dict[str, list[Any]] = {}

    def __contains__(self, field: str) -> bool:
        return field in self.fields

    def __str__(self) -> str:
        return f"{self.name} at line {self.line}"

    __repr__ = __str__

    def all(self, field: str) -> list[Any]:
        return self.fields.get(field, [])

    def one(self, field: str, default: Any = None) -> Any:
        values = self.all(field)
        if len(values) > 1:
            raise ValueError(f"{self} has {field} more than once")
        return values[0] if values else default

    def children(self, field: str) -> list["Message"]:
        if not all(isinstance(value, Message) for value in self.all(field)):
            raise ValueError(f"in {self}, {field} must be a block in braces")
        return self.all(field)

    def child(self, field: str) -> "Message":
        """An absent block reads as an empty one."""
        return self.one(field) if self.children(field) else Message(field, self.line)

    def singles(self) -> dict[str, Any]:
        return {field: self.one(field) for field in self.fields}

    def options(self, single: Collection[str], repeated: Collection[str]) -> dict[str, Any]:
        """The fields of a block in which any that we do not know might change the boxes."""
        checks.known_keys(str(self), self.fields, [*single, *repeated])
        return {field: self.all(field) if field in repeated else self.one(field) for field in self.fields}


class _Parser:
    def __init__(self, text: str) -> None:
        self.line = 0
        self.tokens = text_format.Tokenizer(self._counted(text))

    def _counted(self, text: str) -> Iterator[str]:
        for line in text.split("\n"):
            self.line += 1
            yield line

    def fill(self, message: Message, closer: str | None, depth: int) -> Message:
        tokens = self.tokens
        if depth > MAX_DEPTH:
            raise ValueError(f"line {self.line}: {TOO_DEEP}")
        while not (tokens.TryConsume(closer) if closer else tokens.AtEnd()):
            if tokens.AtEnd():
                raise ValueError(f"{message} is never closed")
            line, name = self.line, self.field_name()
            if not tokens.TryConsume(":") and tokens.token not in ("{", "<", "["):
                raise ValueError(f"line {line}: expected ':' or '{{' after {name}")
            values = message.fields.setdefault(name, [])
            if tokens.TryConsume("["):
                while not tokens.TryConsume("]"):
                    values.append(self.value(name, line, depth))
                    if tokens.token != "]":
                        tokens.Consume(",")
            else:
                values.append(self.value(name, line, depth))
            if tokens.token in (",", ";"):
                tokens.NextToken()
        return message

    def field_name(self) -> str:
        """[package.Type.ext] and [host/package.Type] both come out as Type."""
        if not self.tokens.TryConsume("["):
            return self.tokens.ConsumeIdentifier()
        parts = [self.tokens.ConsumeIdentifier()]
        while self.tokens.TryConsume(".") or self.tokens.TryConsume("/"):
            parts.append(self.tokens.ConsumeIdentifier())
        self.tokens.Consume("]")
        return ".".join(parts).removesuffix(".ext").rpartition(".")[2]

    def value(self, name: str, line: int, depth: int) -> Any:
        token = self.tokens.token
        if token in _CLOSERS:
            self.tokens.NextToken()
            return self.fill(Message(name, line), _CLOSERS[token], depth + 1)
        if token[:1] in ("'", '"'):
            return self.string()
        if token[:1].isalpha() or token[:1] == "_":
            word = self.tokens.ConsumeIdentifier()
            return _TRUTHS.get(word, word)
        try:
            whole = _WHOLE.fullmatch(token)
            number = text_format.ParseInteger(token, True, True) if whole else text_format.ParseFloat(token)
        except ValueError:
            raise ValueError(f"line {line}: {name} has no valid value, got {checks.shown(token)}") from None
        self.tokens.NextToken()
        return number

    def string(self) -> str:
        """Left as written. No string that decides the priors has escapes, and Windows paths break them."""
        text = ""
        while (token := self.tokens.token)[:1] in ("'", '"'):
            if len(token) < 2 or token[-1] != token[0]:
                raise ValueError(f"line {self.line}: a string lacks its closing quote")
            text += token[1:-1]
            self.tokens.NextToken()
        return text


def parse(path: Path) -> Message:
    parser = _Parser(read_text(path, MAX_CONFIG_BYTES))
    try:
        return parser.fill(Message("the file", 1), None, 0)
    except text_format.ParseError as error:
        raise ValueError(f"line {error.GetLine()}: {str(error).rpartition(': ')[2][:200]}") from None
