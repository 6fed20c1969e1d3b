"""The grammar of AEDL, and the splicing of included files into one stream of words."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from mobayes.formats.aedl.source import MARK, Files, Place

MAX_DEPTH = 10  # of includes
MAX_WORDS = 200_000  # a list of plain numbers is one word; DUNE has 4,500

_NUMBER = r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?+[0-9]++)?+"

# Nothing ends a statement but a word that cannot continue it. NUMBERS takes a whole list of plain numbers at once,
# which keeps matrices out of the rules for expressions.
_GRAMMAR = rf"""
start: (_statement | block)*
_statement: variable | setting | call
variable: (NAME | LIST_NAME) "=" sum
setting: SETTING "=" (sum | text) | SETTING _COPY copied
block: NAME "(" LABEL ")" "<" (_statement | entry)* ">"
entry: KEY "=" _item (":" (sign ":")? _item)* ";"? | KEY _COPY copied ";"?
copied: LIST_NAME -> name
_item: sum | text | label | labels | weighted
sign: PLUS | MINUS
text: STRING
label: LABEL
labels: "{{" LABEL ("," LABEL)* "}}"
weighted: sum "@" LABEL

?sum: product | sum (PLUS | MINUS) product -> operation
?product: signed | product (TIMES | OVER) signed -> operation
?signed: power | (PLUS | MINUS) signed -> with_sign
?power: atom | atom POWER signed -> operation
?atom: NUMBER -> number | NUMBERS -> numbers | (NAME | LIST_NAME | SETTING) -> name
     | call | "(" sum ")" | OPEN (sum ("," sum)*)? "}}" -> listed
call: NAME "(" (sum ("," sum)*)? ")"

NUMBERS.2: /\{{\s*+[+-]?+{_NUMBER}(?:\s*+,\s*+[+-]?+{_NUMBER})*+\s*+\}}/
NUMBER: /{_NUMBER}/
NAME: /[A-Za-z_]\w*/
LIST_NAME: /%\w+/
SETTING: /\$\w+/
KEY: /@[A-Za-z_]\w*/
LABEL: /#\w+#?/
STRING: /"[^"]*"/
_COPY.2: /:\s*=/
OPEN: "{{"
PLUS: "+"
MINUS: "-"
TIMES: "*"
OVER: "/"
POWER: "^"
COMMENT.3: /\/\*[\s\S]*?(?:\*\/|\Z)|\/\/[^\n]*|%!GLoBES[^\s]*/
SPACE: /\s+/
%ignore SPACE
"""


class Word(Token):
    """A token that knows its file."""

    __slots__ = ("place",)
    place: Place


@cache
def _parser() -> Lark:
    # An extra start symbol keeps the terminal of comments, which are dropped here and not by the lexer.
    return Lark(_GRAMMAR + "comment: COMMENT", parser="lalr", lexer="basic", start=["start", "comment"])


def parse(files: Files) -> Tree[Token]:
    """The syntax tree of an experiment. No error quotes the text, since an include can name any file."""
    text = files.text(files.top.name, None)
    place = Place(files.top, 1)
    if files.top not in files.marked:
        raise place.error(f"this is not a GLoBES experiment, which starts with {MARK}.")
    parser = _parser().parse_interactive(start="start")
    for count, word in enumerate(_words(files, text, (files.top,))):
        place = word.place
        if count >= MAX_WORDS:
            raise place.error(f"the experiment has more than the limit of {MAX_WORDS:,} words.")
        if word in ("#NEXT#", "#DETECTOR#"):
            raise place.error(f"{word} is not supported. Give each experiment or detector a file of its own.")
        try:
            parser.feed_token(word)
        except UnexpectedToken:
            raise place.error(f"this is not valid AEDL, at column {word.column}.") from None
    try:
        return parser.feed_eof()
    except UnexpectedToken:
        raise place.error("the text ends in the middle of a statement or block.") from None


def _words(files: Files, text: str, chain: tuple[Path, ...]) -> Iterator[Word]:
    """The words of the last file in a chain of includes, with those of each included file in its place."""
    words = _own_words(text, chain[-1])
    for word in words:
        if word != "include":
            yield word
            continue
        quoted = next(words, None)
        if quoted is None or quoted.type != "STRING":
            raise word.place.error("include must be followed by a path in double quotes.")
        name = quoted[1:-1]
        included, path = files.text(name, word.place), files.path(name)
        if any(path.samefile(earlier) for earlier in chain):
            raise word.place.error(f"the includes loop: {' → '.join(file.name for file in (*chain, path))}.")
        if len(chain) > MAX_DEPTH:
            raise word.place.error(f"includes are nested more than {MAX_DEPTH} deep.")
        yield from _words(files, included, (*chain, path))


def _own_words(text: str, path: Path) -> Iterator[Word]:
    try:
        for token in _parser().lex(text):
            place = Place(path, token.line or 1)
            if token.type != "COMMENT":
                word = Word(token.type, token.value, line=token.line, column=token.column)
                word.place = place
                yield word
            elif token.startswith("/*") and not token[2:].endswith("*/"):
                raise place.error("this comment is never closed with */.")
    except UnexpectedCharacters as error:
        raise Place(path, error.line).error(f"this is not valid AEDL, at column {error.column}.") from None
